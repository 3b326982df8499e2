"""Upkeep of a table."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _native
from ._arguments import count, names
from ._progress import Progress, reporting

if TYPE_CHECKING:
    from ._dataset import Dataset


@dataclass(frozen=True)
class CompactionMetrics:
    """What a compaction did."""

    fragments_removed: int
    fragments_added: int


class Optimizer:
    """Changes to how a table is stored, from `Dataset.optimize`. None changes its rows."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def optimize_indices(self, *, progress: Progress = None) -> None:
        """Index what is not yet covered, merge small segments, and upgrade zones from footers."""
        with reporting(progress, "rows") as report:
            self._dataset._move_to(self._dataset._snapshot.table.optimize_indices(report))

    def compact_files(
        self,
        *,
        target_rows_per_fragment: int | None = None,
        sort_by: str | Iterable[str] | None = None,
        cluster_by: str | Iterable[str] | None = None,
        memory_limit: int | None = None,
        defer_indexes: bool = False,
        progress: Progress = None,
    ) -> CompactionMetrics:
        """Merge small fragments and drop deleted rows, keeping the order unless another is given.

        Args:
            target_rows_per_fragment: The most rows in a new fragment: 1,048,576 unless given.
            sort_by: Columns to sort the whole table by.
            cluster_by: Columns to order it along a curve by, so that a filter on any one skips.
            memory_limit: The bytes that an ordering may hold before it spills: 512 MiB.
            defer_indexes: As for `write_dataset`.
            progress: As for `write_dataset`.
        """
        old, order = self._dataset._snapshot.table, (names(sort_by), names(cluster_by))
        memory_limit = memory_limit and count("memory_limit", memory_limit)
        with reporting(progress, "rows") as report:
            new, done = _native.compact(
                old, target_rows_per_fragment, order, memory_limit, defer_indexes, report
            )
        self._dataset._move_to(new)
        return CompactionMetrics(**json.loads(done))
