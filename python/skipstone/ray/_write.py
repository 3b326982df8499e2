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
from .._arguments import Commit, Location, Place, StorageOptions
from .._dataset import Dataset
from .._write import opened, place_of, schema_at, writing
from ..errors import InvalidInputError, UnsupportedError
from ._errors import as_ours

MOST_SAMPLED_BLOCKS = 16


def write(
    data: ray.data.Dataset,
    uri: Location | Dataset,
    mode: str = "create",
    *,
    schema: pa.Schema | None = None,
    schema_mode: str | None = None,
    zone_rows: int | None = None,
    max_rows_per_file: int | None = None,
    defer_indexes: bool = False,
    storage_options: StorageOptions = None,
    concurrency: int | None = None,
    ray_remote_args: dict[str, Any] | None = None,
    **commit: Any,
) -> Dataset:
    """Write `data` to the table at `uri`, in one commit. If that fails, there is no new version.

    Workers write the fragments and their indexes. Without `schema`, new columns are those of the
    first blocks. `concurrency` and `ray_remote_args` are Ray's, and the rest are as for
    `skipstone.write_dataset`.
    """
    if getattr(data.context, "checkpoint_config", None) is not None:
        raise UnsupportedError(
            "Ray's checkpoints pass over the rows that an earlier run wrote, but those were never "
            "committed: set `checkpoint_config` to None for this dataset"
        )
    place = place_of(uri, storage_options)
    options = writing(
        mode=mode,
        schema_mode=schema_mode,
        zone_rows=zone_rows,
        max_rows_per_file=max_rows_per_file,
        defer_indexes=defer_indexes,
        commit=Commit.of(commit),
    )
    # Whatever is wrong with the place or the mode is said before any work is done.
    job = _native.plan_write(place, options, schema or pa.schema({"trial": pa.int8()}))
    keeps_columns = mode == "append" and schema_mode is None and schema_at(place) is not None
    is_guessed = schema is None and not keeps_columns
    if is_guessed:
        job = _native.plan_write(place, options, _schema_of(data))
    sink = Sink(place, job, schema)
    try:
        with as_ours():
            data.write_datasink(sink, concurrency=concurrency, ray_remote_args=ray_remote_args)
    except InvalidInputError as error:
        if is_guessed:
            remedy = "the columns came from the first blocks: give `schema`"
            raise InvalidInputError(f"{error}; {remedy}") from None
        raise
    return opened(place, _native.commit_jobs(place, job, sink.done), [])


def _schema_of(data: ray.data.Dataset) -> pa.Schema:
    def is_whole(schema: object) -> bool:
        return isinstance(schema, pa.Schema) and len(schema) > 0 and pa.null() not in schema.types

    with as_ours():
        found = data.schema()
        schema = found and found.base_schema
        if is_whole(schema):
            return schema
        # pandas blocks have no Arrow types, and a column of None alone shows none.
        schemas = []
        blocks = data.iter_batches(batch_size=None, batch_format="pyarrow")
        for block in itertools.islice(blocks, MOST_SAMPLED_BLOCKS):
            schemas.append(pa.table(block).schema)
            schema = pa.unify_schemas(schemas, promote_options="permissive")
            if is_whole(schema):
                break
    if not isinstance(schema, pa.Schema) or not schema:
        raise InvalidInputError("the data has no rows and no known columns: give `schema`")
    return schema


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
