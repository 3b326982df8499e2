"""DataFusion, on Parquet files."""

from pathlib import Path

from datafusion import SessionConfig, SessionContext
from datafusion.object_store import AmazonS3
from statements import Statement
from suites import Query, tables

from engines import Connection, Ways

REMOTE_PARTITIONS = 32


def read_all(source: Path) -> None:
    """Decodes every value, and keeps none."""
    for _ in _open(source).table("t").execute_stream():
        pass


def connect(path: Path | str, storage: dict[str, str] | None = None) -> Connection:
    context = _open(path, storage)

    def ways(query: Query | Statement) -> Ways:
        text = query.sql()
        return {"sql": lambda: context.sql(text).to_arrow_table()}

    return ways


def _open(path: Path | str, storage: dict[str, str] | None = None) -> SessionContext:
    config = SessionConfig()
    # These serve filters on one table, and slow its joins.
    for option in () if tables(Path(path)) else ("pushdown_filters", "reorder_filters"):
        config = config.set(f"datafusion.execution.parquet.{option}", "true")
    # Each partition waits for one request at a time.
    context = SessionContext(
        config.with_target_partitions(REMOTE_PARTITIONS) if storage else config
    )
    if storage:
        names = {name.removeprefix("aws_"): value for name, value in storage.items()}
        bucket = AmazonS3(str(path).split("/")[2], **names | {"allow_http": True})
        context.register_object_store("s3://", bucket)
    for name, folder in tables(Path(path)).items() or [("t", path)]:
        context.register_parquet(name, f"{folder}/")
    return context
