"""IN lists."""

from __future__ import annotations

import math

import pyarrow as pa
import pyarrow.compute as pc

from .operands import Column, always, is_nan, is_valid
from .sql import Term, every, some
from .truth import UNKNOWN, Truth
from .values import Family, convert, family, grid

# A longer list is one parameter, so that Python does nothing for each value.
_MOST_PLACEHOLDERS = 4
_BINARY_NAMES = {
    pa.binary(): "Binary",
    pa.large_binary(): "LargeBinary",
    pa.binary_view(): "BinaryView",
}


def is_in(column: Column, values: pa.Array, by_bits: bool) -> Truth:
    """Whether `column` is one of `values`, which are of its family. NULL gives NULL.

    With `by_bits`, a zero or a NaN matches only its own bits, and otherwise any zero or NaN.
    """
    kind = family(column.type)
    if kind is Family.OTHER or (
        kind is not family(values.type) and len(values) > values.null_count
    ):
        return UNKNOWN
    if len(values) == values.null_count:
        return always(column, False)
    if kind is Family.FLOAT:
        return _floats(column, values.drop_null().cast(column.type), by_bits)
    return _listed(column, _as_type(values, column.type))


def with_null_as(answer: bool, column: Column, found: Truth) -> Truth:
    """`found`, which is NULL where `column` is, with `answer` there."""
    null = is_valid(column).false
    return Truth(some(found.true, answer and null), some(found.false, not answer and null))


def _as_type(values: pa.Array, type: pa.DataType) -> pa.Array:
    """Those of `values` that are not NULL, and that `type` has."""
    # pyarrow cannot drop the NULLs of a view.
    if values.type == pa.string_view():
        values = values.cast(pa.large_string())
    elif values.type == pa.binary_view():
        values = values.cast(pa.large_binary())
    values = values.drop_null() if values.null_count else values
    if values.type == type:
        return values
    try:
        converted = values.cast(type)
        # Even a safe cast drops the time of day from a date.
        if not grid(type) or converted.cast(values.type).equals(values):
            return converted
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        pass
    each = (convert(value, type) for value in values)
    return pa.array([value for value in each if value is not None], type)


def _listed(column: Column, values: pa.Array) -> Truth:
    if not len(values):
        return always(column, False)
    term: Term
    if len(values) > _MOST_PLACEHOLDERS:
        whole = pa.ListArray.from_arrays(pa.array([0, len(values)], pa.int32()), values)[0]
        term = ["array_has(", whole, f", {column.sql})"]
        # The engine plans before it binds, and cannot coerce a list of no type to a binary.
        if family(column.type) is Family.BINARY:
            name = _BINARY_NAMES.get(column.type) or f"FixedSizeBinary({column.type.byte_width})"
            term[1:2] = "arrow_cast(", whole, f", 'List({name})')"
    else:
        term = [f"{column.sql} IN ("]
        for value in values:
            term += (value, ", ")
        term[-1] = ")"
    return Truth(term, ["(NOT ", *term, ")"])


def _floats(column: Column, values: pa.Array, by_bits: bool) -> Truth:
    ordinary = pc.greater(pc.abs(values), pa.scalar(0, values.type))
    if not ordinary.false_count:
        return _listed(column, values)
    found = _listed(column, values.filter(ordinary))
    special = values.filter(pc.invert(ordinary)).unique()
    signs = {math.copysign(1, number) for number in special.to_pylist() if number == 0}
    if signs:
        zero = pa.scalar(0, column.type)
        is_zero = Truth(column.compared("=", zero), column.compared("<>", zero))
        if by_bits and len(signs) == 1:
            # The zeros are equal, but their reciprocals are not.
            same, other = (">", "<") if 1 in signs else ("<", ">")
            is_zero = Truth(
                every(is_zero.true, [f"1 / {column.sql} {same} 0"]),
                some(is_zero.false, [f"1 / {column.sql} {other} 0"]),
            )
        found |= is_zero
    if len(nans := special.filter(pc.is_nan(special))):
        found |= _listed(column, nans) if by_bits else is_nan(column)
    return found
