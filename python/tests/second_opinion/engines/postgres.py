"""PostgreSQL. It is seldom asked, so its tables are loaded at the first question."""

import struct
from functools import cached_property

import psycopg
from psycopg.adapt import Loader
from psycopg.types import TypeInfo
from psycopg.types.composite import CompositeInfo, register_composite
from psycopg.types.numeric import IntLoader

from ..answers import Answer, Cause, Failure, plain_value
from ..column_types import Family
from ..statement import Statement
from ..tables import MAIN_TABLE, Table, quoted
from .postgres_server import INTEGER_DOMAINS, connect

_CAUSES = {
    "22003": Cause.OVERFLOW,
    "22008": Cause.OVERFLOW,
    # The check of a domain that stands for an integer type.
    "23514": Cause.OVERFLOW,
    "22012": Cause.DIVISION_BY_ZERO,
    "21000": Cause.TOO_MANY_ROWS,
}


class _Float32Loader(Loader):
    """Gives the value itself, as Arrow does, and not the shortest text that spells it."""

    def load(self, data):
        return struct.unpack("f", struct.pack("f", float(bytes(data))))[0]


class Postgres:
    def __init__(self, socket_folder: str, tables: list[Table], *, unbounded: bool = False) -> None:
        """With `unbounded`, integer and decimal columns are `numeric`, which never overflows."""
        self._socket_folder = socket_folder
        self._tables = tables
        self._unbounded = unbounded

    def run(self, statement: Statement) -> Answer:
        connection = self._connection
        try:
            if statement.is_change:
                with connection.transaction(force_rollback=True):
                    connection.execute(statement.sql)
                    rows = connection.execute(f"SELECT * FROM {MAIN_TABLE}").fetchall()
            else:
                rows = connection.execute(statement.sql).fetchall()
        except psycopg.Error as error:
            if connection.broken:
                raise
            code = error.sqlstate or ""
            other = Cause.BAD_VALUE if code.startswith("22") else Cause.NOT_ACCEPTED
            return Failure(_CAUSES.get(code, other), str(error))
        return list(map(plain_value, rows))

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()

    @cached_property
    def _connection(self):
        connection = connect(self._socket_folder)
        register_composite(CompositeInfo.fetch(connection, "place"), connection)
        connection.adapters.register_loader("float4", _Float32Loader)
        # An array of a domain would otherwise be read as text.
        for name in INTEGER_DOMAINS:
            domain = TypeInfo.fetch(connection, name)
            domain.register(connection)
            connection.adapters.register_loader(domain.oid, IntLoader)
        connection.execute("SET statement_timeout = '10s'")
        for table in self._tables:
            self._load(connection, table)
        return connection

    def _load(self, connection, table):
        name = quoted(table.name)
        columns = ", ".join(f"{quoted(c.name)} {self._type_of(c)}" for c in table.columns)
        connection.execute(f"CREATE TEMPORARY TABLE {name} ({columns})")
        with connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in zip(*(column.values for column in table.columns), strict=True):
                copy.write_row([tuple(v.values()) if isinstance(v, dict) else v for v in row])

    def _type_of(self, column):
        if self._unbounded and column.type.family in (Family.INTEGER, Family.DECIMAL):
            return "numeric"
        return column.type.postgres
