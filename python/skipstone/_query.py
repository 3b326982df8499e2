"""SQL queries."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pyarrow as pa

from . import _native
from ._arguments import Parameters, parameter_row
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
    ) -> None:
        self._snapshot = dataset._snapshot
        self._tables = {"dataset": self._snapshot}
        self._tables.update((name, table._snapshot) for name, table in tables.items())
        self._sql = sql
        self._parameters = parameter_row(parameters)
        self._use_scalar_index = use_scalar_index

    def _query(self) -> _native.Query:
        tables = [(name, snapshot.table) for name, snapshot in self._tables.items()]
        query = self._snapshot.table.sql(self._sql, tables)
        return query.using(self._use_scalar_index, self._parameters)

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
