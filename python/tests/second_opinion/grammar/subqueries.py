"""Subqueries in expressions. Each may name the columns of every query around it."""

from ..column_types import Family
from ..statement import Dialect
from .compounds import spend_subquery
from .conditions import OPERATORS, maybe_not
from .draw import Draw, need
from .expressions import column, expression, form_of, used, value
from .groups import one_row
from .mixing import check_comparable, comparable_families
from .model import ORDERED, Precedence, Query, Scope, boolean, listed
from .ordering import sort_key, total_order
from .selects import QUERIES, Request, rows
from .sources import named


def _request(draw, scope, families):
    need(scope.allows_subqueries)
    spend_subquery(draw)
    if scope.outer:
        draw.note("subquery two levels deep")
    return Request(families, scope.seen_from_subquery() if draw.chance(0.8) else [])


def _as_value(query_sql, result):
    return result.rewritten(f"({query_sql})")


@form_of(ORDERED, 2, "scalar subquery")
def aggregate_of_subquery(draw, scope, family):
    query = one_row(draw, _request(draw, scope, [family]))
    return _as_value(query.sql, query.columns[0])


@form_of(ORDERED, 1, "scalar subquery")
def first_of_subquery(draw, scope, family):
    request = _request(draw, scope, [family])
    offset = draw.one_of("", "", " OFFSET 1", " OFFSET 2")
    if draw.chance(0.4):
        query = draw.form(QUERIES, request)
        need(not query.is_ordered)
        sql = f"{query.sql} ORDER BY {sort_key(draw, 1)} LIMIT 1{offset}"
        return _as_value(sql, query.columns[0])
    found = rows(draw, request)
    need(found.scope.row_key)
    item = expression(draw, found.scope, family, 0.8)
    order = total_order(draw, found.scope.local())
    return _as_value(f"SELECT {item} {found.sql} ORDER BY {order} LIMIT 1{offset}", item)


@form_of(ORDERED, 0.5, "scalar subquery")
def looked_up(draw, scope, family):
    outer = _request(draw, scope, [family]).outer
    key = draw.pick([c for c in outer if c.family == Family.INTEGER])
    source = named(draw, draw.pick(draw.relations[:4]))
    item = column(draw, source.scope([]), (family,))
    draw.note("correlated")
    return _as_value(f"SELECT {item} FROM {source.sql} WHERE {source.row_key[0]} = {key}", item)


@form_of(Family.BOOLEAN, 4, "EXISTS")
def exists(draw, scope, _family):
    request = _request(draw, scope, None)
    if draw.chance(0.35):
        sql = draw.form(QUERIES, request).sql
    else:
        sql = f"SELECT {draw.one_of('1', '*')} {rows(draw, request).sql}"
    return boolean(f"{maybe_not(draw)}EXISTS ({sql})", Precedence.NOT)


def _against_subquery(draw, scope, subjects):
    families = [comparable_families(draw, subject.family) for subject in subjects]
    query = draw.form(QUERIES, _request(draw, scope, families))
    for subject, result in zip(subjects, query.columns, strict=True):
        check_comparable(draw, subject, result)
    return query.sql


@form_of(Family.BOOLEAN, 4, "IN subquery")
def in_subquery(draw, scope, _family):
    subject = value(draw, scope, plain=0.8)
    sql = _against_subquery(draw, scope, [subject])
    return boolean(f"{subject.operand} {draw.one_of('IN', 'NOT IN')} ({sql})")


@form_of(Family.BOOLEAN, 1, "row IN subquery")
def row_in_subquery(draw, scope, _family):
    subjects = [column(draw, scope), column(draw, scope)]
    if draw.chance(0.3):
        # DuckDB cannot correlate one.
        draw.rely_on(Dialect.POSTGRES)
    else:
        # The references differ over rows with a NULL.
        draw.rely_on(Dialect.EITHER)
        scope = Scope([], allows_subqueries=scope.allows_subqueries)
    sql = _against_subquery(draw, scope, subjects)
    return boolean(f"({listed(subjects)}) {maybe_not(draw)}IN ({sql})")


@form_of(Family.BOOLEAN, 3, "ANY, ALL")
def quantified(draw, scope, _family):
    subject = value(draw, scope, plain=0.8)
    sql = _against_subquery(draw, scope, [subject])
    quantifier = draw.one_of("ANY", "ALL", "ALL", "SOME")
    return boolean(f"{subject.operand} {draw.pick(OPERATORS)} {quantifier} ({sql})")


@form_of(Family.BOOLEAN, 3, "scalar subquery")
def against_scalar(draw, scope, _family):
    subject = value(draw, scope, plain=0.8)
    other = draw.one_of(aggregate_of_subquery, first_of_subquery)(draw, scope, subject.family)
    check_comparable(draw, subject, other)
    return boolean(f"{subject.operand} {draw.pick(OPERATORS)} {other}")


@form_of(Family.BOOLEAN, 1, "scalar subquery")
def against_average(draw, scope, _family):
    subject = column(draw, scope, (Family.INTEGER,))
    found = rows(draw, _request(draw, scope, None))
    averaged = column(draw, found.scope.local(), (Family.INTEGER,))
    # An average of small integers that is whole is exact in a double too.
    need(max(subject.bound, averaged.bound) < 1e9)
    return boolean(f"{subject.operand} {draw.pick(OPERATORS)} (SELECT avg({averaged}) {found.sql})")


def any_subquery(draw: Draw, scope: Scope):
    """A condition that is sure to have one."""
    forms = (exists, in_subquery, quantified, against_scalar)
    return draw.part(draw.pick(forms), scope, Family.BOOLEAN)


def twins(draw: Draw) -> Query:
    """Two subqueries that are nearly the same, which an optimizer may take for one."""
    table = draw.pick(draw.relations[:3])
    item = used(draw, draw.pick([c for c in table.columns if c.family in ORDERED]))
    shape = f"(SELECT {item} FROM {table.sql} ORDER BY {{}})"
    endings = draw.one_of(
        ("id LIMIT 1 OFFSET 1", "id LIMIT 1 OFFSET 2"),
        ("1 LIMIT 1 OFFSET 0", "1 LIMIT 1 OFFSET 4"),
        ("id DESC LIMIT 1 OFFSET 2", "id DESC LIMIT 1 OFFSET 0"),
        ("1 LIMIT 1", "1 DESC LIMIT 1"),
        ("1 NULLS FIRST LIMIT 1", "1 NULLS LAST LIMIT 1"),
        ("id LIMIT 1", "id LIMIT 0"),
    )
    first, second = (shape.format(ending) for ending in endings)
    sql = draw.one_of(
        f"SELECT {first} AS a, {second} AS b",
        f"SELECT id FROM {table.sql} WHERE {item} = {first} OR {item} = {second}",
    )
    return Query(sql, [], 40)
