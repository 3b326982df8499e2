"""Exact arithmetic that cannot overflow, and casts between numbers."""

from decimal import Decimal

from ..column_types import INT16, INT32, INT64, Family
from ..statement import Dialect
from .draw import Draw, need
from .expressions import column, condition, expression, form_of, value
from .literals import number, with_underscores
from .model import ELEMENT, EXACT, Expr, Precedence, integer

_FRACTIONS = tuple(map(Decimal, ("0.5", "1.15", "0.1", "0.01", "2.50", "1.005", "100.0", "-0.3")))


def cast(draw: Draw, subject: Expr, type_name: str) -> str:
    draw.note("cast")
    if draw.chance(0.4):
        return f"{subject.at(Precedence.ATOM)}::{type_name.lower()}"
    return f"CAST({subject} AS {type_name})"


def arithmetic(left: Expr, operator: str, right: Expr) -> Expr:
    is_product = operator == "*"
    precedence = Precedence.PRODUCT if is_product else Precedence.SUM
    result = Expr(
        f"{left.at(precedence)} {operator} {right.at(precedence + 1)}",
        Family.INTEGER if left.family == right.family == Family.INTEGER else Family.DECIMAL,
        precedence,
        bound=left.bound * right.bound if is_product else left.bound + right.bound,
        capacity=max(left.capacity, right.capacity),
        scale=left.scale + right.scale if is_product else max(left.scale, right.scale),
        is_unsigned=left.is_unsigned or right.is_unsigned,
        is_numeric=left.is_numeric or right.is_numeric,
    )
    need(max(left.bound, right.bound) < 1e15)
    if result.family == Family.INTEGER:
        need(result.bound < min(result.capacity, 1e18))
        need(not (operator == "-" and result.is_unsigned))
    else:
        # DuckDB keeps a result of short decimals within 18 digits.
        need(max(result.bound, left.bound, right.bound, 1) * 10**result.scale < 1e17)
        digits = left.digits + right.digits if is_product else max(left.digits, right.digits) + 1
        result.digits = min(digits, 38 - result.scale)
        result.is_unsigned = False
    return result


@form_of(Family.INTEGER, 8, "integer arithmetic", simplest=True)
def integer_arithmetic(draw, scope, family):
    left = expression(draw, scope, family)
    if draw.chance(0.45):
        right = expression(draw, scope, family)
    elif draw.chance(0.12):
        right = with_underscores(draw, draw.one_of(1000, 10_000, 1_000_000))
    else:
        right = number(draw.one_of(1, 2, 3, 10, 100, -1, 0))
    return arithmetic(left, draw.pick("+-*"), right)


@form_of(Family.DECIMAL, 8, "decimal arithmetic", simplest=True)
def decimal_arithmetic(draw, scope, family):
    if draw.chance(0.4):
        sides = [expression(draw, scope, family), value(draw, scope, EXACT)]
    else:
        sides = [value(draw, scope, EXACT), number(draw.pick(_FRACTIONS))]
    if draw.chance(0.3):
        sides.reverse()
    return arithmetic(sides[0], draw.pick("+-*"), sides[1])


@form_of(Family.INTEGER, 3, "integer division")
def division(draw, scope, family):
    left = expression(draw, scope, family)
    right = number(draw.one_of(2, 3, 10, -2))
    if draw.chance(0.3):
        divisor = expression(draw, scope, family)
        right = divisor.rewritten(f"nullif({divisor}, 0)")
        # The least integer over -1 overflows.
        need(left.bound < min(left.capacity, 1e18))
    operator = draw.pick("%/")
    is_numeric = left.is_numeric or right.is_numeric
    need(operator == "%" or not is_numeric)
    sql = f"{left.at(Precedence.PRODUCT)} {operator} {right.at(Precedence.ATOM)}"
    return left.rewritten(sql, Precedence.PRODUCT, samples=(), is_numeric=is_numeric)


@form_of(Family.DECIMAL, 0.7, "decimal remainder")
def remainder(draw, scope, family):
    left = expression(draw, scope, family)
    need(left.bound < 1e9 and 1 <= left.scale <= 6)
    sql = f"{left.at(Precedence.PRODUCT)} % {draw.one_of('2', '0.3', '2.5')}"
    digits = min(max(left.digits, 19), 38 - left.scale)
    return left.rewritten(sql, Precedence.PRODUCT, samples=(), digits=digits)


@form_of(EXACT, 1.5, "sign")
def negated_or_absolute(draw, scope, family):
    subject = expression(draw, scope, family)
    need(family == Family.DECIMAL or subject.bound < min(subject.capacity, 1e18))
    if subject.is_unsigned or draw.chance(0.5):
        return subject.rewritten(f"abs({subject})")
    return subject.rewritten(f"-{subject.at(Precedence.ATOM)}", Precedence.SUM, samples=())


@form_of(Family.DECIMAL, 3, "rounding")
def rounded(draw, scope, family):
    subject = expression(draw, scope, family)
    need(subject.bound < 900 or subject.bound * 2 < 10**subject.digits)
    name = draw.one_of("round", "round", "floor", "ceil", "trunc")
    places = draw.between(0, min(2, subject.scale)) if name == "round" else 0
    sql = f"{name}({subject}, {places})" if places else f"{name}({subject})"
    digits = min(subject.digits + subject.scale, 38 - places)
    return subject.rewritten(sql, bound=subject.bound + 1, scale=places, digits=digits, samples=())


@form_of(Family.INTEGER, 3, "cast to an integer")
def to_integer(draw, scope, _family):
    subject = value(draw, scope, (*EXACT, Family.DECIMAL, Family.DOUBLE, Family.FLOAT32))
    target = draw.one_of(INT32, INT64, INT16)
    need(subject.bound + 1 < min(target.largest, 1e18))
    sql = cast(draw, subject, target.duckdb)
    return Expr(sql, Family.INTEGER, bound=subject.bound + 1, capacity=target.largest)


@form_of(Family.INTEGER, 0.5)
def condition_as_integer(draw, scope, _family):
    need(scope.depth >= 0)
    return integer(cast(draw, condition(draw, scope), "INTEGER"), 1)


@form_of(Family.DECIMAL, 2, "cast to a decimal")
def to_decimal(draw, scope, family):
    subject = value(draw, scope, EXACT)
    precision, scale = draw.one_of((10, 2), (8, 1), (18, 4), (12, 0), (30, 6))
    need(subject.bound + 1 < 10 ** (precision - scale) / 2)
    sql = cast(draw, subject, f"{draw.one_of('DECIMAL', 'NUMERIC')}({precision},{scale})")
    return Expr(sql, family, bound=subject.bound + 1, digits=precision - scale, scale=scale)


@form_of(Family.DOUBLE, 3, "cast to a float", simplest=True)
def to_double(draw, scope, family):
    subject = value(draw, scope, EXACT)
    need(subject.bound < 1e6 and subject.scale <= 6)
    return Expr(cast(draw, subject, "DOUBLE PRECISION"), family, bound=subject.bound)


@form_of((Family.DOUBLE, Family.FLOAT32), 1)
def absolute_float(draw, scope, family):
    subject = expression(draw, scope, family)
    return subject.rewritten(f"abs({subject})")


@form_of(Family.INTEGER, 1, "list element")
def list_element(draw, scope, _family):
    tags = column(draw, scope, (Family.LIST,))
    need(tags.stored)
    if draw.chance(0.3):
        # An empty list's length is NULL in PostgreSQL.
        draw.rely_on(Dialect.EITHER)
        return integer(f"array_length({tags}, 1)", 4)
    return ELEMENT.rewritten(f"{tags}[{draw.one_of(1, 2, 5)}]")
