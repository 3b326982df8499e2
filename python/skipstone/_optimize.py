"""Upkeep of a table."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _lance, _native
from ._arguments import count, names
from ._progress import Progress, reporting

if TYPE_CHECKING:
    from ._dataset import Dataset


@dataclass(frozen=True)
class CompactionMetrics:
    """What a compaction did. The adopted fragments left hold deleted rows or dropped columns."""

    fragments_removed: int
    fragments_added: int
    adopted_fragments_left: int = 0


class Optimizer:
    """Changes to how a table is stored, from `Dataset.optimize`. None changes its rows."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def optimize_indices(self, *, progress: Progress = None, **commit: Any) -> None:
        """Index what is not yet covered, merge small segments, and upgrade zones from footers."""
        with reporting(progress, "rows") as report:
            self._dataset._move_to(self._dataset._committing(commit).optimize_indices(report))

    def compact_files(
        self,
        *,
        target_rows_per_fragment: int | None = None,
        sort_by: str | Iterable[str] | None = None,
        cluster_by: str | Iterable[str] | None = None,
        forget_order: bool = False,
        where: str | None = None,
        copy_adopted: bool = False,
        memory_limit: int | None = None,
        defer_indexes: bool = False,
        progress: Progress = None,
        **commit: Any,
    ) -> CompactionMetrics:
        """Merge small fragments, drop deleted rows, and restore the order that the table remembers.

        Args:
            target_rows_per_fragment: The most rows in a new fragment: 1,048,576 unless given.
            sort_by: Columns to sort the whole table by. It remembers them, or a clustering.
            cluster_by: Columns to order it along a curve by, so that a filter on any one skips.
            forget_order: Forget that order, and keep the one that the rows have.
            where: Touch only the fragments that have a row which matches.
            copy_adopted: Also copy the rows of adopted files into the table, which then no longer
                follows those files. An ordering of a table that has any needs this.
            memory_limit: The bytes that an ordering may hold before it spills: 512 MiB.
            defer_indexes: As for `write_dataset`.
            progress: As for `write_dataset`.
        """
        how = {
            "target_rows_per_fragment": target_rows_per_fragment,
            "sort_by": names(sort_by),
            "cluster_by": names(cluster_by),
            "forget_order": forget_order,
            "filter": where,
            "copy_adopted": copy_adopted,
            "memory_limit": memory_limit and count("memory_limit", memory_limit),
            "defer_indexes": defer_indexes,
        }
        # Lance reads so many rows at a time.
        commit.pop("batch_size", None)
        with reporting(progress, "rows") as report:
            new, done = _native.compact(self._dataset._committing(commit), how, report)
        self._dataset._move_to(new)
        return CompactionMetrics(**json.loads(done))

    def enable_auto_cleanup(self, auto_cleanup_config: Mapping[str, int]) -> None:
        """Let one commit in each `interval` clean up the versions `older_than_seconds`."""
        how = _lance.vacuuming(auto_cleanup_config)
        self._dataset._move_to(_native.set_auto_vacuum(self._dataset._snapshot.table, how))

    def disable_auto_cleanup(self) -> None:
        """Let commits clean up no longer."""
        self._dataset._move_to(_native.set_auto_vacuum(self._dataset._snapshot.table, None))
