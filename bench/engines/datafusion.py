"""DataFusion, on Parquet files."""

from pathlib import Path

from datafusion import SessionConfig, SessionContext
from suites import Query

from engines import Connection, Ways


def read_all(source: Path) -> None:
    """Decodes every value, and keeps none."""
    for _ in _open(source).table("t").execute_stream():
        pass


def connect(path: Path) -> Connection:
    context = _open(path)

    def ways(query: Query) -> Ways:
        text = query.sql()
        return {"sql": lambda: context.sql(text).to_arrow_table()}

    return ways


def _open(path: Path) -> SessionContext:
    config = SessionConfig()
    for option in ("pushdown_filters", "reorder_filters"):
        config = config.set(f"datafusion.execution.parquet.{option}", "true")
    context = SessionContext(config)
    context.register_parquet("t", f"{path}/")
    return context
