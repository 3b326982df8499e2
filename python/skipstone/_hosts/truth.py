"""Three-valued logic over conditions."""

from __future__ import annotations

from typing import NamedTuple

from .sql import Condition, every, some, unless


class Truth(NamedTuple):
    """Where a host's predicate is TRUE and where it is FALSE. Elsewhere it is NULL.

    Widening `true` raises the predicate's upper bound and widening `false` drops its lower one,
    so NOT is a swap, and a part that SQL cannot say only ever widens the filter.
    """

    true: Condition
    false: Condition

    def __invert__(self) -> Truth:
        return Truth(self.false, self.true)

    def __and__(self, other: Truth) -> Truth:
        return Truth(every(self.true, other.true), some(self.false, other.false))

    def __or__(self, other: Truth) -> Truth:
        return Truth(some(self.true, other.true), every(self.false, other.false))

    def __xor__(self, other: Truth) -> Truth:
        return self.choose(~other, other)

    def where(self, value: bool) -> Condition:
        """Where the predicate is `value`."""
        return self.true if value else self.false

    def is_valid(self) -> Truth:
        """TRUE where the predicate is not NULL, and FALSE where it is."""
        return holds(some(self.true, self.false))

    def choose(self, then: Truth, otherwise: Truth) -> Truth:
        """`then` where this is TRUE, `otherwise` where it is FALSE, and NULL where it is NULL."""
        return Truth(
            some(every(self.true, then.true), every(self.false, otherwise.true)),
            some(every(self.true, then.false), every(self.false, otherwise.false)),
        )

    def strict_and(self, other: Truth) -> Truth:
        """AND, but NULL wherever either side is."""
        return self.choose(other, Truth(False, other.is_valid().true))

    def fill_null(self, other: Truth) -> Truth:
        """This, with `other` in place of NULL."""
        return Truth(
            some(self.true, every(unless(self.false), other.true)),
            some(self.false, every(unless(self.true), other.false)),
        )


def holds(condition: Condition) -> Truth:
    """TRUE where `condition` holds, and FALSE elsewhere."""
    return Truth(condition, unless(condition))


def constant(value: bool | None) -> Truth:
    """The same on every row."""
    return Truth(value is True, value is False)


NULL = constant(None)
UNKNOWN = Truth(None, None)
