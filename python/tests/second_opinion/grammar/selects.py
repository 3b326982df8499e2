"""One SELECT: of rows, or with windows. `groups` adds those with aggregates."""

import re
from dataclasses import dataclass, field

from ..column_types import Family
from ..statement import Dialect
from .aggregates import aggregate_family
from .conditions import against_literal, joined
from .draw import Draw, Forms, need
from .expressions import FORMS, condition, expression, used, value
from .model import ORDERED, Expr, Query, Scope, listed
from .ordering import maybe_ordered, sort_key, total_order
from .sources import Source, from_clause, link, name_of
from .windows import window_call, window_of

# Each form takes the draw and a Request, and gives a Query.
QUERIES = Forms()

_NAMED_AFTER_COLUMN = re.compile(r"^(CAST|CASE|\(SELECT)|::[\w (),]+$|\]$")


@dataclass
class Request:
    """What the place of a query asks of it."""

    # The family of each column, or None for any columns.
    families: list[Family] | None = None
    # The columns of enclosing queries.
    outer: list[Expr] = field(default_factory=list)
    # Its result is the statement's. Otherwise its columns have different names.
    is_final: bool = False


@dataclass
class Rows:
    """FROM and WHERE."""

    sql: str
    source: Source
    scope: Scope


def rows(draw: Draw, request: Request, share_joined: float | None = None) -> Rows:
    if share_joined is None:
        share_joined = 0.3 if request.is_final else 0.12
    source = from_clause(draw, request.outer, share_joined)
    scope = source.scope(request.outer, depth=2 if request.is_final else 1)
    terms = []
    if request.outer and draw.chance(0.7, "correlated"):
        operator = None if draw.chance(0.55, "correlated by any operator") else "="
        terms.append(draw.part(link, source.columns, request.outer, operator))
    if draw.chance(0.3 if terms else 0.5):
        terms.append(condition(draw, scope))
    sql = f"FROM {source.sql}"
    if terms:
        sql += f" WHERE {joined(draw.one_of('AND', 'AND', 'AND', 'OR'), terms)}"
    return Rows(sql, source, scope)


def items_for(draw: Draw, request: Request, scope: Scope) -> list[Expr]:
    if request.families is not None:
        return [expression(draw, scope, family, 0.75) for family in request.families]
    return [draw.part(_any_item, request, scope) for _ in range(draw.one_of(1, 2, 2, 3, 4))]


def _any_item(draw, request, scope):
    if request.is_final and draw.chance(0.12):
        return draw.form(FORMS[Family.SHOWN], scope.deeper(), Family.SHOWN)
    if draw.chance(0.1):
        return condition(draw, scope)
    return value(draw, scope, plain=0.5 if request.is_final else 0.75)


def select_list(draw: Draw, request: Request, items: list[Expr]) -> tuple[str, list[Expr]]:
    """The text, and the result's columns. One that has no name of its own is named ''."""
    texts = []
    columns = []
    for item in items:
        name = name_of(item) if item.qualified else ""
        is_taken = any(column.sql == name for column in columns)
        needs_alias = not request.is_final and request.families is None and (is_taken or not name)
        if needs_alias or draw.chance(0.2):
            name = draw.new_column_name()
            texts.append(f"{item} AS {name}")
        else:
            if name and is_taken:
                draw.note("columns that share a name")
            texts.append(item.sql)
        columns.append(item.renamed(name))
    return listed(texts), columns


def finished(
    draw: Draw, request: Request, items: list[Expr], rest: str, scope: Scope, size: int
) -> Query:
    """SELECT `items` `rest`, maybe distinct and maybe in order."""
    text, columns = select_list(draw, request, items)
    is_distinct = all(item.family in ORDERED for item in items) and draw.chance(0.12, "DISTINCT")
    query = Query(f"SELECT {'DISTINCT ' if is_distinct else ''}{text} {rest}", columns, size)
    # PostgreSQL names a cast or a CASE after a column in it, which ORDER BY then takes it for.
    unnamed = [item.sql for item, column in zip(items, columns, strict=True) if not column.sql]
    may_hide_column = any(_NAMED_AFTER_COLUMN.search(sql) for sql in unnamed)
    orderable = None if is_distinct or may_hide_column else scope
    return maybe_ordered(draw, query, orderable, is_final=request.is_final)


@QUERIES.add(10, simplest=True)
def plain_select(draw, request, share_joined=None):
    found = rows(draw, request, share_joined)
    items = items_for(draw, request, found.scope)
    if request.is_final and draw.chance(0.06):
        items.append(draw.pick(items))
    return finished(draw, request, items, found.sql, found.scope, found.source.size)


@QUERIES.add(1, "*")
def select_star(draw, request, share_joined=None):
    need(request.families is None)
    found = rows(draw, request, share_joined)
    columns = [used(draw, c).renamed(name_of(c)) for c in found.source.star]
    names = [column.sql for column in columns]
    need(found.source.size < 400 if request.is_final else len(set(names)) == len(names))
    if found.source.star_differs:
        need(request.is_final)
        draw.rely_on(Dialect.EITHER)
        return Query(f"SELECT * {found.sql}", columns, found.source.size)
    star = "*"
    if names.count(names[-1]) == 1 and len(names) > 1 and draw.chance(0.1, "* EXCLUDE"):
        draw.rely_on(Dialect.DUCKDB)
        star = f"* EXCLUDE ({columns.pop()})"
    query = Query(f"SELECT {star} {found.sql}", columns, found.source.size)
    scope = found.scope if len(set(names)) == len(names) else None
    return maybe_ordered(draw, query, scope, is_final=request.is_final)


@QUERIES.add(0.5, "DISTINCT ON")
def distinct_on(draw, request):
    found = rows(draw, request)
    scope = found.scope
    need(scope.row_key)
    key = value(draw, scope.local(), plain=0.85)
    text, columns = select_list(draw, request, items_for(draw, request, scope))
    order = f"{sort_key(draw, key)}, {total_order(draw, scope.local())}"
    sql = f"SELECT DISTINCT ON ({key}) {text} {found.sql} ORDER BY {order}"
    return Query(sql, columns, scope.size, is_ordered=True, is_simple=False)


@QUERIES.add(2)
def windowed_select(draw, request):
    found = rows(draw, request)
    scope = found.scope
    need(scope.size < 700)
    window = draw.part(window_of, scope)
    is_named = draw.chance(0.2, "named window")
    over = draw.new_name(("w1", "w2", "w3")) if is_named else f"({window.sql})"
    items = items_for(draw, request, scope)
    if request.families is not None:
        items[0] = window_call(draw, scope, request.families[0], window, over)
    else:
        items = (scope.row_key or []) + items[:1]
        for _ in range(draw.one_of(1, 1, 2)):
            family = aggregate_family(draw, scope, is_final=request.is_final)
            items.append(window_call(draw, scope, family, window, over))
        if draw.chance(0.2):
            other = draw.part(window_of, scope)
            items.append(window_call(draw, scope, Family.INTEGER, other, f"({other.sql})"))
    rest = found.sql
    if is_named:
        rest += f" WINDOW {over} AS ({window.sql})"
    if draw.chance(0.15) and draw.allows(Dialect.DUCKDB):
        draw.note("QUALIFY")
        call = window_call(draw, scope, Family.INTEGER, window, over)
        rest += f" QUALIFY {against_literal(draw, Scope([call], depth=0), Family.BOOLEAN)}"
    return finished(draw, request, items, rest, scope, scope.size)
