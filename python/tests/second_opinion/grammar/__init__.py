"""Draws statements that are well typed, and whose results are determined."""

import random

from ..statement import Statement
from ..tables import Table

# These are imported for the forms that they add.
from . import branches, numbers, shown, texts, times  # noqa: F401
from .draw import Choices, Draw, Redraw
from .model import relation_of
from .statements import STATEMENTS


class Generator:
    def __init__(self, seed: int, tables: list[Table]) -> None:
        self._seed = seed
        self._relations = [relation_of(table) for table in tables]

    def statement(self, number: int) -> Statement:
        """It depends on the seed and the number alone, so that it can be replayed."""
        return self.statement_with_choices(number)[0]

    def statement_with_choices(self, number: int) -> tuple[Statement, Choices]:
        rng = random.Random(self._seed * 1_000_000 + number)
        while True:
            choices = Choices()
            if statement := self.follow(choices, rng):
                return statement, choices

    def follow(self, choices: Choices, rng: random.Random | None = None) -> Statement | None:
        draw = Draw(self._relations, choices, rng)
        uses_indexes = not draw.chance(0.2, "indexes off")
        try:
            statement = draw.form(STATEMENTS)
        except Redraw:
            return None
        statement.uses_indexes = uses_indexes
        statement.features = frozenset(draw.features)
        statement.dialect = draw.dialect
        statement.is_dialect_binding = draw.is_dialect_binding
        return statement
