"""Searches in strings."""

from __future__ import annotations

import re

import pyarrow as pa

from .compare import compare, nan_is_unordered
from .operands import Column, Operand
from .sql import Term
from .truth import UNKNOWN, Truth
from .values import Family, family


def search(function: str, operand: Operand, pattern: bytes) -> Truth:
    """`function` is `starts_with`, `ends_with` or `contains`."""
    if not isinstance(operand, Column):
        return UNKNOWN
    if family(operand.type) is Family.BINARY and function == "starts_with":
        return _binary_prefix(operand, pattern)
    return _test(operand, f"{function}({operand.sql}, ", pattern)


def like(operand: Operand, pattern: bytes) -> Truth:
    """LIKE, in which `%` and `_` also match line ends."""
    if not isinstance(operand, Column):
        return UNKNOWN
    if family(operand.type) is Family.TEXT and b"\\" not in pattern:
        return _test(operand, f"({operand.sql} LIKE ", pattern)
    # Engines differ on escapes, but not on what comes before the first.
    return search("starts_with", operand, re.split(rb"[%_\\]", pattern)[0]) & UNKNOWN


def _test(column: Column, opening: str, pattern: bytes) -> Truth:
    if family(column.type) is not Family.TEXT:
        return UNKNOWN
    try:
        term: Term = [opening, pa.scalar(pattern.decode(), column.type), ")"]
    except UnicodeError:
        return UNKNOWN
    return Truth(term, ["(NOT ", *term, ")"])


def _binary_prefix(column: Column, prefix: bytes) -> Truth:
    found = compare(column, ">=", pa.scalar(prefix, pa.binary()), nan_is_unordered)
    if stem := prefix.rstrip(b"\xff"):
        end = pa.scalar(stem[:-1] + bytes([stem[-1] + 1]), pa.binary())
        found &= compare(column, "<", end, nan_is_unordered)
    return found
