"""DuckDB, in its own format or on Parquet files."""

from pathlib import Path

import duckdb
from statements import Statement
from suites import Query, Suite, tables

from engines import Connection, Ways

DATABASE = "t.duckdb"


def build(source: Path, path: Path, suite: Suite) -> None:
    with duckdb.connect(path / DATABASE) as database:
        for name, files in (tables(source) or {"t": source}).items():
            database.execute(f"CREATE TABLE {name} AS FROM {_files(files)}")
        if suite.key:
            database.execute(f"CREATE INDEX by_key ON t ({suite.key})")
        database.execute("CHECKPOINT")


def connect(path: Path) -> Connection:
    if (path / DATABASE).exists():
        database, table = duckdb.connect(path / DATABASE, read_only=True), "t"
    else:
        # Naming the files is faster than going through a view.
        database, table = duckdb.connect(), _files(path)
        database.execute("SET parquet_metadata_cache = true")
        for name, files in tables(path).items():
            database.execute(f"CREATE VIEW {name} AS FROM {_files(files)}")

    def ways(query: Query | Statement) -> Ways:
        text = query.sql(table)
        return {"sql": lambda: database.sql(text).to_arrow_table()}

    return ways


def _files(folder: Path) -> str:
    pattern = str(folder / "*.parquet").replace("'", "''")
    return f"read_parquet('{pattern}')"
