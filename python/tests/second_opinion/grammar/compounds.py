"""Queries made of queries: set operations, subqueries in FROM, LATERAL and CTEs."""

from dataclasses import replace

from ..column_types import Family
from .draw import Draw, need
from .literals import typed_literal
from .mixing import comparable_families, merged
from .model import ORDERED, Query, Relation, integer, listed
from .ordering import maybe_ordered
from .selects import QUERIES, Request
from .sources import JOINS, RELATIONS, combined, named

_OPERATORS = ("UNION ALL", "UNION", "EXCEPT", "EXCEPT ALL", "INTERSECT", "INTERSECT ALL")


def spend_subquery(draw: Draw) -> None:
    """Keeps statements short enough to read."""
    need(draw.subqueries_left > 0)
    draw.subqueries_left -= 1


def _side(query):
    return query.sql if query.is_simple else f"({query.sql})"


def _combined_columns(draw, sides):
    columns = zip(*(side.columns for side in sides), strict=True)
    return [merged(draw, branches[0].sql, list(branches)) for branches in columns]


@QUERIES.add(1.5)
def set_operation(draw, request):
    spend_subquery(draw)
    sides = [draw.form(QUERIES, replace(request, is_final=False))]
    families = [column.family for column in sides[0].columns]
    need(len(families) <= 3 and all(family in ORDERED for family in families))
    sql = _side(sides[0])
    for _ in range(draw.one_of(1, 1, 1, 2)):
        if request.families is None:
            families = [comparable_families(draw, column.family) for column in sides[0].columns]
        sides.append(draw.form(QUERIES, Request(families, request.outer)))
        operator = draw.pick(_OPERATORS)
        draw.note(operator)
        sql += f" {operator} {_side(sides[-1])}"
        # Rows that are matched before a later cast must not become equal by it.
        _combined_columns(draw, sides[-2:])
    query = Query(sql, _combined_columns(draw, sides), sum(s.size for s in sides), is_simple=False)
    return maybe_ordered(draw, query, None, is_final=request.is_final)


def copies_of_rows(draw: Draw) -> Query:
    """A set operation on columns of one name, so that the sides share values."""
    left = draw.pick(draw.relations[:3])
    right = draw.pick(draw.relations[:3])
    names = {column.sql for column in right.columns}
    shared = [c for c in left.columns if c.sql in names and c.family in ORDERED and c.sql != "id"]
    first = draw.sample(shared, draw.one_of(1, 1, 2))
    second = [next(c for c in right.columns if c.sql == column.sql) for column in first]
    columns = _combined_columns(draw, [Query("", first, 0), Query("", second, 0)])
    operator = draw.one_of("EXCEPT ALL", "INTERSECT ALL", *_OPERATORS)
    for feature in (operator, *(column.family.value for column in columns)):
        draw.note(feature)
    sql = (
        f"SELECT {listed(first)} FROM {left.sql} {operator} SELECT {listed(first)} FROM {right.sql}"
    )
    sql += draw.one_of("", " WHERE id > 3", " WHERE id % 2 = 0")
    return maybe_ordered(draw, Query(sql, columns, 80), None, is_final=True)


@RELATIONS.add(1.5, "subquery in FROM")
def derived_table(draw, outer):
    spend_subquery(draw)
    query = draw.form(QUERIES, Request(outer=outer if draw.chance(0.3) else []))
    return Relation(f"({query.sql})", query.columns, query.size)


@RELATIONS.add(0.4, "VALUES")
def values_list(draw, _outer):
    families = (Family.DECIMAL, Family.TEXT, Family.DATE, Family.TIMESTAMP, Family.BOOLEAN)
    families = (Family.INTEGER, draw.pick(families))
    rows = [[typed_literal(draw, f) for f in families] for _ in range(draw.between(1, 4))]
    names = ("k", draw.new_column_name())
    columns = [merged(draw, name, [row[n] for row in rows]) for n, name in enumerate(names)]
    if draw.chance(0.3):
        rows.append(["NULL", "NULL"])
    sql = f"(VALUES {listed(f'({listed(row)})' for row in rows)})"
    return Relation(sql, columns, len(rows), lists_columns=True)


@JOINS.add(2.5, "LATERAL")
def lateral(draw, left, outer):
    spend_subquery(draw)
    query = draw.form(QUERIES, Request(outer=left.scope(outer).seen_from_subquery()))
    right = named(draw, Relation(f"({query.sql})", query.columns, query.size))
    shape = draw.one_of(
        "{}, LATERAL {}", "{} CROSS JOIN LATERAL {}", "{} LEFT JOIN LATERAL {} ON TRUE"
    )
    source = combined(left, right, shape.format(left.sql, right.sql))
    need(source.size < 700)
    source.has_comma = "," in shape
    return source


def with_ctes(draw: Draw) -> Query:
    is_recursive = draw.chance(0.25, "recursive CTE")
    definitions = [draw.part(_recursive_cte if is_recursive else _cte, "base")]
    # After RECURSIVE, DuckDB takes every UNION for a recursion.
    if not is_recursive and draw.chance(0.4):
        definitions.append(draw.part(_cte, "more"))
    query = draw.form(QUERIES, Request(is_final=True))
    need(draw.relations[-1].sql in query.sql)
    query.sql = f"WITH {'RECURSIVE ' if is_recursive else ''}{listed(definitions)} {query.sql}"
    return query


def _cte(draw, name):
    query = draw.form(QUERIES, Request())
    need(query.size < 700)
    draw.relations.append(Relation(name, query.columns, query.size))
    hint = draw.one_of("", "", "", "", "MATERIALIZED ", "NOT MATERIALIZED ")
    return f"{name} AS {hint}({query.sql})"


def _recursive_cte(draw, name):
    table = draw.pick(draw.relations[1:4]).sql
    union = draw.one_of("UNION ALL", "UNION")
    last = draw.between(1, 3)
    roots = f"SELECT CAST(id AS BIGINT), 0 FROM {table} WHERE id <= {last}"
    children = f"SELECT CAST(child.id AS BIGINT), depth + 1 FROM {name} JOIN {table} child"
    body, size = draw.one_of(
        (f"SELECT 1, 0 {union} SELECT k + 1, depth + k FROM {name} WHERE k < {last + 3}", 6),
        # Only UNION's dropping of old rows ends this one.
        (f"SELECT 1, 0 UNION SELECT (k + {last}) % 5, depth FROM {name}", 5),
        (f"{roots} {union} {children} ON child.k = {name}.k AND child.id > {name}.k", 42),
    )
    columns = [integer(column, 15, samples=(0, 1, 2, 3)) for column in ("k", "depth")]
    draw.relations.append(Relation(name, columns, size))
    return f"{name}(k, depth) AS ({body})"
