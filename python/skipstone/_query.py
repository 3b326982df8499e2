"""SQL queries."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _native
from ._arguments import Commit, Parameters, count, parameter_row
from ._result import Result

if TYPE_CHECKING:
    from ._dataset import Dataset


class Query(Result):
    """SQL on one version of a table, from `Dataset.sql`."""

    def __init__(
        self,
        dataset: Dataset,
        sql: str,
        parameters: Parameters,
        tables: Mapping[str, Dataset],
        use_scalar_index: bool,
        memory_limit: int | None,
    ) -> None:
        self._snapshot = dataset._snapshot
        self._tables = {"dataset": self._snapshot}
        self._tables.update((name, table._snapshot) for name, table in tables.items())
        self._sql = sql
        self._parameters = parameter_row(parameters)
        self._use_scalar_index = use_scalar_index
        self._memory_limit = memory_limit and count("memory_limit", memory_limit)
        self._is_change = self._snapshot.table.sql(sql, []).is_change()
        self._dataset = dataset
        self._counts: dict[str, int] | None = None
        self._was_used = False

    def _query(self) -> _native.Query:
        return self._on(self._snapshot.table)

    def _on(self, table: _native.Table) -> _native.Query:
        self._was_used = True
        tables = [(name, snapshot.table) for name, snapshot in self._tables.items()]
        query = table.sql(self._sql, tables)
        if self._memory_limit is not None:
            query = query.memory_limit(self._memory_limit)
        return query.using(self._use_scalar_index, self._parameters)

    def execute(self, *, defer_indexes: bool = False, **commit: Any) -> dict[str, int]:
        """Make the change, once, and return the counts of rows. The dataset moves on."""
        if self._counts is None:
            query = self._on(self._snapshot.table.committing(Commit.of(commit)))
            self._counts = self._dataset._commit(*_native.execute(query, defer_indexes))
        return self._counts

    def to_table(self) -> pa.Table:
        """The whole result. That of a change is its counts of rows."""
        return pa.Table.from_pylist([self.execute()]) if self._is_change else super().to_table()

    def _start(self) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        if not self._is_change:
            return super()._start()
        counts = self.to_table()
        return counts.schema, iter(counts.to_batches())

    def __del__(self) -> None:
        if getattr(self, "_is_change", False) and not self._was_used:
            warnings.warn(f"{self!r} was never run: call its execute()", stacklevel=2)

    def table_name(self, name: str) -> Query:
        """Let the SQL call the table `name` too, as in Lance."""
        self._tables[name] = self._snapshot
        return self

    def build(self) -> Query:
        """This query. In Lance, a query must be built."""
        return self

    def to_batch_records(self) -> list[pa.RecordBatch]:
        """The whole result as a list of batches, as in Lance."""
        return list(self.to_batches())

    to_stream_reader = Result.to_reader

    def __repr__(self) -> str:
        return f"skipstone.Query({self._sql!r})"
