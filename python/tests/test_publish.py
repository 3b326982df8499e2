"""Published tables, as Iceberg's readers see them."""

import json
import os
import random
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from iceberg_readers import READERS, with_pyiceberg
from pyiceberg.table import StaticTable
from skipstone.errors import InvalidInputError, UnsupportedError

SEEDS = range(*map(int, os.environ.get("SKIPSTONE_SEEDS", "0..3").split("..")))
NAN = float("nan")
NOON = datetime(2025, 3, 1, 12, 0, 1)
UTC_NOON = NOON.replace(tzinfo=timezone.utc)


@pytest.fixture(params=READERS)
def read(request):
    return request.param


def rows(table):
    """In a form in which NaN equals itself."""
    return sorted(map(str, table.to_pylist()))


def latest(ds):
    return f"{ds.uri}/_iceberg"


def files(ds, pattern):
    return sorted(Path(ds.uri).glob(pattern))


def copies(ds):
    tasks = StaticTable.from_metadata(latest(ds)).scan().plan_files()
    return sorted(task.file.file_path for task in tasks if "/_iceberg/" in task.file.file_path)


def run(ds, sql):
    ds.sql(sql).execute()
    ds.checkout_latest()


def vacuum(ds):
    return ds.cleanup_old_versions(timedelta(0), delete_unverified=True)


def test_deletes_renames_and_defaults_copy_nothing(numbers, read):
    path = numbers.publish()
    first = rows(numbers.to_table())
    assert path == f"{numbers.uri}/_iceberg/metadata/v2.metadata.json" == numbers.publish()
    numbers.delete("id % 3 = 0 OR id < 250")
    numbers.update({"rest": "-1"}, "id > 990")
    numbers.alter_columns({"path": "name", "name": "label"})
    run(numbers, "ALTER TABLE t ADD COLUMN zero BIGINT DEFAULT 0")
    run(numbers, "ALTER TABLE t ADD COLUMN blank VARCHAR DEFAULT ''")
    run(numbers, "ALTER TABLE t ADD COLUMN no BOOLEAN DEFAULT false")
    numbers.insert({"id": [-1], "label": ["new"], "zero": [1]})
    numbers.drop_columns(["rest"])
    assert rows(read(latest(numbers))) == rows(numbers.to_table())
    assert rows(read(latest(numbers), "zero = 0")) == rows(numbers.to_table(filter="zero = 0"))
    assert rows(read(path)) == first
    assert copies(numbers) == []


def test_names_that_are_used_again_and_new_values_are_copied_once(numbers, read):
    numbers.publish()
    for old, new in [("id", "spare"), ("rest", "id"), ("spare", "rest")]:
        numbers.alter_columns({"path": old, "name": new})
    assert rows(read(latest(numbers))) == rows(numbers.to_table())
    numbers.add_columns({"half": "rest * 0.5"})
    copied = copies(numbers)
    assert len(copied) == 4
    numbers.delete("rest % 2 = 0")
    numbers.alter_columns({"path": "half", "name": "other"})
    numbers.insert({"id": [1], "rest": [2], "name": ["x"], "other": [NAN]})
    assert rows(read(latest(numbers))) == rows(numbers.to_table())
    assert copies(numbers) == copied


def change(rng, ds, step):
    others = [name for name in ds.schema.names if name != "id"]
    free = next(name for name in rng.sample("abcdefghijkl", 12) if name not in others)
    some = f"id % {rng.randint(2, 5)} = 1 AND id < {rng.randrange(100 * step)}"
    column = rng.choice(others)

    def append():
        ids = range(100 * step, 100 * step + rng.randint(1, 30))
        ds.insert({"id": ids, column: pa.array([id % 9 for id in ids], pa.int8())})

    def restore():
        ds.checkout_version(rng.choice(ds.versions())["version"]).restore()
        ds.checkout_latest()

    def retype():
        ds.alter_columns({"path": column, "data_type": rng.choice([pa.int64(), pa.float64()])})

    steps = [
        append,
        append,
        restore,
        retype,
        lambda: ds.delete(some),
        lambda: ds.update({column: "7"}, some),
        lambda: ds.alter_columns({"path": column, "name": free}),
        lambda: len(others) > 1 and ds.drop_columns([column]),
        lambda: ds.add_columns({free: "id * 2"}),
        lambda: run(
            ds, f"ALTER TABLE t ADD COLUMN {free} {rng.choice(['INT', 'FLOAT'])} DEFAULT 3"
        ),
        lambda: ds.optimize.compact_files(),
        lambda: vacuum(ds),
    ]
    rng.choice(steps)()


@pytest.mark.parametrize("seed", SEEDS)
def test_histories_give_our_rows(here, read, seed):
    rng = random.Random(seed)
    first = pa.table({"id": range(60), "a": pa.array(range(60), pa.int16()), "b": [None, 1] * 30})
    if seed % 3 == 0:
        pq.write_to_dataset(first, "lake", partition_cols=["b"])
        ds = skipstone.adopt("lake", here / "table")
    else:
        ds = skipstone.write_dataset(first, here / "table", max_rows_per_file=25)
    ds.publish()
    for step in range(1, 13):
        change(rng, ds, step)
        where = rng.choice(["true", "true", f"{rng.choice(ds.schema.names)} >= 3"])
        assert rows(read(latest(ds), where)) == rows(ds.to_table(filter=where)), (step, where)
    vacuum(ds)
    assert rows(read(latest(ds))) == rows(ds.to_table())


POINT = pa.struct({"x": pa.int8(), "tags": pa.list_(pa.string())})

# A value of each type, and whether its file serves as it is.
TYPES = [
    (pa.bool_(), True, True),
    (pa.int8(), -128, True),
    (pa.uint16(), 65535, True),
    (pa.uint32(), 2**32 - 1, False),
    (pa.uint64(), 2**64 - 1, False),
    (pa.float16(), 1.5, False),
    (pa.float32(), -0.25, True),
    (pa.decimal128(9, 2), Decimal("-1.28"), True),
    (pa.decimal128(38, 0), Decimal(10**37), True),
    (pa.decimal64(12, 2), Decimal("1.28"), False),
    (pa.decimal256(30, 1), Decimal("1.5"), False),
    (pa.date32(), date(1969, 1, 2), True),
    (pa.date64(), date(2025, 1, 2), True),
    (pa.time32("s"), time(1, 2, 3), False),
    (pa.time64("us"), time(1, 2, 3, 4), True),
    (pa.timestamp("s"), NOON, True),
    (pa.timestamp("us", "UTC"), UTC_NOON, True),
    (pa.timestamp("ms", "Asia/Tokyo"), UTC_NOON, False),
    (pa.timestamp("ns"), NOON, False),
    (pa.string_view(), "é" * 50, True),
    (pa.large_string(), "", True),
    (pa.json_(), '{"a": 1}', False),
    (pa.binary(), b"\xff", True),
    (pa.binary(3), b"abc", True),
    (pa.dictionary(pa.int8(), pa.string()), "x", True),
    (pa.null(), None, False),
    (POINT, {"x": 1, "tags": ["a", None]}, True),
    (pa.large_list(POINT), [{"x": 1, "tags": []}, None], True),
    (pa.list_(pa.float32(), 2), [1.0, 2.0], False),
    (pa.list_(pa.uint64()), [2**63], False),
    (pa.map_(pa.string(), pa.int32()), [("k", 1), ("l", None)], False),
    (pa.map_(pa.string(), pa.uint32()), [("k", 1)], False),
]


@pytest.mark.parametrize("in_place", [True, False])
def test_types_keep_their_values(tmp_path, read, in_place):
    chosen = {f"c{nth}": it for nth, it in enumerate(TYPES) if it[2] or not in_place}
    values = {name: [value, None] for name, (_, value, _) in chosen.items()}
    columns = {name: pa.array(values[name], type) for name, (type, *_) in chosen.items()}
    ds = skipstone.write_dataset(columns, tmp_path / "t")
    if read is with_pyiceberg:
        # It loses the NULLs of a list of structs, in its own tables too.
        [name] = (name for name in chosen if chosen[name][0] == pa.large_list(POINT))
        values[name][1] = []
    assert read(ds.publish()).to_pydict() == values
    assert len(copies(ds)) == (not in_place)


def test_each_type_that_a_reader_lacks_is_copied(tmp_path):
    for nth, (type, value, in_place) in enumerate(TYPES):
        ds = skipstone.write_dataset({"c": pa.array([value], type)}, tmp_path / str(nth))
        assert with_pyiceberg(ds.publish())["c"].to_pylist() == [value], type
        assert len(copies(ds)) == (not in_place), type


def test_uuids_and_durations(tmp_path, read):
    id = uuid.UUID(int=5)
    ds = skipstone.write_dataset({"id": pa.array([id.bytes], pa.uuid())}, tmp_path / "t")
    assert read(ds.publish())["id"].to_pylist() in ([id], [id.bytes])
    ds.add_columns(pa.table({"took": pa.array([1500], pa.duration("ms"))}))
    assert read(latest(ds)).to_pylist() in [[{"id": it, "took": 1500}] for it in (id, id.bytes)]


def test_adopted_files_with_maps_and_hive_keys_stay_in_place(here, read):
    pairs = pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int32()))
    table = pa.table({"pairs": pairs, "day": [date(1970, 1, 1), date(2025, 1, 2), None]})
    pq.write_to_dataset(table, "lake", partition_cols=["day"])
    ds = skipstone.adopt("lake", here / "table")
    assert rows(read(ds.publish())) == rows(table)
    assert copies(ds) == []


def test_a_struct_that_gains_a_field(tmp_path, read):
    ds = skipstone.write_dataset({"s": [{"a": 1}]}, tmp_path / "t")
    ds.publish()
    ds.insert({"s": [{"a": 2, "b": "x"}]}, schema_mode="merge")
    assert rows(read(latest(ds))) == rows(ds.to_table())


def test_bounds_skip_files_and_lose_no_row(tmp_path, read):
    columns = {
        "id": range(6),
        "x": [1.0, NAN, 3.0, 4.0, -0.0, None],
        "price": pa.array(
            map(Decimal, ["-1.29", "-1.28", "0", "1.27", "1.28", "9"]), pa.decimal128(9, 2)
        ),
        "text": ["a", "b", "c" * 99, "d", "é" * 40, "z"],
        "taken": pa.array([NOON + timedelta(days=it) for it in range(6)], pa.timestamp("ms")),
    }
    ds = skipstone.write_dataset(columns, tmp_path / "t", max_rows_per_file=2)
    path = ds.publish()
    table = StaticTable.from_metadata(path)
    for where in ["id = 3", "price > 1.27", "price < -1.27", "text >= 'é'", "x is null"]:
        assert rows(read(path, where).select(["id"])) == rows(ds.to_table(["id"], where))
        assert len(list(table.scan(where).plan_files())) == 1, where
    assert len(list(table.scan("taken > '2025-03-06T00:00:00'").plan_files())) == 1
    assert with_pyiceberg(path, "x is nan")["id"].to_pylist() == [1]
    # PyIceberg alone does not put NaN above the numbers.
    assert read(path, "x > 9")["id"].to_pylist() == ([] if read is with_pyiceberg else [1])
    assert 1 in read(path, "x != 1")["id"].to_pylist()


def test_an_adopted_file_is_copied_if_its_bounds_hide_a_nan(here, read):
    pq.write_table(pa.table({"id": [0, 1], "x": [1.0, NAN]}), "lake/a.parquet")
    pq.write_table(pa.table({"id": [2, 3], "x": [1.0, 1.0]}), "lake/b.parquet")
    ds = skipstone.adopt("lake", here / "table")
    ds.insert({"id": [4, 5], "x": [1.0, NAN]})
    assert sorted(read(ds.publish(), "x != 1")["id"].to_pylist()) == [1, 5]
    assert len(copies(ds)) == 1


def test_a_filter_on_widened_floats(tmp_path, read):
    ds = skipstone.write_dataset({"x": pa.array([0.1, 0.2], pa.float32())}, tmp_path / "t")
    ds.alter_columns({"path": "x", "data_type": pa.float64()})
    assert read(ds.publish(), "x > 0.2").num_rows == ds.count_rows("x > 0.2") == 1


def test_names_that_are_alike(tmp_path, read):
    ds = skipstone.write_dataset({"a": [1], "A": [2]}, tmp_path / "t")
    assert [column.to_pylist() for column in read(ds.publish()).columns] == [[1], [2]]
    with pytest.raises(UnsupportedError, match=r"`s\.x` would name two fields"):
        skipstone.write_dataset({"s.x": [1], "s": [{"x": 2}]}, tmp_path / "u").publish()


def test_what_iceberg_cannot_hold_is_refused_by_its_column(tmp_path):
    cases = [
        (pa.array([1], pa.decimal256(50, 0)), UnsupportedError, "which Iceberg lacks"),
        (pa.array([1001], pa.timestamp("ns")), InvalidInputError, "a value is finer"),
        (pa.array([[1]], pa.list_(pa.time64("ns"))), InvalidInputError, "a value is finer"),
    ]
    for nth, (values, error, reason) in enumerate(cases):
        ds = skipstone.write_dataset({"odd": values}, tmp_path / str(nth))
        with pytest.raises(error, match=f"column `odd`.*{reason}"):
            ds.publish()
        assert (ds.latest_version, files(ds, "_iceberg/*/*")) == (1, [])
    with pytest.raises(UnsupportedError, match="no other engine can reach"):
        skipstone.write_dataset({"id": [1]}, "memory://").publish()


def test_a_failure_loses_no_commit_and_a_vacuum_keeps_what_readers_have(numbers, caplog):
    numbers.publish()
    published = rows(numbers.to_table())
    numbers.add_columns(pa.field("odd", pa.decimal256(50, 0)))
    assert "version 3 is committed, but" in caplog.text and "column `odd`" in caplog.text
    numbers.delete("id < 600")
    numbers.optimize.compact_files()
    vacuum(numbers)
    assert rows(with_pyiceberg(latest(numbers))) == published

    numbers.drop_columns(["odd"])
    vacuum(numbers)
    assert rows(with_pyiceberg(latest(numbers))) == rows(numbers.to_table())
    assert len(files(numbers, "data/*")) == len(files(numbers, "_iceberg/*/*.json")) == 1


def test_a_vacuum_keeps_the_versions_that_it_keeps(numbers):
    tagged = numbers.publish()
    numbers.tags.create("first")
    numbers.add_columns({"twice": "id * 2"})
    numbers.delete("id < 600")
    numbers.optimize.compact_files()
    before = files(numbers, "**/*")
    assert numbers.cleanup_old_versions().files == []
    planned = numbers.cleanup_old_versions(timedelta(0), dry_run=True)
    assert files(numbers, "**/*") == before
    assert numbers.cleanup_old_versions(timedelta(0)).files == planned.files
    assert files(numbers, "_iceberg/data/*") == []
    assert with_pyiceberg(tagged).num_rows == 1000
    assert rows(with_pyiceberg(latest(numbers))) == rows(numbers.to_table())


def test_a_commit_writes_only_the_manifests_that_change(tmp_path):
    ds = skipstone.write_dataset({"id": range(200)}, tmp_path / "t", max_rows_per_file=1)
    ds.update_config({"skipstone.gather_appends": "false"})
    ds.publish()
    before = set(files(ds, "_iceberg/*/*.avro"))
    ds.insert({"id": [200]})
    assert (len(before), len(set(files(ds, "_iceberg/*/*.avro")) - before)) == (6, 2)
    assert with_pyiceberg(latest(ds)).num_rows == 201


def test_racing_commits_leave_the_latest_published(numbers):
    numbers.publish()

    def work(nth):
        ds = skipstone.dataset(numbers.uri)
        ds.insert({"id": [1000 + nth]})
        ds.delete(f"id = {nth * 40}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(12)))
    numbers.checkout_latest()
    vacuum(numbers)
    assert rows(with_pyiceberg(latest(numbers))) == rows(numbers.to_table())


def test_a_table_that_moved_is_published_again(numbers, tmp_path, read):
    numbers.delete("id % 2 = 0")
    numbers.publish()
    moved = skipstone.dataset(shutil.move(numbers.uri, tmp_path / "a b'é%41"))
    assert rows(read(moved.publish())) == rows(moved.to_table())


def test_turning_it_off_leaves_nothing_stale(numbers, command):
    def skip(*arguments):
        return subprocess.check_output([command, *arguments], text=True)

    path = skip("publish", numbers.uri).strip()
    assert json.loads(Path(path).read_text())["format-version"] == 2
    skip("publish", numbers.uri, "--off")
    numbers.insert({"id": [1]})
    assert files(numbers, "_iceberg") == []
    numbers.publish()
    numbers.delete_config_keys("skipstone.publish")
    assert files(numbers, "_iceberg") == []
    numbers.publish()
    skip("drop", numbers.uri, "--for-good")
    assert not Path(numbers.uri).exists()


def test_a_link_in_place_of_its_folder_is_not_followed(numbers, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    Path(latest(numbers)).symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InvalidInputError, match="a symbolic link"):
        numbers.publish()
    assert list((tmp_path / "elsewhere").iterdir()) == []
