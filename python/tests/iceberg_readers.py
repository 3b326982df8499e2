"""Other engines, each of which reads a published table as Arrow."""

import os
import subprocess
import tempfile

import polars as pl
import pyarrow.parquet as pq
import pytest
from pyiceberg.table import StaticTable

DUCKDB = """
import duckdb, importlib.resources, sys
path, where, output = sys.argv[1:]
session = duckdb.connect(config={"autoinstall_known_extensions": False})
for name in ["avro", "iceberg"]:
    folder = importlib.resources.files(f"duckdb_extension_{name}")
    session.load_extension(str(next(folder.rglob("*.duckdb_extension"))))
session.execute(f"COPY (FROM iceberg_scan(?) WHERE {where}) TO '{output}'", [path])
"""


def with_pyiceberg(path, where="true"):
    return StaticTable.from_metadata(path).scan(where).to_arrow()


def with_polars(path, where="true"):
    return pl.scan_iceberg(path).filter(pl.sql_expr(where)).collect().to_arrow()


def with_duckdb(path, where="true"):
    python = os.environ.get("SKIPSTONE_DUCKDB_PYTHON") or pytest.skip("no DuckDB with Iceberg")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([python, "-c", DUCKDB, path, where, f"{folder}/rows.parquet"], check=True)
        return pq.read_table(f"{folder}/rows.parquet")


READERS = [with_pyiceberg, with_polars, with_duckdb]
