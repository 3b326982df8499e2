"""A table as a Ray Data source."""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import ray.data
from ray.data.block import BlockMetadata
from ray.data.datasource import Datasource, ReadTask

from .._arguments import Columns, Location, StorageOptions, VersionName, version_name
from .._dataset import Dataset
from .._snapshot import Snapshot
from .._write import place_of
from ..errors import InvalidInputError


def read(
    uri: Location | Dataset,
    columns: Columns = None,
    filter: str | None = None,
    *,
    version: VersionName | None = None,
    storage_options: StorageOptions = None,
    **read_options: Any,
) -> ray.data.Dataset:
    """The rows of one version that match `filter`, which is what would follow WHERE.

    The indexes are searched once, here. Each task gets a share of the rows that may match, with
    about the same bytes to read. `read_options` go to `ray.data.read_datasource`.
    """
    if not isinstance(filter, str | None):
        raise TypeError(f"filter is SQL, not {type(filter).__name__}")
    if columns is not None and not columns:
        raise InvalidInputError("Ray keeps no rows without a column: ask for one, or count_rows()")
    place = place_of(uri, storage_options)
    if version is None and isinstance(uri, Dataset):
        snapshot = copy.copy(uri._snapshot)
        snapshot.place = place
    else:
        snapshot = Snapshot.open(place, version_name(version))
    table = Dataset._of(snapshot)
    rows: ray.data.Dataset = ray.data.read_datasource(
        Source(table, columns, filter), **read_options
    )
    return rows


class Source(Datasource):
    """It holds only what pickles, since Ray may send it to another process."""

    def __init__(self, table: Dataset, columns: Columns, filter: str | None) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._table, self._columns, self._filter = table, columns, filter or "true"
        self._schema = table.scanner(columns, self._filter, limit=0).projected_schema
        info = table.info()
        share = len(self._schema) / max(1, len(table.schema))
        # Decoded rows take about twice their room in Parquet.
        self._row_bytes = max(1.0, 2 * share * info["data_bytes"] / max(1, info["rows"]))
        found = table.search(self._filter)
        self._interval = found.to_arrow()
        self._candidates = sum(most for _, _, most in found._found.split(1))

    def get_name(self) -> str:
        return "Skipstone"

    def estimate_inmemory_data_size(self) -> int:
        return int(self._candidates * self._row_bytes)

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: object = None
    ) -> list[ReadTask]:
        snapshot, tasks = self._table._snapshot, []
        found = snapshot.table.received(self._interval, self._filter)
        for part, least, most in found.split(parallelism):
            what = (snapshot, self._columns, self._filter)
            rows = functools.partial(_rows, *what, pa.record_batch(part))
            about = BlockMetadata(
                most if least == most else None, int(most * self._row_bytes), None
            )
            tasks.append(ReadTask(_named(rows), about, self._schema, per_task_row_limit))
        if not tasks:
            # Without a block, Ray would not know the columns.
            empty = self._schema.empty_table()
            tasks.append(ReadTask(lambda: [empty], BlockMetadata(0, 0, None), self._schema))
        return tasks


def _named(rows: functools.partial[Iterator[pa.Table]]) -> Any:
    """Ray asks a task's function for its name."""
    return functools.update_wrapper(rows, _rows)


def _rows(
    snapshot: Snapshot, columns: Columns, filter: str, part: pa.RecordBatch
) -> Iterator[pa.Table]:
    table = Dataset._of(snapshot)
    reader = table.scanner(columns, filter, interval=part).to_reader()
    is_empty = True
    for batch in reader:
        is_empty = False
        yield pa.Table.from_batches([batch])
    if is_empty:
        yield reader.schema.empty_table()
