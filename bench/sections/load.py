"""Writing a table from the source files, zone maps included."""

from typing import Any

from measure import folder_bytes, job
from report import figure, megabytes, print_table

from sections import Plan

LABELS = {"skipstone": "Skipstone", "lance": "Lance, with four zone maps"}


def run(plan: Plan) -> dict[str, Any]:
    source = plan.copies.get("source")
    results: dict[str, Any] = {"source": {"bytes": folder_bytes(source)}}
    rows = []
    for module in filter(plan.has, LABELS):
        plan.copies.warm_source()
        with plan.copies.scratch() as path:
            done = job(f"engines.{module}.load", source, path, plan.copies.suite)
            size = folder_bytes(path)
        results[module] = {"seconds": done.seconds, "peak_bytes": done.peak_bytes, "bytes": size}
        rows.append(
            [LABELS[module], figure(done.seconds), *map(megabytes, (done.peak_bytes, size))]
        )
    rows.append(["The source files", "", "", megabytes(results["source"]["bytes"])])
    print_table("Load", ["Engine", "Seconds", "Peak memory, MB", "Size, MB"], rows)
    return results
