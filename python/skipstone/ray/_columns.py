"""Computing new columns on workers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pyarrow as pa
import ray
import ray.data

from .. import _native, _new_columns, _sources
from .._arguments import Location, Place, StorageOptions
from .._dataset import Dataset
from .._write import opened, place_of
from ._tasks import run_jobs, task_count


def add_columns(
    uri: Location | Dataset,
    transforms: Mapping[str, str] | Callable[[pa.RecordBatch], Any],
    read_columns: Iterable[str] | None = None,
    *,
    batch_size: int | None = None,
    replace: bool = False,
    storage_options: StorageOptions = None,
    tasks: int | None = None,
    ray_remote_args: dict[str, Any] | None = None,
    **commit: Any,
) -> Dataset:
    """As `Dataset.add_columns` with SQL or a function, on the latest version. Returns the new one.

    The fragments are spread over `tasks`: by default, four for each CPU.
    """
    latest = _latest(uri, storage_options)
    values = _new_columns.computed(transforms, read_columns, latest.scanner)
    how = _new_columns.filling(replace, batch_size)
    return _fill(latest, values, how, task_count(tasks, 4), ray_remote_args, commit)


def merge(
    uri: Location | Dataset,
    data: Any,
    left_on: str,
    right_on: str | None = None,
    *,
    replace: bool = False,
    storage_options: StorageOptions = None,
    tasks: int | None = None,
    ray_remote_args: dict[str, Any] | None = None,
    **commit: Any,
) -> Dataset:
    """As `Dataset.merge`, on the latest version. Returns the new one.

    Each of `tasks`, by default one for each CPU, joins its fragments with all of `data`, which must
    fit in a node's memory. It may be a Ray dataset.
    """
    if isinstance(data, ray.data.Dataset):
        data = data.iter_batches(batch_size=None, batch_format="pyarrow")
    with _sources.stream(data, None) as (reader, _):
        values = {"source": reader.read_all(), "left_on": left_on, "right_on": right_on or left_on}
    latest = _latest(uri, storage_options)
    how = _new_columns.filling(replace)
    return _fill(latest, values, how, task_count(tasks, 1), ray_remote_args, commit)


def _latest(uri: Location | Dataset, storage_options: StorageOptions) -> Dataset:
    place = place_of(uri, storage_options)
    return opened(place, _native.open(place, None), [])


def _work(
    place: Place, version: int, values: dict[str, Any], how: dict[str, Any], places: list[int]
) -> bytes:
    return _native.fill_part(_native.open(place, str(version)), values, how, places)


def _fill(
    dataset: Dataset,
    values: dict[str, Any],
    how: dict[str, Any],
    tasks: int,
    remote_args: dict[str, Any] | None,
    commit: Mapping[str, Any],
) -> Dataset:
    place = dataset._snapshot.place
    shared = ray.put(values)

    def workers(version: int, places: list[int]) -> list[bytes]:
        shares = [places[nth::tasks] for nth in range(min(tasks, len(places)))]
        calls = [(place, version, shared, how, share) for share in shares]
        return run_jobs(place, _work, calls, remote_args)

    table = _native.fill_columns(dataset._committing(commit), values, how, workers, None)
    return opened(place, table, [])
