"""The values of new columns, in the forms that the engine takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _fields, _frames, _lance, _sources
from ._arguments import count, names, positive, require_none, sql_of
from .errors import InvalidInputError

if TYPE_CHECKING:
    from ._scanner import Scanner

# A function without a schema is tried on so many rows at a time to learn it.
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
    if function.output_schema is not None:
        return {"function": function, "reads": reads, "schema": function.output_schema}
    schema = _tried(function, scanner(reads, batch_size=TRIAL_ROWS))
    return {"function": partial(_as_tried, function, schema), "reads": reads, "schema": schema}


def _tried(function: BatchUDF, rows: Scanner) -> pa.Schema:
    """The columns that `function` returns for the first `rows`, and more while some are all NULL."""
    schemas = []
    for batch in rows.to_batches():
        schemas.append(function(batch).schema)
        schemas = [pa.unify_schemas(schemas, promote_options="permissive")]
        if not any(_fields.has(pa.types.is_null, field.type) for field in schemas[0]):
            break
    return schemas[0] if schemas else function(_frames.one_batch(rows.head(0))).schema


def _as_tried(function: BatchUDF, schema: pa.Schema, batch: pa.RecordBatch) -> pa.RecordBatch:
    values = function(batch)
    try:
        return _sources.conform(values, schema)
    except InvalidInputError as error:
        remedy = "the columns came from its first rows: name them with `batch_udf`"
        raise InvalidInputError(f"{error}; {remedy}") from None


def filling(
    replace: bool, batch_size: int | None = None, memory_limit: int | None = None
) -> dict[str, Any]:
    return {
        "replace": replace,
        "batch_size": None if batch_size is None else positive("batch_size", batch_size),
        "memory_limit": memory_limit and count("memory_limit", memory_limit),
        "now": datetime.now(timezone.utc),
    }
