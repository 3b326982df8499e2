"""Markdown tables."""

import math
from collections.abc import Iterable, Sequence


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Columns that hold figures are aligned to the right."""
    body = list(rows)
    has_figures = [
        any(row[n].lstrip("*-")[:1].isdigit() for row in body) for n in range(len(header))
    ]
    print(f"\n## {title}\n\n| {' | '.join(header)} |")
    print(f"|{'|'.join('--:' if right else '---' for right in has_figures)}|")
    for row in body:
        print(f"| {' | '.join(row)} |", flush=True)


def figure(value: float | None) -> str:
    """Three significant digits, with no exponent."""
    if not value:
        return "" if value is None else "0"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def megabytes(size: int) -> str:
    return figure(size / 1e6)
