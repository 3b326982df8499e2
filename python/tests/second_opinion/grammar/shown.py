"""Values that are only shown in the final result: rounded ones, and intervals."""

from ..column_types import Family
from ..statement import Dialect
from .draw import Draw, need
from .expressions import column, expression, form_of, value
from .model import EXACT, FLOATS, INSTANTS, Expr, Precedence, Scope
from .times import interval

_MATH = ("sqrt(abs({}))", "ln(abs({}) + 1)", "exp({} / 1000.0)", "power({}, 2)", "sin({})")
_FLOAT_ROUNDING = ("floor({})", "ceil({})", "trunc({})", "sign({})")


def rounded_result(draw: Draw, sql: str) -> Expr:
    draw.note("rounded result")
    return Expr(sql, Family.SHOWN, Precedence.SUM)


def moderate_number(draw: Draw, scope: Scope, families=(*EXACT, *FLOATS)) -> Expr:
    subject = value(draw, scope, families, plain=0.75)
    need(subject.bound < 1e5)
    return subject


@form_of(Family.SHOWN, 4, "float arithmetic", simplest=True)
def float_arithmetic(draw, scope, _family):
    left = moderate_number(draw, scope, FLOATS).at(Precedence.PRODUCT)
    draw.note("float sum")
    if draw.chance(0.4):
        right = moderate_number(draw, scope).at(Precedence.ATOM)
        return rounded_result(draw, f"{left} {draw.pick('+-*')} {right}")
    return rounded_result(draw, f"{left} {draw.pick('+-*/')} {draw.one_of('2', '0.1', '1.15')}")


@form_of(Family.SHOWN, 3, "decimal division")
def decimal_division(draw, scope, _family):
    left = moderate_number(draw, scope, EXACT)
    right = draw.one_of("3.0", "0.7", "100.0")
    if draw.chance(0.4):
        right = f"nullif({moderate_number(draw, scope, (Family.DECIMAL,))}, 0)"
    return rounded_result(draw, f"{left.at(Precedence.PRODUCT)} / {right}")


@form_of(Family.SHOWN, 3, "^")
def power(draw, scope, _family):
    base = moderate_number(draw, scope)
    shape = draw.one_of("{} ^ 2", "{} ^ 2", "{} ^ 3", "2 * {} ^ 2", "{} ^ 2 + 1", "-{} ^ 2")
    if shape.startswith("-") and base.family == Family.INTEGER:
        need(not base.is_unsigned and base.bound < base.capacity)
    return rounded_result(draw, shape.format(base.at(Precedence.ATOM)))


@form_of(Family.SHOWN, 2, "math function")
def math_function(draw, scope, _family):
    subject = moderate_number(draw, scope)
    need(subject.family != Family.INTEGER or subject.bound + 1 < subject.capacity)
    draw.note("float sum")
    calls = (*_MATH, *_FLOAT_ROUNDING)
    return rounded_result(draw, draw.pick(calls).format(subject.at(Precedence.ATOM)))


@form_of(Family.SHOWN, 1.5, "difference of times")
def time_difference(draw, scope, family):
    left = value(draw, scope, (Family.TIMESTAMP,))
    right = expression(draw, scope, Family.TIMESTAMP)
    sql = f"{left.at(Precedence.SUM)} - {right.at(Precedence.ATOM)}"
    if draw.chance(0.3):
        return rounded_result(draw, f"extract(epoch FROM {sql})")
    return Expr(sql, family, Precedence.SUM)


@form_of(Family.SHOWN, 0.7, "extract")
def seconds(draw, scope, _family):
    subject = value(draw, scope, INSTANTS)
    if subject.family == Family.TIMESTAMP and draw.chance(0.4):
        draw.rely_on(Dialect.EITHER)
        return rounded_result(draw, f"extract(second FROM {subject})")
    return rounded_result(draw, f"extract(epoch FROM {subject})")


@form_of(Family.SHOWN, 0.5)
def multiple_of_interval(draw, scope, family):
    factor = column(draw, scope, (Family.INTEGER,))
    span = interval(draw)
    # psycopg reads a year as 365 days.
    need(factor.bound < 100 and "month" not in span.lower() and "year" not in span)
    return Expr(f"{factor.at(Precedence.ATOM)} * {span}", family, Precedence.PRODUCT)


@form_of(Family.SHOWN, 0.4, "cast to text")
def float_as_text(draw, scope, family):
    draw.rely_on(Dialect.EITHER)
    subject = column(draw, scope, FLOATS)
    need(subject.stored and subject.bound < 1e5)
    return Expr(f"CAST({subject} AS TEXT)", family)


@form_of(Family.SHOWN, 1.5)
def nested_column(draw, scope, _family):
    return column(draw, scope, (Family.LIST, Family.STRUCT))
