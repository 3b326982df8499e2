"""Which types can be compared, and where a value falls among those of another type."""

from __future__ import annotations

import enum
import functools
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa


class Family(enum.Enum):
    """Types whose values have one order."""

    BOOLEAN = enum.auto()
    NUMBER = enum.auto()
    FLOAT = enum.auto()
    TEXT = enum.auto()
    BINARY = enum.auto()
    # Dates, and timestamps without a zone.
    CALENDAR = enum.auto()
    INSTANT = enum.auto()
    TIME = enum.auto()
    DURATION = enum.auto()
    OTHER = enum.auto()


class Grid(NamedTuple):
    """A type's values are `n * step / per`, for whole `n` from `least` to `most`."""

    step: int
    per: int
    least: int
    most: int


_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@functools.lru_cache(maxsize=256)
def _describe(type: pa.DataType) -> tuple[Family, Grid | None]:
    kinds = pa.types
    if kinds.is_boolean(type):
        return Family.BOOLEAN, None
    if kinds.is_floating(type):
        return Family.FLOAT, None
    if type in (pa.string(), pa.large_string(), pa.string_view()):
        return Family.TEXT, None
    if type in (pa.binary(), pa.large_binary(), pa.binary_view()):
        return Family.BINARY, None
    if kinds.is_fixed_size_binary(type):
        return Family.BINARY, None
    if kinds.is_decimal(type):
        most = 10**type.precision - 1
        return Family.NUMBER, Grid(10 ** max(0, -type.scale), 10 ** max(0, type.scale), -most, most)
    if kinds.is_unsigned_integer(type):
        return Family.NUMBER, Grid(1, 1, 0, 2**type.bit_width - 1)

    if kinds.is_signed_integer(type):
        found, step, per = Family.NUMBER, 1, 1
    elif kinds.is_date(type):
        found = Family.CALENDAR
        step, per = (86_400, 1) if kinds.is_date32(type) else (1, 1000)
    elif kinds.is_timestamp(type):
        found, step, per = Family.INSTANT if type.tz else Family.CALENDAR, 1, _PER_SECOND[type.unit]
    elif kinds.is_time(type):
        found, step, per = Family.TIME, 1, _PER_SECOND[type.unit]
    elif kinds.is_duration(type):
        found, step, per = Family.DURATION, 1, _PER_SECOND[type.unit]
    else:
        return Family.OTHER, None
    half = 2 ** (type.bit_width - 1)
    return found, Grid(step, per, -half, half - 1)


def family(type: pa.DataType) -> Family:
    """The family of `type`."""
    # Extension types written in Python cannot be hashed.
    return Family.OTHER if isinstance(type, pa.BaseExtensionType) else _describe(type)[0]


def grid(type: pa.DataType) -> Grid | None:
    """The values of an integer, decimal or temporal type."""
    return None if isinstance(type, pa.BaseExtensionType) else _describe(type)[1]


def decoded(type: pa.DataType) -> pa.DataType:
    """The type of a dictionary's values, or any other type itself."""
    return type.value_type if isinstance(type, pa.DictionaryType) else type


def contains(outer: Grid, inner: Grid) -> bool:
    """Whether every value of `inner` is one of `outer`."""
    steps, rest = divmod(inner.step * outer.per, inner.per * outer.step)
    return not rest and outer.least <= inner.least * steps and inner.most * steps <= outer.most


def locate(value: pa.Scalar, on: Grid) -> tuple[int, bool]:
    """The greatest `n` that is not above a finite `value`, and whether it is equal to it."""
    own = grid(value.type)
    if own is None or family(value.type) is Family.NUMBER:
        above, below = value.as_py().as_integer_ratio()
    else:
        above, below = value.value * own.step, own.per
    steps, rest = divmod(above * on.per, below * on.step)
    return steps, not rest


def from_steps(steps: int, type: pa.DataType) -> pa.Scalar:
    """The value at `n = steps` on the grid of `type`."""
    # Decimal arithmetic would round to 28 digits.
    is_decimal = pa.types.is_decimal(type)
    return pa.scalar(Decimal(f"{steps}e{-type.scale}") if is_decimal else steps, type)


def convert(value: pa.Scalar, type: pa.DataType) -> pa.Scalar | None:
    """`value` in a type of its family, or None if that type lacks it."""
    if value.type == type:
        return value
    if on := grid(type):
        steps, equal = locate(value, on)
        return from_steps(steps, type) if equal and on.least <= steps <= on.most else None
    try:
        converted = pa.scalar(value.as_py(), type)
    except (pa.ArrowException, UnicodeError):
        return None
    return (
        None if family(type) is Family.FLOAT and converted.as_py() != value.as_py() else converted
    )
