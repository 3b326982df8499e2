"""Adopting the source files, beside reading them once."""

from typing import Any

from measure import job
from report import figure, megabytes, print_table

from sections import Plan

LABELS = {"skipstone": "Skipstone adopts the files", "datafusion": "DataFusion reads them"}


def run(plan: Plan) -> dict[str, Any]:
    source = plan.copies.get("source")
    plan.copies.warm_source()
    jobs = {}
    if plan.has("skipstone"):
        with plan.copies.scratch() as path:
            jobs["skipstone"] = job("engines.skipstone.adopt", source, path)
    if plan.has("datafusion"):
        jobs["datafusion"] = job("engines.datafusion.read_all", source)
    print_table(
        "Adopt",
        ["Work", "Seconds", "Peak memory, MB"],
        ([LABELS[name], figure(j.seconds), megabytes(j.peak_bytes)] for name, j in jobs.items()),
    )
    return {name: {"seconds": j.seconds, "peak_bytes": j.peak_bytes} for name, j in jobs.items()}
