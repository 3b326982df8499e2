"""A folder of tables as a database."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _native
from ._arguments import Commit, Location, Parameters, Place, StorageOptions, age
from ._dataset import Dataset
from ._progress import log_notes, log_publish_failure
from ._query import Outcome, Query
from ._snapshot import Snapshot
from ._versioned import WEEK, CleanupStats
from .errors import InvalidInputError

if TYPE_CHECKING:
    from typing_extensions import Self

COUNTS = ["num_inserted_rows", "num_updated_rows", "num_deleted_rows", "num_exported_rows"]


def connect(uri: Location = "memory://", storage_options: StorageOptions = None) -> Connection:
    """Connect to the tables in a folder, which is made with its first table.

    Without `uri` the folder is a temporary one. The SQL of a connection can read and write any
    file that the process can: give the text of others to a dataset's `sql` instead.
    """
    return Connection(Place.of(uri, storage_options))


class Connection:
    """SQL on the tables of a folder, from `connect`. Each statement sees their latest versions."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._opened: _native.Connection | None = _native.connect(place)

    @property
    def _handle(self) -> _native.Connection:
        if self._opened is None:
            raise InvalidInputError("the connection is closed")
        return self._opened

    @contextmanager
    def _failing_transaction(self) -> Iterator[None]:
        """The engine never hears of a statement whose arguments are wrong."""
        handle = self._handle
        try:
            yield
        except BaseException:
            handle.fail_transaction()
            raise

    def sql(
        self,
        sql: str,
        parameters: Parameters = None,
        *,
        tables: Mapping[str, Any] | None = None,
        use_scalar_index: bool = True,
        memory_limit: int | None = None,
    ) -> Query:
        """One statement. Nothing runs until its result is asked for, or its `execute()` is called.

        The arguments are those of `Dataset.sql`.
        """
        with self._failing_transaction():
            return ConnectionQuery(self, sql, parameters, tables, use_scalar_index, memory_limit)

    def execute(self, sql: str, parameters: Parameters = None, **options: Any) -> dict[str, int]:
        """Run a statement that is no query, and return the counts of rows."""
        with self._failing_transaction():
            return self.sql(sql, parameters, **options).execute()

    def table(self, name: str) -> Dataset:
        """The latest version of a table, without what an open transaction has changed."""
        table, uri = self._handle.table(name)
        return Dataset._of(Snapshot(Place(uri, self._place.options), table))

    def table_names(self) -> list[str]:
        """The names of its tables and views, in order."""
        return self._handle.table_names()

    def cleanup_old_versions(
        self, older_than: timedelta = WEEK, *, dry_run: bool = False
    ) -> dict[str, CleanupStats]:
        """Remove what was replaced or dropped longer ago than `older_than`, in every table."""
        done = json.loads(
            _native.vacuum_folder(self._place, age("older_than", older_than), dry_run)
        )
        return {
            name: CleanupStats(len(it["versions"]), it["bytes"], it["versions"], it["files"])
            for name, it in done.items()
        }

    def close(self) -> None:
        """Roll back any open transaction, and remove the temporary tables."""
        if self._opened is not None and self._opened.is_in_transaction():
            self.execute("ROLLBACK")
        self._opened = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"skipstone.Connection({self._place.uri!r})"


class ConnectionQuery(Query):
    def __init__(self, connection: Connection, *arguments: Any) -> None:
        self._connection = connection
        super().__init__(*arguments)

    def _plain(self) -> _native.Query:
        return self._connection._handle.sql(self._sql)

    def execute(self, *, defer_indexes: bool = False, **commit: Any) -> dict[str, int]:
        with self._connection._failing_transaction():
            return super().execute(defer_indexes=defer_indexes, **commit)

    def to_table(self) -> pa.Table:
        with self._connection._failing_transaction():
            table = super().to_table()
        log_notes(self._connection._handle.take_notes())
        return table

    def _execute(self, defer_indexes: bool, commit: Commit) -> Outcome:
        connection = self._connection._handle
        table, counts, returned = connection.execute(self._query(), defer_indexes, commit)
        log_notes(connection.take_notes())
        if table is not None:
            log_publish_failure(table)
        named = dict(zip(COUNTS, counts, strict=True))
        if not named[COUNTS[-1]]:
            del named[COUNTS[-1]]
        return named, returned
