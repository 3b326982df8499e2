"""Window functions. Those that tell tied rows apart get an order without ties."""

from dataclasses import dataclass

from ..column_types import Family
from ..statement import Dialect
from .aggregates import aggregate, counted
from .draw import Draw, Forms, need
from .expressions import column, expression, value
from .literals import typed_literal
from .mixing import merged
from .model import EXACT, INSTANTS, Expr, Scope, listed
from .ordering import sort_key, total_order
from .shown import rounded_result

# Each form takes the draw, the scope, the family and the window, and gives the call before OVER.
_FORMS = Forms()


@dataclass
class Window:
    sql: str
    is_ordered: bool = False
    has_no_ties: bool = False


def window_of(draw: Draw, scope: Scope) -> Window:
    scope = scope.local()
    words = []
    if draw.chance(0.6):
        keys = [value(draw, scope, plain=0.85) for _ in range(draw.one_of(1, 1, 1, 2))]
        words.append(f"PARTITION BY {listed(keys)}")
    if not draw.chance(0.85):
        return Window(" ".join(words))
    has_no_ties = bool(scope.row_key) and draw.chance(0.55)
    if has_no_ties:
        words.append(f"ORDER BY {total_order(draw, scope)}")
        if draw.chance(0.5, "ROWS frame"):
            words.append(_frame(draw, "ROWS", (1, 2, 0)))
    elif draw.chance(0.35, "RANGE frame"):
        key = column(draw, scope, (*EXACT, *INSTANTS))
        words += [f"ORDER BY {sort_key(draw, key)}", _frame(draw, "RANGE", _distances(key))]
    else:
        words.append(f"ORDER BY {sort_key(draw, value(draw, scope, plain=0.8))}")
        if draw.chance(0.3, "GROUPS frame"):
            words.append(_frame(draw, "GROUPS", (1, 2, 0)))
    return Window(" ".join(words), is_ordered=True, has_no_ties=has_no_ties)


def window_call(draw: Draw, scope: Scope, family: Family, window: Window, over: str) -> Expr:
    draw.note("window")
    call = draw.form(_FORMS, scope.local(), family, window)
    return call.rewritten(f"{call} OVER {over}")


def _distances(key):
    # DuckDB finds the ends of a frame in the key's own type.
    if key.family in INSTANTS:
        return ("INTERVAL '1 day'", "INTERVAL '31 days'")
    need(not key.is_unsigned and key.bound + 5 < min(10**key.digits, 1e9))
    if key.family == Family.INTEGER:
        need(key.bound + 5 < key.capacity)
    return (1, 2, 5, 0) if key.scale == 0 else (1, 0.5, 2)


def _frame(draw, unit, distances):
    before = f"{draw.pick(distances)} PRECEDING"
    after = f"{draw.pick(distances)} FOLLOWING"
    start, end = draw.one_of(
        (before, "CURRENT ROW"),
        (before, after),
        ("CURRENT ROW", after),
        ("UNBOUNDED PRECEDING", before),
        ("UNBOUNDED PRECEDING", "CURRENT ROW"),
        ("UNBOUNDED PRECEDING", "UNBOUNDED FOLLOWING"),
        ("CURRENT ROW", "UNBOUNDED FOLLOWING"),
        (after, "UNBOUNDED FOLLOWING"),
    )
    if end == "CURRENT ROW" and draw.chance(0.3):
        return f"{unit} {start}"
    frame = f"{unit} BETWEEN {start} AND {end}"
    if draw.chance(0.05, "EXCLUDE in a frame"):
        frame += f" EXCLUDE {draw.one_of('CURRENT ROW', 'GROUP', 'TIES', 'NO OTHERS')}"
    return frame


@_FORMS.add(5, "aggregate over a window", simplest=True)
def running_aggregate(draw, scope, family, _window):
    return aggregate(draw, scope, family, in_window=True)


@_FORMS.add(5, "ranking")
def ranking(draw, scope, family, window):
    need(window.is_ordered and family in (Family.INTEGER, Family.SHOWN))
    if family == Family.SHOWN:
        return rounded_result(draw, draw.one_of("percent_rank()", "cume_dist()"))
    calls = ["rank()", "dense_rank()"]
    if window.has_no_ties:
        calls += ["row_number()", "row_number()", "ntile(3)"]
    call = counted(draw.pick(calls), scope)
    # PostgreSQL's ntile is an integer.
    call.capacity = 2**31 - 1
    return call


@_FORMS.add(4, "offset in a window")
def other_row(draw, scope, family, window):
    need(window.has_no_ties)
    subject = expression(draw, scope, family, 0.8)
    need(family != Family.SHOWN and not subject.sql.startswith("'"))
    if subject.stored and draw.chance(0.15):
        default = typed_literal(draw, family, subject.samples)
        sql = f"{draw.one_of('lag', 'lead')}({subject}, 1, {default})"
        return merged(draw, sql, [subject, default])
    if draw.chance(0.08, "IGNORE NULLS"):
        draw.rely_on(Dialect.DUCKDB)
        name = draw.one_of("lag", "lead", "first_value", "last_value")
        return subject.rewritten(f"{name}({subject} IGNORE NULLS)")
    calls = ("lag({})", "lead({})", "lag({}, 2)", "first_value({})", "last_value({})")
    return subject.rewritten(draw.one_of(*calls, "nth_value({}, 2)").format(subject))
