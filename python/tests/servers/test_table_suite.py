"""The Rust tests of tables, with the tables in S3."""

import os
import random
import re
import subprocess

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


def run_table_tests(bucket, variables, more_suites=()):
    command = ["cargo", "test", "--workspace", "--frozen", "--no-fail-fast"]
    command += ["--test=table", "--test=engine", "--", "--test-threads=8", *SUITES, *more_suites]
    command += [f"--skip={name}" for name in LOCAL]
    environment = os.environ | variables
    environment |= {"SKIPSTONE_TEST_BUCKET": bucket, "SKIPSTONE_SEEDS": "0..2"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert sum(map(int, re.findall(r"(\d+) passed", done.stdout))) >= 36


def test_the_table_tests_pass(s3):
    run_table_tests("s3://tables", s3.environment())


def test_the_table_tests_pass_through_a_bad_network(s3, proxy):
    dice = random.Random(1)
    proxy.spoil = lambda _: dice.choice(["503", "lose reply", *[None] * 38])
    run_table_tests("s3://tables", s3.environment(proxy.port), ["changes::history"])
    assert sum(one.fault is not None for one in proxy.requests) > 100
