"""Cold queries on S3, with a delay added to each request. Needs SeaweedFS's `weed`."""

import importlib
import sys
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import pyarrow as pa
import pyarrow.fs
from answers import Digest, Reference, digest
from engines import Engine
from measure import job
from report import figure, megabytes, print_table
from servers import seaweed
from servers.proxy import Proxy
from suites import EVENTS, Query, Suite

from sections import Plan

DELAY_SECONDS = 0.030
ENGINES = ("written", "lance", "datafusion-tuned", "polars-tuned")
URL = "s3://bench"
ROUNDS = 3
# A peer this many times slower than another decides no ratio, so it runs once.
OUTRUN = 1.5


@dataclass
class Run:
    ms: float
    requests: int
    bytes: int
    correct: bool


def run(plan: Plan) -> dict[str, Any]:
    if not seaweed.is_installed():
        print("skipped `remote`: SeaweedFS's `weed` is not on the PATH", file=sys.stderr)
        return {}
    copies, engines = plan.copies, [engine for engine in plan.engines if engine.name in ENGINES]
    folders = {engine.copy: copies.get(engine.copy) for engine in engines}
    with seaweed.serve(copies.folder / "s3", ["bench"]) as s3:
        for name, folder in folders.items():
            _upload(s3, folder, copies.folder / "s3" / f"{name}.uploaded")
        with Proxy(s3.port, DELAY_SECONDS) as proxy:
            storage = s3.options(proxy.port)
            results = {q.name: _compare(plan, engines, q, proxy, storage) for q in plan.queries}
            ours = [engine for engine in engines if engine.is_ours]
            points = [q for q in plan.queries if q.name == "point" and copies.suite is EVENTS]
            pairs = [replace(query, select="id, reading") for query in points]
            of_two = [_compare(plan, ours, query, proxy, storage) for query in pairs]
    _print(results, engines)
    for one in (run for runs in of_two for run in runs.values()):
        print(f"\nFor two numbers, `point` takes {_cell(one)}.")
    return {name: {e: asdict(run) for e, run in runs.items()} for name, runs in results.items()}


def _upload(s3: seaweed.S3, folder: Path, mark: Path) -> None:
    """Copies `folder` to the bucket, unless `mark` says that it is there as it now is."""
    made, files, there = str(folder.stat().st_mtime_ns), s3.files(), f"bench/{folder.name}"
    if mark.exists() and mark.read_text() == made:
        return
    print(f"uploading {folder.name}", file=sys.stderr)
    files.delete_dir_contents(there, missing_dir_ok=True)
    pyarrow.fs.copy_files(str(folder), there, destination_filesystem=files)
    if folder.name == "written":
        # A commit there gives the copy the hint that a table written to S3 has.
        job("engines.skipstone.recommit", f"s3://{there}", s3.options())
    mark.write_text(made)


def _compare(
    plan: Plan, engines: list[Engine], query: Query, proxy: Proxy, storage: dict[str, str]
) -> dict[str, Run]:
    print(f"timing {query.name}", file=sys.stderr)
    table, suite = plan.reference_table(), plan.copies.suite
    reference = Reference(table, suite, query)
    runs: dict[str, list[Run]] = {engine.name: [] for engine in engines}
    for round in range(ROUNDS):
        best = min(
            (r.ms for e in engines for r in runs[e.name] if r.correct and not e.is_ours), default=0
        )
        for engine in engines:
            if (
                round
                and not engine.is_ours
                and (runs[engine.name][0].ms > OUTRUN * best or not runs[engine.name][0].correct)
            ):
                continue
            proxy.requests.clear()
            ms, answer = job(
                "sections.remote.cold", engine, storage, suite, query, reference.schema
            ).value
            correct = reference.accepts(answer)
            if engine.is_ours and not correct:
                sys.exit(f"error: the table in S3 is wrong on `{query.name}`")
            correct = correct or Reference(table, suite, query, nan_highest=True).accepts(answer)
            read = sum(request.reply_bytes for request in proxy.requests)
            runs[engine.name].append(Run(ms, len(proxy.requests), read, correct))
    return {
        name: Run(median(r.ms for r in all), all[0].requests, all[0].bytes, all[0].correct)
        for name, all in runs.items()
    }


def cold(
    engine: Engine, storage: dict[str, str], suite: Suite, query: Query, schema: pa.Schema
) -> tuple[float, Digest]:
    """The milliseconds to open the table and answer, in a new process that has done its imports."""
    importlib.import_module(f"engines.{engine.module}")
    start = time.perf_counter()
    call, *_ = engine.connect_remote(URL, storage, suite)(query).values()
    answer = call()
    return (time.perf_counter() - start) * 1e3, digest(answer, query, schema)


def _cell(run: Run) -> str:
    figures = f"{figure(run.ms)} / {run.requests:,} / {megabytes(run.bytes)}"
    return figures if run.correct else f"{figures} (wrong)"


def _print(results: dict[str, dict[str, Run]], engines: list[Engine]) -> None:
    rows, ratios = [], []
    for name, runs in results.items():
        rows.append([name, *(_cell(runs[engine.name]) for engine in engines), ""])
        peers = [run.ms for engine, run in runs.items() if engine != "written" and run.correct]
        if peers and "written" in runs:
            ratios.append(min(peers) / runs["written"].ms)
            rows[-1][-1] = f"{ratios[-1]:.2f}"
    if ratios:
        rows.append(
            ["**Geometric mean**", *[""] * len(engines), f"**{geometric_mean(ratios):.2f}**"]
        )
    title = f"Cold on S3, with {DELAY_SECONDS * 1e3:.0f} ms a request: ms / requests / MB"
    print_table(title, ["Query", *(engine.label for engine in engines), "Ratio"], rows)
