"""TPC-H and TPC-DS at scale 1, with their queries, as DuckDB's extensions make them.

The extensions on PyPI are for an older DuckDB, so they run in an environment of their own.
"""

import subprocess
import sys
import venv
from pathlib import Path

VERSION = "1.5.5"
GENERATORS = {"tpch": "dbgen", "tpcds": "dsdgen"}


def tpch(folder: Path, rows: int) -> None:
    _generate("tpch", folder)


def tpcds(folder: Path, rows: int) -> None:
    _generate("tpcds", folder)


def _generate(name: str, folder: Path) -> None:
    environment = folder.parent.parent / "tpc-generator"
    python = environment / "bin" / "python"
    if not python.exists():
        venv.create(environment, with_pip=True)
    packages = [f"duckdb=={VERSION}", "duckdb-extensions", f"duckdb-extension-{name}=={VERSION}"]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    subprocess.run([python, "-I", __file__, name, folder], check=True)


def _write(name: str, folder: Path) -> None:
    """A folder for each table, and `queries.sql`."""
    import duckdb
    from duckdb_extensions import import_extension

    import_extension(name)
    database = duckdb.connect()
    database.execute(f"LOAD {name}; CALL {GENERATORS[name]}(sf = 1)")
    for (table,) in database.sql("SHOW TABLES").fetchall():
        (folder / table).mkdir()
        database.table(table).write_parquet(str(folder / table / "part.parquet"))
    queries = database.sql(f"FROM {name}_queries()").fetchall()
    (folder / "queries.sql").write_text("".join(f"-- q{n}\n{sql}\n" for n, sql in queries))


if __name__ == "__main__":
    _write(sys.argv[1], Path(sys.argv[2]))
