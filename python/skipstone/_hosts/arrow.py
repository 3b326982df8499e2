"""pyarrow expressions, which DuckDB also pushes."""

from __future__ import annotations

import itertools

import pyarrow as pa
import pyarrow.compute as pc

from .. import _native
from ..errors import InvalidInputError
from .arrow_functions import call
from .operands import Operand, child, column, truth
from .sql import Pushed, push, quote

__all__ = ["apply", "quote", "translate"]


def translate(expression: pc.Expression, schema: pa.Schema) -> Pushed:
    """SQL that keeps the rows that pyarrow would. Unless it is exact, `apply` must follow."""
    try:
        file = expression.__reduce__()[1][0]
    except pa.ArrowException:
        # Such as a column given by its position, which needs all of them in place.
        pushed = push(None, schema.names)
    else:
        reader = _Reader(file, schema)
        pushed = push(truth(reader.read()).true, list(reader.columns))
    if not pushed.exact:
        # A faulty filter must fail now, and not only if some row reaches it.
        inputs = pa.schema([schema.field(name) for name in pushed.columns])
        _evaluate(expression, pa.Table.from_batches([], inputs))
    return pushed


def apply(expression: pc.Expression, batch: pa.RecordBatch, inputs: list[str]) -> pa.RecordBatch:
    """The rows of `batch` that match, in order. Its first columns are those named in `inputs`."""
    if not batch.num_rows:
        return batch
    # Renaming would lose the number of rows if there were no columns.
    table = pa.Table.from_batches([batch.select(range(len(inputs)))])
    mask = _evaluate(expression, table.rename_columns(inputs) if inputs else table)
    if not batch.num_columns:
        return batch.slice(0, mask.true_count)
    try:
        return batch.filter(mask)
    except pa.ArrowNotImplementedError:
        # pyarrow cannot filter views, but it can slice and join them.
        runs = pc.run_end_encode(mask.fill_null(False))
        spans = itertools.pairwise([0, *runs.run_ends.to_pylist()])
        kept = itertools.compress(spans, runs.values.to_pylist())
        parts = [batch.slice(start, end - start) for start, end in kept] or [batch.slice(0, 0)]
        arrays = [pa.concat_arrays(same) for same in zip(*(p.columns for p in parts), strict=True)]
        return pa.RecordBatch.from_arrays(arrays, schema=batch.schema)


def _evaluate(expression: pc.Expression, table: pa.Table) -> pa.BooleanArray:
    from pyarrow import acero

    source = acero.Declaration("table_source", acero.TableSourceNodeOptions(table))
    # The default name is the expression's text, which need not be UTF-8.
    plan = acero.Declaration("project", acero.ProjectNodeOptions([expression], ["mask"]), [source])
    try:
        # One thread keeps the order.
        mask = plan.to_table(use_threads=False).column(0)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise InvalidInputError(f"pyarrow cannot apply the filter: {error}") from error
    if not pa.types.is_boolean(mask.type):
        raise InvalidInputError(f"a filter must be true or false, but this one is {mask.type}")
    return mask.combine_chunks()


class _Reader:
    """A pickled expression: its nodes in prefix order, and one row of literals and options."""

    def __init__(self, file: pa.Buffer, schema: pa.Schema) -> None:
        self._tokens = iter(_native.expression_tokens(file.to_pybytes()))
        # After its magic number a file is a stream, which opens in half the time.
        self._row = pa.ipc.open_stream(file.slice(8)).read_next_batch()
        self._schema = schema
        self.columns: dict[str, Operand] = {}

    def read(self) -> Operand:
        # No recursion, because a chain of `|` is as deep as it is long.
        calls: list[list[Operand]] = [[]]
        options = None
        for kind, value in self._tokens:
            if kind == "call":
                calls.append([])
            elif kind == "options":
                options = self._row.column(int(value))[0]
            elif kind == "end":
                result, options = call(value, calls.pop(), options), None
                calls[-1].append(result)
            elif kind == "literal":
                calls[-1].append(self._literal(int(value)))
            else:
                calls[-1].append(self._field(self._path(kind, value)))
        return calls[0][0]

    def _literal(self, index: int) -> pa.Scalar:
        value = self._row.column(index)[0]
        return value.value if isinstance(value, pa.DictionaryScalar) and value.is_valid else value

    def _path(self, kind: str, value: str) -> list[str]:
        if kind == "field_ref":
            return [value]
        return [name for _ in range(int(value)) for name in self._path(*next(self._tokens))]

    def _field(self, path: list[str]) -> Operand:
        name, *children = path
        if name not in self.columns:
            if (index := self._schema.get_field_index(name)) < 0:
                raise InvalidInputError(f"the filter names {name!r}, which is not a column")
            self.columns[name] = column(self._schema.field(index))
        operand = self.columns[name]
        for name in children:
            operand = child(operand, name)
        return operand
