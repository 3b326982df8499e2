"""Skipstone."""

import re
import tempfile
from collections import Counter
from pathlib import Path

import skipstone
from skipstone.errors import InvalidInputError, UnsupportedError

from ..answers import Answer, Cause, Failure, rows_of_arrow
from ..statement import Statement
from ..tables import MAIN_TABLE, Table

# What Rust's `{:?}` prints, and the words of a fault that was passed on as the user's.
_DEBUG_DUMP = re.compile(
    r"\b[A-Z]\w+ \{ \w+: |\bSome\(|\b[A-Z]\w+\([A-Z][a-z]\w*[({]|Span\(|[Ii]nternal error|panicked"
)
_CAUSES = {
    Cause.DIVISION_BY_ZERO: re.compile(r"by zero"),
    Cause.OVERFLOW: re.compile(r"overflow|out of range|too large|does not fit|cannot hold"),
    Cause.TOO_MANY_ROWS: re.compile(r"more than one|at most one row|two .*rows|several .*rows"),
    Cause.BAD_VALUE: re.compile(r"cast|convert|pars(e|ing)|is not an? |invalid|cannot read"),
}


class Skipstone:
    def __init__(self, tables: list[Table]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="second-opinion-")
        self._others = {table.name: self._write(table) for table in tables}
        self._main = self._others.pop(MAIN_TABLE)
        self._first_version = self._main.version
        self._first_rows = Counter(rows_of_arrow(self._main.to_table()))

    def run(self, statement: Statement) -> Answer:
        try:
            if statement.is_change:
                return self._change(statement)
            return self._query(statement)
        except (KeyboardInterrupt, SystemExit):
            raise
        # A panic arrives as a BaseException.
        except BaseException as error:  # noqa: BLE001
            return Failure(_cause(error), f"{type(error).__name__}: {error}")

    def close(self) -> None:
        self._folder.cleanup()

    def _write(self, table):
        dataset = skipstone.write_dataset(
            table.to_arrow(),
            Path(self._folder.name, table.name),
            zone_rows=table.zone_rows,
            max_rows_per_file=table.fragment_rows,
        )
        for column in table.columns:
            if column.index:
                dataset.create_scalar_index(column.name, column.index)
        return dataset

    def sql(self, statement, **options):
        options["use_scalar_index"] = statement.uses_indexes
        return self._main.sql(statement.sql, tables=self._others, **options)

    def _query(self, statement):
        options = {"filter": statement.filter, "use_scalar_index": statement.uses_indexes}
        if statement.method == "count_rows":
            return [(self._main.count_rows(**options),)]
        if statement.method == "to_table":
            return rows_of_arrow(self._main.to_table(columns=["id"], **options))
        return rows_of_arrow(self.sql(statement).to_table())

    def _change(self, statement):
        version = self._main.version
        try:
            if statement.method == "delete":
                self._main.delete(statement.filter)
            else:
                self.sql(statement).execute()
            return rows_of_arrow(self._main.to_table())
        except (InvalidInputError, UnsupportedError) as error:
            self._main.checkout_latest()
            if Counter(rows_of_arrow(self._main.to_table())) != self._first_rows:
                return Failure(Cause.BROKEN, f"the table changed, though it said: {error}")
            raise
        finally:
            if self._main.latest_version != version:
                self._main = self._main.checkout_version(self._first_version)
                self._main.restore()


def _cause(error):
    message = str(error)
    if not isinstance(error, InvalidInputError | UnsupportedError) or _DEBUG_DUMP.search(message):
        return Cause.BROKEN
    for cause, words in _CAUSES.items():
        if words.search(message.lower()):
            return cause
    return Cause.NOT_ACCEPTED
