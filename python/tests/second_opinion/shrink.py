"""Makes a failing statement shorter.

It simplifies the choices and draws again, so that every candidate is one that the grammar could
have drawn. Cutting the text could give a statement with more than one right answer.
"""

import copy
from collections.abc import Callable, Iterator

from .grammar import Generator
from .grammar.draw import Choices
from .statement import Statement

_MOST_RUNS = 60
_MOST_DRAWS = 1000


def shrink(generator: Generator, number: int, fails: Callable[[Statement], bool]) -> Statement:
    best, choices = generator.statement_with_choices(number)
    tried = set()
    draws = 0
    improved = True
    while improved:
        improved = False
        for simpler in _simpler(choices):
            draws += 1
            if draws > _MOST_DRAWS or len(tried) == _MOST_RUNS:
                return best
            simpler = copy.deepcopy(simpler)
            candidate = generator.follow(simpler)
            if not candidate or len(candidate.sql) >= len(best.sql) or candidate.sql in tried:
                continue
            tried.add(candidate.sql)
            if fails(candidate):
                best = candidate
                choices = simpler
                improved = True
                break
    return best


def _simpler(choices: Choices) -> Iterator[Choices]:
    """Variants with one change, those that cut the most first."""
    numbers = choices.numbers
    parts = choices.parts
    for place, part in enumerate(parts):
        if any(part.numbers) or part.parts:
            yield Choices(numbers, [*parts[:place], Choices(), *parts[place + 1 :]])
    for place, number in enumerate(numbers):
        if number:
            yield Choices([*numbers[:place], 0.0, *numbers[place + 1 :]], parts)
    yield from parts
    for place, part in enumerate(parts):
        for simpler in _simpler(part):
            yield Choices(numbers, [*parts[:place], simpler, *parts[place + 1 :]])
