"""A table, at one version."""

from __future__ import annotations

import json
import operator
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NoReturn

import pyarrow as pa

from . import _frames, _lance, _native
from ._arguments import (
    Columns,
    Location,
    Parameters,
    Place,
    StorageOptions,
    VersionName,
    count,
    outputs,
    require_none,
    row_numbers,
    version_name,
)
from ._changes import Changes
from ._columns import ColumnChanges
from ._full_text import FullTextArgument
from ._hosts.duckdb import PosesAsPyarrowDataset
from ._indexes import Indexes, Stats
from ._optimize import Optimizer
from ._query import DatasetQuery, Query
from ._scanner import ColumnOrdering, Scanner
from ._settings import Settings
from ._shuffled import Shuffled
from ._snapshot import Snapshot
from .errors import InvalidInputError, NotFoundError, UnsupportedError

if TYPE_CHECKING:
    import polars
    import pyarrow.compute as pc


def dataset(
    uri: Location,
    version: VersionName | None = None,
    storage_options: StorageOptions = None,
    *,
    asof: datetime | str | None = None,
    default_scan_options: Mapping[str, Any] | None = None,
    **tuning: Any,
) -> Dataset:
    """Open the table at `uri`, at a version, a tag or a time, or else the latest.

    Args:
        asof: A time, in place of `version`. Text is ISO 8601.
        default_scan_options: Arguments of `scanner`, for the scans that do not give them.
            `count_rows` and `take` do without them.
    """
    require_none(_lance.own(tuning))
    if asof is not None and version is not None:
        raise InvalidInputError("give `version` or `asof`, not both")
    if asof is not None:
        version = datetime.fromisoformat(asof) if isinstance(asof, str) else asof
    snapshot = Snapshot.open(Place.of(uri, storage_options), version_name(version))
    return Dataset._of(snapshot, default_scan_options)


def _restored(rows: object) -> pa.Table:
    table = pa.table(rows)
    return _frames.restored(table, _frames.without_range(table.schema))


def _unsupported(name: str, instead: str) -> Any:
    """A method of pyarrow's datasets, which says what to use in its place."""

    def refuse(*_args: object, **_options: object) -> NoReturn:
        raise UnsupportedError(f"a Skipstone dataset has no `{name}`: use {instead}")

    return refuse


class Dataset(Changes, ColumnChanges, Indexes, Settings, PosesAsPyarrowDataset):
    """One version of a table. A method that writes moves it to the new version.

    Threads may share it. It pickles as its location, storage options and version.

    A change that conflicts with another writer's is run again on the latest version. Each method
    that commits takes these keywords:
        commit_message: Text that `versions` shows.
        transaction_properties: A dict of text that is stored with the version.
        commit_token: If a commit with this text has landed, nothing is done.
        conflict_retries: How often it is run again before `ConflictError`: 10 unless given.
        retry_timeout: How long after the first conflict that may still begin.
    """

    _scan_options: dict[str, Any]

    def __init__(
        self,
        uri: Location,
        version: VersionName | None = None,
        storage_options: StorageOptions = None,
        **options: Any,
    ) -> None:
        vars(self).update(vars(dataset(uri, version, storage_options, **options)))

    @staticmethod
    def _of(snapshot: Snapshot, scan_options: Mapping[str, Any] | None = None) -> Dataset:
        made: Dataset = Dataset.__new__(Dataset)
        made._snapshot = snapshot
        made._scan_options = dict(scan_options or {})
        return made

    @staticmethod
    def drop(
        base_uri: Location,
        storage_options: StorageOptions = None,
        ignore_not_found: bool | None = None,
    ) -> None:
        """Remove a table with all its versions, for good. Adopted files stay."""
        try:
            _native.drop_table(Place.of(base_uri, storage_options))
        except NotFoundError:
            if not ignore_not_found:
                raise

    @property
    def schema(self) -> pa.Schema:
        """The columns, as far as `default_scan_options` choose no others."""
        return (
            self.scanner(limit=0).projected_schema if self._scan_options else self._snapshot.schema
        )

    def checkout_version(self, version: VersionName) -> Dataset:
        """The table as it was at a version, a tag or a time."""
        snapshot = Snapshot.open(self._snapshot.place, version_name(version))
        return Dataset._of(snapshot, self._scan_options)

    def info(self) -> dict[str, Any]:
        """The counts of rows and fragments, the sizes of data and indexes, the order and columns."""
        return dict(json.loads(self._snapshot.table.info()))

    def scanner(
        self,
        columns: Columns = None,
        filter: str | pc.Expression | None = None,
        limit: int | None = None,
        offset: int | None = None,
        *,
        full_text_query: FullTextArgument = None,
        disable_scoring_autoprojection: bool | None = None,
        order_by: Sequence[ColumnOrdering | str] | None = None,
        with_row_id: bool | None = None,
        with_row_address: bool | None = None,
        use_scalar_index: bool | None = None,
        batch_size: int | None = None,
        strict_batch_size: bool | None = None,
        parameters: Parameters = None,
        interval: pa.RecordBatch | None = None,
        **tuning: Any,
    ) -> Scanner:
        """Choose columns and rows. Nothing is read until the result is asked for.

        Args:
            columns: Exact names, `parent.field` for a struct's field, or a dict from new names
                to SQL expressions.
            filter: What would follow WHERE, or a pyarrow expression with pyarrow's meaning.
            limit: The most rows to return.
            offset: How many matching rows to pass over first.
            full_text_query: Return only its matches, best first, with their `_score`. It is a query
                of `skipstone.query`; or words or a quoted phrase, which are sought in each column
                that has an inverted index; or a dict of such a `query` and its `columns`.
            disable_scoring_autoprojection: Give `_score` only if `columns` names it.
            order_by: The order of the rows, if not the table's.
            with_row_id: Add each row's address, as `_rowid`.
            with_row_address: Add each row's address, as `_rowaddr`.
            use_scalar_index: If false, use no statistics and check every row.
            batch_size: The most rows in a batch.
            strict_batch_size: Give every batch but the last exactly that many.
            parameters: Values for `$1` or `$name` in the filter.
            interval: What `search(filter).to_arrow()` gave, in place of searching again.
        """
        given = {
            "columns": columns,
            "filter": filter,
            "limit": limit,
            "offset": offset,
            "full_text_query": full_text_query,
            "disable_scoring_autoprojection": disable_scoring_autoprojection,
            "order_by": order_by,
            "with_row_id": with_row_id,
            "with_row_address": with_row_address,
            "use_scalar_index": use_scalar_index,
            "batch_size": batch_size,
            "strict_batch_size": strict_batch_size,
            "parameters": parameters,
            "interval": interval,
        }
        given = {name: value for name, value in given.items() if value is not None}
        if self._scan_options or tuning:
            given = _lance.own(self._scan_options | given | tuning)
        return Scanner(self._snapshot, **given)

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
        if filter is None and not options:
            return self._snapshot.table.count_rows()
        plain = Dataset._of(self._snapshot) if self._scan_options else self
        return plain.scanner(filter=filter, **options).count_rows()

    def head(self, num_rows: int, **options: Any) -> pa.Table:
        """The first rows. `options` are those of `scanner`."""
        return self.scanner(**options).head(num_rows)

    def slice(self, start: int, end: int, columns: Columns = None) -> pa.Table:
        """The rows from the position `start` up to `end`."""
        rows = max(0, count("end", end) - count("start", start))
        return Scanner(self._snapshot, columns, None, rows, start).to_table()

    def take(
        self, indices: Iterable[int] | pa.Array, columns: Columns = None, **tuning: Any
    ) -> pa.Table:
        """The rows at some positions in table order, counted from 0, in the order given."""
        require_none(_lance.own(tuning))
        return _restored(self._rows_of(columns).take(row_numbers(indices), False))

    def take_rows(self, addresses: Iterable[int] | pa.Array, columns: Columns = None) -> pa.Table:
        """The rows at some addresses, in the order given."""
        return _restored(self._rows_of(columns).take(row_numbers(addresses), True))

    _take_rows = take_rows

    def _rows_of(
        self, columns: Columns, filter: str | None = None, with_address: bool = False
    ) -> _native.Scanner:
        scanner = self._snapshot.table.scanner(outputs(columns), with_address, False)
        return scanner if filter is None else scanner.filter(filter)

    def sample(
        self,
        num_rows: int,
        columns: Columns = None,
        randomize_order: bool = True,
        *,
        filter: str | None = None,
        seed: int | None = None,
    ) -> pa.Table:
        """Different rows, chosen at random: `num_rows` of them, or all that match `filter`.

        The same `seed` gives the same rows of the same version. They come in the order of their
        addresses unless `randomize_order`.
        """
        seed = random.getrandbits(64) if seed is None else operator.index(seed) % 2**64
        wanted = count("num_rows", num_rows)
        if randomize_order:
            return _restored(self._rows_of(columns, filter).sample(wanted, seed))
        chosen = _restored(self._rows_of([], filter, with_address=True).sample(wanted, seed))
        return self.take_rows(chosen.column(0).sort(), columns)

    def shuffled(
        self,
        batch_size: int,
        columns: Columns = None,
        filter: str | None = None,
        *,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
        drop_last: bool = False,
        buffer_bytes: int | None = None,
    ) -> Shuffled:
        """The rows in a random order, as record batches. `set_epoch` chooses another order.

        Args:
            batch_size: The rows in each batch but the last.
            columns: As for `scanner`.
            filter: What would follow WHERE.
            seed: Chooses the order. All ranks must have the same.
            rank: Which of `world_size` readers this is. Together they have each row once.
            world_size: How many readers share the rows.
            drop_last: Give each reader the same number of batches, all full.
            buffer_bytes: About how many bytes of rows are mixed at a time: 256 MiB unless given.
        """
        return Shuffled(
            self._snapshot,
            batch_size,
            columns,
            filter,
            seed,
            rank,
            world_size,
            drop_last,
            buffer_bytes,
        )

    def sql(
        self,
        sql: str,
        parameters: Parameters = None,
        *,
        tables: Mapping[str, Any] | None = None,
        use_scalar_index: bool = True,
        memory_limit: int | None = None,
    ) -> Query:
        """A statement in which this table is `t`. Nothing runs until its result is asked for.

        A change, such as DELETE, is made once: by `execute()`, or by asking for its result.

        Args:
            sql: One statement.
            parameters: A list of values for `?` or `$1`, or a dict of them for `$name`.
            tables: More tables, by the names that the SQL gives them: datasets, frames, Arrow
                data, or the paths of tables and data files.
            use_scalar_index: If false, use no statistics and check every row.
            memory_limit: The bytes that its joins, groups, sorts and windows may hold before they
                spill. Statements without one share a part of what the process may use.
        """
        return DatasetQuery(self, sql, parameters, tables, use_scalar_index, memory_limit)

    def export(
        self, folder: Location, format: str = "parquet", *, partition_by: str | Iterable[str] = ()
    ) -> list[str]:
        """Write the rows to a new folder, whole or not at all, and return the files' paths in it.

        Args:
            folder: A path, or a URL that takes this dataset's storage options.
            format: `parquet`, `csv` or `json`.
            partition_by: The columns whose values name Hive folders, such as `month=7`.
        """
        place = Place.of(folder, self._snapshot.place.options)
        keys = [partition_by] if isinstance(partition_by, str) else list(partition_by)
        return _native.export(self._snapshot.table, place, format, keys)

    def insert(self, data: Any, *, mode: str = "append", **options: Any) -> None:
        """Append `data`, or overwrite with it. `options` are those of `write_dataset`."""
        from ._write import write_dataset

        self._snapshot = write_dataset(data, self, mode=mode, **options)._snapshot

    @property
    def optimize(self) -> Optimizer:
        """Upkeep, such as `optimize.optimize_indices()`."""
        return Optimizer(self)

    @property
    def stats(self) -> Stats:
        """Counts of fragments and indexed rows, by Lance's names."""
        return Stats(self)

    def __len__(self) -> int:
        return self.count_rows()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scanner().__arrow_c_stream__(requested_schema)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset._of, (self._snapshot, self._scan_options)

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
