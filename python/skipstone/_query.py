"""SQL statements."""

from __future__ import annotations

import html
import os
import warnings
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _native
from ._arguments import Commit, Parameters, count, locations, parameter_row
from ._result import Result
from ._snapshot import Snapshot

if TYPE_CHECKING:
    import polars

    from ._dataset import Dataset

SHOWN_ROWS = 20
SHOWN_CHARACTERS = 100

# The counts of rows, and the rows of any RETURNING.
Outcome = tuple[dict[str, int], Any]


def _is_path(data: object) -> bool:
    several = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(one, str | os.PathLike) for one in several)


def _snapshot_of(data: Any) -> Snapshot:
    from ._dataset import Dataset
    from ._write import write_dataset

    return (data if isinstance(data, Dataset) else write_dataset(data, "memory://"))._snapshot


def _cell(tag: str, value: object) -> str:
    text = "NULL" if value is None else str(value)
    if len(text) > SHOWN_CHARACTERS:
        text = text[: SHOWN_CHARACTERS - 1] + "…"
    return f"<{tag}>{html.escape(text)}</{tag}>"


class Query(Result):
    """A statement, from `Dataset.sql` or `Connection.sql`."""

    def __init__(
        self,
        sql: str,
        parameters: Parameters,
        tables: Mapping[str, Any] | None,
        use_scalar_index: bool,
        memory_limit: int | None,
    ) -> None:
        given = (tables or {}).items()
        self._files = [(name, locations(data)) for name, data in given if _is_path(data)]
        self._tables = {name: _snapshot_of(data) for name, data in given if not _is_path(data)}
        self._sql = sql
        self._parameters = parameter_row(parameters)
        self._use_scalar_index = use_scalar_index
        self._memory_limit = memory_limit and count("memory_limit", memory_limit)
        self._outcome: Outcome | None = None
        self._was_used = False
        self._is_change = self._plain().is_change()

    @abstractmethod
    def _plain(self) -> _native.Query:
        """The statement with no tables, values or settings."""

    @abstractmethod
    def _execute(self, defer_indexes: bool, commit: Commit) -> Outcome: ...

    def _query(self) -> _native.Query:
        return self._completed(self._plain())

    def _completed(self, query: _native.Query) -> _native.Query:
        self._was_used = True
        tables = [(name, snapshot.table) for name, snapshot in self._tables.items()]
        query = query.naming(tables, self._files)
        if self._memory_limit is not None:
            query = query.memory_limit(self._memory_limit)
        return query.using(self._use_scalar_index, self._parameters)

    def execute(self, *, defer_indexes: bool = False, **commit: Any) -> dict[str, int]:
        """Make the change, once, and return the counts of rows. Its dataset moves on."""
        if self._outcome is None:
            counts, returned = self._execute(defer_indexes, Commit.of(commit))
            self._outcome = counts, None if returned is None else pa.record_batch(returned)
        return self._outcome[0]

    def to_table(self) -> pa.Table:
        """The whole result. That of a change is the rows of its RETURNING, or else its counts."""
        if not self._is_change:
            return super().to_table()
        counts = self.execute()
        returned = None if self._outcome is None else self._outcome[1]
        return pa.Table.from_pylist([counts]) if returned is None else pa.table(returned)

    def to_polars(self) -> polars.DataFrame:
        """The whole result as a Polars frame."""
        import polars

        return polars.DataFrame(self.to_table())

    def _start(self) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        if not self._is_change:
            return super()._start()
        result = self.to_table()
        return result.schema, iter(result.to_batches())

    def _repr_html_(self) -> str | None:
        """The first rows, for a notebook. Showing a change does not make it."""
        if self._is_change:
            return None
        schema, batches = self._start()
        rows: list[tuple[object, ...]] = []
        for batch in batches:
            head = batch.slice(0, SHOWN_ROWS + 1 - len(rows))
            rows += zip(*(column.to_pylist() for column in head.columns), strict=True)
            if len(rows) > SHOWN_ROWS:
                break
        lines = ["".join(_cell("th", name) for name in schema.names)]
        lines += ["".join(_cell("td", value) for value in row) for row in rows[:SHOWN_ROWS]]
        more = f"<p>The first {SHOWN_ROWS} rows</p>" if len(rows) > SHOWN_ROWS else ""
        return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>" + more

    def __del__(self) -> None:
        if getattr(self, "_is_change", False) and not self._was_used:
            warnings.warn(f"{self!r} was never run: call its execute()", stacklevel=2)

    def table_name(self, name: str) -> Query:
        """Let the SQL call the dataset `name` too, as in Lance."""
        raise TypeError("the tables of a connection have their own names")

    def build(self) -> Query:
        """This query. In Lance, a query must be built."""
        return self

    def to_batch_records(self) -> list[pa.RecordBatch]:
        """The whole result as a list of batches, as in Lance."""
        return list(self.to_batches())

    to_stream_reader = Result.to_reader

    def __repr__(self) -> str:
        return f"skipstone.Query({self._sql!r})"


class DatasetQuery(Query):
    """On one version of a table."""

    def __init__(self, dataset: Dataset, *arguments: Any) -> None:
        self._dataset = dataset
        self._snapshot = dataset._snapshot
        super().__init__(*arguments)
        if all(name != "dataset" for name, _ in self._files):
            self._tables = {"dataset": self._snapshot} | self._tables

    def _plain(self) -> _native.Query:
        return self._snapshot.table.sql(self._sql)

    def _execute(self, defer_indexes: bool, commit: Commit) -> Outcome:
        query = self._completed(self._snapshot.table.committing(commit).sql(self._sql))
        changed, returned = _native.execute(query, defer_indexes)
        return self._dataset._commit(*changed), returned

    def table_name(self, name: str) -> Query:
        self._tables[name] = self._snapshot
        return self
