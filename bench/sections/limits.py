"""Long filters and wide tables, each against a tenth of its size."""

import itertools
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from measure import uncached
from report import figure, print_table

from sections import Plan

ROUNDS = 3
ROWS = 200_000


def run(plan: Plan) -> dict[str, list[float]]:
    with plan.copies.scratch() as path:
        less, more = (_measure(path / str(scale), scale) for scale in (1, 10))
    print_table(
        "Ten times the size",
        ["Work", "A tenth, ms", "Whole, ms", "Ratio"],
        ([name, *map(figure, (ms, more[name], more[name] / ms))] for name, ms in less.items()),
    )
    return {name: [ms, more[name]] for name, ms in less.items()}


def _measure(folder: Path, scale: int) -> dict[str, float]:
    import skipstone

    shuffled = [row * 7919 % ROWS for row in range(ROWS)]
    long = skipstone.write_dataset({"id": range(ROWS), "x": shuffled}, folder / "long")
    values, terms = range(0, 20_000 * scale, 2), range(500 * scale)
    filters = {
        "An IN list of 100,000 values": (f"x IN ({','.join(map(str, values))})", len(values)),
        "An OR of 5,000 equalities": (" OR ".join(f"x = {n}" for n in terms), len(terms)),
        "An OR of 5,000 pairs": (
            " OR ".join(f"x = {shuffled[n]} AND id < {n + 1}" for n in terms),
            len(terms),
        ),
    }
    results = {
        name: _time(partial(_count, long, text), rows) for name, (text, rows) in filters.items()
    }
    columns = pa.table({f"c{n}": range(1000) for n in terms})
    paths = (folder / f"wide{n}" for n in itertools.count())
    results["Writing 5,000 columns"] = _time(
        lambda: len(skipstone.write_dataset(columns, next(paths))), 1000
    )
    results["Opening those, and reading a row"] = _time(
        lambda: len(skipstone.dataset(folder / "wide0").to_table(filter="c7 = 5")), 1
    )
    wide = skipstone.dataset(folder / "wide0")
    merge = "MERGE INTO t USING t AS s ON t.c0 = s.c0 WHEN MATCHED THEN UPDATE SET *"
    for name, sql in {
        "Planning an ORDER BY of those": "SELECT * FROM t ORDER BY c1 + 1",
        "Planning an UPDATE": "UPDATE t SET c1 = c2 + 1 WHERE c3 < 5",
        "Planning a MERGE": merge,
    }.items():
        results[name] = _time(partial(_explain, wide.sql(sql)), 0)
    return results


def _count(table: Any, text: str) -> int:
    return int(table.count_rows(uncached(text)))


def _explain(query: Any) -> int:
    """It gives no rows."""
    query.explain()
    return 0


def _time(work: Callable[[], int], rows: int) -> float:
    """The least milliseconds of a few runs."""
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        if (found := work()) != rows:
            raise SystemExit(f"error: expected {rows} rows, and got {found}")
        times.append(time.perf_counter() - start)
    return min(times) * 1e3
