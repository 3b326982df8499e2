"""Queries built from columns, a filter, an order and a range of rows."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from . import _frames, _native
from ._arguments import Columns, Parameters, count, is_expression, outputs, parameter_row, positive
from ._full_text import FullTextArgument, encoded
from ._lance import index_type
from ._result import Result
from ._snapshot import Snapshot
from .errors import InvalidInputError, UnsupportedError

if TYPE_CHECKING:
    import pyarrow.compute as pc

# As in Lance.
STRICT_BATCH_ROWS = 8192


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
        snapshot: Snapshot,
        columns: Columns = None,
        filter: str | pc.Expression | None = None,
        limit: int | None = None,
        offset: int | None = None,
        *,
        full_text_query: FullTextArgument = None,
        disable_scoring_autoprojection: bool | None = None,
        order_by: Sequence[ColumnOrdering | str] | None = None,
        with_row_id: bool | None = None,
        with_row_address: bool | None = None,
        use_scalar_index: bool | None = None,
        batch_size: int | None = None,
        strict_batch_size: bool | None = None,
        parameters: Parameters = None,
        interval: pa.RecordBatch | None = None,
    ) -> None:
        if isinstance(order_by, str | ColumnOrdering):
            order_by = [order_by]
        keys = (ColumnOrdering(key) if isinstance(key, str) else key for key in order_by or ())
        self._snapshot = snapshot
        self._outputs = outputs(columns)
        self._order = [(key.column_name, key.ascending, key.nulls_first) for key in keys]
        self._offset = count("offset", offset or 0)
        self._limit = None if limit is None else count("limit", limit)
        self._addresses = (bool(with_row_address), bool(with_row_id))
        self._use_scalar_index = use_scalar_index is not False
        self._batch_size = None if batch_size is None else positive("batch_size", batch_size)
        self._is_strict = bool(strict_batch_size)
        self._interval = interval
        self._search = None if full_text_query is None else encoded(full_text_query)
        self._with_score = not disable_scoring_autoprojection
        if self._is_strict and batch_size is None:
            self._batch_size = STRICT_BATCH_ROWS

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
        if self._search and self._recheck and self._computes():
            raise UnsupportedError(
                "with computed columns, a full-text search needs its filter in SQL"
            )
        self._filter: str | None = filter
        self._parameters = parameter_row(parameters)

    def _query(self) -> _native.Query:
        columns, offset, limit = self._outputs, self._offset, self._limit
        addresses = self._addresses
        if self._recheck:
            from ._hosts.sql import quote

            offset, limit = 0, None
            if self._computes():
                columns, addresses = [], (True, False)
            if columns is not None:
                taken = {name for name, _ in columns}
                quoted = map(quote, self._recheck[1])
                columns = [*((_unused(name, taken), name) for name in quoted), *columns]
        scanner = self._snapshot.table.scanner(columns, *addresses)
        if self._search:
            scanner = scanner.full_text_query(self._search, self._with_score)
        query = scanner.query(self._filter, self._order, offset, limit, self._interval)
        return query.using(self._use_scalar_index, self._parameters)

    def _is_as_written(self) -> bool:
        is_chosen = self._filter or self._search or self._offset or self._limit is not None
        if is_chosen or self._order or self._snapshot.ahead:
            return False
        history = json.loads(self._snapshot.table.versions())
        earlier = [one for one in history if one["version"] <= self._snapshot.version]
        keeps_rows = all(
            one["operation"] in ("optimize", "index", "alter", "configure") for one in earlier[1:]
        )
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
                scanner = self._snapshot.table.scanner(self._outputs, *self._addresses)
                schema = pa.table(scanner.take(pa.array([], pa.uint64()), True)).schema
                tables = (pa.table(scanner.take(batch.column(0), True)) for batch in batches)
                batches = (batch for table in tables for batch in table.to_batches())
        if size := self._batch_size:
            batches = (b.slice(at, size) for b in batches for at in range(0, b.num_rows, size))
            if self._is_strict:
                batches = _filled(batches, size)
        return schema, batches

    def to_table(self) -> pa.Table:
        """The whole result."""
        return self.to_reader().read_all() if self._recheck else super().to_table()

    def count_rows(self) -> int:
        """How many rows the result has."""
        bare = copy.copy(self)
        bare._outputs, bare._order, bare._addresses = [], [], (False, False)
        bare._with_score = False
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
        """`explain()`, and Lance's `ScalarIndexQuery` with each kind of secondary index that answers."""
        text, report = self._query().explain(False)
        parts = (part for scan in json.loads(report)["scans"] for part in scan["predicates"])
        kinds = {answer["index"] for part in parts for answer in part["answers"]} - {"zonemap"}
        return text + "".join(f"\nScalarIndexQuery: {index_type(it)}" for it in sorted(kinds))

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


def _filled(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.RecordBatch]:
    """Joins `batches` of up to `size` rows, so that all but the last have that many."""
    parts: list[pa.RecordBatch] = []
    room = size
    for batch in batches:
        parts.append(batch.slice(0, room))
        room -= batch.num_rows
        if room <= 0:
            yield _frames.one_batch(pa.Table.from_batches(parts))
            parts = [batch.slice(batch.num_rows + room)]
            room += size
    if room < size:
        yield _frames.one_batch(pa.Table.from_batches(parts))
