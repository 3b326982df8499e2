"""What a file keeps when it moves, goes and comes back: its deletions, columns and Hive keys."""

import os
import shutil
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from skipstone import SkipstoneError

pytestmark = pytest.mark.usefixtures("here")


def put(path, ids, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"id": ids, **columns}), path)


def rows(ds):
    return sorted(tuple(row.values()) for row in ds.to_table().to_pylist())


def without_2():
    put("lake/a.parquet", [1, 2, 3])
    ds = skipstone.adopt("lake", "t")
    ds.delete("id = 2")
    return ds


def away_and_back(ds, path, **options):
    os.rename(path, "away")
    ds.refresh(**options)
    os.rename("away", path)
    ds.refresh()


def test_a_link_left_where_a_folder_was_doubles_nothing():
    ds = without_2()
    os.rename("lake", "moved")
    os.symlink("moved", "lake")
    ds.refresh()
    assert rows(ds) == [(1,), (3,)]
    assert rows(skipstone.adopt("moved", "t", instead_of=["lake"])) == [(1,), (3,)]


def test_a_link_left_where_a_file_was_doubles_nothing():
    ds = without_2()
    os.rename("lake/a.parquet", "cold.parquet")
    os.symlink("../cold.parquet", "lake/a.parquet")
    ds.refresh()
    assert rows(ds) == [(1,), (3,)]


@pytest.mark.parametrize(("old", "reason"), [("lace", "follows nothing"), ("lake", "holds")])
def test_instead_of_names_another_place_that_is_followed(old, reason):
    without_2()
    shutil.copytree("lake", "lake/new")
    with pytest.raises(SkipstoneError, match=reason):
        skipstone.adopt("lake/new", "t", instead_of=[old])


def test_an_old_handle_does_not_add_a_file_that_was_copied_and_renamed_since():
    ds = without_2()
    old = skipstone.dataset("t")
    put("lake/b.parquet", [4])
    ds.refresh()
    ds.optimize.compact_files(copy_adopted=True)
    os.rename("lake/b.parquet", "lake/c.parquet")
    assert old.refresh()["added"] == []
    assert rows(skipstone.dataset("t")) == [(1,), (3,), (4,)]


def test_a_later_default_does_not_fill_a_file_that_moves_or_returns():
    put("lake/d=1/a.parquet", [1], v=["a"])
    put("lake/d=1/b.parquet", [2])
    ds = skipstone.adopt("lake", "t")
    ds.sql("ALTER TABLE t ALTER COLUMN v SET DEFAULT 'x'").execute()
    put("lake/d=1/c.parquet", [3])
    ds.refresh()
    ds.sql("ALTER TABLE t ALTER COLUMN v SET DEFAULT 'y'").execute()
    os.rename("lake/d=1", "lake/d=2")
    ds.refresh()
    away_and_back(ds, "lake/d=2/b.parquet")
    away_and_back(ds, "lake/d=2/c.parquet")
    assert rows(ds) == [(1, "a", 2), (2, None, 2), (3, "x", 2)]


@pytest.mark.parametrize("has_deletion", [False, True])
def test_a_dropped_column_does_not_return_with_its_file(has_deletion):
    put("lake/a.parquet", [1, 2], v=[7, 8])
    put("lake/b.parquet", [3], v=[9])
    ds = skipstone.adopt("lake", "t")
    ds.drop_columns(["v"])
    ds.add_columns(pa.field("v", pa.int64()))
    if has_deletion:
        ds.delete("id = 2")
    away_and_back(ds, "lake/a.parquet", accept=["lake"])
    assert ds.count_rows("v IS NOT NULL") == 0
    assert len(ds) == 3 - has_deletion


def test_after_a_restore_a_refresh_takes_the_keys_of_the_present_path():
    put("lake/d=1/a.parquet", [1])
    ds = skipstone.adopt("lake", "t")
    os.rename("lake/d=1", "lake/d=9")
    ds.refresh()
    skipstone.dataset("t", version=1).restore()
    ds = skipstone.dataset("t")
    ds.refresh()
    assert rows(ds) == [(1, 9)]


def test_of_equal_files_the_one_with_the_same_keys_keeps_the_deletions():
    put("lake/d=1/a.parquet", [1, 2])
    ds = skipstone.adopt("lake", "t")
    ds.delete("id = 2")
    shutil.copytree("lake/d=1", "lake/d=0")
    os.renames("lake/d=1/a.parquet", "lake/d=1/more/b.parquet")
    ds.refresh()
    assert rows(ds) == [(1, 0), (1, 1), (2, 0)]


def test_the_key_of_a_deleted_file_is_erased_once_it_has_gone():
    put("lake/name=secret/a.parquet", [1])
    put("lake/name=b/a.parquet", [2])
    ds = skipstone.adopt("lake", "t")
    ds.delete("id = 1")
    os.rename("lake/name=secret", "away")
    ds.refresh(accept=["lake"])
    ds.optimize.compact_files(copy_adopted=True)
    ds.cleanup_old_versions(timedelta(0))
    assert not any(b"secret" in file.read_bytes() for file in Path("t").rglob("*.*"))
    os.rename("away", "lake/name=secret")
    ds.refresh()
    assert rows(ds) == [(2, "b")]
