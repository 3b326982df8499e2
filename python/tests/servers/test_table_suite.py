"""The Rust tests of tables, with the tables in S3."""

import os
import random
import re
import subprocess

import pytest

SUITES = [
    "commits::",
    "changes::races",
    "changes::rows",
    "changes::columns",
    "changes::compaction",
    "changes::vacuum",
    "search::",
]
# These work on a table's files as files.
LOCAL = [
    "deleting_certain_rows_reads_no_data",
    "keeps_foreign_and_adopted_files",
    "the_pin_of_a_restore_that_died",
    "searching_needs_no_data_file",
]


@pytest.mark.parametrize("is_faulty", [False, True])
def test_the_table_tests_pass(s3, proxy, is_faulty):
    dice = random.Random(1)
    proxy.spoil = lambda _: dice.choice(["503", "lose reply", *[None] * 38])
    environment = os.environ | s3.environment(proxy.port if is_faulty else None)
    environment |= {"SKIPSTONE_TEST_BUCKET": "s3://tables", "SKIPSTONE_SEEDS": "0..2"}
    command = [
        "cargo",
        "test",
        "--workspace",
        "--frozen",
        "--no-fail-fast",
        "--test=table",
        "--test=engine",
        "--",
    ]
    command += [
        "--test-threads=8",
        *SUITES,
        *["changes::history"] * is_faulty,
        *(f"--skip={name}" for name in LOCAL),
    ]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert sum(map(int, re.findall(r"(\d+) passed", done.stdout))) >= 36
    assert not is_faulty or sum(one.fault is not None for one in proxy.requests) > 100
