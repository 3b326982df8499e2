"""Python's values as Arrow arrays, with the types of the table that they go to.

Values that those types cannot hold keep their own, for the engine to widen the table or refuse.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

import pyarrow as pa
from pyarrow import types

from .errors import InvalidInputError

OFFSET = re.compile(r":.*(Z|[+-][\d:]+)$")


@dataclass(frozen=True)
class Target:
    """The table that values go to."""

    schema: pa.Schema
    may_widen: bool = False

    def table_of_rows(self, rows: Sequence[Mapping[str, Any]]) -> pa.Table:
        return self.table_of_columns(_by_key(rows))

    def table_of_columns(self, columns: Mapping[str, Any]) -> pa.Table:
        """A column that has a type of its own keeps it."""
        wanted = {field.name: field.type for field in self.schema}
        return pa.table(
            {
                name: self._array(name, values, wanted.get(name, pa.null()))
                if isinstance(values, list | tuple | range)
                else values
                for name, values in columns.items()
            }
        )

    def _array(self, path: str, values: Sequence[Any], wanted: pa.DataType) -> pa.Array:
        kinds = set(map(type, values)) - {type(None)}
        is_open = types.is_null(wanted) and self.may_widen

        def are(*classes: type) -> bool:
            return bool(kinds) and all(issubclass(kind, classes) for kind in kinds)

        if types.is_map(wanted) and are(Mapping, list, tuple):
            return self._maps(path, values, wanted)
        if are(Mapping) and (is_open or types.is_struct(wanted)):
            return self._structs(path, values, wanted)
        if are(list, tuple) and (is_open or hasattr(wanted, "value_field")):
            items = [item for value in values for item in value or ()]
            inner = self._array(path, items, getattr(wanted, "value_type", wanted))
            return pa.ListArray.from_arrays(_offsets(values), inner, mask=_nulls(values))
        return _scalars(path, values, wanted, kinds)

    def _structs(self, path: str, values: Sequence[Any], wanted: pa.DataType) -> pa.Array:
        fields = {field.name: field.type for field in wanted} if types.is_struct(wanted) else {}
        children = {
            name: self._array(f"{path}.{name}", child, fields.get(name, pa.null()))
            for name, child in _by_key(values).items()
        }
        if not children:
            # Parquet has no struct without fields, so a new one waits for some.
            return pa.array(values, wanted) if fields else pa.nulls(len(values))
        return pa.StructArray.from_arrays(children.values(), children, mask=_nulls(values))

    def _maps(self, path: str, values: Sequence[Any], wanted: pa.MapType) -> pa.Array:
        entries = (value.items() if isinstance(value, Mapping) else value or () for value in values)
        pairs = list(itertools.chain.from_iterable(entries))
        if not pairs:
            return pa.array(values, wanted)
        keys = self._array(path, [key for key, _ in pairs], wanted.key_type)
        items = self._array(path, [item for _, item in pairs], wanted.item_type)
        starts = _offsets(values).to_pylist()
        starts[:-1] = [None if it is None else at for it, at in zip(values, starts, strict=False)]
        return pa.MapArray.from_arrays(pa.array(starts, pa.int32()), keys, items)


def _by_key(rows: Sequence[Mapping[str, Any] | None]) -> dict[str, list[Any]]:
    names = {name: None for row in rows for name in row or ()}
    return {name: [None if row is None else row.get(name) for row in rows] for name in names}


def _offsets(lists: Sequence[Any]) -> pa.Array:
    return pa.array(itertools.accumulate((len(one or ()) for one in lists), initial=0), pa.int32())


def _nulls(values: Sequence[Any]) -> pa.Array:
    return pa.array([value is None for value in values], pa.bool_())


def _scalars(path: str, values: Sequence[Any], wanted: pa.DataType, kinds: set[type]) -> pa.Array:
    """pyarrow gives mixed values the type of the first, so each sort is read apart."""
    is_time = types.is_temporal(wanted)
    if len(kinds) < 2 and not is_time or types.is_null(wanted):
        return _fitted(_inferred(values), wanted)

    def sort_of(value: Any) -> tuple[type, bool]:
        if isinstance(value, str):
            return str, is_time and OFFSET.search(value) is not None
        return type(value), getattr(value, "tzinfo", None) is not None

    sorts = [None if value is None else sort_of(value) for value in values]
    parts = [
        _fitted(
            _inferred([it if own == sort else None for it, own in zip(values, sorts, strict=True)]),
            wanted,
        )
        for sort in dict.fromkeys(filter(None, sorts))
    ]
    if len({part.type for part in parts}) == 1:
        import pyarrow.compute as pc

        return parts[0] if len(parts) == 1 else pc.coalesce(*parts)
    if any(issubclass(kind, date) for kind in kinds):
        found = " and ".join(str(part.type) for part in parts)
        raise InvalidInputError(f"column `{path}` mixes {found}, and the table has {wanted}")
    return _inferred(values)


def _inferred(values: Sequence[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except OverflowError:
        return pa.array([Decimal(it) if isinstance(it, int) else it for it in values])


def _fitted(values: pa.Array, wanted: pa.DataType) -> pa.Array:
    # Such lists come from numpy's arrays.
    if types.is_list(values.type) and hasattr(wanted, "value_field"):
        items = _fitted(values.values, wanted.value_type)
        return pa.ListArray.from_arrays(values.offsets, items, mask=values.is_null())
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return values if values.type == wanted else _parsed(values, wanted)
    return values


def _parsed(values: pa.Array, wanted: pa.DataType) -> pa.Array:
    """`values` as `wanted`, if their text in a file would be read so."""
    import pyarrow.compute as pc

    found = values.type
    is_number = types.is_integer(found) or types.is_floating(found)
    if is_number and wanted == pa.float64():
        return values.cast(wanted)
    if is_number and types.is_floating(wanted):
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
        or (types.is_decimal(found) and (types.is_decimal(wanted) or types.is_integer(wanted)))
        or (types.is_time(found) and types.is_time(wanted))
        or (
            types.is_timestamp(found)
            and found.id == wanted.id
            and bool(found.tz) == bool(wanted.tz)
        )
    )
    return values.cast(wanted) if is_alike else values
