"""What pyarrow's compute functions mean."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

import pyarrow as pa

from . import text
from .compare import compare, nan_is_unordered
from .membership import is_in, with_null_as
from .operands import (
    Column,
    Operand,
    cast,
    child,
    is_boolean,
    is_finite,
    is_infinite,
    is_nan,
    is_valid,
    truth,
)
from .truth import UNKNOWN, Truth
from .values import Family, decoded, family, grid

_COMPARISONS = {
    "equal": "=",
    "not_equal": "<>",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_CONNECTIVES: dict[str, Callable[[Truth, Truth], Truth]] = {
    "and_kleene": Truth.__and__,
    "or_kleene": Truth.__or__,
    "and_not_kleene": lambda a, b: a & ~b,
    "and": Truth.strict_and,
    "or": lambda a, b: ~(~a).strict_and(~b),
    "and_not": lambda a, b: a.strict_and(~b),
    "xor": Truth.__xor__,
}
_TESTS: dict[str, Callable[[Operand], Truth]] = {
    "invert": lambda operand: ~truth(operand),
    "is_valid": is_valid,
    "true_unless_null": lambda operand: Truth(is_valid(operand).true, False),
    "is_nan": is_nan,
    "is_finite": is_finite,
    "is_inf": is_infinite,
}
_SEARCHES: dict[str, Callable[[Operand, bytes], Truth]] = {
    "starts_with": functools.partial(text.search, "starts_with"),
    "ends_with": functools.partial(text.search, "ends_with"),
    "match_substring": functools.partial(text.search, "contains"),
    "match_like": text.like,
}
# Values of SetLookupOptions.null_matching_behavior.
_MATCH, _SKIP = 0, 1


def call(name: str, arguments: list[Operand], options: pa.StructScalar | None) -> Operand:
    """The result of the function `name`."""
    match arguments:
        case [left, right] if name in _COMPARISONS:
            return compare(left, _COMPARISONS[name], right, nan_is_unordered)
        case [left, right] if name in _CONNECTIVES:
            return _CONNECTIVES[name](truth(left), truth(right))
        case [operand] if name in _TESTS:
            return _TESTS[name](operand)
        case [operand] if name == "is_null":
            return _is_null(operand, options is not None and options["nan_is_null"].as_py())
        case [test, a, b] if name == "if_else" and (is_boolean(a) or is_boolean(b)):
            return truth(test).choose(truth(a), truth(b))
        case _ if name == "coalesce" and any(map(is_boolean, arguments)):
            return functools.reduce(Truth.fill_null, map(truth, arguments))
        case [operand] if options is not None:
            return _with_options(name, operand, options)
    return None


def _with_options(name: str, operand: Operand, options: pa.StructScalar) -> Operand:
    if name == "is_in":
        return _is_in(operand, options)
    if name == "cast":
        return _cast(operand, options)
    if name == "struct_field":
        return _struct_field(operand, options["field_ref"].as_py())
    if name in _SEARCHES and not options["ignore_case"].as_py():
        return _SEARCHES[name](operand, options["pattern"].as_buffer().to_pybytes())
    return None


def _is_null(operand: Operand, nan_is_null: bool) -> Truth:
    null = ~is_valid(operand)
    if not nan_is_null or isinstance(operand, Truth):
        return null
    if isinstance(operand, Column) and family(operand.type) is not Family.OTHER:
        if family(operand.type) is not Family.FLOAT:
            return null
        # Releases differ on whether they look for NaN in a dictionary.
        if not pa.types.is_dictionary(operand.seen):
            return null | is_nan(operand)
    return null | UNKNOWN


def _is_in(operand: Operand, options: pa.StructScalar) -> Truth:
    values, nulls = options["value_set"].values, options["null_matching_behavior"].as_py()
    if not isinstance(operand, Column) or nulls not in (_MATCH, _SKIP):
        return UNKNOWN
    seen = decoded(operand.seen)
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if values.type != seen and not pa.types.is_null(values.type):
        kinds = {family(seen), family(values.type)}
        alike = ({Family.NUMBER, Family.FLOAT}, {Family.TEXT, Family.BINARY})
        if len(kinds) > 1 and kinds not in alike:
            return UNKNOWN
        # pyarrow casts the list if it can, though that may round it, and otherwise the column.
        try:
            values = values.cast(seen)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if len(kinds) > 1 or not grid(seen) or pa.types.is_date(values.type):
                return UNKNOWN
    found = is_in(operand, values, by_bits=True)
    return with_null_as(nulls == _MATCH and values.null_count > 0, operand, found)


def _cast(operand: Operand, options: pa.StructScalar) -> Operand:
    to = options.type.field("to_type").type
    if isinstance(operand, pa.Scalar):
        return operand if operand.type == to else None
    safe = not any(options[name].as_py() for name in options if name.startswith("allow_"))
    # Even a safe cast to a date drops the time of day.
    return cast(operand, to, safe and not pa.types.is_date(to))


def _struct_field(operand: Operand, path: str) -> Operand:
    """`path` is a run of `.name` and `[index]`, with backslashes as escapes."""
    for name, index in re.findall(r"\.((?:\\.|[^.[\\])*)|\[(\d+)\]", path, re.DOTALL):
        if not (isinstance(operand, Column) and pa.types.is_struct(operand.type)):
            return None
        if not index:
            operand = child(operand, re.sub(r"\\(.)", r"\1", name, flags=re.DOTALL))
        elif int(index) < operand.type.num_fields:
            operand = child(operand, operand.type.field(int(index)).name)
        else:
            return None
    return operand
