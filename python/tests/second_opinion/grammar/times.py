"""Functions of dates and times, and arithmetic with intervals."""

from ..column_types import Family
from ..statement import Dialect
from .draw import Draw, need
from .expressions import expression, form_of, value
from .model import INSTANTS, Expr, Precedence, integer
from .numbers import cast

_DATE_FIELDS = ("year", "month", "day", "quarter", "dow", "isodow", "doy", "week")
_SPANS = ("1 day", "1 month", "2 hours", "90 minutes", "1 year", "7 days", "1 day 12 hours")


def interval(draw: Draw) -> str:
    draw.note("interval")
    if draw.chance(0.2):
        return f"INTERVAL '{draw.one_of(1, 3)}' {draw.one_of('DAY', 'MONTH', 'HOUR', 'SECOND')}"
    if draw.chance(0.15) and draw.allows(Dialect.DUCKDB):
        return f"INTERVAL {draw.one_of(1, 30)} {draw.one_of('DAY', 'MINUTE', 'MONTH')}"
    return f"INTERVAL '{draw.pick(_SPANS)}'"


def direction(draw: Draw, subject: Expr) -> str:
    """Plus or minus, but never past the year 9999, where Python's dates end."""
    return "-" if subject.bound > 9000 else draw.pick("+-")


@form_of(Family.TIMESTAMP, 5, simplest=True)
def shifted(draw, scope, family):
    subject = value(draw, scope, INSTANTS)
    sql = f"{subject.at(Precedence.SUM)} {direction(draw, subject)} {interval(draw)}"
    samples = subject.samples if subject.family == family else ()
    return Expr(sql, family, Precedence.SUM, bound=subject.bound, samples=samples)


@form_of(Family.TIMESTAMP, 3, "date_trunc")
def truncated(draw, scope, family):
    subject = expression(draw, scope, family)
    unit = draw.one_of("day", "month", "year", "hour", "week", "quarter", "minute", "second")
    return subject.rewritten(f"date_trunc('{unit}', {subject})")


@form_of(Family.TIMESTAMP, 0.5, "time_bucket")
def bucket(draw, scope, family):
    draw.rely_on(Dialect.DUCKDB)
    subject = value(draw, scope, (family,), plain=1)
    need(subject.stored and not subject.stored.arrow.tz and subject.stored.arrow.unit != "ns")
    width = draw.one_of("15 minutes", "1 day", "7 days", "3 months")
    return subject.rewritten(f"time_bucket(INTERVAL '{width}', {subject})")


@form_of(INSTANTS, 2, "cast of a time")
def converted(draw, scope, family):
    subject = value(draw, scope, INSTANTS)
    return Expr(cast(draw, subject, family.value.upper()), family, bound=subject.bound)


@form_of(Family.TIME, 2, "cast of a time", simplest=True)
def time_of_day(draw, scope, family):
    subject = value(draw, scope, (Family.TIMESTAMP,), plain=1)
    need(subject.stored and not subject.stored.arrow.tz)
    return Expr(cast(draw, subject, "TIME"), family)


@form_of(Family.DATE, 2, "date plus days", simplest=True)
def days_later(draw, scope, family):
    subject = expression(draw, scope, family)
    sql = f"{subject.at(Precedence.SUM)} {direction(draw, subject)} {draw.one_of(1, 30, 365)}"
    return subject.rewritten(sql, Precedence.SUM)


@form_of(Family.INTEGER, 0.6, "date minus date")
def days_between(draw, scope, _family):
    left = value(draw, scope, (Family.DATE,))
    right = expression(draw, scope, Family.DATE)
    sql = f"{left.at(Precedence.SUM)} - {right.at(Precedence.ATOM)}"
    return integer(sql, 4e6, precedence=Precedence.SUM)


@form_of(Family.INTEGER, 2.5, "extract")
def extracted(draw, scope, _family):
    subject = value(draw, scope, (*INSTANTS, Family.TIME))
    fields = {Family.DATE: _DATE_FIELDS, Family.TIME: ("hour", "minute")}
    field = draw.pick(fields.get(subject.family, (*_DATE_FIELDS, "hour", "minute")))
    sql = f"extract({field} FROM {subject})"
    if field in ("year", "month", "day", "hour") and draw.chance(0.25):
        draw.rely_on(Dialect.DUCKDB)
        sql = f"{field}({subject})"
    samples = (2024, 1969, 9999) if field == "year" else (1, 2, 12, 0)
    return integer(sql, 9999, is_numeric=True, samples=samples)


@form_of(Family.INTEGER, 0.3, "date_diff")
def date_diff(draw, scope, _family):
    draw.rely_on(Dialect.DUCKDB)
    start = value(draw, scope, (Family.DATE,))
    end = expression(draw, scope, Family.DATE)
    return integer(f"date_diff('{draw.one_of('day', 'month', 'year')}', {start}, {end})", 4e6)


@form_of(Family.TEXT, 1.2, "to_char")
def to_char(draw, scope, family):
    draw.rely_on(Dialect.POSTGRES)
    subject = value(draw, scope, INSTANTS)
    patterns = ("YYYY-MM", "YYYY-MM-DD HH24:MI:SS", "DD/MM/YY", "Mon DD, YYYY", "HH12:MI AM", "Dy")
    return Expr(f"to_char({subject}, '{draw.pick(patterns)}')", family)


@form_of(Family.TEXT, 0.6, "strftime")
def strftime(draw, scope, family):
    draw.rely_on(Dialect.DUCKDB)
    subject = value(draw, scope, INSTANTS)
    pattern = draw.one_of("%Y-%m", "%d/%m/%Y %H:%M:%S", "%b %d", "%j")
    return Expr(f"strftime({subject}, '{pattern}')", family)
