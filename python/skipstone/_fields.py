"""Finds the columns and struct fields that a cast to some schema would drop."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pyarrow as pa

from .errors import InvalidInputError


def _lost(path: str) -> InvalidInputError:
    return InvalidInputError(
        f"the data has `{path}`, which `schema` lacks: add it, or drop it first"
    )


def _join(path: str, name: object) -> str:
    return f"{path}.{name}" if path else str(name)


def _parts(data_type: pa.DataType) -> list[pa.DataType]:
    """The types of the items of a list, or of the keys and values of a map."""
    if pa.types.is_map(data_type):
        return [data_type.key_type, data_type.item_type]
    return [data_type.value_type] if hasattr(data_type, "value_type") else []


def has(is_it: Callable[[pa.DataType], bool], data_type: pa.DataType) -> bool:
    """Whether `data_type` is of some kind, or holds a type that is."""
    is_struct = pa.types.is_struct(data_type)
    parts = [field.type for field in data_type] if is_struct else _parts(data_type)
    return is_it(data_type) or any(has(is_it, part) for part in parts)


def require_room_for_type(found: pa.DataType, wanted: pa.DataType, path: str = "") -> None:
    if pa.types.is_struct(found) and pa.types.is_struct(wanted):
        for field in found:
            if (nth := wanted.get_field_index(field.name)) < 0:
                raise _lost(_join(path, field.name))
            require_room_for_type(field.type, wanted.field(nth).type, _join(path, field.name))
    for part, wanted_part in zip(_parts(found), _parts(wanted), strict=False):
        require_room_for_type(part, wanted_part, path)


def require_room_for_columns(columns: Iterable[tuple[Any, Any]], schema: pa.Schema) -> None:
    """Each column is a name, with an Arrow array or Python's values."""
    for name, values in columns:
        if (nth := schema.get_field_index(str(name))) < 0:
            raise _lost(str(name))
        wanted = schema.field(nth).type
        if isinstance(values, pa.Array | pa.ChunkedArray):
            require_room_for_type(values.type, wanted, str(name))
        else:
            require_room_for_values(values, wanted, str(name))


def require_room_for_values(values: Iterable[Any], wanted: pa.DataType, path: str = "") -> None:
    if not has(pa.types.is_struct, wanted):
        return
    if pa.types.is_struct(wanted):
        structs = [value for value in values if isinstance(value, Mapping)]
        if extra := set().union(*structs) - {field.name for field in wanted}:
            raise _lost(_join(path, min(map(str, extra))))
        for field in wanted:
            children = (struct.get(field.name) for struct in structs)
            require_room_for_values(children, field.type, _join(path, field.name))
        return
    lists = (value for value in values if isinstance(value, Iterable))
    if pa.types.is_map(wanted):
        lists = (dict(entries).values() for entries in lists)
    require_room_for_values((item for items in lists for item in items), _parts(wanted)[-1], path)
