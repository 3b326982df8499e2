"""Whole statements, and whether two of their answers agree.

Sums of floats differ in their last digits, so answers are compared value by value, not by hashes.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa

Row: TypeAlias = tuple[float | str | None, ...]

TOLERANCE = 1e-6
# Some peers keep only a few digits in the mean or the quotient of decimals.
PEER_TOLERANCE = 1e-3

LAST_LIMIT = re.compile(r"\bLIMIT\s+\d+\s*$", re.IGNORECASE)


@dataclass(frozen=True)
class Statement:
    name: str
    text: str

    def sql(self, table: str = "t") -> str:
        return re.sub(r"\b(FROM|JOIN) t\b", lambda found: f"{found[1]} {table}", self.text)

    def unlimited(self) -> "Statement | None":
        """Without the LIMIT at its end, if it has one."""
        text, count = LAST_LIMIT.subn("", self.text)
        return replace(self, text=text) if count else None


def read(path: Path) -> dict[str, Statement]:
    """Each statement follows a comment of one word, which is its name."""
    _, *parts = re.split(r"^-- (\w+)\n", path.read_text(), flags=re.MULTILINE)
    texts = zip(parts[::2], parts[1::2], strict=True)
    return {name: Statement(name, text.strip().rstrip(";").strip()) for name, text in texts}


def rows(table: pa.Table) -> list[Row]:
    """Sorted, with every number and time as a float, since engines type them differently."""
    return sorted(zip(*map(_values, table.columns), strict=True), key=_rough)


def _values(column: pa.ChunkedArray) -> list[float | str | None]:
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        # As text, so that no tolerance applies.
        column = column.cast(pa.timestamp("us")).cast(pa.string())
    values = column.to_pylist()
    return [value if isinstance(value, str | None) else float(value) for value in values]


def _rough(row: Row) -> tuple[str, ...]:
    """Exact values come first, so that a last digit seldom decides the order."""
    is_exact = [not isinstance(value, float) or value.is_integer() for value in row]
    exact = [repr(value) for value, keep in zip(row, is_exact, strict=True) if keep]
    rest = [f"{value:.4e}" for value, keep in zip(row, is_exact, strict=True) if not keep]
    return (*exact, *rest)


def agree(left: list[Row], right: list[Row], tolerance: float) -> bool:
    def is_same(a: float | str | None, b: float | str | None) -> bool:
        if not isinstance(a, float) or not isinstance(b, float):
            return a == b
        if a.is_integer() and b.is_integer():
            return a == b
        return math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance) or repr(a) == repr(b)

    pairs = zip(left, right, strict=False)
    return len(left) == len(right) and all(
        len(a) == len(b) and all(map(is_same, a, b)) for a, b in pairs
    )


def are_among(some: list[Row], every: list[Row]) -> bool:
    return Counter(map(_rough, some)) <= Counter(map(_rough, every))
