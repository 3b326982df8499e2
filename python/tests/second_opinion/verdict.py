"""The rule: where DuckDB and PostgreSQL agree, theirs is the answer, and else that of either."""

from dataclasses import dataclass
from decimal import Decimal
from enum import Enum

from .answers import Answer, Cause, Failure, same_rows
from .engines.duck import DuckDb
from .engines.postgres import Postgres
from .statement import Dialect, Statement
from .tables import Table


class Outcome(Enum):
    AGREED = "agreed"
    BOTH_RAISE = "both raise"
    # We refuse what only PostgreSQL takes, as the rule allows.
    DECLINED = "declined"
    # The answer has an integer past 64 bits, and we raise an overflow, as the rule allows.
    TOO_LARGE = "too large"
    # We answered, and no reference takes the statement. That is a fault of the generator's.
    UNCHECKED = "UNCHECKED"
    REFUSED = "REFUSED"
    WRONG = "WRONG"


@dataclass
class Verdict:
    outcome: Outcome
    ours: Answer
    # The answers of the references that were asked, by name.
    theirs: dict[str, Answer]


class References:
    """The reference engines, with one seed's tables."""

    def __init__(self, socket_folder: str, tables: list[Table]) -> None:
        self.duckdb = DuckDb(tables)
        self.postgres = Postgres(socket_folder, tables)
        self.unbounded = Postgres(socket_folder, tables, unbounded=True)

    def close(self) -> None:
        for engine in (self.duckdb, self.postgres, self.unbounded):
            engine.close()

    def judge(self, statement: Statement, ours: Answer) -> Verdict:
        theirs = {"DuckDB": self.duckdb.run(statement)}
        if isinstance(ours, Failure):
            outcome = self._judge_failure(statement, ours, theirs)
        else:
            outcome = self._judge_rows(statement, ours, theirs)
        return Verdict(outcome, ours, theirs)

    def _judge_failure(self, statement, ours, theirs):
        duckdb = theirs["DuckDB"]
        if ours.cause == Cause.BROKEN:
            return Outcome.WRONG
        if isinstance(duckdb, Failure) and _are_alike(ours.cause, duckdb.cause):
            return Outcome.BOTH_RAISE
        if ours.cause == Cause.OVERFLOW and _has_huge_integer(duckdb):
            return Outcome.TOO_LARGE
        postgres = theirs["PostgreSQL"] = self.postgres.run(statement)
        if isinstance(duckdb, Failure):
            return Outcome.BOTH_RAISE if isinstance(postgres, Failure) else Outcome.DECLINED
        if isinstance(postgres, Failure) and _are_alike(ours.cause, postgres.cause):
            return Outcome.BOTH_RAISE
        return Outcome.REFUSED

    def _judge_rows(self, statement, ours, theirs):
        binding = statement.dialect if statement.is_dialect_binding else None
        if binding != Dialect.POSTGRES and same_rows(statement, ours, theirs["DuckDB"]):
            return Outcome.AGREED
        if binding != Dialect.DUCKDB:
            theirs["PostgreSQL"] = self.postgres.run(statement)
            if same_rows(statement, ours, theirs["PostgreSQL"]):
                return Outcome.AGREED
            # DuckDB's optimiser has faults of its own, and here no other engine can show them.
            is_alone = binding is None and isinstance(theirs["PostgreSQL"], Failure)
            if is_alone and same_rows(statement, ours, self.duckdb.run_unoptimized(statement)):
                return Outcome.AGREED
        causes = [answer.cause for answer in theirs.values() if isinstance(answer, Failure)]
        if len(causes) < len(theirs):
            return Outcome.WRONG
        # Our integers may be wider than theirs. Then the value must be the exact one.
        if Cause.OVERFLOW in causes:
            theirs["unbounded"] = self.unbounded.run(statement)
            if same_rows(statement, ours, theirs["unbounded"]):
                return Outcome.AGREED
        if any(cause.lies_in_data for cause in causes):
            return Outcome.WRONG
        return Outcome.UNCHECKED


def _has_huge_integer(answer):
    values = [] if isinstance(answer, Failure) else [value for row in answer for value in row]
    whole = [value for value in values if isinstance(value, Decimal) and value == int(value)]
    return any(not -(2**63) <= value < 2**63 for value in whole)


def _are_alike(ours, theirs):
    # Engines do not agree on which of these two a failed cast is.
    of_casts = (Cause.OVERFLOW, Cause.BAD_VALUE)
    return ours.lies_in_data and (ours == theirs or (ours in of_casts and theirs in of_casts))
