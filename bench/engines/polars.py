"""Polars, on Parquet files. Its SQL builds the same lazy plan as its expressions do."""

from pathlib import Path
from typing import Literal

import polars as pl
import pyarrow as pa
from statements import Statement
from suites import Query

from engines import Connection, Ways


def connect(path: Path | str, storage: dict[str, str] | None = None) -> Connection:
    return on_frame(pl.scan_parquet(f"{path}/*.parquet", storage_options=storage))


def on_frame(frame: pl.LazyFrame) -> Connection:
    context = pl.SQLContext(t=frame)

    def run(text: str, engine: Literal["streaming", "in-memory"]) -> pa.Table:
        frame = context.execute(text).collect(engine=engine)
        # At the newest level, strings cross without a copy.
        return frame.to_arrow(compat_level=pl.CompatLevel.newest())

    def ways(query: Query | Statement) -> Ways:
        text = query.sql()
        return {
            "streaming": lambda: run(text, "streaming"),
            "in-memory": lambda: run(text, "in-memory"),
        }

    return ways
