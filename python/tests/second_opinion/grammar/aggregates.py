"""Calls of aggregate functions, for groups and for windows."""

from ..column_types import INT64, Family
from ..statement import Dialect
from .draw import Draw, Forms, need
from .expressions import condition, expression, family_in, value
from .model import EXACT, ORDERED, Expr, Scope
from .shown import moderate_number, rounded_result

_WITH_EXTREMES = tuple(f for f in ORDERED if f not in (Family.BOOLEAN, Family.BLOB))

# Each form takes the draw, the scope, the family and whether it is for a window.
_FORMS = {family: Forms() for family in Family}


def aggregate(draw: Draw, scope: Scope, family: Family, *, in_window: bool = False) -> Expr:
    scope = scope.local()
    call = draw.form(_FORMS[family], scope, family, in_window)
    # PostgreSQL takes no aggregate in FILTER, and a window's columns may be aggregates.
    may_filter = not in_window or all(column.qualified for column in scope.columns)
    if may_filter and draw.chance(0.12, "FILTER"):
        call.sql += f" FILTER (WHERE {condition(draw, scope)})"
    return call


def aggregate_family(draw: Draw, scope: Scope, *, is_final: bool = False) -> Family:
    if draw.chance(0.55):
        return family_in(draw, scope, (*_WITH_EXTREMES, Family.BOOLEAN))
    return Family.SHOWN if is_final and draw.chance(0.4) else Family.INTEGER


def _form_of(families, weight, feature, simplest=False):
    def register(build):
        for family in families:
            _FORMS[family].add(weight, feature, simplest=simplest)(build)
        return build

    return register


def _distinct(draw, in_window):
    return "DISTINCT " if not in_window and draw.chance(0.2, "DISTINCT aggregate") else ""


def counted(sql: str, scope: Scope) -> Expr:
    return Expr(sql, Family.INTEGER, bound=scope.size, capacity=INT64.largest, samples=(0, 1, 2, 3))


@_form_of([Family.INTEGER], 5, "count", simplest=True)
def count(draw, scope, _family, in_window):
    if draw.chance(0.5):
        return counted(f"count({_distinct(draw, in_window)}{value(draw, scope)})", scope)
    return counted("count(*)", scope)


@_form_of([Family.INTEGER], 0.5, "count_if")
def count_if(draw, scope, _family, in_window):
    need(not in_window)
    draw.rely_on(Dialect.DUCKDB)
    return counted(f"count_if({condition(draw, scope)})", scope)


@_form_of((*EXACT, Family.TEXT, Family.DATE), 0.5, "arg_max, quantile_disc")
def picked(draw, scope, family, _in_window):
    draw.rely_on(Dialect.DUCKDB)
    subject = value(draw, scope, (family,), plain=1)
    # Rows that tie have the same value.
    call = draw.one_of("arg_max({0}, {0})", "arg_min({0}, {0})", "quantile_disc({0}, 0.5)")
    return subject.rewritten(call.format(subject))


@_form_of(_WITH_EXTREMES, 3, "min, max")
def extreme(draw, scope, family, _in_window):
    subject = expression(draw, scope, family, 0.7)
    return subject.rewritten(f"{draw.one_of('min', 'max')}({subject})")


@_form_of(EXACT, 4, "sum")
def total(draw, scope, family, in_window):
    subject = expression(draw, scope, family, 0.6)
    need(subject.bound < 1e12)
    return subject.rewritten(
        f"sum({_distinct(draw, in_window)}{subject})",
        bound=subject.bound * scope.size,
        capacity=INT64.largest,
        digits=subject.digits if family == Family.INTEGER else 38 - subject.scale,
        is_numeric=True,
    )


@_form_of([Family.BOOLEAN], 1, "bool_and, bool_or")
def all_or_any(draw, scope, family, _in_window):
    return Expr(f"{draw.one_of('bool_and', 'bool_or')}({condition(draw, scope)})", family)


@_form_of([Family.TEXT], 1.5, "string_agg")
def string_agg(draw, scope, family, in_window):
    need(not in_window and scope.size < 200)
    subject = expression(draw, scope, family, 0.8)
    order = draw.one_of("", " DESC")
    sql = f"string_agg({_distinct(draw, in_window)}{subject}, ',' ORDER BY {subject}{order})"
    need(not subject.sql.startswith("'"))
    return Expr(sql, family)


@_form_of([Family.SHOWN], 5, "avg", simplest=True)
def average(draw, scope, _family, in_window):
    subject = moderate_number(draw, scope)
    name = "avg"
    if subject.family not in EXACT:
        draw.note("float sum")
        name = draw.one_of("avg", "sum")
    return rounded_result(draw, f"{name}({_distinct(draw, in_window)}{subject})")


@_form_of([Family.SHOWN], 1.5, "statistics")
def spread(draw, scope, _family, in_window):
    # Taking rows out of a running variance loses digits.
    need(not in_window)
    draw.note("float sum")
    name = draw.one_of("stddev", "var_pop", "var_samp", "stddev_pop", "median")
    if name == "median":
        draw.rely_on(Dialect.DUCKDB)
    subject = moderate_number(draw, scope, (Family.INTEGER, Family.DOUBLE))
    return rounded_result(draw, f"{name}({subject})")


@_form_of([Family.SHOWN], 0.7, "WITHIN GROUP")
def percentile(draw, scope, _family, in_window):
    need(not in_window)
    draw.note("float sum")
    subject = moderate_number(draw, scope, (Family.INTEGER, Family.DOUBLE))
    call = f"percentile_{draw.one_of('cont', 'disc')}({draw.one_of(0.5, 0.25, 0.75)})"
    order = draw.one_of("", " DESC")
    return rounded_result(draw, f"{call} WITHIN GROUP (ORDER BY {subject}{order})")


@_form_of([Family.SHOWN], 1, "array_agg")
def array_agg(draw, scope, family, in_window):
    need(not in_window and scope.size < 200)
    subject = value(draw, scope, (*EXACT, Family.TEXT, Family.DATE), plain=1)
    return Expr(f"array_agg({_distinct(draw, in_window)}{subject} ORDER BY {subject})", family)
