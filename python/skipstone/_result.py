"""The forms in which a result can be had."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from . import _native


class Result(ABC):
    """Rows that are read when they are asked for, and again each time."""

    @abstractmethod
    def _query(self) -> _native.Query: ...

    def _start(self) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        batches = self._query().batches()
        return pa.schema(batches.schema()), (pa.record_batch(b) for b in iter(batches.next, None))

    def to_table(self) -> pa.Table:
        """The whole result."""
        return pa.RecordBatchReader._import_from_c_capsule(self._query().collect()).read_all()

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """The result in batches, with bounded memory. Dropping the iterator stops the work."""
        return self._start()[1]

    def to_reader(self) -> pa.RecordBatchReader:
        """As `to_batches`, with the schema."""
        return pa.RecordBatchReader.from_batches(*self._start())

    def to_pandas(self, **options: Any) -> Any:
        """The whole result as a pandas frame. `options` go to `pyarrow.Table.to_pandas`."""
        return self.to_table().to_pandas(**options)

    def explain(self, analyze: bool = False) -> str:
        """What the indexes make of the query and, after running it with `analyze`, what it read."""
        return self._query().explain(analyze)[0]

    def analyze(self) -> dict[str, Any]:
        """Run the query, drop its result, and count its work: `rows_skipped` and the like."""
        return dict(json.loads(self._query().explain(True)[1]))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._query().batches().stream()
