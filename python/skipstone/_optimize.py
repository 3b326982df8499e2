"""Upkeep of a table."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._dataset import Dataset


class Optimizer:
    """Changes to how a table is stored, from `Dataset.optimize`. None changes its rows."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def optimize_indices(self) -> None:
        """Gather the zones of new files, and scan files that were adopted from their footers."""
        self._dataset._move_to(self._dataset._snapshot.table.optimize_indices())
