"""Python's values as Arrow arrays, with the types of the table that they go to."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyarrow import types

from . import _fields


def table_of_rows(rows: Sequence[Mapping[str, Any]], like: pa.Schema | None) -> pa.Table:
    if like is None:
        return pa.table(pa.array(rows))
    names = {name: None for row in rows for name in row}
    return table_of_columns({name: [row.get(name) for row in rows] for name in names}, like)


def table_of_columns(columns: Mapping[str, Any], like: pa.Schema | None) -> pa.Table:
    """A column that has a type of its own keeps it. So does one that the table's cannot hold."""

    def column(name: str, values: Any) -> Any:
        nth = -1 if like is None else like.get_field_index(name)
        if like is None or nth < 0 or not isinstance(values, list | tuple | range):
            return values
        return _array(name, values, like.field(nth).type)

    return pa.table({name: column(name, values) for name, values in columns.items()})


def _array(name: str, values: Iterable[Any], wanted: pa.DataType) -> pa.Array:
    # By themselves, dicts are structs.
    if _fields.has(types.is_map, wanted):
        _fields.require_room_for_values(values, wanted, name)
        return pa.array(values, wanted)
    found = pa.array(values)
    return _fitted(found, wanted) if isinstance(found, pa.Array) else found


def _fitted(values: pa.Array, wanted: pa.DataType) -> pa.Array:
    found = values.type
    if found == wanted:
        return values
    if types.is_struct(found) and types.is_struct(wanted):
        children = dict(zip((field.name for field in found), values.flatten(), strict=True))
        for field in wanted:
            if field.name in children:
                children[field.name] = _fitted(children[field.name], field.type)
        if not children:
            return pa.array(values.to_pylist(), wanted)
        return pa.StructArray.from_arrays(children.values(), children, mask=values.is_null())
    if types.is_list(found) and hasattr(wanted, "value_field"):
        items = _fitted(values.values, wanted.value_type)
        return pa.ListArray.from_arrays(values.offsets, items, mask=values.is_null())
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return _parsed(values, wanted)
    return values


def _parsed(values: pa.Array, wanted: pa.DataType) -> pa.Array:
    """`values` as `wanted`, if their text in a file would be read so."""
    import pyarrow.compute as pc

    found = values.type
    is_number = types.is_integer(found) or types.is_floating(found)
    if is_number and types.is_floating(wanted) and wanted != pa.float64():
        rounded = values.cast(wanted, safe=False)
        is_in_range = pc.is_inf(rounded.cast(pa.float64())).equals(pc.is_inf(values))
        return rounded if is_in_range else values
    if (is_number or types.is_string(found)) and types.is_decimal(wanted):
        return values.cast(pa.string()).cast(wanted)
    if types.is_string(found) and types.is_time(wanted):
        dated = pc.binary_join_element_wise("1970-01-01T", values, "")
        return dated.cast(pa.timestamp(wanted.unit)).cast(wanted)
    if types.is_string(found) and types.is_timestamp(wanted) and wanted.tz:
        with suppress(pa.ArrowInvalid):
            return pc.assume_timezone(values.cast(pa.timestamp(wanted.unit)), wanted.tz)
    is_time = types.is_timestamp(wanted) or types.is_date(wanted)
    is_alike = (
        (types.is_string(found) and is_time)
        or (is_number and types.is_integer(wanted))
        or (types.is_decimal(found) and types.is_decimal(wanted))
        or (types.is_time(found) and types.is_time(wanted))
        or (found.id == wanted.id and is_time and bool(found.tz) == bool(wanted.tz))
    )
    return values.cast(wanted) if is_alike else values
