"""The forms in which a result can be had."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from . import _frames, _native


class Result(ABC):
    """Rows that are read when they are asked for, and again each time."""

    @abstractmethod
    def _query(self) -> _native.Query: ...

    def _is_as_written(self) -> bool:
        """Whether it has all the rows that the table was made with, in that order."""
        return False

    def _restored_schema(self, stored: pa.Schema) -> pa.Schema | None:
        """The result's schema, if its rows need `_frames.restored`."""
        keeps_range = _frames.has_named_range(stored) and self._is_as_written()
        schema = stored if keeps_range else _frames.without_range(stored)
        return schema if schema is not stored or _frames.has_categories(stored) else None

    def _start(self) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        return self._read(self._query().batches())

    def _read(self, source: _native.Batches) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        stored = pa.schema(source.schema())
        batches = (pa.record_batch(batch) for batch in iter(source.next, None))
        if (schema := self._restored_schema(stored)) is None:
            return stored, batches
        return schema, (_frames.restored(batch, schema) for batch in batches)

    def to_table(self) -> pa.Table:
        """The whole result."""
        stream, has_metadata = self._query().collect()
        table = pa.RecordBatchReader._import_from_c_capsule(stream).read_all()
        schema = self._restored_schema(table.schema) if has_metadata else None
        return table if schema is None else _frames.restored(table, schema)

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """The result in batches, with bounded memory. Dropping the iterator stops the work."""
        return self._start()[1]

    def to_reader(self) -> pa.RecordBatchReader:
        """As `to_batches`, with the schema."""
        return pa.RecordBatchReader.from_batches(*self._start())

    def to_pandas(self, **options: Any) -> Any:
        """The whole result as a pandas frame. `options` go to `pyarrow.Table.to_pandas`."""
        return _frames.to_pandas(self.to_table(), **options)

    def explain(self, analyze: bool = False) -> str:
        """What the indexes make of the query and, after running it with `analyze`, what it read."""
        return self._query().explain(analyze)[0]

    def analyze(self) -> dict[str, Any]:
        """Run the query, drop its result, and count its work: `rows_skipped` and the like."""
        return dict(json.loads(self._query().explain(True)[1]))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        source = self._query().batches()
        if self._restored_schema(pa.schema(source.schema())) is None:
            return source.stream()
        return pa.RecordBatchReader.from_batches(*self._read(source)).__arrow_c_stream__()
