"""The values of new columns, in the forms that the engine takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _frames, _lance, _sources
from ._arguments import count, names, positive, require_none, sql_of

if TYPE_CHECKING:
    from ._scanner import Scanner

# A function without a schema is tried on so many rows to learn it.
TRIAL_ROWS = 128


@dataclass(frozen=True)
class BatchUDF:
    """A function of record batches, with the columns that it returns."""

    func: Callable[[pa.RecordBatch], Any]
    output_schema: pa.Schema | None = None

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """What the function returns, as one batch."""
        given = pa.record_batch(batch)
        given = _frames.restored(given, _frames.without_range(given.schema))
        with _sources.stream(self.func(given), self.output_schema) as (reader, _):
            return _frames.one_batch(reader.read_all())


def batch_udf(
    output_schema: pa.Schema | None = None, **tuning: Any
) -> Callable[[Callable[[pa.RecordBatch], Any]], BatchUDF]:
    """Decorate a function for `Dataset.add_columns`, to say which columns it returns."""
    require_none(_lance.own(tuning))
    return lambda function: BatchUDF(function, output_schema)


def computed(
    transforms: Mapping[str, str] | Callable[[pa.RecordBatch], Any],
    read_columns: Iterable[str] | None,
    scanner: Callable[..., Scanner],
) -> dict[str, Any]:
    """SQL, or a function of the rows that `scanner` gives."""
    if isinstance(transforms, Mapping):
        return {"sql": sql_of(transforms)}
    function = transforms if isinstance(transforms, BatchUDF) else BatchUDF(transforms)
    reads = None if read_columns is None else names(read_columns)
    schema = function.output_schema
    if schema is None:
        schema = function(_frames.one_batch(scanner(reads).head(TRIAL_ROWS))).schema
    return {"function": function, "reads": reads, "schema": schema}


def filling(
    replace: bool, batch_size: int | None = None, memory_limit: int | None = None
) -> dict[str, Any]:
    return {
        "replace": replace,
        "batch_size": None if batch_size is None else positive("batch_size", batch_size),
        "memory_limit": memory_limit and count("memory_limit", memory_limit),
        "now": datetime.now(timezone.utc),
    }
