"""Literals, mostly on or just beside a value that a column has."""

import math
from datetime import datetime, time, timedelta
from decimal import Context, Decimal

from .. import column_types
from ..column_types import Family
from ..statement import Dialect
from .draw import Draw, need
from .model import Expr, Precedence, listed

_EXACTLY = Context(prec=100)
_USUAL = {
    Family.INTEGER: column_types.INT32,
    Family.DECIMAL: column_types.PRICE,
    Family.DOUBLE: column_types.DOUBLE,
    Family.FLOAT32: column_types.FLOAT32,
    Family.TEXT: column_types.TEXT,
    Family.BOOLEAN: column_types.BOOLEAN,
    Family.DATE: column_types.DATE,
    Family.TIME: column_types.TIME,
    Family.TIMESTAMP: column_types.TIMESTAMP,
    Family.BLOB: column_types.BLOB,
    Family.LIST: column_types.LIST,
}


def string(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def number(value: int | Decimal) -> Expr:
    text = str(value) if isinstance(value, int) else f"{value:f}"
    whole, _, fraction = text.lstrip("-").partition(".")
    return Expr(
        text,
        Family.INTEGER if isinstance(value, int) else Family.DECIMAL,
        Precedence.SUM if text.startswith("-") else Precedence.ATOM,
        bound=abs(float(value)),
        digits=max(len(whole), 0 if fraction else 19),
        scale=len(fraction),
        is_numeric=abs(value) >= 2**63,
        samples=(value,),
    )


def typed_literal(draw: Draw, family: Family, samples: tuple = ()) -> Expr:
    """A literal that has its type wherever it stands."""
    need(family in _USUAL)
    value = draw.pick(samples or _USUAL[family].ordinary)
    if family in (Family.INTEGER, Family.DECIMAL):
        return number(value)
    literal = Expr("", family, samples=(value,))
    if family in (Family.DOUBLE, Family.FLOAT32):
        draw.note(family.value)
        text = repr(value) if math.isfinite(value) else string(Decimal(value))
        literal.sql = f"CAST({text} AS {_USUAL[family].postgres})"
        literal.bound = abs(value) if math.isfinite(value) else math.inf
    elif family == Family.TEXT:
        literal.sql = string(value)
    elif family == Family.BOOLEAN:
        literal.sql = str(value).upper()
    elif family == Family.BLOB:
        literal.sql = f"{string(value.decode() if value.isalpha() else 'b')}::bytea"
    elif family == Family.LIST:
        literal.sql = f"ARRAY[{listed([n for n in value if n is not None] or [4])}]"
    else:
        literal.sql = f"{family.value.upper()} '{value}'"
        literal.bound = getattr(value, "year", 0)
    return literal


def literal_beside(draw: Draw, other: Expr) -> Expr:
    """A literal for `other` to be compared with, which may take its type from `other`."""
    family = other.family
    need(family in _USUAL)
    value = draw.pick(other.samples or _USUAL[family].ordinary)
    if family == Family.INTEGER:
        return _beside_integer(draw, other, value)
    if family == Family.DECIMAL:
        return _beside_decimal(draw, other, Decimal(value))
    if family in (Family.DOUBLE, Family.FLOAT32) and math.isfinite(value):
        return _beside_float(draw, family, value)
    if family in (Family.DATE, Family.TIMESTAMP, Family.TIME):
        return _beside_time(draw, family, value)
    return typed_literal(draw, family, (value,))


def with_underscores(draw: Draw, value: int) -> Expr:
    draw.rely_on(Dialect.DUCKDB)
    draw.note("1_000")
    literal = number(value)
    literal.sql = f"{value:_}"
    return literal


def _beside_integer(draw, other, value):
    if draw.chance(0.15, "integer beside a fraction"):
        return number(_EXACTLY.add(value, Decimal(draw.one_of("0.5", "0.0", "-0.5", "0.001"))))
    if other.stored and draw.chance(0.06, "quoted number"):
        return _quoted(number(value))
    if abs(value) >= 1000 and draw.chance(0.15) and draw.allows(Dialect.DUCKDB):
        return with_underscores(draw, value)
    if other.bound < 1e6 and draw.chance(0.02, "exponent"):
        return number(value).rewritten(f"{value}e0", Precedence.SUM)
    return number(value + draw.one_of(0, 0, 0, 1, -1))


def _beside_decimal(draw, other, value):
    if draw.chance(0.25, "nearly equal decimal"):
        places = other.scale + draw.one_of(0, 1, 1, 3, 15)
        return number(_EXACTLY.add(value, Decimal(draw.one_of(1, -1, 5)).scaleb(-places)))
    if other.stored and draw.chance(0.06, "quoted number"):
        return _quoted(number(value))
    if draw.chance(0.1):
        return number(int(value))
    return number(value.normalize(_EXACTLY) if draw.chance(0.5) else value)


def _beside_float(draw, family, value):
    text = repr(value)
    if value.is_integer() and abs(value) < 1000 and draw.chance(0.5):
        text = str(int(value))
    elif family == Family.FLOAT32:
        # PostgreSQL widens the column instead, so that 3.3 is not 3.3.
        draw.rely_on(Dialect.DUCKDB, binding=True)
        draw.note("fraction beside a Float32")
    return Expr(text, family, Precedence.SUM, bound=abs(value), samples=(value,))


def _beside_time(draw, family, value):
    if draw.chance(0.3, "time finer than its column"):
        step = timedelta(microseconds=draw.one_of(1, 400, 500_000, 999_999))
        if family == Family.TIME:
            value = (datetime.combine(datetime(2000, 1, 1), value) + step).time()
        elif family == Family.DATE:
            # Both references would cut a bare string to a date.
            return typed_literal(draw, Family.TIMESTAMP, (datetime.combine(value, time()) + step,))
        else:
            value += step
    elif family != Family.TIME and draw.chance(0.1, "year 9999"):
        value = datetime(9999, 12, 31)
        if family == Family.DATE:
            value = value.date()
    if family == Family.TIMESTAMP and draw.chance(0.2):
        family = Family.DATE
        value = value.date()
    literal = typed_literal(draw, family, (value,))
    if draw.chance(0.4):
        literal.sql = string(value)
    return literal


def _quoted(literal):
    literal.sql = string(literal.sql)
    return literal
