"""DuckDB, set to divide integers and to order NULLs as PostgreSQL does."""

import duckdb

from ..answers import Answer, Cause, Failure, rows_of_arrow
from ..statement import Statement
from ..tables import MAIN_TABLE, Table, quoted

_SETTINGS = """
    SET integer_division = true;
    SET default_null_order = 'nulls_last_on_asc_first_on_desc';
    SET TimeZone = 'UTC';
"""


class DuckDb:
    def __init__(self, tables: list[Table]) -> None:
        self._connection = _connect(tables)
        self._tables = tables

    def run(self, statement: Statement) -> Answer:
        try:
            if statement.is_change:
                return self._change(statement.sql)
            return self._query(statement.sql)
        except (duckdb.InternalException, duckdb.FatalException) as error:
            # The database refuses all work after one of these.
            self._connection = _connect(self._tables)
            return Failure(Cause.BROKEN, str(error))
        except (duckdb.Error, OSError) as error:
            return Failure(_cause(str(error)), str(error))

    def run_unoptimized(self, statement: Statement) -> Answer:
        self._connection.execute("PRAGMA disable_optimizer")
        answer = self.run(statement)
        self._connection.execute("PRAGMA enable_optimizer")
        return answer

    def close(self) -> None:
        self._connection.close()

    def _query(self, sql):
        return rows_of_arrow(self._connection.sql(sql).to_arrow_table())

    def _change(self, sql):
        self._connection.begin()
        try:
            self._connection.execute(sql)
            return self._query(f"SELECT * FROM {MAIN_TABLE}")
        finally:
            self._connection.rollback()


def _connect(tables):
    connection = duckdb.connect(config={"threads": 1})
    connection.execute(_SETTINGS)
    for table in tables:
        columns = ", ".join(f"{quoted(c.name)} {c.type.duckdb}" for c in table.columns)
        connection.execute(f"CREATE TABLE {quoted(table.name)} ({columns})")
        connection.register("source", table.to_arrow())
        connection.execute(f"INSERT INTO {quoted(table.name)} SELECT * FROM source")
        connection.unregister("source")
    return connection


def _cause(message):
    message = message.partition("\n")[0].lower()
    if "by zero" in message:
        return Cause.DIVISION_BY_ZERO
    if "overflow" in message or "out of range" in message:
        return Cause.OVERFLOW
    if message.startswith("conversion error"):
        return Cause.BAD_VALUE
    if "more than one row" in message:
        return Cause.TOO_MANY_ROWS
    return Cause.NOT_ACCEPTED
