"""Whether an engine's answer is right. Rows are compared by their hashes."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa
from statements import Row
from suites import Query, Suite

Hashes: TypeAlias = npt.NDArray[np.uint64]


@dataclass(frozen=True)
class Digest:
    """An answer, in a form that is cheap to send between processes."""

    rows: int
    total: int
    """The sum of the rows' hashes, which ignores their order."""
    order: list[int]
    """The hash of each row's sort keys, in the order given."""
    chosen: list[int]
    """The hash of each row, if a LIMIT left the engine a choice of rows."""


Answer: TypeAlias = Digest | list[Row]
"""To a filter, or to a whole statement."""


def digest(table: pa.Table, query: Query, schema: pa.Schema) -> Digest:
    """Engines name and type the same values differently, so they are cast to `schema` first."""
    if len(table) == 0:
        return Digest(0, 0, [], [])
    table = table.rename_columns(schema.names).cast(schema)
    hashes = _hashes(table)
    keys = [name for name, _ in query.order]
    order = _hashes(table.select(keys)).tolist() if keys else []
    chosen = [] if query.limit is None else hashes.tolist()
    return Digest(len(table), int(hashes.sum()), order, chosen)


def _hashes(table: pa.Table) -> Hashes:
    import polars as pl

    columns = {str(n): _as_bits(column) for n, column in enumerate(table.columns)}
    return np.array(pl.DataFrame(pa.table(columns)).hash_rows(seed=1), np.uint64)


def _as_bits(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Polars would hash every NaN alike, and both zeros."""
    if not pa.types.is_floating(column.type):
        return column
    bits = pa.type_for_alias(f"uint{column.type.bit_width}")
    return pa.chunked_array([chunk.view(bits) for chunk in column.chunks], bits)


class Reference:
    """A query's answer from our own table with no index, which checks every row."""

    def __init__(self, table: Path, suite: Suite, query: Query, nan_highest: bool = False) -> None:
        import skipstone

        self._table = skipstone.dataset(table)
        self._query = query
        self._positive_nans = suite.floats if nan_highest else ()
        answer = self._run(query)
        self.schema = pa.schema(field.with_nullable(True) for field in answer.schema)
        self.digest = digest(answer, query, self.schema)

    def accepts(self, answer: Digest) -> bool:
        if (answer.rows, answer.order) != (self.digest.rows, self.digest.order):
            return False
        if answer.total == self.digest.total:
            return True
        if self._query.limit is None:
            return False
        # Any matching rows will do, among those that tie, but none more often than it occurs.
        hashes, counts = np.unique(np.array(answer.chosen, np.uint64), return_counts=True)
        first = self._unlimited.searchsorted(hashes, "left")
        return bool((counts <= self._unlimited.searchsorted(hashes, "right") - first).all())

    @cached_property
    def _unlimited(self) -> Hashes:
        """The sorted hashes of the rows that the LIMIT chooses from."""
        grouping = re.split("ORDER BY|LIMIT", self._query.tail)[0]
        return np.sort(_hashes(self._run(replace(self._query, tail=grouping)).cast(self.schema)))

    def _run(self, query: Query) -> pa.Table:
        for name in self._positive_nans:
            # Our order puts a negative NaN lowest, and a positive one highest.
            word, positive = (
                rf"\b{name}\b",
                f"(CASE WHEN isnan({name}) THEN abs({name}) ELSE {name} END)",
            )
            where, tail = (re.sub(word, positive, part) for part in (query.where, query.tail))
            query = replace(query, where=where, tail=tail)
        return self._table.sql(query.sql(), use_scalar_index=False).to_table()
