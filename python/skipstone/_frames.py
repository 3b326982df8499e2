"""What pandas keeps beside the values: its index, and the order of its categories."""

from __future__ import annotations

import json
import warnings
from typing import Any, TypeVar

import pyarrow as pa

Rows = TypeVar("Rows", pa.Table, pa.RecordBatch)

PANDAS = b"pandas"
CATEGORIES = b"skipstone.categories"
SORTED = b"skipstone.categories.sorted"

# Each manifest holds the list.
MOST_CATEGORY_BYTES = 1 << 20


def to_arrow(frame: Any, schema: pa.Schema | None) -> pa.Table:
    """A named index becomes columns, and an unnamed one is left out."""
    unnamed = [level for level, name in enumerate(frame.index.names) if name is None]
    has_index = len(unnamed) < frame.index.nlevels
    if has_index and unnamed:
        frame = frame.droplevel(unnamed)
    # As with `set_index(drop=False)`, where pyarrow would make up a name.
    if has_index and all(_is_also_column(frame, name) for name in frame.index.names):
        has_index = False
    table = pa.Table.from_pandas(frame, schema, preserve_index=has_index)
    fields = [
        _with_categories(field, table.column(nth)) if pa.types.is_dictionary(field.type) else field
        for nth, field in enumerate(table.schema)
    ]
    return pa.Table.from_arrays(table.columns, schema=pa.schema(fields, table.schema.metadata))


def _is_also_column(frame: Any, name: object) -> bool:
    values = frame.index.get_level_values(name)
    return name in frame.columns and values.array.equals(frame[name].array)


def _with_categories(field: pa.Field, column: pa.ChunkedArray) -> pa.Field:
    import pyarrow.compute as pc

    metadata = dict(field.metadata or {})
    try:
        categories = column.chunk(0).dictionary
        # Sorting finds these again, and a list would keep the values of deleted rows.
        if not field.type.ordered and categories.equals(categories.sort()):
            metadata[SORTED] = b"true"
            codes = pa.chunked_array([chunk.indices for chunk in column.chunks])
            used = categories.take(pc.unique(codes))
            categories = categories.filter(pc.invert(pc.is_in(categories, used)))
        metadata[CATEGORIES] = json.dumps(categories.cast(pa.string()).to_pylist())
    except (pa.ArrowException, IndexError):
        return field
    if len(metadata[CATEGORIES]) > MOST_CATEGORY_BYTES:
        return field
    return field.with_metadata(metadata)


def _range_index(schema: pa.Schema) -> dict[str, Any] | None:
    """An index that pyarrow has described as a range, and put in no column."""
    described = schema.pandas_metadata or {}
    return next((one for one in described.get("index_columns", []) if isinstance(one, dict)), None)


def _with_index(schema: pa.Schema, index_columns: list[str]) -> pa.Schema:
    described = {**schema.pandas_metadata, "index_columns": index_columns}
    described["columns"] = described["columns"] + [
        {"name": name, "field_name": name, "pandas_type": "int64", "numpy_type": "int64"}
        | {"metadata": None}
        for name in index_columns
    ]
    return schema.with_metadata({**schema.metadata, PANDAS: json.dumps(described)})


def with_index_as_column(table: pa.Table) -> pa.Table:
    """`table`, whose named range index would otherwise not follow its rows."""
    index = _range_index(table.schema)
    if index is None:
        return table
    values = range(index["start"], index["stop"], index["step"])
    name = index["name"]
    if name is None or str(name) in table.column_names or len(values) != len(table):
        return table.replace_schema_metadata(_with_index(table.schema, []).metadata)
    table = table.append_column(str(name), pa.array(values, pa.int64()))
    return table.replace_schema_metadata(_with_index(table.schema, [str(name)]).metadata)


def has_named_range(schema: pa.Schema) -> bool:
    return (_range_index(schema) or {}).get("name") is not None


def without_range(schema: pa.Schema) -> pa.Schema:
    """For rows that may be others, or in another order, than those that the range numbered."""
    index = _range_index(schema)
    if index is None:
        return schema
    if index["name"] is not None:
        message = f"the pandas index {index['name']!r} is in no column, and is left out"
        warnings.warn(message, stacklevel=2)
    return _with_index(schema, [])


def lists_categories(field: pa.Field) -> bool:
    return pa.types.is_dictionary(field.type) and CATEGORIES in (field.metadata or {})


def has_categories(schema: pa.Schema) -> bool:
    return any(map(lists_categories, schema))


def restored(rows: Rows, schema: pa.Schema) -> Rows:
    """`rows` with `schema`, and their categories in order. Any that are new to it come last."""
    if not has_categories(schema):
        return rows.replace_schema_metadata(schema.metadata)
    columns = [
        _in_order(column, field) if lists_categories(field) else column
        for column, field in zip(rows.columns, schema, strict=True)
    ]
    return type(rows).from_arrays(columns, schema=schema)


def _in_order(column: pa.Array | pa.ChunkedArray, field: pa.Field) -> pa.Array:
    import pyarrow.compute as pc

    value_type = field.type.value_type
    plain_type = pa.large_string() if pa.types.is_string_view(value_type) else value_type
    listed = pa.array(json.loads(field.metadata[CATEGORIES]), pa.string()).cast(plain_type)
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    dictionaries = [chunk.dictionary.cast(plain_type) for chunk in chunks]
    # A dictionary may have entries that no row uses, such as a placeholder for NULL.
    used = [
        dictionary.take(pc.unique(chunk.indices))
        for dictionary, chunk in zip(dictionaries, chunks, strict=True)
    ]
    categories = pc.unique(pa.chunked_array([listed, *used])).drop_null()
    if SORTED in field.metadata:
        categories = categories.sort()
    codes = [
        pc.index_in(dictionary, categories).take(chunk.indices)
        for dictionary, chunk in zip(dictionaries, chunks, strict=True)
    ]
    indices = pa.chunked_array(codes, pa.int32()).combine_chunks()
    try:
        indices = indices.cast(field.type.index_type)
    except pa.ArrowInvalid:
        # Each chunk has few enough values for the type's keys, though all together have not.
        return column
    return pa.DictionaryArray.from_arrays(
        indices, categories.cast(value_type), ordered=field.type.ordered
    )


def one_batch(table: pa.Table) -> pa.RecordBatch:
    columns = [column.combine_chunks() for column in table.columns]
    if not columns:
        return pa.record_batch([pa.nulls(table.num_rows)], ["rows"]).select([])
    return pa.RecordBatch.from_arrays(columns, schema=table.schema)


def to_pandas(table: pa.Table, **options: Any) -> Any:
    """A column is ordered only if the place of each of its categories is known."""
    for nth, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type) and field.type.ordered:
            listed = json.loads((field.metadata or {}).get(CATEGORIES, "[]"))
            if any(len(chunk.dictionary) > len(listed) for chunk in table.column(nth).chunks):
                unordered = pa.dictionary(field.type.index_type, field.type.value_type)
                column = table.column(nth).cast(unordered)
                table = table.set_column(nth, field.with_type(unordered), column)
    return table.to_pandas(**options)
