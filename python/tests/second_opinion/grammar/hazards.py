"""Statements that may overflow or fail on a value.

They are plain, so that every plan computes the same values. A value where both references raise
is therefore wrong, unless it is the exact one.
"""

from ..column_types import Family
from ..statement import Dialect, Statement
from .draw import Draw, Forms, need
from .expressions import used
from .literals import number
from .model import EXACT, FLOATS, Precedence

# Each form takes the draw, and gives a Statement.
HAZARDS = Forms()


def _large_column(draw, table, families=EXACT):
    columns = [c for c in table.columns if c.family in families]
    large = [c for c in columns if c.bound > 100 and c.bound * 4 > c.stored.largest]
    return used(draw, draw.pick(large or columns))


def _some_rows(draw: Draw) -> str:
    return draw.one_of(
        "", f" WHERE id = {draw.between(1, 8)}", f" WHERE id <= {draw.between(2, 4)}"
    )


def _cast_function(draw):
    if draw.chance(0.25, "TRY_CAST"):
        draw.rely_on(Dialect.DUCKDB)
        return "TRY_CAST"
    return "CAST"


def _arithmetic(draw, table, subject):
    other = draw.pick([c for c in table.columns if c.family == subject.family])
    # The references widen a BIGINT beside these, and we may raise, which would be a refusal.
    need(other.is_unsigned == subject.is_unsigned)
    shapes = ("{0} * {0}", "{0} + 1", "{0} - 1", "{0} * 2", "{0} + {0}", "{0} + {1}", "{0} - {1}")
    shape = draw.one_of(*shapes, "{0} * {1}", "abs({0})", "{0} * 1.5", "-{0}")
    need(not (subject.is_unsigned and shape == "-{0}"))
    return shape.format(subject, other)


@HAZARDS.add(8, simplest=True)
def large_arithmetic(draw):
    table = draw.pick(draw.relations[:3])
    result = _arithmetic(draw, table, _large_column(draw, table))
    return Statement(f"SELECT id, {result} FROM {table.sql}{_some_rows(draw)}")


@HAZARDS.add(4, "UPDATE")
def large_update(draw):
    table = draw.relations[0]
    subject = _large_column(draw, table, (Family.INTEGER,) if draw.chance(0.5) else EXACT)
    result = f"{subject} * {subject}" if draw.chance(0.4) else _arithmetic(draw, table, subject)
    sql = f"UPDATE {table.sql} SET {subject} = {result}{_some_rows(draw)}"
    return Statement(sql, is_change=True)


@HAZARDS.add(1.5, "INSERT VALUES")
def insert_near_limit(draw):
    table = draw.relations[0]
    target = used(draw, draw.pick([c for c in table.columns if c.family in EXACT]))
    largest = target.stored.largest
    chosen = draw.one_of(largest, int(largest) + 1, -int(largest) - 1, -int(largest) - 2)
    need(len(str(int(chosen)).lstrip("-")) <= 38)
    sql = f"INSERT INTO {table.sql} (id, {target}) VALUES (99, {number(chosen)})"
    need(target.sql != "id")
    return Statement(sql, is_change=True)


# The references widen a sum, so one that overflows is a refusal. It must stay rare.
@HAZARDS.add(5, "sum")
def large_sum(draw):
    table = draw.pick(draw.relations[:2])
    subject = _large_column(draw, table)
    call = draw.one_of("sum({0})", "sum({0})", "sum(DISTINCT {0})", "avg({0})", "sum({0} * {0})")
    if call == "avg({0})":
        draw.note("rounded result")
    call = call.format(subject)
    shapes = ["SELECT {0} FROM {1}", "SELECT k, {0} FROM {1} GROUP BY k"]
    if "DISTINCT" not in call:
        shapes += ["SELECT id, {0} OVER (ORDER BY id ROWS 1 PRECEDING) FROM {1}"]
    return Statement(draw.pick(shapes).format(call, table.sql + _some_rows(draw)))


@HAZARDS.add(4, "cast")
def narrowing_cast(draw):
    table = draw.pick(draw.relations[:3])
    subject = _large_column(draw, table, (*EXACT, *FLOATS))
    targets = ["INTEGER", "SMALLINT", "BIGINT"]
    if subject.family in EXACT:
        targets += ["DECIMAL(4,2)", "DECIMAL(18,0)", "DECIMAL(38,20)"]
    name = _cast_function(draw)
    result = f"{name}({subject} AS {draw.pick(targets)})"
    return Statement(f"SELECT id, {result} FROM {table.sql}{_some_rows(draw)}")


@HAZARDS.add(1, "cast from text")
def text_as_number(draw):
    table = draw.pick(draw.relations[:3])
    name = _cast_function(draw)
    result = f"{name}(name AS {draw.one_of('INTEGER', 'DECIMAL(4,1)', 'DATE')})"
    return Statement(f"SELECT id, {result} FROM {table.sql}{_some_rows(draw)}")


@HAZARDS.add(3, "division by zero")
def division_by_column(draw):
    table = draw.pick(draw.relations[:3])
    divisor = draw.pick([c for c in table.columns if c.family == Family.INTEGER])
    need(not divisor.is_numeric)
    quotient = f"10 {draw.pick('/%')} {divisor.at(Precedence.ATOM)}"
    sql = draw.one_of(
        f"SELECT id, {quotient} FROM {table.sql}{_some_rows(draw)}",
        f"SELECT id, CASE WHEN {divisor} <> 0 THEN {quotient} END FROM {table.sql}",
        f"SELECT id FROM {table.sql} WHERE {divisor} <> 0 AND {quotient} > 1",
        f"SELECT id FROM {table.sql} WHERE {divisor} > (SELECT 0) AND {quotient} > 1",
    )
    return Statement(sql)


@HAZARDS.add(1, "scalar subquery")
def subquery_of_several_rows(draw):
    table = draw.pick(draw.relations[1:4])
    key = draw.one_of("t.id", "t.k", "1")
    return Statement(f"SELECT id, (SELECT x.id FROM {table.sql} x WHERE x.k = {key}) FROM t")
