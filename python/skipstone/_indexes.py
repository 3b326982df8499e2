"""A table's indexes, and what they know."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _lance
from ._arguments import Commit, names, require_none
from ._chart import ZoneChart
from ._new_index import NewIndex
from ._progress import Callback, Progress, reporting, reporting_events
from ._search import SearchResult
from ._versioned import Versioned
from .errors import NotFoundError
from .indices import IndexConfig, IndexDescription, IndexProgress

if TYPE_CHECKING:
    from ._dataset import Dataset


class Indexes(Versioned):
    """The part of `Dataset` that deals with indexes."""

    def create_scalar_index(
        self,
        column: str | Sequence[str],
        index_type: str | IndexConfig,
        name: str | None = None,
        *,
        replace: bool = True,
        progress: Progress = None,
        progress_callback: Callable[[IndexProgress], object] | None = None,
        **options: Any,
    ) -> None:
        """Build an index, in place of any of that kind on those keys. Writes keep it up to date.

        Args:
            column: The column of exactly that name, or else a struct's field as `parent.field`,
                or else an SQL expression. A BTREE takes a list of them too.
            index_type: BTREE, BITMAP, BLOOMFILTER, NGRAM, LABEL_LIST, JSON, INVERTED, or
                ZONEMAP, which every column has already.
            name: Its name, if not the column's with `_idx`. Another of that name is replaced.
            replace: If false, fail where it would replace another.
            progress: As for `write_dataset`.
            progress_callback: In place of that, hears the same as Lance's events.
            options: Those of the commit, and those of the kind: `false_positive_rate` for a bloom
                filter, `path` for a JSON index of one path, and `with_position` and those of the
                tokenizer for an inverted one.
        """
        table = self._snapshot.table.committing(Commit.take(options))
        index = NewIndex.of(column, index_type, name, replace, options)
        reporter: AbstractContextManager[Callback | None] = reporting(progress, "rows")
        if progress_callback:
            reporter = reporting_events(progress_callback, json.loads(table.info())["rows"])
        with reporter as report:
            self._move_to(table.create_index(index, report))

    @_lance.also_called(name="column")
    def drop_index(
        self, column: str | Sequence[str], index_type: str | None = None, **commit: Any
    ) -> None:
        """Drop the index of that name, or the secondary indexes on those keys: of one kind, or all."""
        self._move_to(self._committing(commit).drop_index(names(column), index_type))

    def _secondaries(self) -> list[dict[str, Any]]:
        return [index for index in self.list_indices() if index["bytes"] is not None]

    def describe_indices(self) -> list[IndexDescription]:
        """The secondary indexes, by name. The `index_type` is spelled as in Lance."""
        rows = json.loads(self._snapshot.table.info())["rows"]
        return [
            IndexDescription(
                name=index.get("name", ""),
                index_type=_lance.index_type(index["kind"]),
                field_names=index.get("keys", [index["column"]]),
                num_rows_indexed=round(rows * index["covered"]),
                total_size_bytes=index["bytes"],
                details=index.get("parameters", {}),
            )
            for index in sorted(self._secondaries(), key=lambda index: index.get("name", ""))
        ]

    def index_statistics(self, index_name: str) -> dict[str, Any]:
        """An index's `name` and `index_type`, and counts of its segments, rows and fragments."""
        index = next((it for it in self.describe_indices() if it.name == index_name), None)
        if index is None:
            raise NotFoundError(f"`{self.uri}` has no index `{index_name}`")
        table = json.loads(self._snapshot.table.info())
        segments, uncovered = self._snapshot.table.index_segments()[index_name]
        return {
            "name": index_name,
            "index_type": index.index_type,
            "num_indices": segments,
            "num_segments": segments,
            "num_indexed_rows": index.num_rows_indexed,
            "num_unindexed_rows": table["rows"] - index.num_rows_indexed,
            "num_indexed_fragments": table["fragments"] - uncovered,
            "num_unindexed_fragments": uncovered,
        }

    def prewarm_index(self, name: str, *, with_position: bool = False) -> None:
        """For Lance's programs. It only checks `name`, since queries cache the blocks that they read."""
        self.index_statistics(name)

    @property
    def has_index(self) -> bool:
        """Whether there is any index beside the columns' zone maps."""
        return bool(self._secondaries())

    def list_indices(self) -> list[dict[str, Any]]:
        """Each index's `column`, `kind`, size in `bytes`, and the share of the rows `covered`.

        All but the columns' zone maps have a `name`, and one on several columns has those as `keys`.
        """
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
