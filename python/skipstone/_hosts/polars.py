"""A table as a Polars LazyFrame."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyarrow as pa

try:
    import polars as pl
    from polars.io.plugins import register_io_source
except ImportError as error:
    raise ImportError("to_polars needs Polars: pip install 'skipstone[polars]'") from error

from .polars_filter import translate
from .sql import push

if TYPE_CHECKING:
    from .._dataset import Dataset


def scan(dataset: Dataset) -> pl.LazyFrame:
    """A LazyFrame over `dataset`, which must stay at its version."""
    schema = pl.DataFrame(pa.RecordBatchReader.from_batches(dataset.schema, [])).schema
    source = functools.partial(_frames, dataset, schema)
    return register_io_source(source, schema=schema, is_pure=True)


def _frames(
    dataset: Dataset,
    schema: pl.Schema,
    columns: list[str] | None,
    predicate: pl.Expr | None,
    limit: int | None,
    _batch_size: int | None,
) -> Iterator[pl.DataFrame]:
    if predicate is None:
        pushed = push(True, [])
    elif limit is None:
        pushed = translate(predicate, dataset.schema, schema)
    else:
        # Polars' limit counts rows before its filter, and ours counts them after.
        pushed = push(None, predicate.meta.root_names())
    recheck = None if pushed.exact else predicate
    read = columns
    if columns is not None and recheck is not None:
        read = list(dict.fromkeys([*columns, *pushed.columns]))
    scanner = dataset.scanner(read, pushed.sql, limit, parameters=pushed.parameters)
    for batch in scanner.to_batches():
        frame = pl.DataFrame(batch)
        if recheck is not None:
            frame = frame.filter(recheck)
        # By position, because Polars takes some names for patterns.
        yield frame if columns is None or read == columns else frame[:, : len(columns)]
