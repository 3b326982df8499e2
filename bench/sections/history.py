"""A commit and an open, in a table with a long history beside one with a short one."""

import sys
from pathlib import Path
from statistics import mean, median

from measure import job, milliseconds
from report import figure, print_table

from sections import Plan

SHORT, LONG = 100, 10_000
# A multiple of the periods at which commits harvest zones and seal a chunk.
COMMITS = 64
OPENS = 201
LABELS = {"commit": "Append, median", "commit_mean": "Append, mean", "open": "Open, median"}


def run(plan: Plan) -> dict[int, dict[str, float]]:
    # `--rows` below the suite's own makes a quick trial.
    long = max(2 * SHORT, min(LONG, LONG * plan.copies.rows // plan.copies.suite.rows))
    results = {}
    for versions in (SHORT, long):
        print(f"making {versions:,} versions", file=sys.stderr)
        with plan.copies.scratch() as path:
            job("sections.history.grow", path, versions)
            results[versions] = job("sections.history.measure", path).value
    rows = []
    for key, label in LABELS.items():
        few, many = results[SHORT][key], results[long][key]
        rows.append([label, *map(figure, (few, many, many / few))])
    header = ["Work", f"At {SHORT}, ms", f"At {long:,}, ms", "Ratio"]
    print_table("Versions and fragments", header, rows)
    return results


def grow(path: Path, versions: int) -> None:
    for version in range(versions):
        _append(path, version)


def measure(path: Path) -> dict[str, float]:
    import skipstone

    opens = [milliseconds(lambda: skipstone.dataset(path)) for _ in range(OPENS)]
    commits = [milliseconds(lambda: _append(path, 0)) for _ in range(COMMITS)]
    return {"commit": median(commits), "commit_mean": mean(commits), "open": median(opens)}


def _append(path: Path, version: int) -> None:
    """Opens the table, and adds ten rows."""
    import skipstone

    skipstone.write_dataset({"id": range(10 * version, 10 * version + 10)}, path, mode="append")
