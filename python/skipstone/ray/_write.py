"""A table as a Ray Data sink."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import ray.data
from ray.data.block import Block, BlockAccessor
from ray.data.datasource import Datasink, WriteResult

from .. import _native, _sources
from .._arguments import Location, Place, StorageOptions
from .._dataset import Dataset
from .._write import opened, place_of
from ..errors import InvalidInputError
from ._errors import as_ours


def write(
    data: ray.data.Dataset,
    uri: Location | Dataset,
    mode: str = "create",
    *,
    schema: pa.Schema | None = None,
    zone_rows: int | None = None,
    max_rows_per_file: int | None = None,
    defer_indexes: bool = False,
    storage_options: StorageOptions = None,
    concurrency: int | None = None,
    ray_remote_args: dict[str, Any] | None = None,
) -> Dataset:
    """Write `data` to the table at `uri`, in one commit. If that fails, there is no new version.

    Workers write the fragments and their indexes. Without `schema`, a new table has the columns of
    the first block. `concurrency` and `ray_remote_args` are Ray's, and the rest are as for
    `skipstone.write_dataset`.
    """
    place = place_of(uri, storage_options)
    options = _native.WriteOptions(mode, zone_rows, max_rows_per_file, [], None, defer_indexes)
    # Whatever is wrong with the place or the mode is said before any work is done.
    _native.plan_write(place, options, schema or pa.schema({"trial": pa.int8()}))
    columns = schema or _schema_of(data)
    job = _native.plan_write(place, options, columns)
    sink = Sink(place, job, schema)
    with as_ours():
        data.write_datasink(sink, concurrency=concurrency, ray_remote_args=ray_remote_args)
    return opened(place, _native.commit_jobs(place, job, sink.done), [])


def _schema_of(data: ray.data.Dataset) -> pa.Schema:
    with as_ours():
        found = data.schema()
        if found is not None and isinstance(found.base_schema, pa.Schema):
            return found.base_schema
        # pandas blocks have no Arrow types until they are converted.
        for batch in data.limit(1000).iter_batches(batch_size=None, batch_format="pyarrow"):
            return pa.table(batch).schema
    raise InvalidInputError("the data has no rows and no known columns: give a schema")


class Sink(Datasink[tuple[int, list[bytes]]]):
    """A task's files count only through its result, so a task that is retried adds no row twice."""

    def __init__(self, place: Place, job: bytes, schema: pa.Schema | None) -> None:
        self._place, self._job, self._schema = place, job, schema
        self.done: list[bytes] = []

    def get_name(self) -> str:
        return "Skipstone"

    def write(self, blocks: Iterable[Block], ctx: Any) -> tuple[int, list[bytes]]:
        tables = (BlockAccessor.for_block(block).to_arrow() for block in blocks)
        jobs = []
        # Blocks may differ in their types, which are fitted to the table's as an append's are.
        for _, alike in itertools.groupby(filter(len, tables), lambda table: table.schema):
            with _sources.stream(alike, self._schema) as (reader, _):
                jobs.append(_native.run_job(self._place, self._job, reader))
        return ctx.task_idx, jobs

    def on_write_complete(self, write_result: WriteResult[tuple[int, list[bytes]]]) -> None:
        self.done = [job for _, jobs in sorted(write_result.write_returns) for job in jobs]
