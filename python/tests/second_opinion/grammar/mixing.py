"""What must hold for values of different types to meet."""

from ..column_types import Family
from ..statement import Dialect
from .draw import Draw, need
from .model import EXACT, FLOATS, INSTANTS, Expr

_MOST_DIGITS = 38


def comparable_families(draw: Draw, family: Family) -> Family:
    """Mostly `family`, and else one that people compare with it."""
    if family in (*EXACT, *FLOATS) and draw.chance(0.25):
        return draw.pick((*EXACT, *EXACT, *FLOATS))
    if family in INSTANTS and draw.chance(0.25):
        return draw.pick(INSTANTS)
    return family


def check_comparable(draw: Draw, *sides: Expr) -> None:
    families = {side.family for side in sides}
    if families <= set(EXACT):
        if _declared_digits(sides) > _MOST_DIGITS:
            # DuckDB rounds, fails or turns to doubles.
            draw.rely_on(Dialect.POSTGRES, binding=True)
    elif families & set(EXACT):
        # Engines round differently on the way from a long number to a float.
        need(all(s.bound < 1e6 and s.scale <= 6 for s in sides if s.family in EXACT))
        if {Family.FLOAT32, Family.DECIMAL} <= families:
            draw.rely_on(Dialect.EITHER)


def merged(draw: Draw, sql: str, branches: list[Expr]) -> Expr:
    """An expression that takes the value of one of `branches`."""
    families = {branch.family for branch in branches}
    bound = max(branch.bound for branch in branches)
    scale = max(branch.scale for branch in branches)
    family = branches[0].family
    if families <= set(EXACT):
        need(bound * 10**scale < 1e37 or len({branch.scale for branch in branches}) == 1)
        # No type of 38 digits holds them all, and the references choose differently.
        need(_declared_digits(branches) <= _MOST_DIGITS)
        family = Family.DECIMAL if Family.DECIMAL in families else Family.INTEGER
    elif families == set(INSTANTS):
        family = Family.TIMESTAMP
    elif len(families) > 1:
        need(Family.DOUBLE in families)
        check_comparable(draw, *branches)
        family = Family.DOUBLE
    return Expr(
        sql,
        family,
        bound=bound,
        capacity=max(branch.capacity for branch in branches),
        digits=max(branch.digits for branch in branches),
        scale=scale,
        is_unsigned=any(branch.is_unsigned for branch in branches),
        is_numeric=any(branch.is_numeric for branch in branches),
        samples=next((b.samples for b in branches if b.family == family), ()),
    )


def _declared_digits(numbers):
    return max(number.digits for number in numbers) + max(number.scale for number in numbers)
