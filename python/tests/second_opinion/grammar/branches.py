"""Expressions that choose among values: CASE, coalesce, nullif, greatest and least."""

from ..column_types import Family
from ..statement import Dialect
from .draw import need
from .expressions import alternative, condition, expression, form_of, value
from .literals import literal_beside
from .mixing import check_comparable, merged
from .model import ORDERED, listed


@form_of(ORDERED, 2, "coalesce")
def coalesce(draw, scope, family):
    first = value(draw, scope, (family,), plain=0.5)
    branches = [first, *(alternative(draw, scope, first) for _ in range(draw.one_of(1, 1, 2)))]
    name = "coalesce"
    if len(branches) == 2 and draw.chance(0.1) and draw.allows(Dialect.DUCKDB):
        name = "ifnull"
    return merged(draw, f"{name}({listed(branches)})", branches)


@form_of(ORDERED, 2, "CASE")
def case(draw, scope, family):
    need(scope.depth >= 0)
    count = draw.one_of(1, 1, 2)
    words = ["CASE"]
    if draw.chance(0.3):
        subject = value(draw, scope)
        words.append(subject.sql)
        tests = [literal_beside(draw, subject) for _ in range(count)]
        check_comparable(draw, subject, *tests)
    else:
        tests = [condition(draw, scope) for _ in range(count)]
    branches = [expression(draw, scope, family)]
    branches += [alternative(draw, scope, branches[0]) for _ in tests[1:]]
    words += [f"WHEN {test} THEN {branch}" for test, branch in zip(tests, branches, strict=True)]
    if draw.chance(0.7):
        branches.append(alternative(draw, scope, branches[0]))
        words.append(f"ELSE {branches[-1]}")
    return merged(draw, " ".join([*words, "END"]), branches)


@form_of(ORDERED, 0.7, "nullif")
def nullif(draw, scope, family):
    first = value(draw, scope, (family,), plain=0.5)
    second = alternative(draw, scope, first)
    both = merged(draw, f"nullif({first}, {second})", [first, second])
    both.capacity = first.capacity
    return both


@form_of([f for f in ORDERED if f not in (Family.BLOB, Family.BOOLEAN)], 0.7, "greatest, least")
def greatest_or_least(draw, scope, family):
    first = value(draw, scope, (family,), plain=0.5)
    branches = [first, alternative(draw, scope, first)]
    return merged(draw, f"{draw.one_of('greatest', 'least')}({listed(branches)})", branches)
