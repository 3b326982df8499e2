"""Order and size that keep themselves, and writes that land once."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from skipstone.errors import InvalidInputError


def column(ds, name="k"):
    return ds.to_table([name])[0].to_pylist()


def test_a_plain_compaction_restores_the_sort(here):
    rng = random.Random(0)
    keys = lambda count: {"k": [rng.choice([None, *range(999)]) for _ in range(count)]}
    ds = skipstone.write_dataset(keys(5000), "t", sort_by="k", zone_rows=100)
    assert ds.info()["order"] == {"kind": "sort", "columns": ["k"], "runs": 1, "ordered": 1}
    for _ in range(20):
        ds.insert(keys(50))
    ds.alter_columns({"path": "k", "name": "key"})
    assert ds.info()["order"]["ordered"] < 1
    before = column(ds, "key")
    ds.optimize.compact_files()
    assert column(ds, "key") == sorted(before, key=lambda key: (key is None, key))
    assert ds.scanner(filter="key = 500").analyze()["rows_rechecked"] <= 200
    assert (ds.info()["order"]["runs"], ds.info()["order"]["ordered"]) == (1, 1)
    version = ds.version
    ds.optimize.compact_files()
    assert ds.version == version
    ds.optimize.compact_files(forget_order=True)
    assert "order" not in ds.info()


def test_only_the_fragments_that_overlap_are_merged(here):
    ds = skipstone.write_dataset({"k": range(1000)}, "t", sort_by="k", max_rows_per_file=100)
    ds.insert({"k": [250, 240] * 30})
    ds.insert({"k": range(-1, -101, -1)})
    done = ds.optimize.compact_files(target_rows_per_fragment=100)
    assert done.fragments_removed == 3
    assert column(ds) == sorted(column(ds))


@pytest.mark.parametrize("order", [{"sort_by": "k"}, {"cluster_by": ["k", "j"]}])
def test_the_work_over_a_life_of_random_keys_is_about_n_log_n(here, order):
    rng = random.Random(0)
    batch = lambda: {name: [rng.random() for _ in range(50)] for name in "kj"}
    ds = skipstone.write_dataset(batch(), "t")
    ds.optimize.compact_files(**order)
    for _ in range(99):
        ds.insert(batch())
        ds.optimize.compact_files(target_rows_per_fragment=100)
        assert ds.info()["order"]["runs"] <= 4
    written = sum(pq.read_metadata(path).num_rows for path in Path("t/data").iterdir())
    # Sorting all of it each time would write each row 50 times.
    assert written < 5000 * 12


def test_a_filter_limits_a_compaction(numbers):
    numbers.delete("id % 2 = 0")
    assert numbers.optimize.compact_files(where="id IN (1, 999)").fragments_removed == 2
    assert column(numbers, "id") == list(range(1, 1000, 2))
    numbers.optimize.compact_files(where="id < 100", sort_by="rest")
    assert column(numbers, "id")[125:] == list(range(251, 1000, 2))
    assert column(numbers, "rest")[:3] == [0, 0, 0]
    assert "order" not in numbers.info()


def test_small_appends_are_gathered_in_order_and_in_their_own_versions(here):
    pq.write_table(pa.table({"k": [0]}), "lake/0.parquet")
    ds = skipstone.adopt("lake", "t")
    ds.create_scalar_index("k", "BTREE")
    keys = [0, *random.Random(0).sample(range(1, 1000), 100)]
    for key in keys[1:]:
        ds.insert({"k": [key]})
    info = ds.info()
    assert (column(ds), info["version"], info["adopted_fragments"]) == (keys, 102, 1)
    assert info["fragments"] < 20
    assert ds.scanner(filter=f"k = {keys[5]}").analyze()["rows_rechecked"] == 0
    ds.update_config({"skipstone.gather_appends": "false"})
    for key in range(20):
        ds.insert({"k": [key]})
    assert ds.info()["fragments"] == info["fragments"] + 20


def test_an_append_lands_though_gathering_fails(here):
    for key in range(20):
        ds = skipstone.write_dataset({"k": [key]}, "t", mode="append")
        if key == 0:
            [path] = Path("t/data").iterdir()
            path.write_bytes(b"PAR1" + bytes(20) + path.read_bytes()[24:])
    assert ds.to_table(filter="k > 0")[0].to_pylist() == list(range(1, 20))


def test_commits_can_vacuum(here):
    cleanup = {"interval": 5, "older_than_seconds": 0}
    ds = skipstone.write_dataset({"k": [0]}, "t", auto_cleanup_options=cleanup)
    ds.tags.create("first")
    for key in range(1, 12):
        ds.insert({"k": [key]})
    assert [one["version"] for one in ds.versions()] == [1, 10, 11, 12]
    ds.optimize.disable_auto_cleanup()
    for key in range(12, 17):
        ds.insert({"k": [key]})
    assert (ds.count_versions(), column(ds)) == (10, list(range(17)))
    assert ds.cleanup_old_versions(retain_versions=3).versions == list(range(10, 16))


def test_loaded_files_are_passed_over_by_path_and_content(here):
    load = lambda: skipstone.write_dataset("lake", "t", mode="append", skip_loaded=True)
    Path("lake/a.csv").write_text("k\n1\n")
    skipstone.write_dataset("./lake/a.csv", "t")
    Path("lake/b.csv").write_text("k\n1\n")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: load(), range(4)))
    Path("lake/b.csv").write_text("k\n1\n")
    assert (column(load()), load().version) == ([1, 1], 2)
    Path("lake/b.csv").write_text("k\n2\n")
    with pytest.raises(InvalidInputError, match=r"b\.csv` has changed"):
        load()
    shutil.move("lake/b.csv", "lake/c.csv")
    assert column(load()) == [1, 1, 2]
    skipstone.write_dataset({"k": [0]}, "t", mode="overwrite")
    assert column(load()) == [0, 1, 2]


def test_a_token_lets_a_retry_land_once(numbers):
    changes = [
        lambda ds, **commit: ds.insert({"id": [1]}, **commit),
        lambda ds, **commit: ds.update({"id": "id + 1"}, **commit),
        lambda ds, **commit: ds.sql("INSERT INTO t (id) VALUES (1)").execute(**commit),
        lambda ds, **commit: ds.add_columns({"x": "id"}, **commit),
    ]
    for nth, change in enumerate(changes):
        commit = {"commit_token": f"batch {nth}", "commit_message": f"number {nth}"}
        retries = [skipstone.dataset(numbers.uri) for _ in range(3)]
        with ThreadPoolExecutor(2) as threads:
            for done in [threads.submit(change, ds, **commit) for ds in retries]:
                done.result()
        assert [ds.version for ds in retries] == [nth + 2] * 3
    numbers.checkout_latest()
    assert [one.get("message") for one in numbers.versions(3)] == ["number 2", "number 3"]
    numbers.delete("id = 1", transaction_properties={"by": "me"})
    assert numbers.get_version()["metadata"] == {"by": "me"}
    assert "message" not in numbers.get_version()


def test_bad_lines_are_set_aside(here, caplog):
    Path("in.jsonl").write_text('{"k": 1}\n{"k": \n{"k": 3}\n')
    caplog.set_level("INFO")
    assert column(skipstone.write_dataset("in.jsonl", "t", bad_lines="bad.jsonl")) == [1, 3]
    assert json.loads(Path("bad.jsonl").read_text())["text"] == '{"k": '
    assert "set 1 bad row aside" in caplog.text


def test_writers_and_a_compactor_lose_no_update(here):
    skipstone.write_dataset({"id": range(4), "n": [0] * 4}, "t", sort_by="id")

    def write(nth):
        ds = skipstone.dataset("t")
        for step in range(15):
            if nth == 4:
                ds.optimize.compact_files()
                continue
            ds.update({"n": "n + 1"}, f"id = {step % 2}", retry_timeout=timedelta(minutes=5))
            ds.insert({"id": [100 + nth], "n": [0]})
            ds.delete(f"id = {100 + nth}")

    with ThreadPoolExecutor(5) as threads:
        list(threads.map(write, range(5)))
    found = skipstone.dataset("t").to_table(order_by="id").to_pydict()
    assert found == {"id": [0, 1, 2, 3], "n": [32, 28, 0, 0]}
