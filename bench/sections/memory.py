"""Large statements within a memory limit, beside the same without one."""

import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
from measure import job
from report import figure, print_table

from sections import Plan

ROWS = 20_000_000
LIMIT_MIB = 256

HALF = f"(SELECT * FROM t WHERE id < {ROWS // 2})"
STATEMENTS = {
    "GROUP BY, 20 million groups": (
        "SELECT count(*), sum(n) FROM (SELECT k, count(*) AS n FROM t GROUP BY k)"
    ),
    "DISTINCT, of a number and a text": "SELECT count(*) FROM (SELECT DISTINCT k, s FROM t)",
    "A full sort": "SELECT k, s FROM t ORDER BY k",
    "A join of two sides of 10 million": (
        f"SELECT count(*), sum(a.id + b.id) FROM {HALF} a JOIN {HALF} b ON a.s = b.s"
    ),
    "A MERGE of 5 million": (
        f"MERGE INTO t USING (SELECT * FROM t WHERE id < {ROWS // 4}) AS new ON t.k = new.k "
        "WHEN MATCHED THEN UPDATE SET id = -1"
    ),
}


def run(plan: Plan) -> dict[str, list[float]]:
    results = {}
    with plan.copies.scratch() as path:
        job("sections.memory.write", path / "table")
        for name, sql in STATEMENTS.items():
            runs = []
            for limit in (None, LIMIT_MIB << 20):
                shutil.copytree(path / "table", path / "copy")
                runs.append(job("sections.memory.answer", path / "copy", sql, limit))
                shutil.rmtree(path / "copy")
            free, limited = runs
            if free.value != limited.value:
                raise SystemExit(f"error: {name} gave {limited.value}, and not {free.value}")
            ratio = limited.seconds / free.seconds
            results[name] = [free.seconds, limited.seconds, ratio, limited.peak_bytes / 2**20]
    print_table(
        f"Within {LIMIT_MIB} MiB",
        ["Statement", "No limit, s", "Limit, s", "Ratio", "Peak memory, MiB"],
        ([name, *map(figure, figures)] for name, figures in results.items()),
    )
    return results


def write(path: Path) -> None:
    import skipstone

    keys = pa.array(np.random.default_rng(1).permutation(ROWS) * 1009)
    skipstone.write_dataset({"id": np.arange(ROWS), "k": keys, "s": keys.cast(pa.string())}, path)


def answer(path: Path, sql: str, limit: int | None) -> object:
    """What stands for the result, which is not held: its first column's sum, weighted by place."""
    import skipstone

    # The usual temporary folder may be in memory, which would hide what is spilled.
    os.environ["TMPDIR"] = str(path.parent)
    table = skipstone.dataset(path)
    query = table.sql(sql, memory_limit=limit)
    if sql.startswith("MERGE"):
        query.execute()
        return skipstone.dataset(path).count_rows("id = -1")
    rows = total = 0
    for batch in query.to_batches():
        places = np.arange(rows + 1, rows + 1 + len(batch))
        total += int(batch.column(0).to_numpy() @ places)
        rows += len(batch)
    return rows, total % 2**64
