"""Conditions on rows, and the SQL that bounds them.

A condition holds on a row where its SQL is TRUE. FALSE and NULL are alike here: `truth` tells them
apart. The constants are Python's `True` and `False`, and `None` is a condition that SQL cannot say.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import pyarrow as pa

# The engine's parser refuses deep nesting, and nested choices can double in size at each level.
_MOST_DEPTH = 16
_MOST_TERMS = 2000


class Group(NamedTuple):
    """Conditions joined by AND or OR, or one that `IS NOT TRUE`."""

    operator: str
    parts: tuple[Condition, ...]


# Text and parameters, in order. It binds more tightly than AND.
Term: TypeAlias = "list[str | pa.Scalar]"
Condition: TypeAlias = "Term | Group | bool | None"


@dataclass
class Pushed:
    """A filter that keeps every row that the host's keeps and, if `exact`, no other."""

    sql: str | None
    parameters: list[pa.Scalar]
    exact: bool
    # What the host's filter reads.
    columns: list[str]


def quote(name: str) -> str:
    """A column's name, as SQL."""
    return '"' + name.replace('"', '""') + '"'


def every(*parts: Condition) -> Condition:
    """Holds where all of `parts` do."""
    return Group("AND", parts)


def some(*parts: Condition) -> Condition:
    """Holds where any of `parts` does."""
    return Group("OR", parts)


def unless(part: Condition) -> Condition:
    """Holds where `part` does not."""
    return Group("IS NOT TRUE", (part,))


def push(condition: Condition, columns: list[str]) -> Pushed:
    """The upper bound of `condition`."""
    writer = _Writer()
    bound = writer.bound(condition, True, 0)
    if isinstance(bound, bool):
        return Pushed(None if bound else "FALSE", [], writer.exact, columns)
    # Numbered last, because the engine refuses a parameter that folding has left unused.
    text, parameters = [], []
    for piece in bound:
        if not isinstance(piece, str):
            parameters.append(piece)
            piece = f"${len(parameters)}"
        text.append(piece)
    return Pushed("".join(text), parameters, writer.exact, columns)


class _Writer:
    def __init__(self) -> None:
        self.exact = True
        self._terms_left = _MOST_TERMS

    def bound(self, condition: Condition, upper: bool, depth: int) -> Term | bool:
        """What holds on at least (if `upper`) or at most the rows where `condition` does."""
        if isinstance(condition, bool):
            return condition
        if condition is None or depth > _MOST_DEPTH or self._terms_left <= 0:
            self.exact = False
            return upper
        if isinstance(condition, list):
            self._terms_left -= 1
            return condition
        if condition.operator == "IS NOT TRUE":
            inner = self.bound(condition.parts[0], not upper, depth + 1)
            return not inner if isinstance(inner, bool) else ["((", *inner, ") IS NOT TRUE)"]
        return self._join(condition, upper, depth)

    def _join(self, group: Group, upper: bool, depth: int) -> Term | bool:
        decisive = group.operator == "OR"
        terms: list[Term] = []
        waiting: list[Condition] = [group]
        seen = set()
        while waiting:
            part = waiting.pop()
            if id(part) in seen:
                continue
            seen.add(id(part))
            if isinstance(part, Group) and part.operator == group.operator:
                waiting += reversed(part.parts)
            elif (bound := self.bound(part, upper, depth + 1)) is decisive:
                return decisive
            elif not isinstance(bound, bool):
                terms.append(bound)
        return _balanced(terms, f" {group.operator} ") if terms else not decisive


def _balanced(terms: list[Term], operator: str) -> Term:
    """The engine recurses once for each link of a chain, so long ones are split."""
    if len(terms) == 1:
        return terms[0]
    if len(terms) > 64:
        terms = [_balanced(terms[at : at + 64], operator) for at in range(0, len(terms), 64)]
    joined: Term = ["(", *terms[0]]
    for term in terms[1:]:
        joined += (operator, *term)
    return [*joined, ")"]
