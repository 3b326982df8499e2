"""Sorting a copy of the table by its lookup key, within a memory limit."""

import shutil

from measure import job
from report import figure, print_table

from sections import Plan

LIMIT_MIB = 512


def run(plan: Plan) -> dict[str, float]:
    table, key = plan.copies.get("written"), plan.copies.suite.key
    with plan.copies.scratch() as path:
        shutil.copytree(table, path / "table")
        done = job("engines.skipstone.sort", path / "table", key, LIMIT_MIB << 20)
    print_table(
        f"`compact --sort-by {key}`",
        ["Memory limit, MiB", "Seconds", "Peak memory, MiB"],
        [[str(LIMIT_MIB), figure(done.seconds), figure(done.peak_bytes / 2**20)]],
    )
    return {"limit_bytes": LIMIT_MIB << 20, "seconds": done.seconds, "peak_bytes": done.peak_bytes}
