"""A statement, with what the engines and the verdict need to know about it."""

from dataclasses import dataclass
from enum import Enum


class Dialect(Enum):
    """Whose behaviour a statement relies on where the references differ.

    The rule holds for each operation, but a verdict is on a whole statement. So a statement never
    mixes dialects, or a right answer might be that of neither reference.
    """

    DUCKDB = "DuckDB"
    POSTGRES = "PostgreSQL"
    # One operation in which we may follow either. The rest of the statement is common to both.
    EITHER = "either"


@dataclass
class Statement:
    sql: str
    features: frozenset[str] = frozenset()
    # Whether the order of the rows is determined.
    is_ordered: bool = False
    # A change is answered with the main table as it is afterwards.
    is_change: bool = False
    uses_indexes: bool = True
    # The method of a dataset that is given `filter`, in place of running `sql`.
    method: str | None = None
    filter: str | None = None
    dialect: Dialect | None = None
    # Whether our own rules choose the dialect, so that the other reference's answer is wrong.
    is_dialect_binding: bool = False

    def __str__(self) -> str:
        notes = [self.method] if self.method else []
        if not self.uses_indexes:
            notes.append("indexes off")
        return f"{self.sql}  -- {', '.join(notes)}" if notes else self.sql
