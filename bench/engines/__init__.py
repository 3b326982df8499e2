"""The engines, a module each. A module is imported only in a process that runs its engine.

Each has `connect(path)`, and those with a format of their own have a function that builds
it, which `copies.py` names. Those that also run on S3 take a URL and storage options there.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa
from statements import Statement
from suites import Query, Suite

Ways: TypeAlias = dict[str, Callable[[], pa.Table]]
"""The calls by which an engine's users might get a query's whole result, the likeliest first."""

Connection: TypeAlias = Callable[[Query | Statement], Ways]

LAKES = ("delta", "iceberg")
"""The copies that are tables of other formats."""


@dataclass(frozen=True)
class Engine:
    name: str
    label: str
    module: str
    copy: str
    """The folder that it reads."""

    @property
    def is_ours(self) -> bool:
        return self.module == "skipstone"

    def connect(self, data: Path, suite: Suite) -> Connection:
        if self.copy in LAKES:
            connect = getattr(importlib.import_module("engines.lake_readers"), self.module)
        else:
            connect = importlib.import_module(f"engines.{self.module}").connect
        ways: Connection = connect(data / self.copy)
        return lambda query: ways(suite.spell(query, self.module))

    def connect_remote(self, url: str, storage: dict[str, str], suite: Suite) -> Connection:
        module = importlib.import_module(f"engines.{self.module}")
        ways: Connection = module.connect(f"{url}/{self.copy}", storage)
        return lambda query: ways(suite.spell(query, self.module))


_USUAL = (
    Engine("written", "Skipstone, written", "skipstone", "written"),
    Engine("adopted", "Skipstone, adopted", "skipstone", "adopted"),
    Engine("lance", "Lance", "lance", "lance"),
    Engine("duckdb", "DuckDB", "duckdb", "duckdb"),
    Engine("clickhouse", "ClickHouse", "clickhouse", "clickhouse"),
    Engine("duckdb-tuned", "DuckDB, tuned", "duckdb", "tuned"),
    Engine("datafusion-tuned", "DataFusion, tuned", "datafusion", "tuned"),
    Engine("polars-tuned", "Polars, tuned", "polars", "tuned"),
    Engine("duckdb-source", "DuckDB, source", "duckdb", "source"),
    Engine("datafusion-source", "DataFusion, source", "datafusion", "source"),
    Engine("polars-source", "Polars, source", "polars", "source"),
)
_ON_LAKES = (
    Engine("on-delta", "Skipstone, Delta", "skipstone", "on-delta"),
    Engine("on-iceberg", "Skipstone, Iceberg", "skipstone", "on-iceberg"),
    Engine("deltalake", "deltalake", "deltalake", "delta"),
    Engine("duckdb-delta", "DuckDB, Delta", "duckdb", "delta"),
    Engine("polars-delta", "Polars, Delta", "polars", "delta"),
    Engine("clickhouse-delta", "ClickHouse, Delta", "clickhouse", "delta"),
    Engine("duckdb-iceberg", "DuckDB, Iceberg", "duckdb", "iceberg"),
    Engine("polars-iceberg", "Polars, Iceberg", "polars", "iceberg"),
    Engine("clickhouse-iceberg", "ClickHouse, Iceberg", "clickhouse", "iceberg"),
)
ENGINES = {engine.name: engine for engine in (*_USUAL, *_ON_LAKES)}

USUAL = [engine.name for engine in _USUAL]
"""Those of a suite that names none."""

PEERS = [name for name, engine in ENGINES.items() if not engine.is_ours]

RIVALS = {
    "written": [name for name in PEERS if name in USUAL],
    "adopted": [name for name in PEERS if ENGINES[name].copy == "source"],
    **{f"on-{lake}": [name for name in PEERS if ENGINES[name].copy == lake] for lake in LAKES},
}
"""The peers that each of our tables is measured against."""
