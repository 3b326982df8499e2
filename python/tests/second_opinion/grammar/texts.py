"""Functions of text, and casts to it."""

from ..column_types import Family
from ..statement import Dialect
from .draw import need
from .expressions import alternative, column, expression, form_of, value
from .model import ELEMENT, EXACT, INSTANTS, LABEL, Expr, Precedence, integer
from .numbers import cast

_CALLS = (
    "upper({})",
    "lower({})",
    "trim({})",
    "ltrim({})",
    "rtrim({}, 'c ')",
    "trim(BOTH 'a' FROM {})",
    "trim(LEADING 'a' FROM {})",
    "substr({}, 2)",
    "substr({}, 1, 2)",
    "substring({} FROM 2 FOR 1)",
    "left({}, 2)",
    "left({}, -1)",
    "right({}, 1)",
    "replace({}, 'a', 'xy')",
    "replace({}, '', 'x')",
    "reverse({})",
    "repeat({}, 2)",
    "lpad({}, 4, '0')",
    "rpad({}, 2, '.')",
    "split_part({}, ',', 1)",
    "split_part({}, 'b', 2)",
    "translate({}, 'ab', 'x')",
    "regexp_replace({}, '[ab]', '-')",
    "regexp_replace({}, '([a-c])', '<\\1>', 'g')",
    "md5({})",
)
_MEASURES = ("length({})", "char_length({})", "strpos({}, 'b')", "position('c' IN {})", "ascii({})")


@form_of(Family.TEXT, 7, "text function", simplest=True)
def text_function(draw, scope, family):
    subject = expression(draw, scope, family)
    return subject.rewritten(draw.pick(_CALLS).format(subject))


@form_of(Family.TEXT, 1, "printf, regexp_extract, slice")
def short_text_function(draw, scope, family):
    draw.rely_on(Dialect.DUCKDB)
    subject = column(draw, scope, (family,))
    calls = (
        "printf('<%s>', {})",
        "format('<{{}}>', {})",
        "regexp_extract({}, '[a-c]+')",
        "({})[2:-2]",
    )
    return subject.rewritten(draw.pick(calls).format(subject))


@form_of(Family.TEXT, 3, "concatenation")
def concatenation(draw, scope, family):
    left = expression(draw, scope, family)
    right = alternative(draw, scope, left)
    if draw.chance(0.25):
        right = column(draw, scope, (Family.INTEGER,))
        need(right.stored)
    if draw.chance(0.4):
        return Expr(
            draw.one_of("concat({}, {})", "concat_ws('-', {}, {})").format(left, right), family
        )
    sql = f"{left.operand} || {right.at(Precedence.ATOM)}"
    return Expr(sql, family, Precedence.CONCATENATION)


@form_of(Family.TEXT, 2, "cast to text")
def to_text(draw, scope, family):
    subject = column(draw, scope, (*EXACT, *INSTANTS, Family.BOOLEAN, Family.TIME, Family.TEXT))
    # The digits that a computed decimal shows are each engine's own.
    need(subject.stored)
    type_name = draw.one_of("TEXT", "VARCHAR")
    if draw.chance(0.1):
        draw.rely_on(Dialect.DUCKDB)
        type_name = "VARCHAR(2)"
    return Expr(cast(draw, subject, type_name), family)


@form_of(Family.INTEGER, 1.5, "text function")
def text_measure(draw, scope, _family):
    subject = value(draw, scope, (Family.TEXT,))
    return integer(draw.pick(_MEASURES).format(subject.at(Precedence.ATOM)), 2**21)


@form_of(Family.INTEGER, 0.3)
def blob_length(draw, scope, _family):
    return integer(f"octet_length({column(draw, scope, (Family.BLOB,))})", 3)


@form_of((*EXACT, Family.DATE), 0.4, "cast from text")
def through_text(draw, scope, family):
    subject = column(draw, scope, (family,))
    need(subject.stored and subject.stored.duckdb == subject.stored.postgres)
    return subject.rewritten(f"CAST(CAST({subject} AS TEXT) AS {subject.stored.duckdb})")


@form_of((Family.INTEGER, Family.TEXT), 1, "struct field")
def struct_field(draw, scope, family):
    spot = column(draw, scope, (Family.STRUCT,))
    path = f"({spot})"
    if draw.chance(0.6) and draw.allows(Dialect.DUCKDB):
        path = spot.sql
    if family == Family.TEXT:
        return LABEL.rewritten(f"{path}.label")
    return ELEMENT.rewritten(f"{path}.x")
