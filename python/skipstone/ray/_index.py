"""Indexing files and columns on workers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import _native
from .._arguments import Commit, Location, Locations, Place, StorageOptions, adopting, locations
from .._dataset import Dataset
from .._new_index import NewIndex
from .._write import opened, place_of
from ..indices import IndexConfig
from ._tasks import run_jobs, task_count


def adopt(
    paths: Locations,
    uri: Location | Dataset,
    *,
    zone_rows: int | None = None,
    from_footers: bool = False,
    hive_partitioning: bool | None = None,
    accept: Locations = (),
    leave_out: Locations = (),
    instead_of: Locations = (),
    trust: Locations = (),
    defer_indexes: bool = False,
    storage_options: StorageOptions = None,
    tasks: int | None = None,
    ray_remote_args: dict[str, Any] | None = None,
    **commit: Any,
) -> Dataset:
    """As `skipstone.adopt`, with the files spread over `tasks`: by default, four for each CPU."""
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
    jobs, notes = _native.plan_adopt(locations(paths), place, how, task_count(tasks, 4))
    return opened(place, _run(place, jobs, ray_remote_args), notes)


def create_scalar_index(
    uri: Location | Dataset,
    column: str | Sequence[str],
    kind: str | IndexConfig,
    name: str | None = None,
    *,
    replace: bool = True,
    storage_options: StorageOptions = None,
    tasks: int | None = None,
    ray_remote_args: dict[str, Any] | None = None,
    **options: Any,
) -> Dataset:
    """As `Dataset.create_scalar_index`, on the latest version. It returns the new one.

    Each of `tasks`, by default one for each CPU, builds a segment that lookups must then search.
    """
    place = place_of(uri, storage_options)
    index = NewIndex.of(column, kind, name, replace, options)
    jobs = _native.plan_index(place, index, task_count(tasks, 1))
    table = opened(place, _run(place, jobs, ray_remote_args), [])
    if not jobs:
        # A column has its zone map already.
        table.create_scalar_index(column, kind)
    return table


def _work(place: Place, job: bytes) -> bytes:
    return _native.run_job(place, job, None)


def _run(place: Place, jobs: list[bytes], remote_args: dict[str, Any] | None) -> _native.Table:
    """Run `jobs` and commit them all, or else none."""
    if not jobs:
        return _native.open(place, None)
    first, *later = run_jobs(place, _work, [(place, job) for job in jobs], remote_args)
    return _native.commit_jobs(place, first, later)
