"""What the parts of a host's filter stand for."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from .sql import Condition, Term, every, quote, some
from .truth import UNKNOWN, Truth, constant
from .values import Family, contains, decoded, family, grid

_FLOAT_NAMES = {pa.float32(): "REAL", pa.float64(): "DOUBLE"}
_INFINITIES = {t: (pa.scalar(-math.inf, t), pa.scalar(math.inf, t)) for t in _FLOAT_NAMES}


class Column(NamedTuple):
    """A column, a field of one, or a cast of either."""

    sql: str
    # What `sql` gives, without any dictionary. Never float16, which would round literals.
    type: pa.DataType
    # What the host sees. The values are the same.
    seen: pa.DataType

    def compared(self, operator: str, value: pa.Scalar) -> Term:
        """The comparison as the engine means it."""
        return [f"{self.sql} {operator} ", value]

    def infinities(self) -> tuple[pa.Scalar, pa.Scalar]:
        """The ends of a float's numbers. In the engine's order, the NaNs lie beyond them."""
        return _INFINITIES[self.type]


# None is a value that SQL cannot compute.
Operand: TypeAlias = "Column | pa.Scalar | Truth | None"


def _column(sql: str, type: pa.DataType) -> Column:
    plain = decoded(type)
    if pa.types.is_float16(plain):
        return Column(f"CAST({sql} AS REAL)", pa.float32(), type)
    return Column(sql, plain, type)


def column(field: pa.Field) -> Column:
    """A column of the table."""
    return _column(quote(field.name), field.type)


def child(parent: Operand, name: str) -> Column | None:
    """A field of a struct."""
    if not (isinstance(parent, Column) and pa.types.is_struct(parent.type) and name):
        return None
    if (index := parent.type.get_field_index(name)) < 0:
        return None
    # With a dot, a struct named as the table is would be taken for it.
    escaped = name.replace("'", "''")
    return _column(f"{parent.sql}['{escaped}']", parent.type.field(index).type)


def cast(operand: Operand, to: pa.DataType, checked: bool) -> Operand:
    """A cast. If `checked`, the host raises where a value would change, so none does."""
    if isinstance(operand, Truth):
        return operand if pa.types.is_boolean(to) else None
    if not isinstance(operand, Column):
        return None
    source = decoded(operand.seen)
    if source == to:
        return operand._replace(seen=to)
    if to in (pa.float32(), pa.float64()):
        widens = family(source) is Family.FLOAT and source.bit_width < to.bit_width
        if widens or (pa.types.is_integer(source) and pa.types.is_integer(operand.type)):
            return Column(f"CAST({operand.sql} AS {_FLOAT_NAMES[to]})", to, to)
    if family(source) is not family(to):
        return None
    if (outer := grid(to)) and (inner := grid(source)):
        keeps = checked or contains(outer, inner)
    else:
        keeps = family(to) in (Family.TEXT, Family.BINARY) and not pa.types.is_fixed_size_binary(to)
    return operand._replace(seen=to) if keeps else None


def is_boolean(operand: Operand) -> bool:
    """Whether `operand` is known to be a predicate."""
    return isinstance(operand, Truth) or (operand is not None and pa.types.is_boolean(operand.type))


def truth(operand: Operand) -> Truth:
    """`operand` as a predicate."""
    if isinstance(operand, Truth):
        return operand
    if isinstance(operand, Column) and pa.types.is_boolean(operand.seen):
        return Truth([operand.sql], [f"(NOT {operand.sql})"])
    if isinstance(operand, pa.Scalar) and operand.type in (pa.bool_(), pa.null()):
        return constant(operand.as_py())
    return UNKNOWN


def is_valid(operand: Operand) -> Truth:
    """Whether `operand` is not NULL."""
    if isinstance(operand, Column):
        return Truth([f"({operand.sql} IS NOT NULL)"], [f"({operand.sql} IS NULL)"])
    if isinstance(operand, pa.Scalar):
        return constant(operand.is_valid)
    return truth(operand).is_valid()


def always(column: Column, answer: bool) -> Truth:
    """`answer` for every value, and NULL for NULL."""
    valid: Condition = is_valid(column).true
    return Truth(answer and valid, not answer and valid)


def is_nan(operand: Operand) -> Truth:
    """Whether `operand` is a NaN of either sign."""
    return _beyond(operand, "<", ">", ">=", "<=")


def is_finite(operand: Operand) -> Truth:
    """Whether `operand` is neither a NaN nor an infinity."""
    return ~_beyond(operand, "<=", ">=", ">", "<")


def is_infinite(operand: Operand) -> Truth:
    """Whether `operand` is an infinity."""
    return ~(is_finite(operand) | is_nan(operand))


def _beyond(operand: Operand, below: str, above: str, not_below: str, not_above: str) -> Truth:
    if not isinstance(operand, Column):
        return UNKNOWN
    if family(operand.type) is not Family.FLOAT:
        return always(operand, False) if family(operand.type) is Family.NUMBER else UNKNOWN
    low, high = operand.infinities()
    return Truth(
        some(operand.compared(below, low), operand.compared(above, high)),
        every(operand.compared(not_below, low), operand.compared(not_above, high)),
    )
