"""Lance's keywords: other names for ours, and those that have no work to do here."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any, ParamSpec, TypeVar

from ._arguments import count, positive
from .errors import UnsupportedError

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

# They tune Lance's files, caches and read-ahead, and cannot change a result.
TUNING = frozenset(
    """
    batch_readahead batch_size_bytes binary_copy_read_batch_bytes block_size checkpoint_file
    compaction_mode data_cache_bytes data_storage_version defer_index_remap delete_concurrency
    delete_rate_limit enable_v2_manifest_paths fast_search
    fragment_readahead ignored_scalar_indices index_cache_size index_cache_size_bytes index_names
    io_buffer_size io_parallelism late_materialization materialize_deletions
    materialize_deletions_threshold max_bytes_per_file max_page_bytes max_rows_per_group
    metadata_cache_size_bytes min_bytes_per_file num_indices_to_merge num_threads prefilter
    number_of_items read_params retrain rows_per_zone scan_in_order session train use_legacy_format
    use_stats zone_size
    """.split()  # noqa: SIM905
)

# They ask for what Skipstone lacks, unless they are None or False.
LACKING = {
    "commit_lock": "commits need no lock",
    "enable_stable_row_ids": "a row's id is its address, which a compaction changes",
    "fragment_ids": "there are no fragment objects",
    "fragments": "there are no fragment objects",
    "include_deleted_rows": "read an earlier version",
    "nearest": "there is no vector search",
    "scan_stats_callback": "`analyze()` counts the work of a scan",
}

# They too, unless they have these values.
DEFAULTS_ONLY = {
    "analyzer": ("text", "the other options choose the terms"),
    "document_granularity": ("row", "a list is searched as one text"),
}


def own(options: Mapping[str, Any]) -> dict[str, Any]:
    """`options` without those of Lance's that mean nothing here."""
    for name, reason in LACKING.items():
        if options.get(name) is not None and options[name] is not False:
            raise UnsupportedError(f"`{name}` is not supported: {reason}")
    for name, (default, reason) in DEFAULTS_ONLY.items():
        if options.get(name) not in (None, default):
            raise UnsupportedError(f"`{name}` can only be `{default}`: {reason}")
    theirs = TUNING.union(LACKING, DEFAULTS_ONLY)
    return {name: it for name, it in options.items() if name not in theirs}


def also_called(
    **names: str,
) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Lets each key stand for the parameter that it names."""

    def decorate(function: Callable[..., Returned]) -> Callable[..., Returned]:
        @functools.wraps(function)
        def renaming(*args: Any, **options: Any) -> Returned:
            if both := [name for name in options if names.get(name) in options]:
                raise TypeError(f"give `{both[0]}` or `{names[both[0]]}`, not both")
            return function(*args, **{names.get(name, name): it for name, it in options.items()})

        return renaming

    return decorate


def vacuuming(config: Mapping[str, int]) -> tuple[int, timedelta]:
    """Lance's `AutoCleanupConfig`, as the engine takes it."""
    if set(config) != {"interval", "older_than_seconds"}:
        raise TypeError(f"expected the keys `interval` and `older_than_seconds`, not {config}")
    seconds = count("older_than_seconds", config["older_than_seconds"])
    return positive("interval", config["interval"]), timedelta(seconds=seconds)


def index_type(kind: str) -> str:
    """Lance's name for a kind of index."""
    unlike = {"bloom": "BloomFilter", "btree": "BTree", "ngram": "NGram", "zonemap": "ZoneMap"}
    return unlike.get(kind) or "".join(filter(str.isalpha, kind.title()))
