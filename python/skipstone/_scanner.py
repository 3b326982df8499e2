"""Queries built from columns, a filter, an order and a range of rows."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from . import _native
from ._arguments import Columns, Parameters, count, is_expression, outputs, parameter_row
from ._result import Result
from .errors import InvalidInputError

if TYPE_CHECKING:
    import pyarrow.compute as pc

    from ._dataset import Dataset


@dataclass(frozen=True)
class ColumnOrdering:
    """One key of an order. NaN sorts above every number, and -NaN below."""

    column_name: str
    ascending: bool = True
    nulls_first: bool = False


class Scanner(Result):
    """Columns and rows of one version of a table, from `Dataset.scanner`."""

    def __init__(
        self,
        dataset: Dataset,
        columns: Columns = None,
        filter: str | pc.Expression | None = None,
        limit: int | None = None,
        offset: int | None = None,
        *,
        order_by: Sequence[ColumnOrdering | str] | None = None,
        with_row_address: bool | None = False,
        use_scalar_index: bool | None = True,
        batch_size: int | None = None,
        parameters: Parameters = None,
        interval: pa.RecordBatch | None = None,
    ) -> None:
        if isinstance(order_by, str | ColumnOrdering):
            order_by = [order_by]
        keys = (ColumnOrdering(key) if isinstance(key, str) else key for key in order_by or ())
        self._snapshot = dataset._snapshot
        self._outputs = outputs(columns)
        self._order = [(key.column_name, key.ascending, key.nulls_first) for key in keys]
        self._offset = count("offset", offset or 0)
        self._limit = None if limit is None else count("limit", limit)
        self._with_row_address = bool(with_row_address)
        self._use_scalar_index = use_scalar_index is not False
        self._batch_size = None if batch_size is None else count("batch_size", batch_size)
        self._interval = interval
        if self._batch_size == 0:
            raise InvalidInputError("batch_size must be at least 1")

        # What pyarrow must still check, and the columns that it needs.
        self._recheck: tuple[pc.Expression, list[str]] | None = None
        if is_expression(filter):
            from ._hosts import arrow

            if parameters:
                raise InvalidInputError("parameters are for SQL, not for a pyarrow expression")
            pushed = arrow.translate(filter, self._snapshot.schema)
            self._recheck = None if pushed.exact else (filter, pushed.columns)
            filter, parameters = pushed.sql, pushed.parameters
        elif not isinstance(filter, str | None):
            raise TypeError(f"filter is SQL or a pyarrow expression, not {type(filter).__name__}")
        self._filter: str | None = filter
        self._parameters = parameter_row(parameters)

    def _query(self) -> _native.Query:
        columns, offset, limit = self._outputs, self._offset, self._limit
        with_address = self._with_row_address
        if self._recheck:
            from ._hosts.sql import quote

            offset, limit = 0, None
            if self._computes():
                columns, with_address = [], True
            if columns is not None:
                taken = {name for name, _ in columns}
                quoted = map(quote, self._recheck[1])
                columns = [*((_unused(name, taken), name) for name in quoted), *columns]
        scanner = self._snapshot.table.scanner(columns, with_address)
        query = scanner.query(self._filter, self._order, offset, limit, self._interval)
        return query.using(self._use_scalar_index, self._parameters)

    def _is_as_written(self) -> bool:
        if self._filter or self._order or self._offset or self._limit is not None:
            return False
        history = json.loads(self._snapshot.table.versions())
        earlier = [one for one in history if one["version"] <= self._snapshot.version]
        keeps_rows = all(one["operation"] in ("optimize", "index", "alter") for one in earlier[1:])
        return keeps_rows and len(earlier) == self._snapshot.version

    def _computes(self) -> bool:
        return any(sql is not None for _, sql in self._outputs or ())

    def _start(self) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        schema, batches = super()._start()
        if self._recheck:
            from ._hosts import arrow

            expression, needed = self._recheck
            extra = 0 if self._outputs is None else len(needed)
            inputs = schema.names if self._outputs is None else needed
            kept = range(extra, len(schema))
            batches = (arrow.apply(expression, batch, inputs).select(kept) for batch in batches)
            batches = _window(batches, self._offset, self._limit)
            schema = pa.schema(list(schema)[extra:], schema.metadata)
            if self._computes():
                # Only now, because they may fail on a row that pyarrow rejects.
                scanner = self._snapshot.table.scanner(self._outputs, self._with_row_address)
                schema = pa.table(scanner.take(pa.array([], pa.uint64()), True)).schema
                tables = (pa.table(scanner.take(batch.column(0), True)) for batch in batches)
                batches = (batch for table in tables for batch in table.to_batches())
        if size := self._batch_size:
            batches = (b.slice(at, size) for b in batches for at in range(0, b.num_rows, size))
        return schema, batches

    def to_table(self) -> pa.Table:
        """The whole result."""
        return self.to_reader().read_all() if self._recheck else super().to_table()

    def count_rows(self) -> int:
        """How many rows the result has."""
        bare = copy.copy(self)
        bare._outputs, bare._order, bare._with_row_address = [], [], False
        if self._recheck:
            return sum(batch.num_rows for batch in bare.to_batches())
        return bare._query().count()

    def head(self, num_rows: int) -> pa.Table:
        """The first `num_rows` rows of the result."""
        first, rows = copy.copy(self), count("num_rows", num_rows)
        first._limit = rows if self._limit is None else min(rows, self._limit)
        return first.to_table()

    @property
    def projected_schema(self) -> pa.Schema:
        """The columns of the result."""
        return self._start()[0]

    @property
    def dataset_schema(self) -> pa.Schema:
        """The columns of the table."""
        return self._snapshot.schema

    def explain_plan(self, verbose: bool = False) -> str:
        """`explain()`, by Lance's name. It is always verbose."""
        return self.explain()

    def analyze_plan(self) -> str:
        """`explain(analyze=True)`, by Lance's name."""
        return self.explain(analyze=True)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        if self._recheck or self._batch_size:
            return self.to_reader().__arrow_c_stream__()
        return super().__arrow_c_stream__()


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _window(
    batches: Iterable[pa.RecordBatch], offset: int, limit: int | None
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        part = batch.slice(min(offset, batch.num_rows), limit)
        offset = max(0, offset - batch.num_rows)
        if part.num_rows:
            yield part
        if limit is not None:
            limit -= part.num_rows
            if limit == 0:
                return
