"""Making tables, and adding to them."""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from . import _native, _sources
from ._arguments import Location, Place, StorageOptions, count, location, names
from ._dataset import Dataset
from ._progress import Progress, reporting
from ._snapshot import Snapshot
from .errors import InvalidInputError

log = logging.getLogger("skipstone")


def write_dataset(
    data: Any,
    uri: Location | Dataset,
    schema: pa.Schema | str | None = None,
    mode: str = "create",
    *,
    zone_rows: int | None = None,
    max_rows_per_file: int | None = None,
    sort_by: str | Iterable[str] | None = None,
    memory_limit: int | None = None,
    defer_indexes: bool = False,
    progress: Progress = None,
    storage_options: StorageOptions = None,
    **read_options: Any,
) -> Dataset:
    """Stream `data` into the table at `uri`, in one commit. If that fails, nothing changes.

    Args:
        data: Anything with `__arrow_c_stream__`, a pyarrow dataset, a pandas or Polars frame,
            record batches, a dict of columns, a list of rows, or paths: files, folders or globs.
        uri: The table's folder or URL.
        schema: The types to cast the data to. Text in this place is the `mode`.
        mode: `create`; `append`, which creates the table if need be; or `overwrite`.
        zone_rows: The rows in a zone, the unit that is skipped: 8,192 unless given. It stays
            with the table.
        max_rows_per_file: The most rows in a fragment: 1,048,576 unless given.
        sort_by: Columns to sort the rows by first.
        memory_limit: The bytes that a sort may hold before it spills: 512 MiB unless given.
        defer_indexes: Leave the rows out of the secondary indexes until they are optimized.
        progress: True to show it, or a function of the work done and the work in all, which may
            be None. The work is rows, or bytes for paths.
        storage_options: Settings of the object store, in place of those in the environment.
        read_options: For paths, the options of `skipstone load`, such as `null="NA"` or
            `column_type={"zip": "text"}`.
    """
    if isinstance(schema, str):
        mode = schema
        schema = None
    place = place_of(uri, storage_options)
    memory_limit = memory_limit and count("memory_limit", memory_limit)
    options = _native.WriteOptions(
        mode, zone_rows, max_rows_per_file, names(sort_by), memory_limit, defer_indexes
    )
    if paths := _paths(data):
        if schema is not None:
            raise InvalidInputError("files have no `schema`: give `column_type` instead")
        with reporting(progress, "bytes") as report:
            written = _native.load(paths, list(_flags(read_options)), place, options, report)
        return opened(place, *written)
    if read_options:
        raise TypeError(f"write_dataset() has no option `{min(read_options)}` for this data")
    with _sources.stream(data, schema) as (reader, rows), reporting(progress, "rows") as report:
        return opened(place, _native.write(reader, rows, place, options, report), [])


def adopt(
    paths: Location | Iterable[Location],
    uri: Location,
    *,
    zone_rows: int | None = None,
    from_footers: bool = False,
    hive_partitioning: bool | None = None,
    defer_indexes: bool = False,
    progress: Progress = None,
    storage_options: StorageOptions = None,
) -> Dataset:
    """Index Parquet files, folders or globs where they are, as a new table or part of an old one.

    The files are never changed. `from_footers` reads no data, and gives weaker zones until
    `optimize.optimize_indices()`. Folders such as `day=2026-01-05` give columns unless
    `hive_partitioning` is False, which stays with the table. The other arguments are as for
    `write_dataset`.
    """
    place = place_of(uri, storage_options)
    sources, how = locations(paths), (zone_rows, from_footers, defer_indexes, hive_partitioning)
    with reporting(progress, "bytes") as report:
        return opened(place, *_native.adopt(sources, place, *how, report))


@contextmanager
def as_arrow(data: Any, storage_options: StorageOptions) -> Iterator[Any]:
    """`data` itself or, for paths, a temporary table of their rows."""
    if not _paths(data):
        yield data
        return
    with tempfile.TemporaryDirectory(prefix="skipstone-") as folder:
        yield write_dataset(data, folder, storage_options=storage_options)


def place_of(uri: Location | Dataset, storage_options: StorageOptions) -> Place:
    """A dataset keeps its own storage options, unless others are given."""
    if isinstance(uri, Dataset):
        return Place.of(uri.uri, storage_options or uri._snapshot.place.options)
    return Place.of(uri, storage_options)


def locations(paths: Location | Iterable[Location]) -> list[str]:
    return [location(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def opened(place: Place, table: _native.Table, notes: list[str]) -> Dataset:
    for note in notes:
        log.warning("%s", note)
    return Dataset._of(Snapshot(place, table))


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _paths(data: Any) -> list[str]:
    several = data if isinstance(data, list | tuple) else [data]
    return [location(path) for path in several] if all(map(_is_path, several)) else []


def _flags(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in options.items():
        if isinstance(value, Mapping):
            value = [f"{key}={item}" for key, item in value.items()]
        for item in value if isinstance(value, list | tuple) else [value]:
            yield name, str(item)
