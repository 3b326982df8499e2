"""INSERT, UPDATE, DELETE and MERGE of the main table, with values that fit their columns."""

from decimal import Decimal

from ..column_types import Family
from ..statement import Dialect
from .draw import Draw, Forms, need
from .expressions import column, condition, expression, value
from .literals import number, string, typed_literal
from .model import EXACT, INSTANTS, Expr, Scope, listed
from .numbers import arithmetic
from .selects import Request, rows
from .sources import Source, name_of, named, unqualified
from .subqueries import any_subquery

# Each form takes the draw, and gives the statement's text.
CHANGES = Forms()


def main_table(draw: Draw) -> Source:
    table = draw.relations[0]
    name = draw.new_name([table.sql])
    columns = [c.renamed(f"{name}.{c}", f"{name}.{c}") for c in table.columns]
    return Source(name, columns, columns, [columns[1]], table.size)


def _targets(draw, table, most):
    settable = [c for c in table.columns if c.family != Family.STRUCT]
    return draw.sample(settable, draw.between(1, most))


def _constant_for(draw, target):
    if draw.chance(0.12):
        return "NULL"
    kind = target.stored
    if target.family in EXACT and draw.chance(0.3, "rounded on assignment"):
        return number(Decimal(draw.one_of("1.7", "2.5", "3.5", "0.125", "1.005", "16.995"))).sql
    # DuckDB gives the rows of VALUES one type first, so extremes are left to `hazards`.
    chosen = draw.pick(kind.ordinary if target.family in EXACT else kind.ordinary + kind.extreme)
    if isinstance(chosen, float) and abs(chosen) < 1e6:
        return repr(chosen)
    if target.family in (*INSTANTS, Family.TIME) and draw.chance(0.5):
        return string(chosen)
    return typed_literal(draw, target.family, (chosen,)).sql


def _value_for(draw, scope, target):
    return (
        draw.part(_computed_for, scope, target) if draw.chance(0.7) else _constant_for(draw, target)
    )


def _computed_for(draw: Draw, scope: Scope, target: Expr) -> str:
    kind = target.stored
    if target.family in EXACT:
        result = value(draw, scope, EXACT, plain=0.3)
        need(result.bound + 1 < kind.largest)
        if target.is_unsigned:
            need(result.bound < result.capacity)
            return f"abs({result})"
        return result.sql
    if target.family in (Family.LIST, Family.TIME, Family.TIMESTAMP):
        # How a time is cut to a coarser column is not drawn.
        source = column(draw, scope, (target.family,))
        need(source.stored and source.stored.arrow == kind.arrow)
        return source.sql
    return expression(draw, scope, target.family, 0.3).sql


def _assignments(draw, table, scope):
    targets = _targets(draw, table, 2)
    return listed(f"{name_of(c)} = {_value_for(draw, scope, c)}" for c in targets)


def _where(draw, scope):
    if not draw.chance(0.9):
        return ""
    return f" WHERE {any_subquery(draw, scope) if draw.chance(0.25) else condition(draw, scope)}"


@CHANGES.add(3, "DELETE", simplest=True)
def delete(draw):
    table = unqualified(main_table(draw))
    return f"DELETE FROM {table.sql}{_where(draw, table.scope([]))}"


@CHANGES.add(4, "UPDATE")
def update(draw):
    table = unqualified(main_table(draw))
    scope = table.scope([])
    return f"UPDATE {table.sql} SET {_assignments(draw, table, scope)}{_where(draw, scope)}"


@CHANGES.add(1, "rounded on assignment")
def update_by_a_factor(draw):
    table = unqualified(main_table(draw))
    target = draw.pick([c for c in table.columns if c.sql in ("cents", "price")])
    factor = number(Decimal(draw.one_of("1.15", "1.15", "0.9", "1.005", "0.29", "0.5")))
    return f"UPDATE {table.sql} SET {target} = {arithmetic(target, '*', factor)}"


@CHANGES.add(2, "INSERT VALUES")
def insert_values(draw):
    table = unqualified(main_table(draw))
    targets = _targets(draw, table, 5)
    count = draw.between(1, 3)
    values = [f"({listed(_constant_for(draw, c) for c in targets)})" for _ in range(count)]
    return f"INSERT INTO {table.sql} ({listed(targets)}) VALUES {listed(values)}"


@CHANGES.add(1.5, "INSERT SELECT")
def insert_select(draw):
    table = draw.relations[0]
    found = rows(draw, Request())
    need(found.scope.size < 200)
    targets = _targets(draw, table, 3)
    values = [_value_for(draw, found.scope, target) for target in targets]
    return f"INSERT INTO {table.sql} ({listed(targets)}) SELECT {listed(values)} {found.sql}"


@CHANGES.add(2, "MERGE")
def merge(draw):
    table = main_table(draw)
    source = named(draw, draw.pick(draw.relations[1:4]))
    # The source's ids differ, so no row of the table is matched twice.
    on = f"{draw.pick(table.columns[:2])} = {source.row_key[0]}"
    scopes = {
        "MATCHED": Scope(table.columns + source.columns, depth=1, allows_subqueries=False),
        "NOT MATCHED": Scope(source.columns, depth=1, allows_subqueries=False),
        "NOT MATCHED BY SOURCE": Scope(table.columns, depth=1, allows_subqueries=False),
    }
    cases = draw.one_of(
        ["MATCHED"],
        ["NOT MATCHED"],
        ["MATCHED", "NOT MATCHED"],
        ["MATCHED", "MATCHED", "NOT MATCHED"],
        ["MATCHED", "NOT MATCHED BY SOURCE"],
    )
    clauses = []
    for place, case in enumerate(cases):
        scope = scopes[case]
        is_guarded = case in cases[place + 1 :] or draw.chance(0.3)
        guard = f" AND {condition(draw, scope)}" if is_guarded else ""
        clauses.append(f"WHEN {case}{guard} THEN {draw.part(_action, table, scope, case)}")
    return f"MERGE INTO {table.sql} USING {source.sql} ON {on} {' '.join(clauses)}"


def _action(draw, table, scope, case):
    if case == "NOT MATCHED":
        targets = _targets(draw, table, 3)
        values = [_value_for(draw, scope, target) for target in targets]
        return f"INSERT ({listed(map(name_of, targets))}) VALUES ({listed(values)})"
    if case == "NOT MATCHED BY SOURCE":
        draw.rely_on(Dialect.DUCKDB)
    return "DELETE" if draw.chance(0.3) else f"UPDATE SET {_assignments(draw, table, scope)}"
