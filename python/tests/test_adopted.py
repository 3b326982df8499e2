"""An adopted file is known by its content, wherever and whenever it is seen."""

import os
import shutil
import subprocess
import tarfile
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from skipstone import SkipstoneError

pytestmark = pytest.mark.usefixtures("here")

# Large enough that the end of a file does not hold all its pages.
ROWS = 20_000


def put(path, first, rows=ROWS):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    table = pa.table({"id": range(first, first + rows), "n": [0] * rows})
    pq.write_table(table, path, compression="none")


def changed_table(**options):
    """Over `a` and `b`, with a row of `a` deleted and another updated."""
    put("lake/a.parquet", 0)
    put("lake/b.parquet", ROWS)
    ds = skipstone.adopt("lake", "t", **options)
    ds.create_scalar_index("id", "BTREE")
    ds.delete("id = 1")
    ds.update({"n": "9"}, where="id = 2")
    return ds


def assert_changes_hold(ds):
    assert len(ds) == 2 * ROWS - 1
    rows = ds.to_table(filter="id < 3", order_by=["id"]).select(["id", "n"]).to_pydict()
    assert rows == {"id": [0, 2], "n": [0, 9]}
    assert ds.verify()["problems"] == []


def touch():
    os.utime("lake/a.parquet", (1e9, 1e9))


def copy_over():
    shutil.copy("lake/a.parquet", "copy")
    os.replace("copy", "lake/a.parquet")


def untar():
    with tarfile.open("lake.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        archive.add("lake")
    shutil.rmtree("lake")
    with tarfile.open("lake.tar") as archive:
        archive.extractall(filter="data")


def rename():
    os.renames("lake/a.parquet", "lake/below/z.parquet")


def swap():
    for old, new in ["ax", "ba", "xb"]:
        os.rename(f"lake/{old}.parquet", f"lake/{new}.parquet")


@pytest.mark.parametrize("from_footers", [False, True])
@pytest.mark.parametrize("copies", [False, True])
@pytest.mark.parametrize("disturb", [touch, copy_over, untar, rename, swap])
def test_the_same_bytes_are_the_same_file(disturb, copies, from_footers):
    ds = changed_table(from_footers=from_footers)
    ds.optimize.compact_files(copy_adopted=copies)
    disturb()
    done = ds.refresh()
    assert done["added"] + done["changed"] + done["dropped"] == []
    assert_changes_hold(ds)
    assert_changes_hold(skipstone.adopt("lake", "t"))
    assert ds.scanner(filter="id = 777").analyze()["rows_rechecked"] <= 1
    assert skipstone.dataset("t", 1).to_table(filter="id < 3")["id"].to_pylist() == [0, 1, 2]


@pytest.mark.parametrize("disturb", [touch, copy_over, untar])
def test_a_touched_file_is_read_before_any_refresh(disturb):
    changed_table()
    disturb()
    assert_changes_hold(skipstone.dataset("t"))


def test_two_files_with_equal_bytes_are_two_files():
    ds = changed_table()
    shutil.copy("lake/a.parquet", "lake/0.parquet")
    assert [Path(path).name for path in ds.refresh()["added"]] == ["0.parquet"]
    assert (len(ds), ds.count_rows("id = 1")) == (3 * ROWS - 1, 1)


def test_hive_keys_come_from_the_present_path():
    put("lake/day=1/a.parquet", 0, 3)
    ds = skipstone.adopt("lake", "t")
    ds.delete("id = 1")
    os.rename("lake/day=1", "lake/day=2")
    ds.refresh()
    assert ds.to_table(["id", "day"], "day = 2").to_pydict() == {"id": [0, 2], "day": [2, 2]}
    assert skipstone.dataset("t", 1).to_table()["day"].to_pylist() == [1, 1, 1]


@pytest.mark.parametrize("with_table", [False, True])
def test_a_lake_that_was_moved_can_be_pointed_to_again(with_table):
    changed_table()
    os.renames("lake", "new/lake")
    table = shutil.move("t", "new/t") if with_table else "t"
    with pytest.raises(SkipstoneError, match="has gone"):
        skipstone.dataset(table).refresh()
    ds = skipstone.adopt("new/lake", table)
    assert ds.refresh()["added"] == []
    assert_changes_hold(ds)
    assert ds.info()["outside"] == [os.path.realpath("new/lake")]


def test_a_copy_of_a_lake_can_stand_in_for_it():
    changed_table()
    shutil.copytree("lake", "copy")
    ds = skipstone.adopt("copy", "t", instead_of="lake")
    shutil.rmtree("lake")
    assert_changes_hold(ds)


@pytest.mark.parametrize("copies", [False, True])
@pytest.mark.parametrize("what", ["changed", "gone"])
def test_a_file_that_is_no_longer_there_stops_all_until_the_user_chooses(what, copies):
    ds = changed_table()
    ds.optimize.compact_files(copy_adopted=copies)
    os.rename("lake/a.parquet", "aside")
    if what == "changed":
        put("lake/a.parquet", 0, 5)
    put("lake/c.parquet", -1, 1)
    version = ds.version
    for follow in [ds.refresh, lambda: skipstone.adopt("lake", "t")]:
        with pytest.raises(SkipstoneError, match=f"a.parquet` has {what}.*--accept.*--leave-out"):
            follow()
    assert ds.latest_version == version

    ds.refresh(accept="lake/a.parquet")
    kept = ROWS - 1 if copies else 1
    assert len(ds) == kept + ROWS + 1 + (5 if what == "changed" else 0)
    os.replace("aside", "lake/a.parquet")
    ds.refresh()
    ds.delete("id = -1")
    assert_changes_hold(ds)


def test_a_file_that_is_left_out_stays_out():
    ds = changed_table()
    put("lake/a.parquet", 0, 5)
    ds.refresh(leave_out="lake/a.parquet")
    assert ds.refresh()["added"] == [] and len(ds) == ROWS + 1


def test_other_bytes_under_the_same_size_and_time_are_noticed():
    ds = changed_table(from_footers=True)
    before = os.stat("lake/a.parquet")
    data = Path("lake/a.parquet").read_bytes()
    Path("lake/a.parquet").write_bytes(data.replace((500).to_bytes(8, "little"), b"\7" * 8, 1))
    os.utime("lake/a.parquet", ns=(before.st_atime_ns, before.st_mtime_ns))
    for call in [ds.refresh, skipstone.dataset("t").to_table]:
        with pytest.raises(SkipstoneError, match=r"a\.parquet"):
            call()


def test_adopted_files_are_copied_only_on_request():
    ds = changed_table()
    assert ds.optimize.compact_files().adopted_fragments_left == 1
    assert ds.info()["adopted_fragments"] == 2
    with pytest.raises(SkipstoneError, match="--copy-adopted"):
        ds.optimize.compact_files(sort_by="id")
    ds.optimize.compact_files(sort_by="id", copy_adopted=True)
    shutil.rmtree("lake")
    assert_changes_hold(ds)


def test_advice_asks_for_the_copy_by_name():
    ids = [n * 7919 % ROWS for n in range(ROWS)]
    pq.write_table(pa.table({"id": ids}), "lake/a.parquet")
    ds = skipstone.adopt("lake", "t", zone_rows=100)
    step = ds.advise("SELECT * FROM t WHERE id BETWEEN 1000 AND 3000")["steps"][0]
    assert step["command"].endswith("--sort-by=id --copy-adopted")


def test_a_restore_finds_a_moved_file_and_refuses_a_changed_one():
    ds = changed_table()
    rename()
    ds.refresh()
    skipstone.dataset("t", 1).restore()
    assert len(skipstone.dataset("t").to_table()) == 2 * ROWS
    put("lake/b.parquet", 0, 1)
    skipstone.dataset("t").refresh()
    with pytest.raises(SkipstoneError, match=r"b\.parquet"):
        skipstone.dataset("t", 1).restore()
    assert len(skipstone.dataset("t").to_table()) == ROWS + 1


def test_a_table_from_someone_else_takes_nothing_new_until_it_is_trusted(monkeypatch, command):
    put("lake/a.parquet", 0, 2)
    ds = skipstone.adopt("lake", "t")
    monkeypatch.setenv("XDG_STATE_HOME", os.path.abspath("someone else"))
    for report in ["info", "verify"]:
        done = subprocess.run([command, report, "t"], capture_output=True, text=True, check=True)
        assert os.path.realpath("lake") in done.stdout + done.stderr
    assert ds.refresh()["added"] == []
    put("lake/private.parquet", 7, 1)
    with pytest.raises(SkipstoneError, match=r"private\.parquet.*--trust"):
        ds.refresh()
    ds.refresh(trust="lake")
    put("lake/more.parquet", 8, 1)
    ds.refresh()
    assert ds.to_table()["id"].to_pylist() == [0, 1, 7, 8]


@pytest.mark.parametrize("take", [skipstone.write_dataset, skipstone.adopt])
def test_only_what_databricks_committed_counts(take):
    names = [f"part-0-tid-{write}-x.parquet" for write in [1, 2, 3]]
    for first, name in enumerate(names):
        put(f"lake/{name}", first, 1)
    Path("lake/_committed_1").write_text(f'{{"added":["{names[0]}"],"removed":[]}}')
    Path("lake/_committed_2").write_text(f'{{"added":["{names[1]}"],"removed":["{names[0]}"]}}')
    Path("lake/_started_3").touch()
    assert take("lake", "t").to_table()["id"].to_pylist() == [1]


@pytest.mark.parametrize("take", [skipstone.write_dataset, skipstone.adopt])
def test_folders_that_would_give_wrong_rows_are_refused(take):
    put("lake/a.parquet", 0, 1)
    os.symlink("unmounted/b.parquet", "lake/b.parquet")
    put("stream/a.parquet", 0, 1)
    os.mkdir("stream/_spark_metadata")
    skipstone.write_dataset({"id": [1]}, "other")
    for folder, reason in [("lake", "b.parquet"), ("stream", "Spark"), ("other/data", "Skipstone")]:
        with pytest.raises(SkipstoneError, match=reason):
            take(folder, "t")


@pytest.mark.parametrize("kind", ["ZONEMAP", "BTREE", "BITMAP"])
@pytest.mark.parametrize("erase", ["DELETE FROM t WHERE id = 3", "ALTER TABLE t DROP COLUMN mail"])
def test_no_file_holds_an_erased_value(erase, kind):
    secret = "zz-erase-me@example.org"
    rows = {"id": range(4), "mail": ["a", "b", "c", secret]}
    ds = skipstone.write_dataset(rows, "t", max_rows_per_file=2)
    ds.optimize.optimize_indices()
    ds.create_scalar_index("mail", kind)

    def holders():
        files = (path for path in Path("t").rglob("*") if path.is_file())
        return {path.parent.name for path in files if secret.encode() in path.read_bytes()}

    assert "_indices" in holders()
    ds.sql(erase).execute()
    ds.optimize.compact_files(target_rows_per_fragment=2)
    ds.cleanup_old_versions(timedelta(0))
    assert holders() == set()
