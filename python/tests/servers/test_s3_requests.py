"""How many requests a new process sends."""

import json
import os
import subprocess
import sys
from pathlib import Path

import events
import numpy as np
import pytest
import skipstone
from pyarrow.fs import FileSelector

ROWS = 400_000
COUNT_WIDE = "ts >= TIMESTAMP '2026-01-01 04:00:00' AND ts < TIMESTAMP '2026-01-01 22:00:00'"


@pytest.fixture(scope="module", params=[20, 200])
def table(request, s3):
    uri, rows = (
        f"s3://tables/events-{request.param}",
        events.events(0, ROWS, np.random.default_rng(1)),
    )
    ds = skipstone.write_dataset(
        rows, uri, max_rows_per_file=ROWS // request.param, storage_options=s3.options()
    )
    ds.create_scalar_index("trace", "BTREE")
    ds.optimize.optimize_indices()
    return uri, rows


@pytest.mark.parametrize(
    ("sql", "most"),
    [
        ("SELECT * FROM t WHERE id = 270000", 20),
        (f"SELECT count(*) FROM t WHERE {COUNT_WIDE}", 10),
        ("SELECT * FROM t WHERE trace = '{trace}'", 20),
        ("SELECT max(reading), sum(device) FROM t", 5),
    ],
)
def test_a_cold_query_sends_few_requests_and_counts_them(s3, proxy, table, sql, most):
    uri, rows = table
    command = [
        Path(sys.executable).with_name("skipstone"),
        "explain",
        uri,
        "--analyze",
        "--format=json",
    ]
    sql = sql.format(trace=rows["trace"][123_456])
    done = json.loads(
        subprocess.check_output([*command, sql], env=os.environ | s3.environment(proxy.port))
    )
    assert done["rows_returned"] == 1
    assert done["requests"] == len(proxy.requests) <= most


def test_independent_requests_run_together(proxy, options, table):
    uri, rows = table
    ds, waiting = skipstone.dataset(uri, storage_options=options), []
    proxy.delay = 0.3
    proxy.spoil = lambda _: waiting.append(sum(not one.status for one in proxy.requests))
    assert ds.to_table(["id", "device"]).equals(rows.select(["id", "device"]))
    assert 16 <= max(waiting) <= 96


def test_a_cold_search_sends_few_requests(s3, proxy):
    ids = range(300_000)
    rows = {"id": ids, "text": [f"w{id % 7} v{id * 7919 % 100_003}" for id in ids]}
    direct = s3.options()
    ds = skipstone.write_dataset(rows, "s3://tables/texts", storage_options=direct)
    ds.create_scalar_index("text", "INVERTED", with_position=True)
    search = """import skipstone, sys
found = skipstone.dataset(sys.argv[1]).to_table(["id"], limit=10, full_text_query="v7919")
print(found["id"].to_pylist())"""
    environment = os.environ | s3.environment(proxy.port)
    found = subprocess.check_output([sys.executable, "-c", search, ds.uri], env=environment)
    assert json.loads(found) == [1, 100_004, 200_007]
    assert len(proxy.requests) <= 20


def test_a_point_query_reads_a_small_part_of_the_summaries_in_three_waits(s3, proxy, options, uri):
    rows = events.events(0, ROWS, np.random.default_rng(1))
    skipstone.write_dataset(
        rows, uri, max_rows_per_file=ROWS // 20, zone_rows=128, storage_options=s3.options()
    )
    (segment,) = s3.files().get_file_info(FileSelector(f"{uri[5:]}/_indices"))
    waits = []
    proxy.delay = 0.3
    proxy.spoil = lambda own: waits.append(all(one.status for one in proxy.requests[:-1]))
    found = skipstone.dataset(uri, storage_options=options).to_table(
        ["device", "reading"], filter="id = 270000"
    )
    assert found == rows.select(["device", "reading"]).slice(270000, 1)
    assert sum(waits) == 3
    read = sum(one.reply_bytes for one in proxy.requests if "/data/" not in one.path)
    assert read < segment.size / 10
