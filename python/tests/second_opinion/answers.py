"""What an engine answers, in a form that compares by value and not by type."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from typing import NamedTuple

import pyarrow as pa

from .statement import Statement

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_DAY = 86_400 * 10**9
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
# Stands for a NaN, which Python holds unequal to itself.
_NAN = ("NaN",)


class Cause(Enum):
    OVERFLOW = "overflow"
    DIVISION_BY_ZERO = "division by zero"
    BAD_VALUE = "bad value"
    TOO_MANY_ROWS = "too many rows"
    # The engine does not take the statement, whatever the data.
    NOT_ACCEPTED = "not accepted"
    # A panic, a crash, a debug dump, or a failed change that left a trace.
    BROKEN = "broken"

    @property
    def lies_in_data(self) -> bool:
        return self not in (Cause.NOT_ACCEPTED, Cause.BROKEN)


@dataclass
class Failure:
    cause: Cause
    message: str


Answer = list[tuple] | Failure


class Temporal(NamedTuple):
    """An instant, a time of day or a span. A date is its midnight, and a month is 30 days."""

    kind: str
    nanoseconds: int

    def __repr__(self) -> str:
        micros, nanos = divmod(self.nanoseconds, 1000)
        try:
            span = micros * _MICROSECOND
            text = str(_EPOCH + span if self.kind == "instant" else span)
        except OverflowError:
            return f"{self.kind} {self.nanoseconds}ns"
        return f"{text}+{nanos}ns" if nanos else text


def rows_of_arrow(table: pa.Table) -> list[tuple]:
    return list(zip(*map(_values_of_arrow, table.columns), strict=True))


def _values_of_arrow(column):
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        name = "instant" if pa.types.is_timestamp(kind) else "span"
        unit = _NANOSECONDS[kind.unit]
        counts = [n for chunk in column.chunks for n in chunk.view(pa.int64()).to_pylist()]
        return [None if n is None else Temporal(name, n * unit) for n in counts]
    if pa.types.is_integer(kind) or pa.types.is_string(kind) or pa.types.is_decimal(kind):
        return column.to_pylist()
    return list(map(plain_value, column.to_pylist()))


def plain_value(value):
    """A hashable value that equals any other engine's form of it."""
    match value:
        case float():
            return _NAN if math.isnan(value) else value
        case datetime():
            if value.tzinfo:
                value = value.astimezone(timezone.utc).replace(tzinfo=None)
            return Temporal("instant", (value - _EPOCH) // _MICROSECOND * 1000)
        case date():
            return Temporal("instant", (value - _EPOCH.date()).days * _DAY)
        case time():
            return Temporal(
                "time", (datetime.combine(_EPOCH, value) - _EPOCH) // _MICROSECOND * 1000
            )
        case timedelta():
            return Temporal("span", value // _MICROSECOND * 1000)
        case pa.MonthDayNano():
            return Temporal("span", (value.months * 30 + value.days) * _DAY + value.nanoseconds)
        case list() | tuple():
            return tuple(map(plain_value, value))
        case dict():
            return tuple(map(plain_value, value.values()))
    return value


def same_rows(statement: Statement, ours: Answer, theirs: Answer) -> bool:
    if isinstance(ours, Failure) or isinstance(theirs, Failure) or len(ours) != len(theirs):
        return False
    if ours == theirs:
        return True
    if statement.is_ordered:
        return all(_close(statement, a, b) for a, b in zip(ours, theirs, strict=True))
    only_ours, only_theirs = unshared_rows(statement, ours, theirs)
    return not only_ours and not only_theirs


def unshared_rows(statement: Statement, ours: list, theirs: list) -> tuple[list, list]:
    """The rows of each side that have no partner on the other."""
    difference = Counter(ours)
    difference.subtract(theirs)
    only_theirs = list((-difference).elements())
    only_ours = []
    for row in difference.elements():
        partner = next((other for other in only_theirs if _close(statement, row, other)), None)
        if partner is None:
            only_ours.append(row)
        else:
            only_theirs.remove(partner)
    return only_ours, only_theirs


def _close(statement, ours, theirs):
    if ours == theirs:
        return True
    if type(ours) is tuple and type(theirs) is tuple and len(ours) == len(theirs):
        return all(_close(statement, a, b) for a, b in zip(ours, theirs, strict=True))
    if not isinstance(ours, int | float | Decimal) or not isinstance(theirs, int | float | Decimal):
        return False
    is_rounded = "rounded result" in statement.features
    if not isinstance(theirs, float):
        if not isinstance(ours, float):
            return False
        # A float in place of an exact number must spell it: 0.1 + 0.2 is 0.3.
        if not is_rounded:
            return Decimal(repr(ours)) == theirs
    tolerance = 1e-9 if is_rounded else 1e-14
    if "Float32" in statement.features:
        tolerance = 1e-5 if is_rounded else 2e-7
    # Terms that cancel leave an error that is small beside them, and not beside their sum.
    floor = 10 * tolerance if "float sum" in statement.features else 0
    return math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=floor)
