"""What Python adds: a call that matches nothing, from Python and from Rust. Needs Cargo."""

import subprocess
import sys
from pathlib import Path
from statistics import median

from measure import job, milliseconds
from report import figure, print_table

from sections import Plan

CALLS = 2001
CARGO = ["cargo", "bench", "--quiet", "--locked", "-p", "skipstone", "--bench", "call", "--"]
CHECKOUT = Path(__file__).parents[2]


def run(plan: Plan) -> dict[str, float]:
    table, sql = plan.copies.get("written"), plan.copies.suite.matches_nothing
    print("building and running the Rust caller", file=sys.stderr)
    rust = float(subprocess.check_output([*CARGO, str(table), sql], cwd=CHECKOUT))
    python = job("sections.overhead.from_python", table, sql).value
    print_table(
        f"The overhead of Python on `{sql}`",
        ["From Python, ms", "From Rust, ms", "Difference, ms"],
        [[figure(python), figure(rust), f"{python - rust:.3f}"]],
    )
    return {"python_ms": python, "rust_ms": rust}


def from_python(path: Path, sql: str) -> float:
    import skipstone

    table = skipstone.dataset(path)
    return median(milliseconds(lambda: table.sql(sql).to_table()) for _ in range(CALLS))
