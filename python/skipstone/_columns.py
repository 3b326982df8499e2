"""Changing a table's columns."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import pyarrow as pa

from . import _lance, _native, _new_columns, _sources
from ._arguments import names
from ._progress import Progress, reporting
from ._scanner import Scanner
from ._versioned import Versioned
from .errors import InvalidInputError

ALTERABLE = ("name", "data_type", "nullable")


class ColumnChanges(Versioned):
    """The part of `Dataset` that changes columns. Row addresses and indexes stay."""

    @_lance.also_called(columns="transforms")
    def add_columns(
        self,
        transforms: Any,
        read_columns: Iterable[str] | None = None,
        reader_schema: pa.Schema | None = None,
        batch_size: int | None = None,
        *,
        replace: bool = False,
        progress: Progress = None,
        **commit: Any,
    ) -> None:
        """Add columns. Only they are written, and not even they if they are NULL or constant.

        Args:
            transforms: pyarrow fields, which are NULL in the rows that the table has; a dict from
                names to SQL; a function from a record batch to as many rows of the new columns; or
                Arrow data or a frame with a row for each of the table's, in table order.
            read_columns: The columns that a function is given, if not all.
            reader_schema: The types to cast data to.
            batch_size: How many rows a function is given at a time.
            replace: Let columns that the table has take new values. They keep their types.
            progress: As for `write_dataset`.
        """
        table = self._committing(commit)
        how = _new_columns.filling(replace, batch_size)
        if isinstance(transforms, Mapping) or callable(transforms):
            values = _new_columns.computed(
                transforms, read_columns, partial(Scanner, self._snapshot)
            )
            self._fill(table, values, how, progress)
            return
        if isinstance(transforms, Iterator) and not hasattr(transforms, "schema"):
            first = list(itertools.islice(transforms, 1))
            transforms = itertools.chain(first, transforms)
            if not first or isinstance(first[0], pa.Field):
                transforms = list(transforms)
        if (fields := _as_fields(transforms)) is not None:
            self._move_to(_native.add_columns(table, fields))
            return
        with _sources.stream(transforms, reader_schema) as (reader, _):
            self._fill(table, {"reader": reader}, how, progress)

    @_lance.also_called(data_obj="data")
    def merge(
        self,
        data: Any,
        left_on: str,
        right_on: str | None = None,
        schema: pa.Schema | None = None,
        *,
        replace: bool = False,
        memory_limit: int | None = None,
        **commit: Any,
    ) -> None:
        """Add the other columns of `data` to the rows whose `left_on` equals its `right_on`.

        They are NULL in a row that matches none, and one that matches several is an error.
        `replace` is as for `add_columns`, and `memory_limit` as for `sql`.
        """
        how = _new_columns.filling(replace, memory_limit=memory_limit)
        with _sources.stream(data, schema) as (reader, _):
            values = {"source": reader, "left_on": left_on, "right_on": right_on or left_on}
            self._fill(self._committing(commit), values, how, None)

    def _fill(
        self, table: _native.Table, values: dict[str, Any], how: dict[str, Any], progress: Progress
    ) -> None:
        with reporting(progress, "rows") as report:
            self._move_to(_native.fill_columns(table, values, how, None, report))

    def alter_columns(self, *alterations: Mapping[str, Any], **commit: Any) -> None:
        """Give the column or struct field at each `path` a `name`, a `data_type` or `nullable`.

        A new name for a column, and a type that is wider, write no data.
        """
        changes = []
        for alteration in alterations:
            if not isinstance(alteration, Mapping):
                raise TypeError("alter_columns takes each dict as an argument of its own")
            if "path" not in alteration or not {"path"} < set(alteration) <= {"path", *ALTERABLE}:
                wanted = ", ".join(ALTERABLE)
                raise InvalidInputError(f"expected a path and any of {wanted}, not {alteration}")
            changes.append((alteration["path"], *map(alteration.get, ALTERABLE), None))
        self._move_to(_native.alter_columns(self._committing(commit), changes))

    def drop_columns(self, columns: str | Iterable[str], **commit: Any) -> None:
        """Drop columns, which writes no data, or struct fields. A name can be used again."""
        self._move_to(_native.drop_columns(self._committing(commit), names(columns)))


def _as_fields(given: object) -> pa.Schema | None:
    if isinstance(given, pa.Field):
        return pa.schema([given])
    is_listed = isinstance(given, list | tuple) and all(
        isinstance(one, pa.Field | tuple) for one in given
    )
    return pa.schema(given) if is_listed or isinstance(given, pa.Schema) else None
