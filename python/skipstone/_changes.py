"""Changing a table's rows and columns."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _lance, _native
from ._arguments import (
    Commit,
    Locations,
    Parameters,
    adopting,
    is_expression,
    names,
    parameter_row,
    sql_of,
)
from ._merge_insert import MergeInsert
from ._progress import Progress, log_notes, reporting
from ._versioned import Versioned
from .errors import DamagedError, InvalidInputError, UnsupportedError

if TYPE_CHECKING:
    import pyarrow.compute as pc


class Changes(Versioned):
    """The part of `Dataset` that changes rows."""

    def _commit(self, table: _native.Table, counts: list[int]) -> dict[str, int]:
        self._move_to(table)
        keys = ["num_inserted_rows", "num_updated_rows", "num_deleted_rows"]
        return dict(zip(keys, counts, strict=True))

    def _execute(
        self,
        values: list[tuple[str, str]] | None,
        filter: str | pc.Expression | None,
        parameters: Parameters,
        commit: Mapping[str, Any],
    ) -> dict[str, int]:
        if is_expression(filter):
            from ._hosts import arrow

            if parameters:
                raise UnsupportedError("`parameters` need a filter that is written as SQL")
            pushed = arrow.translate(filter, self._snapshot.schema)
            if not pushed.exact:
                raise UnsupportedError(f"cannot change rows by `{filter}`: write it as SQL")
            filter, parameters = pushed.sql, pushed.parameters
        query = _native.edit(self._committing(commit), values, filter)
        changed, _ = _native.execute(query.using(True, parameter_row(parameters)), False)
        return self._commit(*changed)

    @_lance.also_called(predicate="filter")
    def delete(
        self, filter: str | pc.Expression, parameters: Parameters = None, **commit: Any
    ) -> dict[str, int]:
        """Delete the rows that match `filter`, and return their `num_deleted_rows`."""
        if not isinstance(filter, str) and not is_expression(filter):
            raise TypeError('delete needs a filter: "true" matches every row')
        done = self._execute(None, filter, parameters, commit)
        return {"num_deleted_rows": done["num_deleted_rows"]}

    def truncate_table(self, **commit: Any) -> None:
        """Delete every row."""
        self.delete("true", **commit)

    def update(
        self,
        updates: Mapping[str, str],
        where: str | pc.Expression | None = None,
        parameters: Parameters = None,
        **commit: Any,
    ) -> dict[str, int]:
        """Give each column the value of its SQL in the rows that match, which move to the end.

        Returns their `num_rows_updated`.
        """
        if not updates:
            raise InvalidInputError("update needs a column to set")
        done = self._execute(sql_of(updates), where, parameters, commit)
        return {"num_rows_updated": done["num_updated_rows"]}

    def merge_insert(self, on: str | Iterable[str]) -> MergeInsert:
        """Start an upsert, or another merge, of rows that are matched by the columns `on`."""
        return MergeInsert(self, names(on))

    def refresh(
        self,
        from_footers: bool = False,
        progress: Progress = None,
        *,
        hive_partitioning: bool | None = None,
        accept: Locations = (),
        leave_out: Locations = (),
        trust: Locations = (),
        defer_indexes: bool = False,
        **commit: Any,
    ) -> dict[str, list[str]]:
        """Follow the adopted folders. The arguments are as for `skipstone.adopt`.

        Returns the files `added`, `changed` and `dropped`, any that have `moved`, and `notes`.
        """
        how = adopting(
            from_footers=from_footers,
            hive_partitioning=hive_partitioning,
            accept=accept,
            leave_out=leave_out,
            trust=trust,
            defer_indexes=defer_indexes,
            commit=Commit.of(commit),
        )
        with reporting(progress, "bytes") as report:
            table, done = _native.refresh(self._snapshot.table, how, report)
        self._move_to(table)
        return dict(json.loads(done))

    def verify(self, repair: bool = False) -> dict[str, list[str]]:
        """Check every file, and return the `problems`. `repair` mends what it can: `repaired`.

        The places outside its folder that the table reads are logged, and `info` returns them.
        """
        table, report = _native.verify(self._snapshot.table, repair)
        self._move_to(table)
        found = dict(json.loads(report))
        log_notes(f"it reads `{place}`, outside its folder" for place in found.pop("outside"))
        return found

    def validate(self) -> None:
        """As `verify`, but raises `DamagedError` if there is a problem."""
        if problems := self.verify()["problems"]:
            raise DamagedError(problems[0])
