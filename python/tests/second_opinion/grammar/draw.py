"""The random choices behind one statement. They are recorded, so that they can be simplified."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..statement import Dialect


class Redraw(Exception):
    """The form that was chosen does not fit here."""


def need(condition: object) -> None:
    if not condition:
        raise Redraw


@dataclass
class Choices:
    """The numbers drawn for a part of a statement. Zero, or none, gives the simplest choice."""

    numbers: list[float] = field(default_factory=list)
    parts: list["Choices"] = field(default_factory=list)


@dataclass
class _Cursor:
    choices: Choices
    number: int = 0
    part: int = 0


@dataclass
class Form:
    build: Callable
    weight: float
    feature: str | None
    is_simplest: bool


class Forms:
    """The ways to write one thing."""

    def __init__(self) -> None:
        self._forms: list[Form] = []
        self._total_weight = 0.0

    def add(self, weight: float, feature: str | None = None, *, simplest: bool = False) -> Callable:
        def register(build):
            self._forms.append(Form(build, weight, feature, simplest))
            # The order of imports must not change what a seed draws.
            self._forms.sort(key=lambda form: (not form.is_simplest, form.build.__name__))
            self._total_weight += weight
            return build

        return register

    def at(self, fraction: float) -> Form:
        need(self._forms)
        left = fraction * self._total_weight
        for form in self._forms:
            left -= form.weight
            if left < 0:
                break
        return form


class Draw:
    def __init__(self, relations: Sequence, choices: Choices, rng: random.Random | None) -> None:
        """Follows `choices`. Past their end it adds numbers from `rng`, or zeros without one."""
        self.relations = list(relations)
        self.features: list[str] = []
        self.dialect: Dialect | None = None
        self.is_dialect_binding = False
        self.subqueries_left = 3
        self.names_used: list[str] = []
        self._cursor = _Cursor(choices)
        self._rng = rng

    def chance(self, probability: float, feature: str | None = None) -> bool:
        happens = self._fraction() > 1 - probability
        if happens and feature:
            self.note(feature)
        return happens

    def pick(self, options: Sequence):
        need(options)
        return options[int(self._fraction() * len(options))]

    def one_of(self, *options):
        return self.pick(options)

    def between(self, low: int, high: int) -> int:
        return self.pick(range(low, high + 1))

    def sample(self, options: Sequence, count: int) -> list:
        left = list(options)
        return [left.pop(self.between(0, len(left) - 1)) for _ in range(min(count, len(left)))]

    def note(self, feature: str) -> None:
        self.features.append(feature)

    def allows(self, dialect: Dialect) -> bool:
        """Commits the statement to `dialect`, if it can still be."""
        if self.dialect is None:
            self.dialect = dialect
            return True
        return self.dialect == dialect != Dialect.EITHER

    def rely_on(self, dialect: Dialect, *, binding: bool = False) -> None:
        need(self.allows(dialect))
        self.is_dialect_binding |= binding

    def form(self, forms: Forms, *arguments):
        """Builds one of `forms` that fits."""
        for _ in range(6):
            try:
                return self.part(Draw._build, forms, arguments)
            except Redraw:
                pass
        raise Redraw

    def part(self, build: Callable, *arguments):
        """Calls `build` with choices of its own. If it does not fit, it leaves no trace."""
        cursor = self._cursor
        if cursor.part == len(cursor.choices.parts):
            cursor.choices.parts.append(Choices())
        self._cursor = _Cursor(cursor.choices.parts[cursor.part])
        cursor.part += 1
        dialect = self.dialect
        is_binding = self.is_dialect_binding
        subqueries_left = self.subqueries_left
        lengths = [
            (items, len(items)) for items in (self.features, self.relations, self.names_used)
        ]
        try:
            return build(self, *arguments)
        except Redraw:
            self.dialect = dialect
            self.is_dialect_binding = is_binding
            self.subqueries_left = subqueries_left
            for items, length in lengths:
                del items[length:]
            raise
        finally:
            self._cursor = cursor

    def new_name(self, candidates: Sequence[str]) -> str:
        """A name that the statement has not used, so that none hides another."""
        name = self.pick([name for name in candidates if name not in self.names_used])
        self.names_used.append(name)
        return name

    def new_column_name(self) -> str:
        self.names_used.append(f"c{len(self.names_used)}")
        return self.names_used[-1]

    def _build(self, forms, arguments):
        form = forms.at(self._fraction())
        if form.feature:
            self.note(form.feature)
        return form.build(self, *arguments)

    def _fraction(self):
        cursor = self._cursor
        numbers = cursor.choices.numbers
        if cursor.number == len(numbers):
            numbers.append(self._rng.random() if self._rng else 0.0)
        cursor.number += 1
        return numbers[cursor.number - 1]
