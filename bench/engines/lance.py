"""Lance, in its own format with zone maps and secondary indexes."""

from pathlib import Path

import lance
import pyarrow as pa
import pyarrow.dataset
from lance.dataset import ColumnOrdering  # type: ignore[attr-defined]
from lance.indices import IndexConfig
from measure import folder_bytes
from statements import Statement
from suites import Query, Suite

from engines import Connection, Ways


def load(source: Path, path: Path, suite: Suite) -> None:
    table = lance.write_dataset(pyarrow.dataset.dataset(source), path)
    for column in suite.zone_maps:
        table.create_scalar_index(column, "ZONEMAP")


def index(path: Path, column: str, suite: Suite) -> int:
    """Builds an index and returns its bytes."""
    before = folder_bytes(path / "_indices")
    table = lance.dataset(path)
    kind = suite.secondary_indexes[column]
    if kind == "JSON":
        for nth, json_path in enumerate(suite.paths):
            config = IndexConfig("json", {"target_index_type": "btree", "path": json_path})
            table.create_scalar_index(column, config, name=f"path_{nth}")
    else:
        table.create_scalar_index(column, kind)
    return folder_bytes(path / "_indices") - before


def build(source: Path, path: Path, suite: Suite) -> None:
    load(source, path, suite)
    for column in suite.secondary_indexes:
        index(path, column, suite)


def connect(path: Path | str, storage: dict[str, str] | None = None) -> Connection:
    table = lance.dataset(path, storage_options=storage)

    def own_ways(query: Query) -> Ways:
        if query.select == "count(*)" and not query.tail:
            return {"count_rows": lambda: pa.table({"count": [table.count_rows(query.where)]})}
        if "(" in query.select:
            return {}
        columns = None if query.select == "*" else query.select.split(", ")
        order: list[ColumnOrdering | str] = [ColumnOrdering(*key) for key in query.order]
        limit = query.limit
        return {
            "scanner": lambda: table.scanner(
                columns=columns, filter=query.where, limit=limit, order_by=order or None
            ).to_table()
        }

    def ways(query: Query | Statement) -> Ways:
        found = {} if isinstance(query, Statement) else own_ways(query)
        text = query.sql("dataset")
        found["sql"] = lambda: table.sql(text).build().to_stream_reader().read_all()
        return found

    return ways
