"""The kinds of whole statement, and how often each is drawn."""

from ..column_types import Family
from ..statement import Dialect, Statement
from .changes import CHANGES, main_table
from .compounds import copies_of_rows, set_operation, with_ctes
from .conditions import against_literal, between, in_list, joined
from .draw import Forms, need
from .expressions import condition, family_in, value
from .hazards import HAZARDS
from .model import Query, Scope
from .ordering import sort_key
from .reshaping import reshaped
from .samples import sampled
from .selects import QUERIES, Request, plain_select, select_star, windowed_select
from .sources import from_clause, join_using, named, unqualified
from .subqueries import aggregate_of_subquery, any_subquery, first_of_subquery, twins

# Each form takes the draw, and gives a Statement.
STATEMENTS = Forms()

_FINAL = Request(is_final=True)


def _of(query: Query) -> Statement:
    return Statement(query.sql, is_ordered=query.is_ordered)


@STATEMENTS.add(11, "filter", simplest=True)
def filtered(draw):
    scope = unqualified(main_table(draw)).scope([], depth=draw.one_of(1, 1, 2, 3))
    scope.allows_subqueries = False
    return _filter(draw, condition(draw, scope).sql)


@STATEMENTS.add(5, "filter")
def filtered_by_literal(draw):
    """On the columns whose literals are the hardest to keep exact."""
    name = draw.one_of("price", "price", "price", "volts", "volts", "balance", "big", "ts")
    columns = [c for c in unqualified(main_table(draw)).columns if c.sql == name]
    compare = draw.one_of(against_literal, against_literal, against_literal, between, in_list)
    return _filter(draw, compare(draw, Scope(columns, depth=0), Family.BOOLEAN).sql)


def _filter(draw, text):
    method = draw.one_of(None, None, "count_rows", "count_rows", "to_table", "to_table", "delete")
    start = {"count_rows": "SELECT count(*)", "delete": "DELETE"}.get(method, "SELECT id")
    if method:
        draw.note(method)
    sql = f"{start} FROM t WHERE {text}"
    return Statement(sql, is_change=method == "delete", method=method, filter=text)


@STATEMENTS.add(9)
def computed_column(draw):
    source = from_clause(draw, [], share_joined=0)
    scope = source.scope([], depth=3)
    return Statement(f"SELECT {value(draw, scope, plain=0)} FROM {source.sql}")


@STATEMENTS.add(28)
def any_query(draw):
    return _of(draw.form(QUERIES, _FINAL))


@STATEMENTS.add(2.5, "USING")
def key_of_using(draw):
    source = join_using(draw, named(draw, draw.pick(draw.relations[:3])), [])
    need(not source.star_differs)
    shown = draw.one_of("*", "*", "k", "count(k)", f"k, {source.columns[-1]}")
    if shown == "*":
        draw.note("*")
    return Statement(f"SELECT {shown} FROM {source.sql}")


@STATEMENTS.add(9)
def join(draw):
    select = select_star if draw.chance(0.25, "*") else plain_select
    return _of(select(draw, _FINAL, share_joined=1))


@STATEMENTS.add(0.2, "FETCH WITH TIES")
def first_with_ties(draw):
    draw.rely_on(Dialect.POSTGRES)
    source = from_clause(draw, [], share_joined=0)
    key = value(draw, source.scope([]), plain=1)
    fetch = f"FETCH FIRST {draw.between(1, 4)} ROWS WITH TIES"
    return Statement(f"SELECT {key} FROM {source.sql} ORDER BY {sort_key(draw, 1)} {fetch}")


@STATEMENTS.add(4)
def windows(draw):
    return _of(windowed_select(draw, _FINAL))


@STATEMENTS.add(12)
def with_subquery(draw):
    source = from_clause(draw, [], share_joined=0.1)
    scope = source.scope([], depth=1)
    shown = (scope.row_key or scope.columns)[0]
    place = draw.one_of("WHERE", "WHERE", "WHERE", "SELECT", "SELECT", "ORDER BY")
    draw.note(f"subquery in {place}")
    if place == "WHERE":
        terms = [any_subquery(draw, scope)]
        if draw.chance(0.35):
            terms.insert(draw.between(0, 1), condition(draw, scope))
        where = joined(draw.one_of("OR", "AND"), terms)
        return Statement(f"SELECT {shown} FROM {source.sql} WHERE {where}")
    if draw.chance(0.3):
        item = any_subquery(draw, scope)
    else:
        family = family_in(draw, scope) if draw.chance(0.5) else Family.INTEGER
        item = draw.one_of(aggregate_of_subquery, first_of_subquery)(draw, scope, family)
    if place == "SELECT" or not scope.row_key:
        return Statement(f"SELECT {shown}, {item} FROM {source.sql}")
    order = f"{sort_key(draw, item)}, 1"
    return Statement(f"SELECT {shown} FROM {source.sql} ORDER BY {order}", is_ordered=True)


@STATEMENTS.add(1, "subqueries that nearly repeat")
def twin_subqueries(draw):
    return _of(twins(draw))


@STATEMENTS.add(5)
def set_operations(draw):
    return _of(set_operation(draw, _FINAL) if draw.chance(0.5) else copies_of_rows(draw))


@STATEMENTS.add(4, "CTE")
def ctes(draw):
    return _of(with_ctes(draw))


@STATEMENTS.add(8)
def change(draw):
    return Statement(draw.form(CHANGES), is_change=True)


@STATEMENTS.add(6, "near overflow")
def hazard(draw):
    return draw.form(HAZARDS)


@STATEMENTS.add(1.2, "TABLESAMPLE")
def sample(draw):
    return sampled(draw)


@STATEMENTS.add(1, "PIVOT, UNPIVOT")
def reshape(draw):
    return reshaped(draw)
