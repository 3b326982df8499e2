"""ORDER BY, LIMIT and FETCH. Rows are only ever cut from an order that leaves no ties."""

from .draw import Draw
from .expressions import value
from .model import ORDERED, Query, Scope, listed


def sort_key(draw: Draw, key: object) -> str:
    direction = draw.one_of("", "", " DESC", " DESC", " ASC")
    nulls = draw.one_of("", "", "", " NULLS FIRST", " NULLS LAST")
    return f"{key}{direction}{nulls}"


def total_order(draw: Draw, scope: Scope) -> str:
    """For a scope with a row key."""
    keys = [value(draw, scope) for _ in range(draw.one_of(0, 1, 1, 2))]
    return listed(sort_key(draw, key) for key in keys + scope.row_key)


def order_of_result(draw: Draw, query: Query) -> str | None:
    """By every column, so that rows that tie are alike."""
    if any(column.family not in ORDERED for column in query.columns) or len(query.columns) > 6:
        return None
    names = [column.sql for column in query.columns]
    keys = []
    for place in draw.sample(range(len(names)), len(names)):
        by_name = names[place] and names.count(names[place]) == 1 and draw.chance(0.5)
        keys.append(sort_key(draw, names[place] if by_name else place + 1))
    return listed(keys)


def limit(draw: Draw) -> str:
    count = draw.one_of(1, 2, 3, 3, 5, 10, 0)
    offset = draw.one_of(1, 2, 5, 0) if draw.chance(0.35, "OFFSET") else None
    if draw.chance(0.2, "FETCH"):
        fetch = f"FETCH {draw.one_of('FIRST', 'NEXT')} {count} ROWS ONLY"
        return fetch if offset is None else f"OFFSET {offset} ROWS {fetch}"
    draw.note("LIMIT")
    if offset is None:
        return f"LIMIT {count}"
    return f"OFFSET {offset}" if draw.chance(0.15) else f"LIMIT {count} OFFSET {offset}"


def maybe_ordered(draw: Draw, query: Query, scope: Scope | None, *, is_final: bool) -> Query:
    """`scope` has what else the rows may be ordered by."""
    if not draw.chance(0.45 if is_final else 0.15):
        return query
    if scope and scope.row_key and draw.chance(0.5):
        keys = total_order(draw, scope)
    else:
        keys = order_of_result(draw, query)
    if not keys:
        return query
    draw.note("ORDER BY")
    sql = f"{query.sql} ORDER BY {keys}"
    if not is_final or draw.chance(0.4):
        sql += f" {limit(draw)}"
    return Query(sql, query.columns, query.size, is_ordered=True, is_simple=False)
