"""What is measured, a module each. A section prints its tables and returns its figures."""

from dataclasses import dataclass
from pathlib import Path

from copies import Copies
from engines import Engine
from statements import Statement
from suites import Query


@dataclass(frozen=True)
class Plan:
    copies: Copies
    engines: list[Engine]
    queries: list[Query]
    statements: list[Statement]
    """A suite has either queries or statements."""
    seconds: float
    """How long to time each engine on each query."""

    def reference_table(self) -> Path:
        """One of our tables, which is needed for the right answers even if only peers run."""
        return self.copies.get(next((e.copy for e in self.engines if e.is_ours), "written"))

    def has(self, module: str) -> bool:
        return any(engine.module == module for engine in self.engines)
