"""The readers of Delta and Iceberg tables. Each keeps one snapshot open, where it can."""

import importlib.resources
import os
import sys
from pathlib import Path

import pyarrow as pa
from statements import Statement
from suites import Query

from engines import Connection, Ways

# DuckDB's extensions are packaged only for an older DuckDB, which bench/run puts here.
OLDER_DUCKDB = Path(sys.prefix) / "older-duckdb"


def _is_delta(path: Path) -> bool:
    return (path / "_delta_log").is_dir()


def _metadata(path: Path) -> Path:
    return max(path.glob("metadata/*.metadata.json"))


def _quoted(path: Path) -> str:
    return "'{}'".format(str(path).replace("'", "''"))


def deltalake(path: Path) -> Connection:
    from deltalake import DeltaTable, QueryBuilder

    session = QueryBuilder().register("t", DeltaTable(path))

    def ways(query: Query | Statement) -> Ways:
        text = query.sql()
        return {"sql": lambda: pa.table(session.execute(text))}

    return ways


def polars(path: Path) -> Connection:
    import polars as pl

    from engines.polars import on_frame

    if _is_delta(path):
        from deltalake import DeltaTable

        return on_frame(pl.scan_delta(DeltaTable(path)))
    from pyiceberg.table import StaticTable

    return on_frame(pl.scan_iceberg(StaticTable.from_metadata(str(_metadata(path)))))


def duckdb(path: Path) -> Connection:
    sys.path.insert(0, str(OLDER_DUCKDB))
    from duckdb import connect

    database = connect(config={"autoinstall_known_extensions": False})
    for name in ("avro", "iceberg", "delta"):
        folder = Path(str(importlib.resources.files(f"duckdb_extension_{name}")))
        database.load_extension(str(next(folder.rglob("*.duckdb_extension"))))
    database.execute("SET parquet_metadata_cache = true")
    table = "t" if _is_delta(path) else f"iceberg_scan({_quoted(_metadata(path))})"
    if _is_delta(path):
        database.execute(f"ATTACH {_quoted(path)} AS t (TYPE delta, PIN_SNAPSHOT)")

    def ways(query: Query | Statement) -> Ways:
        text = query.sql(table)
        return {"sql": lambda: database.sql(text).to_arrow_table()}

    return ways


def clickhouse(path: Path) -> Connection:
    from engines.clickhouse import open_session

    # It reads such tables only below the working folder.
    os.chdir(path.parent)
    session = open_session(":memory:")
    function = "deltaLakeLocal" if _is_delta(path) else "icebergLocal"

    def ways(query: Query | Statement) -> Ways:
        text = query.sql(f"{function}({_quoted(path)})")
        return {"sql": lambda: session.query(text, "ArrowTable")}

    return ways
