"""What a Polars predicate means.

Polars has already coerced the types of a predicate that it pushes, so every cast is spelled out.
Its serialized form is not a stable interface: a node of any other shape is left to Polars.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import msgpack
import polars as pl
import pyarrow as pa

from . import text
from .compare import compare, nan_is_highest
from .membership import is_in, with_null_as
from .operands import (
    Column,
    Operand,
    cast,
    child,
    column,
    is_boolean,
    is_finite,
    is_infinite,
    is_nan,
    is_valid,
    truth,
)
from .polars_values import data_type, scalar, value_list
from .sql import Pushed, push
from .truth import UNKNOWN, Truth, constant, holds
from .values import Family, decoded, family

_COMPARISONS = {"Eq": "=", "NotEq": "<>", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_CONNECTIVES: dict[str, Callable[[Truth, Truth], Truth]] = {
    "And": Truth.__and__,
    "LogicalAnd": Truth.__and__,
    "Or": Truth.__or__,
    "LogicalOr": Truth.__or__,
    "Xor": Truth.__xor__,
}
_TESTS: dict[str, Callable[[Operand], Truth]] = {
    "IsNull": lambda operand: ~is_valid(operand),
    "IsNotNull": is_valid,
    "IsNan": is_nan,
    "IsNotNan": lambda operand: ~is_nan(operand),
    "IsFinite": is_finite,
    "IsInfinite": is_infinite,
}
_ENDS = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}


def translate(predicate: pl.Expr, schema: pa.Schema, seen: pl.Schema) -> Pushed:
    """SQL that keeps the rows that Polars would. `seen` is Polars' view of `schema`."""
    columns = list(dict.fromkeys(predicate.meta.root_names()))
    try:
        # Its JSON loses NaN and the infinities.
        tree = msgpack.loads(predicate.meta.serialize(format="binary"), strict_map_key=False)
        return push(truth(_Reader(schema, seen).read(tree)).true, columns)
    except (pl.exceptions.PolarsError, RecursionError, ValueError):
        # A Python function that does not pickle, or a tree too deep to walk.
        return push(None, columns)


class _Reader:
    def __init__(self, schema: pa.Schema, seen: pl.Schema) -> None:
        self._schema = schema
        self._seen = seen
        # Polars' type for each column and field that was met, by its SQL.
        self._types: dict[str, Any] = {}

    def read(self, node: Any) -> Operand:
        match node:
            case {"Column": str(name)} if self._schema.get_field_index(name) >= 0:
                return self._note(column(self._schema.field(name)), self._seen[name])
            case {"Literal": {"Scalar": value}}:
                return scalar(value)
            case {"Alias": [inner, _]}:
                return self.read(inner)
            case {"BinaryExpr": {"left": left, "op": str(op), "right": right}}:
                return self._binary(self.read(left), op, self.read(right))
            case {"Cast": {"expr": inner, "dtype": {"Literal": name}, "options": options}}:
                return self._cast(self.read(inner), data_type(name), options == "Strict")
            case {"Ternary": {"predicate": test, "truthy": then, "falsy": otherwise}}:
                a, b = self.read(then), self.read(otherwise)
                if _are_predicates(a, b):
                    return holds(truth(self.read(test)).true).choose(truth(a), truth(b))
            case {"Function": {"input": [inner, values], "function": {"Boolean": {"IsIn": how}}}}:
                return _is_in(self.read(inner), value_list(values), how)
            case {"Function": {"input": list(inputs), "function": function}}:
                return self._function(function, [self.read(each) for each in inputs])
        return None

    def _note(self, found: Column | None, type: Any) -> Column | None:
        if found is None or isinstance(type, pl.BaseExtension):
            return None
        self._types[found.sql] = type
        return found

    def _is_enum(self, operand: Operand) -> bool:
        return isinstance(operand, Column) and isinstance(self._types.get(operand.sql), pl.Enum)

    def _cast(self, operand: Operand, to: pa.DataType | None, strict: bool) -> Operand:
        if to is None:
            return None
        # Even a strict cast rounds decimals and times.
        whole = isinstance(operand, Column) and pa.types.is_integer(operand.type)
        return cast(operand, to, strict and whole)

    def _binary(self, left: Operand, op: str, right: Operand) -> Operand:
        if op in _COMPARISONS:
            return self._compare(left, _COMPARISONS[op], right)
        if op in ("EqValidity", "NotEqValidity"):
            neither = ~(is_valid(left) | is_valid(right))
            same = holds(self._compare(left, "=", right).true) | neither
            return same if op == "EqValidity" else ~same
        # On integers these work bit by bit.
        if op in _CONNECTIVES and _are_predicates(left, right):
            return _CONNECTIVES[op](truth(left), truth(right))
        return None

    def _compare(self, left: Operand, op: str, right: Operand) -> Truth:
        # An enum is in the order of its categories.
        if op not in ("=", "<>") and (self._is_enum(left) or self._is_enum(right)):
            return UNKNOWN
        # Polars would round an integer that it set beside a float.
        if {_family(left), _family(right)} == {Family.NUMBER, Family.FLOAT}:
            return UNKNOWN
        return compare(left, op, right, nan_is_highest)

    def _function(self, function: Any, inputs: list[Operand]) -> Operand:
        match function, inputs:
            case {"Boolean": "Not"}, [operand] if is_boolean(operand):
                return ~truth(operand)
            case {"Boolean": str(name)}, [operand] if name in _TESTS:
                return _TESTS[name](operand)
            case {"Boolean": "AllHorizontal" | "AnyHorizontal" as name}, _:
                found = constant(name == "AllHorizontal")
                for each in map(truth, inputs):
                    found = found & each if name == "AllHorizontal" else found | each
                return found
            case {"Boolean": {"IsBetween": {"closed": str(closed)}}}, [operand, low, high]:
                if closed in _ENDS:
                    above, below = _ENDS[closed]
                    return self._compare(operand, above, low) & self._compare(operand, below, high)
            case "FillNull", [operand, other] if _are_predicates(operand, other):
                return truth(operand).fill_null(truth(other))
            case {"StructExpr": {"FieldByName": str(name)}}, [Column() as parent]:
                if isinstance(struct := self._types.get(parent.sql), pl.Struct):
                    return self._note(child(parent, name), struct.to_schema().get(name))
            case {"StringExpr": how} | {"BinaryExpr": how}, [operand, pa.Scalar() as pattern]:
                return _search(how, operand, pattern)
        return None


def _family(operand: Operand) -> Family | None:
    return family(operand.type) if isinstance(operand, Column | pa.Scalar) else None


def _are_predicates(a: Operand, b: Operand) -> bool:
    """Both have one type, so it is enough to know either's."""
    return is_boolean(a) or is_boolean(b)


def _is_in(operand: Operand, values: pa.Array | None, how: Any) -> Truth:
    if not isinstance(operand, Column) or values is None:
        return UNKNOWN
    if family(values.type) is Family.FLOAT and values.type != decoded(operand.seen):
        return UNKNOWN
    match how:
        case {"nulls_equal": bool(nulls_equal), **rest} if not rest:
            found = is_in(operand, values, by_bits=False)
            return with_null_as(values.null_count > 0, operand, found) if nulls_equal else found
    return UNKNOWN


def _search(how: Any, operand: Operand, pattern: pa.Scalar) -> Operand:
    if family(pattern.type) not in (Family.TEXT, Family.BINARY) or not pattern.is_valid:
        return None
    data = pattern.as_buffer().to_pybytes()
    match how:
        case "StartsWith":
            return text.search("starts_with", operand, data)
        case "EndsWith":
            return text.search("ends_with", operand, data)
        case {"Contains": {"literal": literal}} if literal or data.isalnum():
            return text.search("contains", operand, data)
    return None
