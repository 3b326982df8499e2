"""Upserts, and other merges of rows."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _lance, _native, _sources
from ._arguments import Commit, count
from ._progress import log_notes
from ._values import Target

if TYPE_CHECKING:
    from ._changes import Changes


class MergeInsert:
    """From `Dataset.merge_insert`. A row goes to the first clause that fits it.

    Conditions are SQL, in which the table is `target` and the new rows are `source`.
    """

    def __init__(self, dataset: Changes, on: list[str]) -> None:
        self._dataset, self._on = dataset, on
        self._clauses: list[tuple[str, str | None]] = []
        self._commit: dict[str, Any] = {}

    def _when(self, clause: str, condition: str | None = None) -> MergeInsert:
        self._clauses.append((clause, condition))
        return self

    def when_matched_update_all(self, condition: str | None = None) -> MergeInsert:
        """A row of the table that matches one of the source takes its values."""
        return self._when("when_matched_update_all", condition)

    def when_matched_delete(self) -> MergeInsert:
        """A row of the table that matches one of the source is deleted."""
        return self._when("when_matched_delete")

    def when_matched_fail(self) -> MergeInsert:
        """A row of the table that matches one of the source fails the merge."""
        return self._when("when_matched_fail")

    def when_not_matched_insert_all(self) -> MergeInsert:
        """A row of the source that matches none of the table is added."""
        return self._when("when_not_matched_insert_all")

    @_lance.also_called(expr="condition")
    def when_not_matched_by_source_delete(self, condition: str | None = None) -> MergeInsert:
        """A row of the table that matches none of the source is deleted."""
        return self._when("when_not_matched_by_source_delete", condition)

    def conflict_retries(self, max_retries: int) -> MergeInsert:
        """How often to run it again after a conflict."""
        self._commit["conflict_retries"] = max_retries
        return self

    def retry_timeout(self, timeout: timedelta) -> MergeInsert:
        """How long after the first conflict it may still be run again."""
        self._commit["retry_timeout"] = timeout
        return self

    def use_index(self, use_index: bool) -> MergeInsert:
        """Lance's hint. The indexes are used wherever they pay."""
        return self

    @_lance.also_called(data_obj="data")
    def execute(
        self,
        data: Any,
        *,
        schema: pa.Schema | None = None,
        memory_limit: int | None = None,
        **options: Any,
    ) -> dict[str, int]:
        """Merge `data`. Returns the counts of rows, by what was done.

        `memory_limit` is as for `Dataset.sql`, and the rest as for `write_dataset`. Files are
        parsed as an append parses them.
        """
        snapshot = self._dataset._snapshot
        read_options = self._commit | options
        table = snapshot.table.committing(Commit.take(read_options))
        memory_limit = memory_limit and count("memory_limit", memory_limit)
        if paths := _sources.paths(data, schema, read_options):
            flags = _sources.flags(read_options)
            done, notes = _native.merge_files(
                table, self._on, self._clauses, memory_limit, paths, flags
            )
            log_notes(notes)
        else:
            with _sources.stream(data, schema, lambda: Target(snapshot.schema)) as (reader, _):
                done = _native.merge(table, self._on, self._clauses, memory_limit, reader)
        return self._dataset._commit(*done)
