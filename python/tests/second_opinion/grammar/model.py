"""What the grammar knows of an expression, a relation and the names in scope."""

import math
from dataclasses import dataclass, field
from enum import IntEnum

import pyarrow as pa

from ..column_types import INT32, TEXT, UINT64, ColumnType, Family
from ..tables import Table, quoted

EXACT = (Family.INTEGER, Family.DECIMAL)
FLOATS = (Family.DOUBLE, Family.FLOAT32)
INSTANTS = (Family.DATE, Family.TIMESTAMP)
# Both references and we order these in one way.
ORDERED = (*EXACT, *FLOATS, *INSTANTS, Family.TEXT, Family.BOOLEAN, Family.TIME, Family.BLOB)


class Precedence(IntEnum):
    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    CONCATENATION = 5
    SUM = 6
    PRODUCT = 7
    ATOM = 8


@dataclass
class Expr:
    """An expression, with enough known of its values to keep it from failing.

    Whether an error on one row is met depends on the plan, so only `hazards` draws any.
    """

    sql: str
    family: Family
    precedence: Precedence = Precedence.ATOM
    # No value's magnitude is above this. For a date or a timestamp, it is the latest year.
    bound: float = 0
    # What the narrowest integer type that an engine may give it can hold.
    capacity: int = 127
    # The declared digits before and after the point.
    digits: int = 19
    scale: int = 0
    is_unsigned: bool = False
    # An integer that is a `numeric` in PostgreSQL, which divides it with a fraction.
    is_numeric: bool = False
    # Values that it is likely to have, for literals to be near.
    samples: tuple = ()
    # The type of the stored column that it names.
    stored: ColumnType | None = None
    # How a subquery may name it.
    qualified: str | None = None

    def __str__(self) -> str:
        return self.sql

    def at(self, precedence: Precedence) -> str:
        """The text for a place that binds this tightly."""
        return self.sql if self.precedence >= precedence else f"({self.sql})"

    @property
    def operand(self) -> str:
        """The text for a side of a comparison."""
        return self.at(Precedence.CONCATENATION)

    def rewritten(self, sql: str, precedence: Precedence = Precedence.ATOM, **changes) -> "Expr":
        """Another expression with values like this one's."""
        # `dataclasses.replace` would take most of the generator's time.
        copy = object.__new__(Expr)
        vars(copy).update(vars(self))
        vars(copy).update(sql=sql, precedence=precedence, stored=None, qualified=None, **changes)
        return copy

    def renamed(self, sql: str, qualified: str | None = None) -> "Expr":
        """The same values, as a column."""
        copy = self.rewritten(sql)
        copy.stored = self.stored
        copy.qualified = qualified
        return copy


def boolean(sql: str, precedence: Precedence = Precedence.COMPARISON) -> Expr:
    return Expr(sql, Family.BOOLEAN, precedence)


def integer(sql: str, bound: float, **known) -> Expr:
    return Expr(sql, Family.INTEGER, bound=bound, capacity=INT32.largest, **known)


def listed(items) -> str:
    return ", ".join(map(str, items))


@dataclass
class Relation:
    """A table, a CTE or a subquery, before it has an alias."""

    sql: str
    # Each one's text is its name.
    columns: list[Expr]
    # About how many rows it may have.
    size: int
    is_stored: bool = False
    # Whether its alias must name the columns.
    lists_columns: bool = False


@dataclass
class Query:
    sql: str
    columns: list[Expr]
    size: int
    is_ordered: bool = False
    # Whether it can be a side of a set operation without parentheses.
    is_simple: bool = True


@dataclass
class Scope:
    columns: list[Expr]
    # The columns of enclosing queries.
    outer: list[Expr] = field(default_factory=list)
    # Columns that together tell all rows apart, to break ties with.
    row_key: list[Expr] | None = None
    size: int = 1
    # How much deeper an expression may nest.
    depth: int = 2
    allows_subqueries: bool = True

    def deeper(self) -> "Scope":
        depth = self.depth - 1
        return Scope(
            self.columns, self.outer, self.row_key, self.size, depth, self.allows_subqueries
        )

    def local(self) -> "Scope":
        """For the arguments of aggregates, which an outer column would move to the outer query."""
        return Scope(self.columns, [], self.row_key, self.size, 1, False)

    def seen_from_subquery(self) -> list[Expr]:
        named = [c.renamed(c.qualified, c.qualified) for c in self.columns if c.qualified]
        return named + self.outer


def relation_of(table: Table) -> Relation:
    columns = [stored_column(quoted(c.name), c.type, c.values) for c in table.columns]
    return Relation(quoted(table.name), columns, len(table), is_stored=True)


def stored_column(sql: str, kind: ColumnType, values) -> Expr:
    samples = tuple(value for value in values if value is not None) or kind.ordinary
    column = Expr(sql, kind.family, samples=samples, stored=kind)
    if kind.family in (*EXACT, *FLOATS):
        column.bound = max(abs(float(v)) if math.isfinite(v) else math.inf for v in samples)
    if kind.family in INSTANTS:
        column.bound = max(value.year for value in samples)
    if kind.family == Family.INTEGER:
        column.capacity = kind.largest
        column.digits = 20
        column.is_unsigned = pa.types.is_unsigned_integer(kind.arrow)
        column.is_numeric = kind is UINT64
    if kind.family == Family.DECIMAL:
        column.digits = kind.arrow.precision - kind.arrow.scale
        column.scale = kind.arrow.scale
    return column


# What is found inside the list and the struct.
ELEMENT = stored_column("", INT32, (0, 1, 2, 3, 10))
LABEL = stored_column("", TEXT, ("a", "b"))
