"""A new process that imports an engine, opens its table and runs `point`. Files are cached."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from answers import Reference
from engines import ENGINES
from report import figure, print_table

from sections import Plan

ROUNDS = 5
SCRIPT = Path(__file__).parents[1] / "first_query.py"


def run(plan: Plan) -> dict[str, float]:
    copies, suite = plan.copies, plan.copies.suite
    for engine in plan.engines:
        copies.get(engine.copy)
    table = plan.reference_table()
    rows = Reference(table, suite, suite.queries()["point"]).digest.rows
    times: dict[str, list[float]] = {engine.name: [] for engine in plan.engines}
    for _ in range(1 + ROUNDS):
        for name, samples in times.items():
            samples.append(_time(name, [suite.name, str(copies.folder)], rows))
    # The first round fills the file cache.
    results = {name: median(samples[1:]) for name, samples in times.items()}
    print_table(
        "New process: import, open and `point`",
        ["Engine", "Median milliseconds"],
        ([ENGINES[name].label, figure(ms)] for name, ms in results.items()),
    )
    return results


def _time(engine: str, args: list[str], rows: int) -> float:
    """The milliseconds until the answer. Shutting down is not counted."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, SCRIPT, engine, *args], stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        printed = child.stdout.readline().decode().strip()
        elapsed = time.perf_counter() - start
    if printed != str(rows):
        sys.exit(f"error: {engine} in a new process printed {printed!r}, and not its {rows} rows")
    return elapsed * 1e3
