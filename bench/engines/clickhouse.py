"""ClickHouse, embedded, on a MergeTree with skip indexes."""

import time
from pathlib import Path
from typing import Any, cast

import pyarrow as pa
from chdb.session import Session
from statements import Statement
from suites import Query, Suite

from engines import Connection, Ways

TYPES = {
    pa.int32(): "Int32",
    pa.int64(): "Int64",
    pa.float32(): "Float32",
    pa.float64(): "Float64",
    pa.decimal128(15, 2): "Decimal(15, 2)",
    pa.date32(): "Date",
    pa.timestamp("us"): "DateTime64(6, 'UTC')",
    pa.string(): "String",
}

SETTINGS = (
    # This cache remembers which granules matched a filter, so a repeated query would not search.
    "use_query_condition_cache = 0",
    "output_format_arrow_compression_method = 'none'",
    "session_timezone = 'UTC'",
)


def build(source: Path, path: Path, suite: Suite) -> None:
    import pyarrow.parquet as pq

    files = sorted(source.glob("*.parquet"))
    parts = [f"{field.name} {_type(field, suite)}" for field in pq.read_schema(files[0])]
    indexes = dict.fromkeys(suite.zone_maps, "minmax") | {
        suite.key: "bloom_filter(0.001)",
        suite.category: "set(100)",
        suite.text: "ngrambf_v1(4, 8192, 3, 0)",
    }
    parts += [f"INDEX by_{name} {name} TYPE {kind} GRANULARITY 1" for name, kind in indexes.items()]
    session = open_session(path)
    session.query("CREATE DATABASE bench")
    session.query(
        f"CREATE TABLE bench.t ({', '.join(parts)}) ENGINE = MergeTree ORDER BY {suite.sorted_by} "
        "SETTINGS old_parts_lifetime = 0, cleanup_delay_period = 1, max_cleanup_delay_period = 5, "
        "cleanup_delay_period_random_add = 0"
    )
    pattern = str(source / "*.parquet").replace("'", "''")
    session.query(f"INSERT INTO bench.t SELECT * FROM file('{pattern}', Parquet)")
    # Leaves nothing to merge or delete in the background while engines are timed.
    session.query("OPTIMIZE TABLE bench.t FINAL")
    merged_away = "SELECT name FROM system.parts WHERE database = 'bench' AND NOT active"
    deadline = time.monotonic() + 60
    while len(session.query(merged_away, "ArrowTable")) and time.monotonic() < deadline:
        time.sleep(0.5)
    session.close()


def connect(path: Path) -> Connection:
    session = open_session(path)

    def ways(query: Query | Statement) -> Ways:
        text = query.sql("bench.t")
        return {"sql": lambda: session.query(text, "ArrowTable")}

    return ways


def open_session(path: Path | str) -> Any:
    session = cast(Any, Session)(str(path))
    session.query(f"SET {', '.join(SETTINGS)}")
    return session


def _type(field: pa.Field, suite: Suite) -> str:
    name = TYPES[field.type]
    if field.name in suite.nullable:
        name = f"Nullable({name})"
    return f"LowCardinality({name})" if field.name in suite.low_cardinality else name
