"""Skipstone, on a table that it wrote or adopted."""

import os
from pathlib import Path

import skipstone
from statements import Statement
from suites import Query, Suite, tables

from engines import Connection, Ways


def load(source: Path, path: Path, suite: Suite) -> None:
    skipstone.write_dataset(source, path)


def index(path: Path, column: str, suite: Suite) -> int:
    """Builds an index and returns its bytes."""
    table = skipstone.dataset(path)
    before = table.info()["index_bytes"]
    table.create_scalar_index(column, suite.secondary_indexes[column])
    return int(table.info()["index_bytes"] - before)


def build(source: Path, path: Path, suite: Suite) -> None:
    load(source, path, suite)
    _index_all(path, suite)


def adopt(source: Path, path: Path) -> None:
    skipstone.adopt(source, path)


def build_adopted(source: Path, path: Path, suite: Suite) -> None:
    adopt(source, path)
    _index_all(path, suite)


def _index_all(path: Path, suite: Suite) -> None:
    for column in suite.secondary_indexes:
        index(path, column, suite)


def sort(path: Path, column: str, memory_limit: int) -> None:
    # The usual temporary folder may be in memory, which would hide what is spilled.
    os.environ["TMPDIR"] = str(path.parent)
    skipstone.dataset(path).optimize.compact_files(sort_by=column, memory_limit=memory_limit)


def recommit(url: str, storage: dict[str, str]) -> None:
    skipstone.dataset(url, storage_options=storage).restore()


def connect(path: Path | str, storage: dict[str, str] | None = None) -> Connection:
    named = {name: skipstone.dataset(folder) for name, folder in tables(Path(path)).items()}
    table = (
        next(iter(named.values())) if named else skipstone.dataset(path, storage_options=storage)
    )

    def ways(query: Query | Statement) -> Ways:
        text = query.sql()
        used = {name: dataset for name, dataset in named.items() if name in text}
        return {"sql": lambda: table.sql(text, tables=used or None).to_table()}

    return ways
