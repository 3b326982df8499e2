"""A SELECT with aggregates, of all rows or by groups."""

from dataclasses import replace

from ..column_types import Family
from ..statement import Dialect
from .aggregates import aggregate, aggregate_family
from .draw import Draw, need
from .expressions import column, condition, expression, value
from .model import Query, Scope, integer, listed
from .ordering import maybe_ordered
from .selects import QUERIES, Request, finished, rows, select_list
from .sources import name_of
from .windows import window_call, window_of


def _aggregates(draw, request, scope):
    families = request.families
    if families is None:
        count = draw.one_of(1, 1, 2, 3)
        families = [aggregate_family(draw, scope, is_final=request.is_final) for _ in range(count)]
    return [aggregate(draw, scope, family) for family in families]


def _computed_from(draw, scope, call):
    """Mostly the aggregate itself, and else an expression that has it."""
    if call.family == Family.SHOWN or not draw.chance(0.2):
        return call
    # A subquery might have the same text in it, without this query having an aggregate.
    result = expression(draw, replace(scope, allows_subqueries=False), call.family, 0)
    return result if call.sql in result.sql else call


def _having(draw, rows_scope, scope):
    call = aggregate(draw, rows_scope, aggregate_family(draw, rows_scope))
    return f" HAVING {condition(draw, replace(scope, columns=[call, call, *scope.columns]))}"


@QUERIES.add(2, "aggregate")
def one_row(draw: Draw, request: Request) -> Query:
    found = rows(draw, request)
    calls = _aggregates(draw, request, found.scope)
    scope = Scope([c for c in calls if c.family != Family.SHOWN], request.outer, depth=1)
    text, columns = select_list(draw, request, [_computed_from(draw, scope, c) for c in calls])
    sql = f"SELECT {text} {found.sql}"
    if draw.chance(0.08, "HAVING"):
        sql += _having(draw, found.scope, scope)
    return Query(sql, columns, 1)


def _grouped_scope(found, keys, calls, size):
    columns = keys + [call for call in calls if call.family != Family.SHOWN]
    return Scope(columns, found.scope.outer, keys, size, depth=1)


@QUERIES.add(4, "GROUP BY")
def grouped(draw, request):
    found = rows(draw, request)
    local = found.scope.local()
    keys = [value(draw, local, plain=0.7) for _ in range(draw.one_of(1, 1, 2))]
    need(len({key.sql for key in keys}) == len(keys))
    calls = _aggregates(draw, request, found.scope)
    scope = _grouped_scope(found, keys, calls, found.scope.size)
    items = [_computed_from(draw, scope, call) for call in calls]
    having = _having(draw, found.scope, scope) if draw.chance(0.3, "HAVING") else ""
    if request.families is not None:
        rest = f"{found.sql} GROUP BY {listed(keys)}{having}"
        return finished(draw, request, items, rest, scope, scope.size)
    is_plain = items == calls
    if draw.chance(0.1, "window over groups"):
        is_plain = False
        window = draw.part(window_of, scope)
        items.append(window_call(draw, scope, Family.INTEGER, window, f"({window.sql})"))
    text, columns = select_list(draw, request, keys + items)
    if is_plain and draw.chance(0.1) and draw.allows(Dialect.DUCKDB):
        draw.note("GROUP BY ALL")
        by = "ALL"
        # DuckDB then orders by nothing but the result's columns.
        scope.row_key = None
    elif draw.chance(0.4, "GROUP BY ordinal or alias"):
        by = listed(columns[place].sql or place + 1 for place in range(len(keys)))
        if any(key.qualified for key in keys):
            by = listed(range(1, len(keys) + 1))
    else:
        by = listed(keys)
    query = Query(f"SELECT {text} {found.sql} GROUP BY {by}{having}", columns, scope.size)
    return maybe_ordered(draw, query, scope, is_final=request.is_final)


@QUERIES.add(0.8, "ROLLUP, CUBE, GROUPING SETS")
def grouping_sets(draw, request):
    need(request.families is None)
    found = rows(draw, request)
    need(found.scope.size < 700)
    local = found.scope.local()
    keys = [column(draw, local), column(draw, local)]
    need(name_of(keys[0]) != name_of(keys[1]))
    shape = draw.one_of(
        "ROLLUP ({0}, {1})",
        "CUBE ({0}, {1})",
        "{0}, ROLLUP ({1})",
        "GROUPING SETS (({0}), ({1}))",
        "GROUPING SETS (({0}, {1}), ({0}), ())",
        "GROUPING SETS ({0}, {1}, {0})",
    )
    calls = _aggregates(draw, request, found.scope)
    if draw.chance(0.4):
        calls.append(integer(f"grouping({listed(draw.sample(keys, draw.between(1, 2)))})", 3))
    scope = _grouped_scope(found, keys, calls, 4 * found.scope.size + 1)
    # A key that is NULL and one that is left out look alike.
    scope.row_key = None
    scope.allows_subqueries = False
    rest = f"{found.sql} GROUP BY {shape.format(*keys)}"
    if draw.chance(0.2, "HAVING"):
        rest += _having(draw, found.scope, scope)
    return finished(draw, request, keys + calls, rest, scope, scope.size)
