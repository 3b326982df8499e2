"""What opening, appending and a point query cost over a million fragments, against a thousand.

One segment's fragments exist. The others are only in the fragment list and in the roll-ups, which
are written here as docs/format.md says, and which a commit then moves into its trees.
"""

import base64
import json
import secrets
import sys
import time
import zlib
from pathlib import Path
from statistics import mean, median
from typing import Any

import events
import numpy as np
import pyarrow.fs
import skipstone
from measure import job, milliseconds
from report import figure, print_table
from servers import seaweed
from servers.proxy import Proxy
from suites import EVENTS

from sections import Plan
from sections.remote import DELAY_SECONDS

SIZES = (1000, 1_000_000)
SEGMENT_FRAGMENTS, CHUNK_FRAGMENTS = 100, 1024
# With fewer there is no tree, and a query opens each.
LEAST_SEGMENTS = 20
# As many zones as a fragment of a million rows has.
REAL_ROWS, ZONE_ROWS, CLAIMED_ROWS = 1 << 16, 512, 1 << 20
WANTED = 2_222_222
ROUNDS, APPENDS = 5, 48

Json = dict[str, Any]


def run(plan: Plan) -> dict[str, list[float]]:
    if plan.copies.suite is not EVENTS or not seaweed.is_installed():
        print("skipped `planning`: it needs `events`, and SeaweedFS's `weed`", file=sys.stderr)
        return {}
    results: dict[str, list[float]] = {}
    with plan.copies.scratch() as scratch, seaweed.serve(scratch / "s3", ["bench"]) as s3:
        for size in SIZES:
            print(f"making a table of {size:,} fragments", file=sys.stderr)
            path, url = scratch / str(size), f"s3://bench/{size}"
            job("sections.planning.make", path, size)
            pyarrow.fs.copy_files(str(path), url[5:], destination_filesystem=s3.files())
            skipstone.dataset(url, storage_options=s3.options()).update_config({"copied": "yes"})
            with Proxy(s3.port, DELAY_SECONDS) as proxy:
                figures = _measure(str(path), url, s3.options(proxy.port), proxy)
            for name, value in figures.items():
                results.setdefault(name, []).append(value)
    rows = [
        [name, *map(figure, both), f"{both[1] / both[0]:.2f}"] for name, both in results.items()
    ]
    print_table("Planning", ["Fragments", *(f"{size:,}" for size in SIZES), "Ratio"], rows)
    return results


def _measure(path: str, url: str, storage: dict[str, str], proxy: Proxy) -> dict[str, float]:
    figures: dict[str, float] = {}
    for place, uri in [("S3", url), ("disk", path)]:
        for what in ["open", "query", "append"]:
            times = []
            for _ in range(1 if what == "append" else ROUNDS):
                proxy.requests.clear()
                times.append(job(f"sections.planning.{what}_ms", uri, storage).value)
            label = {"open": "An open", "query": "A cold point query", "append": "An append"}[what]
            figures[f"{label}, {place}: ms"] = median(times)
            if place == "S3":
                calls = APPENDS if what == "append" else 1
                read = sum(request.reply_bytes for request in proxy.requests)
                figures[f"{label}, S3: requests"] = len(proxy.requests) / calls
                figures[f"{label}, S3: KB read"] = read / calls / 1e3
    return figures


def open_ms(uri: str, storage: dict[str, str]) -> float:
    return milliseconds(lambda: skipstone.dataset(uri, storage_options=storage))


def query_ms(uri: str, storage: dict[str, str]) -> float:
    start = time.perf_counter()
    table = skipstone.dataset(uri, storage_options=storage)
    found = table.sql(f"SELECT id, reading FROM t WHERE id = {WANTED}").to_table()
    elapsed = time.perf_counter() - start
    if found["id"].to_pylist() != [WANTED]:
        sys.exit("error: the point query is wrong")
    return elapsed * 1e3


def append_ms(uri: str, storage: dict[str, str]) -> float:
    """The mean, which has the appends that gather and harvest."""
    rows = events.events(0, 1000, np.random.default_rng(1))

    def append() -> object:
        return skipstone.write_dataset(rows, uri, mode="append", storage_options=storage)

    return mean(milliseconds(append) for _ in range(APPENDS))


def make(path: Path, size: int) -> None:
    per_segment = min(SEGMENT_FRAGMENTS, size // LEAST_SEGMENTS)
    rows = events.events(0, per_segment * REAL_ROWS, np.random.default_rng(1))
    skipstone.write_dataset(rows, path, max_rows_per_file=REAL_ROWS, zone_rows=ZONE_ROWS)
    (file,) = (path / "_versions").iterdir()
    header, manifest = _read(file)
    real = [one for chunk in manifest["chunks"] for one in _read(path / chunk["path"])[1]]
    real += manifest["recent"]
    (segment,) = manifest["segments"]
    first_real = size // 2

    def fragment(id: int) -> Json:
        if 0 <= id - first_real < per_segment:
            return {**real[id - first_real], "id": id}
        return {**real[0], "id": id, "rows": CLAIMED_ROWS, "path": _name("data", "parquet")}

    manifest.update(chunks=[], recent=[], segments=[], next_fragment_id=size)
    (path / "_fragments").mkdir(exist_ok=True)
    for start in range(0, size, CHUNK_FRAGMENTS):
        ids = range(start, min(size, start + CHUNK_FRAGMENTS))
        fragments, name = [fragment(id) for id in ids], _name("_fragments", "chunk")
        _write(path / name, header, fragments)
        chunk = {"path": name, "fragments": len(ids), "rows": sum(it["rows"] for it in fragments)}
        manifest["chunks"].append(chunk | {"ids": [{"start": ids.start, "end": ids.stop}]})
    for start in range(0, size, per_segment):
        entry = segment | {"fragments": [{"start": start, "end": start + per_segment}]}
        if start != first_real:
            entry["path"] = _name("_indices", "segment")
            least = (start - first_real) * CLAIMED_ROWS
            most = least + per_segment * CLAIMED_ROWS - 1
            entry["rollups"] = _moved(segment["rollups"], least, most)
        manifest["segments"].append(entry)
    _write(file, header, manifest)
    skipstone.dataset(path).update_config({"made": "yes"})


def _moved(rollups: str, least: int, most: int) -> str:
    """`rollups` for a segment whose first column counts from `least` to `most`."""
    stored = base64.b64decode(rollups)
    hull_at = 1 + stored[0]
    # An integer, one row, no NULL and no NaN; two attained bounds; no sum.
    hull = bytes([1, 1, 1, 0, 0, 0, 0, 1, 1, *_signed(least), 1, 1, *_signed(most), 0])
    others = stored[hull_at + 1 + stored[hull_at] :]
    return base64.b64encode(stored[:hull_at] + bytes([len(hull)]) + hull + others).decode()


def _signed(number: int) -> list[int]:
    zigzag = (number << 1) ^ (number >> 63)
    digits = [zigzag >> shift & 0x7F for shift in range(0, max(zigzag.bit_length(), 1), 7)]
    return [digit | 0x80 for digit in digits[:-1]] + digits[-1:]


def _name(folder: str, extension: str) -> str:
    digits = secrets.token_hex(12)
    return f"{folder}/{digits}{zlib.crc32(digits.encode()):08x}.{extension}"


def _read(file: Path) -> tuple[str, Any]:
    _, header, body = file.read_text().splitlines()
    return header, json.loads(body)


def _write(file: Path, header: str, body: object) -> None:
    lines = f"{header}\n{json.dumps(body, separators=(',', ':'))}\n".encode()
    file.write_bytes(b"%08x\n%s" % (zlib.crc32(lines), lines))
