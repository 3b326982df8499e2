"""Building each secondary index, on a table that was just written."""

from typing import Any

from measure import job
from report import figure, megabytes, print_table

from sections import Plan

LABELS = {"skipstone": "Skipstone", "lance": "Lance"}


def run(plan: Plan) -> list[dict[str, Any]]:
    suite, source = plan.copies.suite, plan.copies.get("source")
    results, rows = [], []
    for module in filter(plan.has, LABELS):
        with plan.copies.scratch() as path:
            job(f"engines.{module}.load", source, path, suite)
            for column, kind in suite.secondary_indexes.items():
                done = job(f"engines.{module}.index", path, column, suite)
                names = [f"{kind.lower()} on `{column}`", LABELS[module]]
                sizes = {"peak_bytes": done.peak_bytes, "bytes": done.value}
                rows.append([*names, figure(done.seconds), *map(megabytes, sizes.values())])
                index = {"engine": module, "column": column, "kind": kind}
                results.append({**index, "seconds": done.seconds, **sizes})
    header = ["Index", "Engine", "Seconds", "Peak memory, MB", "Size, MB"]
    print_table("Secondary indexes", header, sorted(rows, key=lambda row: row[0]))
    return results
