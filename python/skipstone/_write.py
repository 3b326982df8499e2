"""Making tables, and adding to them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from . import _lance, _native, _sources
from ._arguments import (
    Commit,
    Location,
    Locations,
    Place,
    StorageOptions,
    adopting,
    count,
    locations,
    names,
)
from ._dataset import Dataset
from ._progress import Progress, log_notes, log_publish_failure, reporting
from ._snapshot import Snapshot
from ._values import Target
from .errors import InvalidInputError, NotFoundError


@_lance.also_called(data_obj="data")
def write_dataset(
    data: Any,
    uri: Location | Dataset,
    schema: pa.Schema | str | None = None,
    mode: str = "create",
    *,
    schema_mode: str | None = None,
    zone_rows: int | None = None,
    max_rows_per_file: int | None = None,
    sort_by: str | Iterable[str] | None = None,
    memory_limit: int | None = None,
    defer_indexes: bool = False,
    skip_loaded: bool = False,
    auto_cleanup_options: Mapping[str, int] | None = None,
    progress: Progress = None,
    storage_options: StorageOptions = None,
    **options: Any,
) -> Dataset:
    """Stream `data` into the table at `uri`, in one commit. If that fails, nothing changes.

    Args:
        data: Anything with `__arrow_c_stream__`, a pyarrow dataset, a pandas or Polars frame,
            record batches, a dict of columns, a list of rows, or paths: files, folders or globs.
        uri: The table's folder or URL.
        schema: The types to cast the data to, for all of its columns.
            Text in this place is the `mode`.
        mode: `create`; `append`, which creates the table if need be; or `overwrite`.
        schema_mode: `merge` lets an append add columns and struct fields, and widen types.
        zone_rows: The rows in a zone, the unit that is skipped: 8,192 unless given. It stays
            with the table.
        max_rows_per_file: The most rows in a fragment: 1,048,576 unless given.
        sort_by: Columns to sort the rows by first. A new table remembers them.
        memory_limit: The bytes that a sort may hold before it spills: 512 MiB unless given.
        defer_indexes: Leave the rows out of the secondary indexes until they are optimized.
        skip_loaded: Pass over the files that the table has loaded from the same paths.
        auto_cleanup_options: For a new table, as `optimize.enable_auto_cleanup` takes them.
        progress: True to show it, or a function of the work done and the work in all, which may
            be None. The work is rows, or bytes for paths.
        storage_options: Settings of the object store, in place of those in the environment.
        options: Those of every commit, as `Dataset` lists them. For paths also those of
            `skipstone load`, such as `null="NA"` or `column_type={"zip": "text"}`.
    """
    if isinstance(schema, str):
        mode = schema
        schema = None
    place = place_of(uri, storage_options)
    read_options = _lance.own(options)
    how = writing(
        # The table of a dataset may have been dropped or renamed, and must not be made again.
        mode="insert" if mode == "append" and isinstance(uri, Dataset) else mode,
        schema_mode=schema_mode,
        zone_rows=zone_rows,
        max_rows_per_file=max_rows_per_file,
        sort_by=names(sort_by),
        memory_limit=memory_limit and count("memory_limit", memory_limit),
        defer_indexes=defer_indexes,
        skip_loaded=skip_loaded,
        auto_vacuum=_lance.vacuuming(auto_cleanup_options) if auto_cleanup_options else None,
        commit=Commit.take(read_options),
    )
    if paths := _sources.paths(data, schema, read_options):
        with reporting(progress, "bytes") as report:
            written = _native.load(paths, _sources.flags(read_options), place, how, report)
        return opened(place, *written)
    if skip_loaded:
        raise InvalidInputError("skip_loaded is for files: give other data a `commit_token`")

    def target() -> Target | None:
        columns = schema_at(place) if mode == "append" else None
        if schema_mode is not None:
            return Target(columns or pa.schema([]), may_widen=True)
        return None if columns is None else Target(columns)

    stream = _sources.stream(data, schema, target)
    with stream as (reader, rows), reporting(progress, "rows") as report:
        return opened(place, _native.write(reader, rows, place, how, report), [])


def writing(**options: Any) -> _native.WriteOptions:
    """The keywords of a write, with those that only some writes have."""
    rest: dict[str, Any] = {
        "sort_by": [],
        "memory_limit": None,
        "skip_loaded": False,
        "auto_vacuum": None,
    }
    return _native.WriteOptions(rest | options)


def schema_at(place: Place) -> pa.Schema | None:
    """The columns of the table at `place`, if there is one."""
    try:
        return Snapshot.open(place).schema
    except NotFoundError:
        return None


def adopt(
    paths: Locations,
    uri: Location,
    *,
    zone_rows: int | None = None,
    from_footers: bool = False,
    hive_partitioning: bool | None = None,
    accept: Locations = (),
    leave_out: Locations = (),
    instead_of: Locations = (),
    trust: Locations = (),
    defer_indexes: bool = False,
    progress: Progress = None,
    storage_options: StorageOptions = None,
    **commit: Any,
) -> Dataset:
    """Index Parquet files, folders or globs where they are, as a new table or part of an old one.

    The only path may also be a Delta table's folder, an Iceberg table's folder or metadata file, or
    `iceberg+https://HOST/PATH/NAMESPACE.TABLE` in a REST catalog. That source then owns the rows.
    The files are never changed. The arguments that are not listed are as for `write_dataset`.

    Args:
        from_footers: Read no data. The zones are weaker until `optimize.optimize_indices()`.
        hive_partitioning: If False, folders such as `day=2026-01-05` give no columns. That stays
            with the table.
        accept: Files or folders to take as they are now, although they have changed or gone since
            the table deleted, updated or copied rows of them.
        leave_out: Files or folders to do without from now on.
        instead_of: Folders of the table that `paths` stand in for, though they are still there.
        trust: Files or folders that someone else adopted, and that new content may come from.
    """
    place = place_of(uri, storage_options)
    how = adopting(
        zone_rows=zone_rows,
        from_footers=from_footers,
        hive_partitioning=hive_partitioning,
        accept=accept,
        leave_out=leave_out,
        instead_of=instead_of,
        trust=trust,
        defer_indexes=defer_indexes,
        commit=Commit.of(commit),
    )
    with reporting(progress, "bytes") as report:
        return opened(place, *_native.adopt(locations(paths), place, how, report))


def trust(uri: Location, paths: Locations, *, storage_options: StorageOptions = None) -> None:
    """Let the table at `uri` read `paths`, which someone else adopted into it.

    That holds for this user from now on, and nothing is written to the table.
    """
    _native.trust(Place.of(uri, storage_options), locations(paths))


def place_of(uri: Location | Dataset, storage_options: StorageOptions) -> Place:
    """A dataset keeps its own storage options, unless others are given."""
    if isinstance(uri, Dataset):
        return Place.of(uri.uri, storage_options or uri._snapshot.place.options)
    return Place.of(uri, storage_options)


def opened(place: Place, table: _native.Table, notes: list[str]) -> Dataset:
    log_notes(notes)
    log_publish_failure(table)
    return Dataset._of(Snapshot(place, table))
