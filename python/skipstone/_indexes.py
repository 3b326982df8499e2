"""A table's secondary indexes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from ._arguments import names
from ._progress import Progress, reporting
from ._versioned import Versioned
from .errors import UnsupportedError


class Indexes(Versioned):
    """The part of `Dataset` that deals with indexes."""

    def create_scalar_index(
        self,
        column: str | Sequence[str],
        index_type: str,
        *,
        false_positive_rate: float | None = None,
        progress: Progress = None,
    ) -> None:
        """Build an index, in place of any of that kind on the column. Writes keep it up to date.

        Args:
            column: A column, or a struct's field as `parent.field`.
            index_type: BTREE, BITMAP, BLOOMFILTER, NGRAM or LABEL_LIST. Every column has its
                ZONEMAP already.
            false_positive_rate: For a bloom filter, the share of zones without a value that may
                still be read for it: 0.001 unless given.
            progress: As for `write_dataset`.
        """
        if len(columns := names(column)) != 1:
            raise UnsupportedError("an index is on one column")
        with reporting(progress, "rows") as report:
            table = self._snapshot.table
            self._move_to(table.create_index(columns[0], index_type, false_positive_rate, report))

    def drop_index(self, column: str, index_type: str | None = None) -> None:
        """Drop the secondary index of one kind on `column`, or else all that it has."""
        self._move_to(self._snapshot.table.drop_index(column, index_type))

    def list_indices(self) -> list[dict[str, Any]]:
        """Each index's `column`, `kind`, size in `bytes`, and the share of the rows `covered`."""
        return list(json.loads(self._snapshot.table.list_indices()))
