"""Comparisons, under a host's rule for NaN."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TypeAlias

import pyarrow as pa

from .operands import Column, Operand, always, cast, is_boolean, is_nan, truth
from .sql import Condition, every, some
from .truth import NULL, UNKNOWN, Truth
from .values import Family, Grid, contains, convert, family, from_steps, grid, locate

# The answer, from the operator and whether its left and right sides are NaN. One of them is.
NanRule: TypeAlias = Callable[[str, bool, bool], bool]

_TESTS: dict[str, Callable[[float, float], bool]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NEGATED = {"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_PAIRS = ((False, False), (False, True), (True, False), (True, True))
_STRINGS = (Family.TEXT, Family.BINARY)


def nan_is_unordered(op: str, left: bool, right: bool) -> bool:
    """NaN fails every comparison but `<>`."""
    return op == "<>"


def nan_is_highest(op: str, left: bool, right: bool) -> bool:
    """Every NaN is above the numbers, and equal to every other."""
    return _TESTS[op](left, right)


def compare(left: Operand, op: str, right: Operand, rule: NanRule) -> Truth:
    """`left op right`, by the exact values of both sides."""
    if isinstance(left, pa.Scalar):
        left, op, right = right, _MIRRORED[op], left
    if isinstance(right, pa.Scalar) and not right.is_valid and isinstance(left, Column | Truth):
        return NULL
    if is_boolean(left) and is_boolean(right):
        return _by_cases(truth(left), truth(right), _TESTS[op])
    if isinstance(left, Column) and isinstance(right, Column):
        return _columns(left, op, right, rule)
    if isinstance(left, Column) and isinstance(right, pa.Scalar):
        return _with_value(left, op, right, rule)
    return UNKNOWN


def _by_cases(left: Truth, right: Truth, answer: Callable[[bool, bool], bool]) -> Truth:
    cases: dict[bool, list[Condition]] = {True: [], False: []}
    for a, b in _PAIRS:
        cases[answer(a, b)].append(every(left.where(a), right.where(b)))
    return Truth(some(*cases[True]), some(*cases[False]))


def _plain(column: Column, op: str, value: pa.Scalar) -> Truth:
    return Truth(column.compared(op, value), column.compared(_NEGATED[op], value))


def _with_value(column: Column, op: str, value: pa.Scalar, rule: NanRule) -> Truth:
    ours, theirs = family(column.type), family(value.type)
    if ours is Family.FLOAT:
        if theirs is Family.FLOAT or (
            pa.types.is_integer(value.type) and abs(value.as_py()) < 2**53
        ):
            return _float(column, op, value, rule)
    elif on := grid(column.type):
        if theirs is ours:
            return _on_grid(column, op, value, on)
        # Beside a float, a decimal is rounded.
        if theirs is Family.FLOAT and pa.types.is_integer(column.seen):
            if math.isnan(number := value.as_py()):
                return always(column, rule(op, False, True))
            if math.isinf(number):
                return always(column, _TESTS[op](0, number))
            return _on_grid(column, op, value, on)
    elif ours in _STRINGS and theirs in _STRINGS:
        own = convert(value, column.type)
        return UNKNOWN if own is None else _plain(column, op, own)
    return UNKNOWN


def _on_grid(column: Column, op: str, value: pa.Scalar, on: Grid) -> Truth:
    if value.type == column.type:
        return _plain(column, op, value)
    steps, equal = locate(value, on)
    if not on.least <= steps <= on.most:
        return always(column, _TESTS[op](on.least, steps))
    if not equal:
        if op in ("=", "<>"):
            return always(column, op == "<>")
        op = "<=" if op in ("<", "<=") else ">"
    return _plain(column, op, from_steps(steps, column.type))


def _float(column: Column, op: str, value: pa.Scalar, rule: NanRule) -> Truth:
    number = float(value.as_py())
    if math.isnan(number):
        return _by_cases(is_nan(column), Truth(True, False), lambda a, b: rule(op, a, b))
    own = pa.scalar(number, column.type)
    if own.as_py() != number:
        own = pa.scalar(number, pa.float64())
    for_nan = rule(op, True, False)
    return Truth(
        _float_side(column, op, own, for_nan), _float_side(column, _NEGATED[op], own, not for_nan)
    )


def _float_side(column: Column, op: str, value: pa.Scalar, with_nan: bool) -> Condition:
    """The numbers that pass, with every NaN or with none."""
    low, high = column.infinities()
    has_low, has_high = _TESTS[op](0, 1), _TESTS[op](1, 0)
    parts = [column.compared(op, value)]
    if has_low != with_nan:
        parts.append(column.compared("<" if with_nan else ">=", low))
    if has_high != with_nan:
        parts.append(column.compared(">" if with_nan else "<=", high))
    return some(*parts) if with_nan else every(*parts)


def _columns(left: Column, op: str, right: Column, rule: NanRule) -> Truth:
    floats = Family.FLOAT in (family(left.type), family(right.type))
    if floats and left.type != right.type:
        a, b = (cast(side, pa.float64(), False) for side in (left, right))
        if not (isinstance(a, Column) and isinstance(b, Column)):
            return UNKNOWN
        left, right = a, b
    elif not _engine_compares(left.type, right.type):
        return UNKNOWN
    plain = Truth([f"{left.sql} {op} {right.sql}"], [f"{left.sql} {_NEGATED[op]} {right.sql}"])
    if not floats:
        return plain
    nans = is_nan(left), is_nan(right)
    sides = {v: [every(plain.where(v), nans[0].false, nans[1].false)] for v in (True, False)}
    for x, y in _PAIRS[1:]:
        sides[rule(op, x, y)].append(every(nans[0].where(x), nans[1].where(y)))
    return Truth(some(*sides[True]), some(*sides[False]))


def _engine_compares(a: pa.DataType, b: pa.DataType) -> bool:
    """Whether the engine finds a common type that neither rounds nor overflows."""
    kind = family(a)
    if kind is not family(b) or kind is Family.OTHER:
        return False
    if a == b or kind is Family.TEXT:
        return True
    if kind is Family.BINARY:
        return not (pa.types.is_fixed_size_binary(a) or pa.types.is_fixed_size_binary(b))
    if kind is Family.INSTANT:
        return bool(a.unit == b.unit)
    if kind is not Family.NUMBER:
        return False
    scales = [t.scale for t in (a, b) if pa.types.is_decimal128(t)]
    if len(scales) + pa.types.is_integer(a) + pa.types.is_integer(b) < 2:
        return False
    common = grid(pa.decimal128(38, max([0, *scales])))
    return all(common and own and contains(common, own) for own in (grid(a), grid(b)))
