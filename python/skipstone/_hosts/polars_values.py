"""Polars' serialized types and literals, as pyarrow's. What is not recognised is None."""

from __future__ import annotations

import struct
from typing import Any

import pyarrow as pa

from .values import from_steps

_TYPES = {
    "Boolean": pa.bool_(),
    **{f"Int{bits}": pa.type_for_alias(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"UInt{bits}": pa.type_for_alias(f"uint{bits}") for bits in (8, 16, 32, 64)},
    "Float32": pa.float32(),
    "Float64": pa.float64(),
    "String": pa.large_string(),
    "Date": pa.date32(),
    "Time": pa.time64("ns"),
}
_UNITS = {"Milliseconds": "ms", "Microseconds": "us", "Nanoseconds": "ns"}


def data_type(node: Any) -> pa.DataType | None:
    """The target of a cast."""
    match node:
        case "Int128":
            # Polars compares signed with unsigned in this type. No integer of ours outgrows either.
            return pa.decimal128(38, 0)
        case str():
            return _TYPES.get(node)
        case {"Decimal": [int(precision), int(scale)]}:
            return pa.decimal128(precision, scale)
    return None


def scalar(node: Any) -> pa.Scalar | None:
    """A literal, after Polars has given it a type."""
    match node:
        case {"Null": _}:
            return pa.scalar(None)
        case {"Float16": int(bits)}:
            return pa.scalar(struct.unpack("<e", bits.to_bytes(2, "little"))[0], pa.float32())
        case {"Binary": list(data) | bytes(data)}:
            return pa.scalar(bytes(data), pa.large_binary())
        case {"Int128": bytes(data)}:
            return _decimal(data, 0)
        case {"Decimal": [bytes(data), _, int(scale)]}:
            return _decimal(data, scale)
        case {"Datetime": [int(steps), unit, zone]} if unit in _UNITS:
            # Only whether there is a zone matters to a comparison.
            return pa.scalar(steps, pa.timestamp(_UNITS[unit], zone and "UTC"))
        case {"Duration": [int(steps), unit]} if unit in _UNITS:
            return pa.scalar(steps, pa.duration(_UNITS[unit]))
        case dict() if len(node) == 1 and (name := next(iter(node))) in _TYPES:
            return pa.scalar(node[name], _TYPES[name])
    return None


def value_list(node: Any) -> pa.Array | None:
    """The right side of `is_in`."""
    try:
        match node:
            case {"Literal": {"Scalar": {"List": bytes(stream)}}}:
                values = _series(stream)
            case {"Literal": {"Series": bytes(stream)}}:
                lists = _series(stream)
                if not (
                    pa.types.is_large_list(lists.type) and len(lists) == 1 and lists[0].is_valid
                ):
                    return None
                values = lists[0].values
            case _:
                return None
        if pa.types.is_dictionary(values.type):
            return values.dictionary.cast(pa.large_string()).take(values.indices)
    except pa.ArrowException:
        # Such as 128-bit integers.
        return None
    return values


def _series(stream: bytes) -> pa.Array:
    return pa.ipc.open_stream(stream).read_all().column(0).combine_chunks()


def _decimal(data: bytes, scale: int) -> pa.Scalar:
    return from_steps(int.from_bytes(data, "big", signed=True), pa.decimal256(40, scale))
