"""pyarrow expressions, which DuckDB also pushes."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc


@dataclass
class Pushed:
    sql: str | None
    parameters: list[pa.Scalar]
    exact: bool
    columns: list[str]


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def translate(expression: pc.Expression, schema: pa.Schema) -> Pushed:
    return Pushed(None, [], False, schema.names)


def apply(expression: pc.Expression, batch: pa.RecordBatch, inputs: list[str]) -> pa.RecordBatch:
    """The rows of `batch` that match, in order. Its first columns are those named in `inputs`."""
    raise NotImplementedError
