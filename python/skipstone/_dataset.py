"""A table, at one version."""

from __future__ import annotations

import json
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import pyarrow as pa

from . import _frames
from ._arguments import (
    Columns,
    Location,
    Parameters,
    Place,
    StorageOptions,
    VersionName,
    count,
    outputs,
    row_numbers,
    version_name,
)
from ._changes import Changes
from ._hosts.duckdb import PosesAsPyarrowDataset
from ._indexes import Indexes
from ._optimize import Optimizer
from ._query import Query
from ._scanner import ColumnOrdering, Scanner
from ._snapshot import Snapshot
from .errors import UnsupportedError

if TYPE_CHECKING:
    import polars
    import pyarrow.compute as pc


def dataset(
    uri: Location,
    version: VersionName | None = None,
    storage_options: StorageOptions = None,
) -> Dataset:
    """Open the table at `uri`, at a version, a tag or a time, or else the latest."""
    return Dataset._of(Snapshot.open(Place.of(uri, storage_options), version_name(version)))


def _unsupported(name: str, instead: str) -> Any:
    """A method of pyarrow's datasets, which says what to use in its place."""

    def refuse(*_args: object, **_options: object) -> NoReturn:
        raise UnsupportedError(f"a Skipstone dataset has no `{name}`: use {instead}")

    return refuse


class Dataset(Changes, Indexes, PosesAsPyarrowDataset):
    """One version of a table. A method that writes moves it to the new version.

    Threads may share it. It pickles as its location, storage options and version.
    """

    def __init__(
        self,
        uri: Location,
        version: VersionName | None = None,
        storage_options: StorageOptions = None,
    ) -> None:
        self._snapshot = dataset(uri, version, storage_options)._snapshot

    @staticmethod
    def _of(snapshot: Snapshot) -> Dataset:
        made: Dataset = Dataset.__new__(Dataset)
        made._snapshot = snapshot
        return made

    @property
    def schema(self) -> pa.Schema:
        """The columns."""
        return self._snapshot.schema

    def checkout_version(self, version: VersionName) -> Dataset:
        """The table as it was at a version, a tag or a time."""
        return dataset(self.uri, version, self._snapshot.place.options)

    def info(self) -> dict[str, Any]:
        """The counts of rows and fragments, the sizes of data and indexes, and the columns."""
        return dict(json.loads(self._snapshot.table.info()))

    def scanner(
        self,
        columns: Columns = None,
        filter: str | pc.Expression | None = None,
        limit: int | None = None,
        offset: int | None = None,
        *,
        order_by: Sequence[ColumnOrdering | str] | None = None,
        with_row_address: bool | None = False,
        use_scalar_index: bool | None = True,
        batch_size: int | None = None,
        parameters: Parameters = None,
        interval: pa.RecordBatch | None = None,
    ) -> Scanner:
        """Choose columns and rows. Nothing is read until the result is asked for.

        Args:
            columns: Exact names, `parent.field` for a struct's field, or a dict from new names
                to SQL expressions.
            filter: What would follow WHERE, or a pyarrow expression with pyarrow's meaning.
            limit: The most rows to return.
            offset: How many matching rows to pass over first.
            order_by: The order of the rows, if not the table's.
            with_row_address: Add each row's address, as `_rowaddr`.
            use_scalar_index: If false, use no statistics and check every row.
            batch_size: The most rows in a batch.
            parameters: Values for `$1` or `$name` in the filter.
            interval: What `search(filter).to_arrow()` gave, in place of searching again.
        """
        return Scanner(
            self,
            columns,
            filter,
            limit,
            offset,
            order_by=order_by,
            with_row_address=with_row_address,
            use_scalar_index=use_scalar_index,
            batch_size=batch_size,
            parameters=parameters,
            interval=interval,
        )

    def to_table(self, *args: Any, **options: Any) -> pa.Table:
        """The rows that `scanner` chooses with the same arguments."""
        return self.scanner(*args, **options).to_table()

    def to_batches(self, *args: Any, **options: Any) -> Iterator[pa.RecordBatch]:
        """As `to_table`, with bounded memory. Dropping the iterator stops the scan."""
        return self.scanner(*args, **options).to_batches()

    def to_pandas(self, *args: Any, **options: Any) -> Any:
        """As `to_table`, as a pandas frame."""
        return self.scanner(*args, **options).to_pandas()

    def to_polars(self) -> polars.LazyFrame:
        """A LazyFrame that pushes its columns, filter and limit into the scan."""
        from ._hosts.polars import scan

        return scan(Dataset._of(self._snapshot))

    def count_rows(self, filter: str | pc.Expression | None = None, **options: Any) -> int:
        """How many rows match `filter`. `options` are those of `scanner`."""
        return self.scanner(filter=filter, **options).count_rows()

    def head(self, num_rows: int, **options: Any) -> pa.Table:
        """The first rows. `options` are those of `scanner`."""
        return self.scanner(**options).head(num_rows)

    def take(self, indices: Iterable[int] | pa.Array, columns: Columns = None) -> pa.Table:
        """The rows at some positions in table order, counted from 0, in the order given."""
        return self._take(indices, columns, are_addresses=False)

    def take_rows(self, addresses: Iterable[int] | pa.Array, columns: Columns = None) -> pa.Table:
        """The rows at some addresses, in the order given."""
        return self._take(addresses, columns, are_addresses=True)

    def _take(self, rows: Iterable[int], columns: Columns, are_addresses: bool) -> pa.Table:
        scanner = self._snapshot.table.scanner(outputs(columns), False)
        taken = pa.table(scanner.take(row_numbers(rows), are_addresses))
        return _frames.restored(taken, _frames.without_range(taken.schema))

    def sample(self, num_rows: int, columns: Columns = None) -> pa.Table:
        """Different rows, chosen at random: `num_rows` of them, or all that there are."""
        rows = self.count_rows()
        wanted = min(rows, count("num_rows", num_rows))
        return self.take(random.sample(range(rows), wanted), columns)

    def sql(
        self,
        sql: str,
        parameters: Parameters = None,
        *,
        tables: Mapping[str, Dataset] | None = None,
        use_scalar_index: bool = True,
        memory_limit: int | None = None,
    ) -> Query:
        """A statement in which this table is `t`. Nothing runs until its result is asked for.

        A change, such as DELETE, is made once: by `execute()`, or by asking for its result.

        Args:
            sql: One statement.
            parameters: A list of values for `?` or `$1`, or a dict of them for `$name`.
            tables: More tables, by the names that the SQL gives them.
            use_scalar_index: If false, use no statistics and check every row.
            memory_limit: The bytes that its joins, groups, sorts and windows may hold before they
                spill. Statements without one share a part of what the process may use.
        """
        return Query(self, sql, parameters, tables or {}, use_scalar_index, memory_limit)

    def insert(self, data: Any, *, mode: str = "append", **options: Any) -> None:
        """Append `data`, or overwrite with it. `options` are those of `write_dataset`."""
        from ._write import write_dataset

        self._snapshot = write_dataset(data, self, mode=mode, **options)._snapshot

    @property
    def optimize(self) -> Optimizer:
        """Upkeep, such as `optimize.optimize_indices()`."""
        return Optimizer(self)

    def __len__(self) -> int:
        return self.count_rows()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scanner().__arrow_c_stream__(requested_schema)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset._of, (self._snapshot,)

    def __repr__(self) -> str:
        columns = [f"{field.name!r}: {field.type}" for field in list(self.schema)[:12]]
        columns += [f"and {len(self.schema) - 12:,} more"] if len(self.schema) > 12 else []
        about = f"version {self.version}, {self.info()['rows']:,} rows"
        return f"<skipstone.Dataset {self.uri!r}, {about}; {', '.join(columns)}>"

    filter = _unsupported("filter", "scanner(filter=...)")
    sort_by = _unsupported("sort_by", "scanner(order_by=...)")
    join = _unsupported("join", "sql(..., tables=...)")
    join_asof = _unsupported("join_asof", "to_polars()")
    get_fragments = _unsupported("get_fragments", "to_batches()")
    replace_schema = _unsupported("replace_schema", "scanner(columns=...)")
