"""A table's indexes, and what they know."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _lance
from ._arguments import names, require_none
from ._chart import ZoneChart
from ._progress import Progress, reporting
from ._search import SearchResult
from ._versioned import Versioned
from .errors import NotFoundError, UnsupportedError

if TYPE_CHECKING:
    from ._dataset import Dataset


def _name(index: dict[str, Any]) -> str:
    """An index without a name answers to the one that Lance would give it."""
    return str(index.get("name", f"{index['column']}_idx"))


class Indexes(Versioned):
    """The part of `Dataset` that deals with indexes."""

    def create_scalar_index(
        self,
        column: str | Sequence[str],
        index_type: str,
        name: str | None = None,
        *,
        replace: bool = True,
        false_positive_rate: float | None = None,
        progress: Progress = None,
        **commit: Any,
    ) -> None:
        """Build an index, in place of any of that kind on the column. Writes keep it up to date.

        Args:
            column: A column, or a struct's field as `parent.field`.
            index_type: BTREE, BITMAP, BLOOMFILTER, NGRAM or LABEL_LIST. Every column has its
                ZONEMAP already.
            name: A name for `drop_index`, if not the column's with `_idx`.
            replace: If false, fail where the column has an index of that kind.
            false_positive_rate: For a bloom filter, the share of zones without a value that may
                still be read for it: 0.001 unless given.
            progress: As for `write_dataset`.
        """
        if len(columns := names(column)) != 1:
            raise UnsupportedError("an index is on one column")
        table = self._committing(commit)
        how = (name, replace, false_positive_rate)
        with reporting(progress, "rows") as report:
            self._move_to(table.create_index(columns[0], index_type, how, report))

    @_lance.also_called(name="column")
    def drop_index(self, column: str, index_type: str | None = None, **commit: Any) -> None:
        """Drop the index of that name, or the secondary indexes of a column: of one kind, or all."""
        named = [index for index in self._secondaries() if _name(index) == column]
        if named and "name" not in named[0] and column not in self._snapshot.schema.names:
            column = named[0]["column"]
        self._move_to(self._committing(commit).drop_index(column, index_type))

    def _secondaries(self) -> list[dict[str, Any]]:
        return [index for index in self.list_indices() if index["kind"] != "zonemap"]

    def index_statistics(self, index_name: str) -> dict[str, Any]:
        """The `name`, `index_type`, `num_indexed_rows` and `num_unindexed_rows` of an index."""
        for index in self._secondaries():
            if _name(index) == index_name:
                rows = json.loads(self._snapshot.table.info())["rows"]
                indexed = round(rows * index["covered"])
                counts = {"num_indexed_rows": indexed, "num_unindexed_rows": rows - indexed}
                return {"name": index_name, "index_type": index["kind"]} | counts
        raise NotFoundError(f"`{self.uri}` has no index `{index_name}`")

    @property
    def has_index(self) -> bool:
        """Whether there is any index beside the zone maps."""
        return bool(self._secondaries())

    def list_indices(self) -> list[dict[str, Any]]:
        """Each index's `column`, `kind`, size in `bytes`, and the share of the rows `covered`."""
        return list(json.loads(self._snapshot.table.list_indices()))

    def search(self, filter: str) -> SearchResult:
        """Ask the indexes which rows match `filter`, and which may. No data is read."""
        return SearchResult(self._snapshot.table.search(filter))

    def zone_statistics(self, column: str, legacy: bool = False) -> pa.Table:
        """A row of bounds and counts for each zone of `column`.

        With `legacy` there are only `min`, `max`, `null_count` and `nan_count`, and `max` is NaN
        wherever a NaN of either sign may be.
        """
        return pa.table(self._snapshot.table.zone_statistics(column, legacy))

    def column_value_range(self, column: str) -> tuple[Any, Any] | None:
        """A low and a high value that enclose every value but NULL, if the zones prove any."""
        ends = self._snapshot.table.column_value_range(column)
        if ends is None:
            return None
        low, high = pa.record_batch(ends).columns
        return low[0].as_py(), high[0].as_py()

    def zones(self, column: str, where: str | None = None) -> ZoneChart:
        """Draw the range of each zone of `column`, marked by what the filter `where` makes of it."""
        return ZoneChart(self._snapshot.table.zones(column, where))

    def advise(self, queries: str | Sequence[str], *, progress: Progress = None) -> dict[str, Any]:
        """Measure SQL queries, and recommend an order and indexes. The table is not changed.

        The result has the `rows_read` now, and the `steps` to take in order. Each has a `kind`,
        `columns`, a `command`, and its `estimated_rows_read` and `estimated_gain`.
        """
        script = queries if isinstance(queries, str) else "\n;".join(queries)
        with reporting(progress, "trials") as report:
            return dict(json.loads(self._snapshot.table.advise(script, report)))


class Stats:
    """From `Dataset.stats`."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def dataset_stats(self, **tuning: Any) -> dict[str, int]:
        """The `num_fragments` and `num_deleted_rows`."""
        require_none(_lance.own(tuning))
        info = self._dataset.info()
        return {"num_fragments": info["fragments"], "num_deleted_rows": info["deleted_rows"]}

    def index_stats(self, index_name: str) -> dict[str, Any]:
        """As `Dataset.index_statistics`."""
        return self._dataset.index_statistics(index_name)
