"""Full-text search on `logs`, beside Lance and Tantivy."""

import json
import math
import shutil
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import pyarrow as pa
import pyarrow.dataset
import searches
from measure import job, milliseconds, new_process
from report import figure, megabytes, print_table
from searches import SEARCHES, Search, Searcher
from servers import seaweed
from servers.proxy import Proxy

from sections import Plan

LABELS = {"skipstone": "Skipstone", "lance": "Lance", "tantivy": "Tantivy"}
PEERS = ("lance", "tantivy")
ROUNDS = 5
RARE = SEARCHES[0]

_searcher: Searcher


def run(plan: Plan) -> dict[str, Any]:
    copies = plan.copies
    if copies.suite.data != "logs":
        print("skipped `search`, which runs on `--suite logs`", file=sys.stderr)
        return {}
    source = copies.get("source")
    paths = {engine: copies.folder / f"search-{engine}" for engine in LABELS}
    builds = {engine: _build(engine, source, path, 1) for engine, path in paths.items()}
    tenfold = copies.folder / "search-tenfold"
    _build("skipstone", source, tenfold, 10)
    tables = {engine: (engine, path) for engine, path in paths.items()}
    times = _time_all(tables, SEARCHES, plan.seconds)
    both = {"once": tables["skipstone"], "tenfold": ("skipstone", tenfold)}
    growth = _time_all(both, [RARE], plan.seconds, are_alike=False)[RARE.name]
    requests = _cold_requests(source, copies.folder)

    _print_builds(builds)
    _print_times(times)
    print(
        f"\nAt ten times the rows, `rare` takes {growth['tenfold'] / growth['once']:.2f} times as long."
    )
    if requests:
        print(f"Cold on S3 it takes {requests[0]} requests for scores, and {requests[1]} with ids.")
    return {"builds": builds, "times": times, "growth": growth, "cold_requests": requests}


def _build(engine: str, source: Path, path: Path, repeats: int) -> dict[str, dict[str, float]]:
    """Builds the index without positions and then with them, unless that was done."""
    record = path.with_suffix(".json")
    if not record.exists():
        print(f"building {path}", file=sys.stderr)
        shutil.rmtree(path, ignore_errors=True)
        job("searches.load", engine, source, path, repeats)
        builds = {}
        for with_position in [True] if engine == "tantivy" or repeats > 1 else [False, True]:
            done = job("searches.index", engine, source, path, with_position)
            sizes = {"peak_bytes": done.peak_bytes, "bytes": done.value}
            builds["yes" if with_position else "no"] = {"seconds": done.seconds, **sizes}
        record.write_text(json.dumps(builds))
    return dict(json.loads(record.read_text()))


def _connect(engine: str, path: Path) -> None:
    global _searcher
    _searcher = searches.connect(engine, path)


def _scores(search: Search) -> list[float]:
    """Or the count."""
    result = _searcher(search)()
    if isinstance(result, pa.Table):
        return list(result["_score"].to_pylist())
    return [result] if isinstance(result, int) else [score for _, score in result]


def _time(search: Search, seconds: float) -> list[float]:
    call = _searcher(search)
    deadline = time.perf_counter() + seconds
    times = [milliseconds(call)]
    while time.perf_counter() < deadline:
        times.append(milliseconds(call))
    return times


def _time_all(
    tables: dict[str, tuple[str, Path]],
    chosen: list[Search],
    seconds: float,
    are_alike: bool = True,
) -> dict[str, dict[str, float]]:
    """By search and table, the median milliseconds. The tables take turns."""
    results = {}
    with ExitStack() as stack:
        processes = {name: stack.enter_context(new_process()) for name in tables}
        for name, process in processes.items():
            process.submit(_connect, *tables[name]).result()
        for search in chosen:
            print(f"timing {search.name}", file=sys.stderr)
            scores = {name: it.submit(_scores, search).result() for name, it in processes.items()}
            if are_alike:
                _require_agreement(search, scores)
            times: dict[str, list[float]] = {name: [] for name in tables}
            for _ in range(ROUNDS):
                for name, process in processes.items():
                    times[name] += process.submit(_time, search, seconds / ROUNDS).result()
            results[search.name] = {name: median(all) for name, all in times.items()}
    return results


def _require_agreement(search: Search, scores: dict[str, list[float]]) -> None:
    ours = scores["skipstone"]
    for peer in PEERS:
        theirs = scores[peer]
        # Tantivy scores a phrase by how often it comes, and not by its words.
        has_own_scores = peer == "tantivy" and search.phrase and search.limit
        are_close = all(
            math.isclose(*pair, rel_tol=1e-4) for pair in zip(ours, theirs, strict=False)
        )
        if len(ours) != len(theirs) or not (are_close or has_own_scores):
            sys.exit(f"error: on `{search.name}` we find {ours[:10]}, and {peer} {theirs[:10]}")


def _cold_requests(source: Path, folder: Path) -> list[int]:
    """What a new process sends for a rare word: without any column, and with `id`."""
    if not seaweed.is_installed():
        print("skipped the cold search: SeaweedFS's `weed` is not on the PATH", file=sys.stderr)
        return []
    counts = []
    with seaweed.serve(folder / "s3", ["bench"]) as s3:
        job("sections.search.write_remote", source, s3.options())
        with Proxy(s3.port, 0) as proxy:
            for columns in [["_score"], ["id", "_score"]]:
                proxy.requests.clear()
                job("sections.search.search_remote", columns, s3.options(proxy.port))
                counts.append(len(proxy.requests))
    return counts


def write_remote(source: Path, storage: dict[str, str]) -> None:
    import skipstone

    rows = pyarrow.dataset.dataset(source).to_table(columns=searches.COLUMNS)
    table = skipstone.write_dataset(
        rows, "s3://bench/search", mode="overwrite", storage_options=storage
    )
    table.create_scalar_index("message", "INVERTED", with_position=True)


def search_remote(columns: list[str], storage: dict[str, str]) -> None:
    import skipstone

    table = skipstone.dataset("s3://bench/search", storage_options=storage)
    table.to_table(columns, limit=RARE.limit, full_text_query=RARE.any_of)


def _print_builds(builds: dict[str, dict[str, dict[str, float]]]) -> None:
    rows = [
        [positions, LABELS[engine], figure(done["seconds"])]
        + [megabytes(int(done[size])) for size in ("peak_bytes", "bytes")]
        for positions in ("no", "yes")
        for engine, all in builds.items()
        if (done := all.get(positions))
    ]
    header = ["Positions", "Engine", "Seconds", "Peak memory, MB", "Size, MB"]
    print_table("The inverted index on `message`", header, rows)


def _print_times(times: dict[str, dict[str, float]]) -> None:
    def ratio(name: str, peer: str) -> float:
        return times[name][peer] / times[name]["skipstone"]

    header = ["Search", "Skipstone, ms"]
    means = ["**Geometric mean**", ""]
    rows = {name: [name, figure(ms["skipstone"])] for name, ms in times.items()}
    for peer in PEERS:
        header += [f"{LABELS[peer]}, ms", "Ratio"]
        means += ["", f"**{geometric_mean(ratio(name, peer) for name in times):.2f}**"]
        for name, row in rows.items():
            row += [figure(times[name][peer]), f"{ratio(name, peer):.2f}"]
    print_table("Each peer's time over ours", header, [*rows.values(), means])
