"""Draws an expression of a family. Other modules add the forms that each family has."""

from decimal import Decimal

from ..column_types import Family
from .draw import Draw, Forms, Redraw
from .literals import number, typed_literal
from .model import ORDERED, Expr, Scope

# Each form takes the draw, the scope and the family.
FORMS = {family: Forms() for family in Family}


def form_of(families, weight: float, feature: str | None = None, *, simplest: bool = False):
    def register(build):
        for family in [families] if isinstance(families, Family) else families:
            FORMS[family].add(weight, feature, simplest=simplest)(build)
        return build

    return register


def expression(draw: Draw, scope: Scope, family: Family, plain: float = 0.5) -> Expr:
    """With the probability `plain` it is a column, or a literal if there is none."""
    return draw.part(_expression, scope, family, plain)


def _expression(draw, scope, family, plain):
    if scope.depth > 0 and draw.chance(1 - plain):
        try:
            return draw.form(FORMS[family], scope.deeper(), family)
        except Redraw:
            pass
    return leaf(draw, scope, family)


def value(draw: Draw, scope: Scope, families=ORDERED, plain: float = 0.6) -> Expr:
    """An expression of one of `families` that the scope has a column of."""
    return expression(draw, scope, family_in(draw, scope, families), plain)


def family_in(draw: Draw, scope: Scope, families=ORDERED) -> Family:
    return draw.pick([c.family for c in scope.columns if c.family in families])


def condition(draw: Draw, scope: Scope) -> Expr:
    return draw.form(FORMS[Family.BOOLEAN], scope.deeper(), Family.BOOLEAN)


def column(draw: Draw, scope: Scope, families=ORDERED) -> Expr:
    candidates = [c for c in scope.columns if c.family in families]
    outer = [c for c in scope.outer if c.family in families]
    if outer and draw.chance(0.15, "correlated"):
        candidates = outer
    return used(draw, draw.pick(candidates))


def used(draw: Draw, chosen: Expr) -> Expr:
    draw.note(chosen.family.value)
    return chosen


def leaf(draw: Draw, scope: Scope, family: Family) -> Expr:
    if any(c.family == family for c in scope.columns):
        return column(draw, scope, (family,))
    return typed_literal(draw, family)


def alternative(draw: Draw, scope: Scope, first: Expr) -> Expr:
    """A value that may stand in place of `first`."""
    if draw.chance(0.5):
        return expression(draw, scope, first.family, 0.7)
    if first.family == Family.DECIMAL and draw.chance(0.3):
        return number(draw.one_of(0, 1, Decimal("0.125")))
    return typed_literal(draw, first.family, first.samples)
