"""Whatever users hold their rows in, as an Arrow stream."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import pyarrow as pa

from . import _fields, _frames
from ._arguments import is_a, locations
from ._values import Target
from .errors import InvalidInputError, SkipstoneError

# Gives the table that Python's values go to, if there is one.
Like: TypeAlias = Callable[[], Target | None]


def paths(data: Any, schema: pa.Schema | None, read_options: Mapping[str, Any]) -> list[str]:
    """The files that `data` names, if any. Only they take `read_options`, and only others `schema`."""
    several = data if isinstance(data, list | tuple) else [data]
    are_paths = all(isinstance(one, str | os.PathLike) for one in several)
    found = locations(several) if are_paths else []
    if found and schema is not None:
        raise InvalidInputError("files have no `schema`: give `column_type` instead")
    if read_options and not found:
        raise TypeError(f"there is no option `{min(read_options)}` for this data")
    return found


def flags(read_options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Keywords as the flags of `skipstone load`."""
    found = []
    for name, value in read_options.items():
        if isinstance(value, Mapping):
            value = [f"{key}={item}" for key, item in value.items()]
        found += [
            (name, str(item)) for item in (value if isinstance(value, list | tuple) else [value])
        ]
    return found


@contextmanager
def stream(
    data: Any, schema: pa.Schema | None, like: Like = lambda: None
) -> Iterator[tuple[pa.RecordBatchReader, int]]:
    """A reader of `data`, and how many rows it has, or 0 if that is unknown.

    An exception in the user's own code crosses the engine as text, so it is raised again here.
    """
    raised: list[BaseException] = []

    def checked(batches: Iterable[Any], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        try:
            for batch in batches:
                for part in batch.to_batches(1 << 17) if isinstance(batch, pa.Table) else [batch]:
                    yield conform(part, schema)
        except GeneratorExit:
            raise
        except BaseException as error:
            raised.append(error)
            raise

    try:
        batches, found, rows = _open(data, schema, like)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError) as error:
        raise InvalidInputError(f"cannot convert the data to Arrow: {error}") from error
    wanted = _frames.without_range(found if schema is None else schema)
    try:
        # The C interface trusts a stream's schema, and pyarrow checks only its own readers.
        yield pa.RecordBatchReader.from_batches(wanted, checked(batches, wanted)), rows
    except SkipstoneError:
        if raised:
            raise raised[0] from None
        raise


def _open(data: Any, schema: pa.Schema | None, like: Like) -> tuple[Iterable[Any], pa.Schema, int]:
    if isinstance(data, list) and data and is_a(data[0], "pydantic", "BaseModel"):
        data = [model.model_dump() for model in data]
    if is_a(data, "polars", "LazyFrame"):
        empty = pa.table(data.clear().collect())
        return map(pa.table, data.collect_batches()), empty.schema, 0
    if is_a(data, "pandas", "DataFrame"):
        if schema is not None:
            levels = [(name, ()) for name in data.index.names if name is not None]
            _fields.require_room_for_columns([*levels, *data.items()], schema)
        data = _frames.to_arrow(data, schema)
    elif is_a(data, "polars", "DataFrame") or isinstance(data, pa.RecordBatch):
        data = pa.table(data)
    elif isinstance(data, Mapping) and schema is None:
        data = target.table_of_columns(data) if (target := like()) else pa.table(dict(data))
    elif isinstance(data, Mapping):
        _fields.require_room_for_columns(data.items(), schema)
        data = pa.table(dict(data), schema=schema)
    elif isinstance(data, list) and data and isinstance(data[0], Mapping):
        if schema is None:
            data = target.table_of_rows(data) if (target := like()) else pa.table(pa.array(data))
        else:
            _fields.require_room_for_values(data, pa.struct(schema))
            data = pa.Table.from_pylist(data, schema)
    elif is_a(data, "pyarrow.dataset", "Dataset") or is_a(data, "skipstone", "Dataset"):
        data = data.scanner()
    if isinstance(data, pa.Table):
        data = _frames.with_index_as_column(data)
        return [data], data.schema, data.num_rows
    if hasattr(data, "to_reader"):
        data = data.to_reader()
    elif hasattr(data, "__arrow_c_stream__") and not isinstance(data, pa.RecordBatchReader):
        data = pa.RecordBatchReader.from_stream(data)
    if isinstance(data, pa.RecordBatchReader):
        return data, data.schema, 0
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        raise TypeError(f"cannot write a {type(data).__name__}: give Arrow data, a frame or a path")
    if schema is not None:
        return data, schema, 0
    batches = iter(data)
    first = next(batches, None)
    if not isinstance(first, pa.RecordBatch | pa.Table):
        raise InvalidInputError("expected record batches: at least one, or else a schema")
    return itertools.chain([first], batches), first.schema, 0


def conform(batch: object, schema: pa.Schema) -> pa.RecordBatch:
    if not isinstance(batch, pa.RecordBatch):
        raise TypeError(f"expected record batches, and found a {type(batch).__name__}")
    if batch.schema.equals(schema):
        return batch
    if sorted(batch.schema.names) != sorted(schema.names):
        raise InvalidInputError(f"a batch has the columns {batch.schema.names}, not {schema.names}")
    _fields.require_room_for_type(pa.struct(batch.schema), pa.struct(schema))
    try:
        return batch.select(schema.names).cast(schema)
    except (pa.ArrowException, ValueError) as error:
        raise InvalidInputError(f"a batch does not fit the schema: {error}") from error
