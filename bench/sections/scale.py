"""The same queries on more rows, more fragments and more appends. Only for `events`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import events
import numpy as np
import pyarrow as pa
from measure import job, milliseconds
from report import figure, print_table
from suites import EVENTS

from sections import Plan

FACTOR = 10
FEW_FRAGMENTS, MANY_FRAGMENTS = 20, 10_000
FEW_APPENDS, MANY_APPENDS, APPEND_ROWS = 10, 1000, 1000
ROUNDS, CALLS = 9, 101


def run(plan: Plan) -> dict[str, list[float]]:
    if plan.copies.suite is not EVENTS:
        return {}
    rows, queries = plan.copies.rows, {name: q.sql() for name, q in EVENTS.queries().items()}
    results: dict[str, list[float]] = {}

    def compare(what: str, names: list[str], build: str, *sizes: tuple[object, ...]) -> None:
        print(f"making tables with {what}", file=sys.stderr)
        with plan.copies.scratch() as scratch:
            paths = [scratch / "less", scratch / "more"]
            for path, size in zip(paths, sizes, strict=True):
                job(f"sections.scale.{build}", path, *size)
            for name in names:
                times = job("sections.scale.measure", paths, queries[name]).value
                results[f"`{name}`, ms: {what}"] = times
            if "count_wide" in names:
                peaks = [job("sections.scale.stream", path).peak_bytes for path in paths]
                results[f"A streaming scan's peak, MB: {what}"] = [peak / 1e6 for peak in peaks]

    names = ["point", "needle", "count_wide"]
    compare(f"{rows:,} and {FACTOR * rows:,} rows", names, "narrow", (rows,), (FACTOR * rows,))
    source = plan.copies.get("source")
    sizes = [(source, rows // count) for count in (FEW_FRAGMENTS, MANY_FRAGMENTS)]
    compare(f"{FEW_FRAGMENTS} and {MANY_FRAGMENTS:,} fragments", ["point"], "split", *sizes)
    what = f"{FEW_APPENDS} and {MANY_APPENDS:,} appends"
    compare(what, ["needle"], "appended", (FEW_APPENDS,), (MANY_APPENDS,))
    print_table(
        "Growth",
        ["Measure", "Less", "More", "Ratio"],
        ([name, *map(figure, (less, more, more / less))] for name, (less, more) in results.items()),
    )
    return results


def _batches(rows: int, step: int) -> Iterator[pa.RecordBatch]:
    """The columns of `events` that the queries filter on. The needle is in the first batch."""
    rng, needle = np.random.default_rng(1), EVENTS.queries()["needle"].where.split("'")[1]
    for first in range(0, rows, step):
        ids = np.arange(first, min(rows, first + step))
        times = events.START_US + ids * events.STEP_US - rng.integers(0, 60_000_000, len(ids))
        traces = events.hex_strings(rng, len(ids))
        if first == 0:
            traces = pa.concat_arrays([traces[1:], pa.array([needle])])
        yield pa.record_batch({"id": ids, "ts": pa.array(times, "timestamp[us]"), "trace": traces})


def narrow(path: Path, rows: int) -> None:
    import skipstone

    table = skipstone.write_dataset(_batches(rows, events.ROWS_PER_FILE), path)
    table.create_scalar_index("trace", "BTREE")


def split(path: Path, source: Path, file_rows: int) -> None:
    import skipstone

    skipstone.write_dataset(source, path, max_rows_per_file=file_rows)


def appended(path: Path, appends: int) -> None:
    import skipstone

    batches = _batches((appends + 1) * APPEND_ROWS, APPEND_ROWS)
    table = skipstone.write_dataset(next(batches), path)
    table.create_scalar_index("trace", "BTREE")
    for batch in batches:
        table.insert(batch)


def measure(paths: list[Path], sql: str) -> list[float]:
    """The median milliseconds on each table. They take turns."""
    import skipstone

    tables = [skipstone.dataset(path) for path in paths]
    answers = [table.sql(sql).to_table() for table in tables]
    if any(len(answer) != 1 for answer in answers):
        sys.exit(f"error: `{sql}` did not give one row from each table: are there enough rows?")

    def calls(table: skipstone.Dataset) -> float:
        return median(milliseconds(lambda: table.sql(sql).to_table()) for _ in range(CALLS))

    rounds = [[calls(table) for table in tables] for _ in range(ROUNDS)]
    return [median(times) for times in zip(*rounds, strict=True)]


def stream(path: Path) -> None:
    import skipstone

    for _ in skipstone.dataset(path).to_batches():
        pass
