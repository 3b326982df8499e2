"""A table that nobody looks after: many small appends, racing writers, and a new column."""

import os
import random
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean, median
from typing import Any

import pyarrow as pa
from measure import job, milliseconds
from report import figure, print_table

from sections import Plan

APPENDS = 10_000
ROWS = 100
# One append in so many brings a key that no earlier line had.
NEW_KEY_EVERY = 250
RACE_SECONDS = 60
WRITERS = 4
QUERIES = {
    "A point query": "SELECT * FROM t WHERE id = {id}",
    "A day's count": "SELECT count(*) FROM t WHERE ts >= '{day}' AND ts < '{next_day}'",
}
START = datetime(2026, 1, 1)
APPEND_EVERY = timedelta(minutes=5)


def run(plan: Plan) -> dict[str, Any]:
    # `--rows` below the suite's own makes a quick trial.
    share = min(1, plan.copies.rows / plan.copies.suite.rows)
    appends = max(100, round(APPENDS * share))
    with plan.copies.scratch() as path:
        print(f"appending {appends:,} times", file=sys.stderr)
        grown = job("sections.upkeep.grow", path, appends).value
        race = job("sections.upkeep.race", path / "raced", max(2, RACE_SECONDS * share)).value
        growth = job("sections.upkeep.add_column", path / "images").value
    rows = [[name, *map(figure, (*pair, pair[1] / pair[0]))] for name, pair in grown["ms"].items()]
    print_table("Upkeep", ["Query", "One load, ms", f"{appends:,} appends, ms", "Ratio"], rows)
    print(f"Mean append {figure(grown['append'])} ms, leaving {grown['fragments']} fragments.")
    print(f"Racing: {race}. A new column grew its table by {figure(growth)} times its size.")
    return {"grown": grown, "race": race, "growth": growth}


def batches(appends: int) -> Iterator[pa.Table]:
    """Log lines, each with two of the keys that are in use at its time."""
    rng = random.Random(0)
    for nth in range(appends):
        ids = range(nth * ROWS, (nth + 1) * ROWS)
        newest = nth // NEW_KEY_EVERY
        keys = {f"k{key}": [rng.randrange(100) for _ in ids] for key in (newest, newest + 1)}
        times = [START + APPEND_EVERY * id / ROWS for id in ids]
        messages = [f"request {rng.randrange(10**6)}" for _ in ids]
        attrs = pa.table(keys).to_struct_array()
        yield pa.table({"id": ids, "ts": times, "message": messages, "attrs": attrs})


def grow(path: Path, appends: int) -> dict[str, Any]:
    import skipstone

    times = []
    for batch in batches(appends):
        start = time.perf_counter()
        grown = skipstone.write_dataset(batch, path / "grown", mode="append", schema_mode="merge")
        times.append((time.perf_counter() - start) * 1000)
    loaded = skipstone.write_dataset(grown, path / "loaded")
    rng = random.Random(0)
    found: dict[str, list[list[float]]] = {name: [[], []] for name in QUERIES}
    for _ in range(200):
        id = rng.randrange(appends * ROWS)
        day = (START + APPEND_EVERY * id / ROWS).date()
        for name, sql in QUERIES.items():
            text = sql.format(id=id, day=day, next_day=day + timedelta(1))
            queries = [table.sql(text) for table in (loaded, grown)]
            if queries[0].to_table() != queries[1].to_table():
                sys.exit(f"error: the tables differ on {text}")
            for samples, query in zip(found[name], queries, strict=True):
                samples.append(milliseconds(query.to_table))
    medians = {name: list(map(median, pair)) for name, pair in found.items()}
    return {"ms": medians, "append": mean(times), "fragments": grown.info()["fragments"]}


def race(path: Path, seconds: float) -> dict[str, int]:
    """Writers add to a few counters and delete rows, while a compactor sorts the table."""
    import skipstone

    rows = 200_000
    skipstone.write_dataset({"id": range(rows), "n": [0] * rows}, path, sort_by="id")
    end = time.monotonic() + seconds

    def work(nth: int) -> tuple[int, int]:
        rng = random.Random(nth)
        table = skipstone.dataset(path)
        done = conflicts = 0
        while time.monotonic() < end:
            try:
                if nth == WRITERS:
                    table.checkout_latest()
                    done += table.optimize.compact_files().fragments_removed > 0
                else:
                    table.delete(f"id = {rng.randrange(10, rows)}")
                    table.update({"n": "n + 1"}, f"id = {rng.randrange(10)}")
                    done += 1
            except skipstone.errors.ConflictError:
                conflicts += 1
        return done, conflicts

    with ThreadPoolExecutor(WRITERS + 1) as threads:
        done, conflicts = zip(*threads.map(work, range(WRITERS + 1)), strict=True)
    counted = skipstone.dataset(path).sql("SELECT sum(n) FROM t").to_table()[0][0].as_py()
    updates = sum(done[:WRITERS])
    counts = {"updates": updates, "compactions": done[WRITERS], "conflicts": sum(conflicts)}
    return counts | {"lost": updates - int(counted)}


def add_column(path: Path) -> float:
    """The bytes that a column of scores adds to a table of images, over those of its values."""
    import skipstone

    def size() -> int:
        return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())

    rows = range(100_000)
    table = skipstone.write_dataset({"image": [os.urandom(2000) for _ in rows]}, path)
    scores = pa.table({"score": [random.random() for _ in rows]})
    before = size()
    table.add_columns(scores)
    return float((size() - before) / scores.nbytes)
