"""Runs a seed's statements on the engine under test, and judges its answers."""

from collections.abc import Callable

from .grammar import Generator
from .shrink import shrink
from .statement import Statement
from .tables import make_tables
from .verdict import Outcome, References, Verdict

STATEMENTS_PER_SEED = 250


class Trial:
    def __init__(self, seed: int, socket_folder: str, make_engine: Callable) -> None:
        self.tables = make_tables(seed)
        self.generator = Generator(seed, self.tables)
        self.references = References(socket_folder, self.tables)
        self.engine = make_engine(self.tables)

    def close(self) -> None:
        self.engine.close()
        self.references.close()

    def judge(self, statement: Statement) -> Verdict:
        return self.references.judge(statement, self.engine.run(statement))

    def shrink(self, number: int, outcome: Outcome) -> Statement:
        """A short statement with the same outcome as the one of this number."""
        return shrink(self.generator, number, lambda s: self.judge(s).outcome == outcome)
