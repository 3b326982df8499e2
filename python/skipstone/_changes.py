"""Changing a table's rows and columns."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _native, _sources
from ._arguments import Locations, Parameters, adopting, count, is_expression, names, parameter_row
from ._progress import Progress, log_notes, reporting
from ._versioned import Versioned
from .errors import InvalidInputError, UnsupportedError

if TYPE_CHECKING:
    import pyarrow.compute as pc


def _sql_of(columns: Mapping[str, str]) -> list[tuple[str, str]]:
    """A value is refused, since its text means something else: that of a date is a subtraction."""
    for name, sql in columns.items():
        if not isinstance(sql, str):
            raise TypeError(f'`{name}` needs SQL as a string, such as "x + 1", and has {sql!r}')
    return list(columns.items())


class Changes(Versioned):
    """The part of `Dataset` that commits.

    A change applies to the rows of the dataset's own version. It raises `ConflictError` if another
    writer has since changed the same ones.
    """

    def _commit(self, table: _native.Table, counts: list[int]) -> dict[str, int]:
        self._move_to(table)
        keys = ["num_inserted_rows", "num_updated_rows", "num_deleted_rows"]
        return dict(zip(keys, counts, strict=True))

    def _execute(
        self,
        values: list[tuple[str, str]] | None,
        filter: str | pc.Expression | None,
        parameters: Parameters,
    ) -> dict[str, int]:
        if is_expression(filter):
            from ._hosts import arrow

            if parameters:
                raise UnsupportedError("`parameters` need a filter that is written as SQL")
            pushed = arrow.translate(filter, self._snapshot.schema)
            if not pushed.exact:
                raise UnsupportedError(f"cannot change rows by `{filter}`: write it as SQL")
            filter, parameters = pushed.sql, pushed.parameters
        query = _native.edit(self._snapshot.table, values, filter)
        return self._commit(*_native.execute(query.using(True, parameter_row(parameters)), False))

    def delete(self, filter: str | pc.Expression, parameters: Parameters = None) -> dict[str, int]:
        """Delete the rows that match `filter`, and return their `num_deleted_rows`."""
        if not isinstance(filter, str) and not is_expression(filter):
            raise TypeError('delete needs a filter: "true" matches every row')
        done = self._execute(None, filter, parameters)
        return {"num_deleted_rows": done["num_deleted_rows"]}

    def update(
        self,
        updates: Mapping[str, str],
        where: str | pc.Expression | None = None,
        parameters: Parameters = None,
    ) -> dict[str, int]:
        """Give each column the value of its SQL in the rows that match, which move to the end.

        Returns their `num_rows_updated`.
        """
        if not updates:
            raise InvalidInputError("update needs a column to set")
        done = self._execute(_sql_of(updates), where, parameters)
        return {"num_rows_updated": done["num_updated_rows"]}

    def merge_insert(self, on: str | Iterable[str]) -> MergeInsert:
        """Start an upsert, or another merge, of rows that are matched by the columns `on`."""
        return MergeInsert(self, names(on))

    def add_columns(
        self, columns: pa.Field | Iterable[pa.Field] | pa.Schema | Mapping[str, str]
    ) -> None:
        """Add fields, which are NULL in the rows that the table has and cost no writing.

        A dict from names to SQL adds columns with those values, and writes every row again.
        """
        table = self._snapshot.table
        if isinstance(columns, Mapping):
            self._move_to(_native.add_computed_columns(table, _sql_of(columns)))
            return
        if not isinstance(columns, pa.Field | pa.Schema | list | tuple | Iterator):
            found = type(columns).__name__
            raise TypeError(f"add_columns takes pyarrow fields or a dict of SQL, not a {found}")
        fields = pa.schema([columns] if isinstance(columns, pa.Field) else columns)
        self._move_to(_native.add_columns(table, fields))

    def alter_columns(self, *alterations: Mapping[str, str]) -> None:
        """Rename columns, each as `{"path": old, "name": new}`. No data is written."""
        for alteration in alterations:
            if not isinstance(alteration, Mapping):
                raise TypeError("alter_columns takes each dict as an argument of its own")
            if set(alteration) != {"path", "name"}:
                raise UnsupportedError(f"only a `path` and a `name` can be given: {alteration}")
        renames = [(alteration["path"], alteration["name"]) for alteration in alterations]
        self._move_to(_native.rename_columns(self._snapshot.table, renames))

    def drop_columns(self, columns: str | Iterable[str]) -> None:
        """Drop columns. No data is written, and a name can return as a new column."""
        self._move_to(_native.drop_columns(self._snapshot.table, names(columns)))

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


class MergeInsert:
    """From `Dataset.merge_insert`. A row goes to the first clause that fits it.

    Conditions are SQL, in which the table is `target` and the new rows are `source`.
    """

    def __init__(self, dataset: Changes, on: list[str]) -> None:
        self._dataset, self._on = dataset, on
        self._clauses: list[tuple[str, str | None]] = []

    def _when(self, clause: str, condition: str | None = None) -> MergeInsert:
        self._clauses.append((clause, condition))
        return self

    def when_matched_update_all(self, condition: str | None = None) -> MergeInsert:
        """A row of the table that matches one of the source takes its values."""
        return self._when("when_matched_update_all", condition)

    def when_matched_delete(self) -> MergeInsert:
        """A row of the table that matches one of the source is deleted."""
        return self._when("when_matched_delete")

    def when_not_matched_insert_all(self) -> MergeInsert:
        """A row of the source that matches none of the table is added."""
        return self._when("when_not_matched_insert_all")

    def when_not_matched_by_source_delete(self, condition: str | None = None) -> MergeInsert:
        """A row of the table that matches none of the source is deleted."""
        return self._when("when_not_matched_by_source_delete", condition)

    def execute(
        self,
        data: Any,
        *,
        schema: pa.Schema | None = None,
        memory_limit: int | None = None,
        **read_options: Any,
    ) -> dict[str, int]:
        """Merge `data`. Returns the counts of rows, by what was done.

        `memory_limit` is as for `Dataset.sql`, and the rest as for `write_dataset`. Files are
        parsed as an append parses them.
        """
        table = self._dataset._snapshot.table
        memory_limit = memory_limit and count("memory_limit", memory_limit)
        if paths := _sources.paths(data, schema, read_options):
            flags = _sources.flags(read_options)
            done, notes = _native.merge_files(
                table, self._on, self._clauses, memory_limit, paths, flags
            )
            log_notes(notes)
        else:
            with _sources.stream(data, schema) as (reader, _):
                done = _native.merge(table, self._on, self._clauses, memory_limit, reader)
        return self._dataset._commit(*done)
