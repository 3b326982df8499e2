"""Changing a table's rows, columns, files and versions."""

import os
from datetime import date, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import skipstone
from skipstone import errors


@pytest.fixture
def ds(tmp_path):
    rows = {"id": [0, 1, 2, 3], "My x": [10, None, 30, 40]}
    return skipstone.write_dataset(rows, tmp_path / "t", max_rows_per_file=2)


def rows(ds):
    return [tuple(row.values()) for row in ds.to_table().to_pylist()]


def counts(inserted=0, updated=0, deleted=0):
    return {"num_inserted_rows": inserted, "num_updated_rows": updated, "num_deleted_rows": deleted}


@pytest.mark.parametrize(
    "filter", [('"My x" > 10',), ('"My x" > ?', [10]), (pc.field("My x") > 10,)]
)
def test_delete_keeps_rows_whose_condition_is_null(ds, filter):
    assert ds.delete(*filter) == {"num_deleted_rows": 2}
    assert (ds.version, rows(ds)) == (2, [(0, 10), (1, None)])
    assert ds.delete(*filter) == {"num_deleted_rows": 0}
    assert ds.latest_version == 2


def test_deleted_rows_do_not_return_through_statistics(numbers):
    numbers.delete("id IN (0, 999) OR id BETWEEN 240 AND 510")
    left = [*range(1, 240), *range(511, 999)]
    found = numbers.sql("SELECT count(*), min(id), max(id), sum(id) FROM t")
    assert rows(found) == [(len(left), 1, 998, sum(left))]
    assert rows(numbers.sql("SELECT id FROM t ORDER BY id DESC LIMIT 1")) == [(998,)]
    assert numbers.take([239])["id"].to_pylist() == [511]


def test_update_reads_the_old_values_and_moves_the_rows_to_the_end(ds):
    done = ds.update({"id": '"My x"', "My x": "id + $n"}, where="id = 0", parameters={"n": 5})
    assert done == {"num_rows_updated": 1}
    assert rows(ds) == [(1, None), (2, 30), (3, 40), (10, 5)]


def test_merge_insert_has_each_clause(ds):
    merge = ds.merge_insert("id").when_matched_update_all('source."My x" > target."My x"')
    merge.when_not_matched_insert_all().when_not_matched_by_source_delete("id = 1")
    assert merge.execute({"id": [0, 2, 7], "My x": [11, 29, 70]}) == counts(1, 1, 1)
    assert rows(ds) == [(2, 30), (3, 40), (0, 11), (7, 70)]
    assert ds.merge_insert(["id"]).when_matched_delete().execute({"id": [3]}) == counts(deleted=1)


def test_merge_insert_takes_a_path(ds, tmp_path):
    (tmp_path / "new.csv").write_text("My x,id\n5,1\n6,9\n")
    upsert = ds.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
    assert upsert.execute(tmp_path / "new.csv") == counts(1, 1)
    assert rows(ds)[-2:] == [(1, 5), (9, 6)]


def test_columns_change_without_writing_data(ds):
    files = set(Path(ds.uri, "data").iterdir())
    ds.drop_columns("My x")
    ds.add_columns(pa.field("My x", pa.string()))
    ds.alter_columns({"path": "id", "name": "key"})
    assert set(Path(ds.uri, "data").iterdir()) == files
    ds.insert({"My x": ["new"]})
    ds.add_columns({"twice": "key * 2"})
    assert ds.schema.names == ["key", "My x", "twice"]
    assert rows(ds)[-2:] == [(3, None, 6), (None, "new", None)]


def test_sql_makes_each_change_once(ds, tmp_path):
    tables = {"u": skipstone.write_dataset({"id": [3, 8]}, tmp_path / "u")}
    merge = (
        "MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN DELETE"
        " WHEN NOT MATCHED THEN INSERT (id) VALUES (u.id)"
    )
    for sql, expected in [
        ("INSERT INTO t VALUES (4, 50), (5, 60)", counts(inserted=2)),
        ("DELETE FROM t WHERE id IN (SELECT id - 3 FROM u)", counts(deleted=2)),
        ('UPDATE t SET "My x" = 0 WHERE "My x" IS NULL', counts(updated=1)),
        (merge, counts(inserted=1, deleted=1)),
        ("ALTER TABLE t ADD COLUMN y INT DEFAULT 7", counts()),
        ("ALTER TABLE t RENAME COLUMN y TO z", counts()),
        ('ALTER TABLE t DROP COLUMN "My x"', counts()),
    ]:
        version, change = ds.version, ds.sql(sql, tables=tables)
        assert change.execute() == expected
        assert change.to_table().to_pylist() == [expected]
        assert ds.version == ds.latest_version == version + 1
    assert ds.to_table().to_pydict() == {"id": [2, 4, 1, 8], "z": [7] * 4}


def test_a_change_that_is_only_explained_or_never_run_does_nothing(ds):
    assert ds.sql("DELETE FROM t WHERE id >= 2").analyze()["data_bytes_read"] == 0
    ds.sql("EXPLAIN ANALYZE DELETE FROM t").to_table()
    with pytest.warns(UserWarning, match="never run"):
        ds.sql("DELETE FROM t")
    assert ds.latest_version == 1


def test_an_idle_change_does_not_move_the_dataset_back(ds):
    change = ds.sql("DELETE FROM t WHERE id = 9")
    ds.insert({"id": [4]})
    assert change.execute() == counts()
    assert ds.version == 2


REFUSED = {
    "needs a filter": lambda ds: ds.delete(None),
    "LIMIT": lambda ds: ds.sql("DELETE FROM t LIMIT 1").execute(),
    "needs SQL": lambda ds: ds.update({"id": date(2024, 1, 2)}),
    "zero": lambda ds: ds.update({"id": "6 / (3 - id)"}),
    "several rows": lambda ds: ds.merge_insert("id").when_matched_delete().execute({"id": [1, 1]}),
    "two columns": lambda ds: ds.add_columns(pa.field("id", pa.int8())),
    "more rows": lambda ds: ds.add_columns(pa.table({"y": range(5)})),
    "at least one column": lambda ds: ds.drop_columns(ds.schema.names),
    "data_type": lambda ds: ds.alter_columns({"path": "id", "type": pa.int8()}),
    "not both": lambda ds: ds.optimize.compact_files(sort_by="id", cluster_by="id"),
    "negative": lambda ds: ds.optimize.compact_files(sort_by="id", memory_limit=-1),
    "timedelta": lambda ds: ds.cleanup_old_versions(7),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_leaves_no_trace(ds, message):
    files = set(Path(ds.uri).rglob("*.*"))
    with pytest.raises((TypeError, skipstone.SkipstoneError), match=message):
        REFUSED[message](ds)
    assert set(Path(ds.uri).rglob("*.*")) == files


def test_writers_conflict_only_on_the_same_rows_or_keys(ds):
    def upsert(writer):
        merge = writer.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
        merge.conflict_retries(0).execute({"id": [9]})

    def stale():
        return skipstone.dataset(ds.uri, 1)

    ds.delete("id = 0")
    upsert(ds)
    stale().delete("id = 1")
    stale().optimize.compact_files(conflict_retries=0)
    for change in (
        lambda: stale().update({"id": "5"}, "id = 0", conflict_retries=0),
        lambda: upsert(stale()),
    ):
        with pytest.raises(errors.ConflictError):
            change()
    assert len(ds) == 4
    ds.checkout_latest()
    assert rows(ds) == [(2, 30), (3, 40), (9, None)]


def test_compaction_keeps_the_order_unless_it_is_given_one(numbers):
    numbers.delete("id % 3 = 0")
    before = numbers.to_table()
    done = numbers.optimize.compact_files()
    assert (done.fragments_removed, done.fragments_added) == (4, 1)
    assert numbers.to_table() == before
    assert numbers.optimize.compact_files().fragments_removed == 0
    numbers.optimize.compact_files(cluster_by=["rest", "id"])
    assert numbers.to_table().sort_by("id") == before
    numbers.optimize.compact_files(sort_by=["rest", "id"], memory_limit=4096)
    assert numbers.to_table() == before.sort_by([("rest", "ascending"), ("id", "ascending")])


def test_a_version_is_found_by_its_number_tag_or_time(ds):
    ds.tags.create("first")
    ds.delete("id < 3")
    ds.insert({"id": [4]})
    for entry in ds.versions():
        assert ds.checkout_version(entry["timestamp"]).version == entry["version"]
    assert dict(ds.tags) == {"first": 1}
    with pytest.raises(errors.AlreadyExistsError):
        ds.tags.create("first", 2)
    old = skipstone.dataset(ds.uri, "first")
    old.restore()
    assert (old.version, len(old)) == (4, 4)
    operations = [entry["operation"] for entry in ds.versions()]
    assert operations == ["create", "delete", "append", "restore"]


def test_cleanup_keeps_recent_and_tagged_versions_and_foreign_files(ds):
    ds.tags.create("first")
    ds.update({"id": "id + 1"})
    ds.optimize.compact_files(sort_by="id")
    foreign = Path(ds.uri, "data", "notes.txt")
    foreign.touch()
    assert ds.cleanup_old_versions().old_versions == 0
    planned = ds.cleanup_old_versions(timedelta(0), dry_run=True)
    assert (planned.versions, len(ds.checkout_version(2))) == ([2], 4)
    assert ds.cleanup_old_versions(timedelta(0), delete_unverified=True) == planned
    with pytest.raises(errors.NotFoundError):
        ds.checkout_version(2)
    assert foreign.exists()
    assert rows(ds.checkout_version("first"))[0] == (0, 10)
    ds.tags.delete("first")
    ds.cleanup_old_versions(timedelta(0), delete_unverified=True)
    assert len(list(Path(ds.uri, "data").glob("*.parquet"))) == 1


def test_refresh_follows_an_adopted_folder(tmp_path):
    (tmp_path / "lake").mkdir()
    gone, changed, new = (str(tmp_path / "lake" / f"{name}.parquet") for name in "abc")
    for path in (gone, changed):
        pq.write_table(pa.table({"id": [1]}), path)
    ds = skipstone.adopt(tmp_path / "lake", tmp_path / "t")
    pq.write_table(pa.table({"id": [2, 3]}), changed)
    with pytest.raises(errors.DamagedError, match=r"b\.parquet.*refresh"):
        skipstone.dataset(ds.uri).count_rows("id = 2")
    os.remove(gone)
    pq.write_table(pa.table({"id": [4]}), new)
    assert ds.refresh() == {"added": [new], "changed": [changed], "dropped": [gone], "notes": []}
    assert rows(ds) == [(2,), (3,), (4,)]


def test_verify_names_a_damaged_index_and_rebuilds_it(ds):
    ds.optimize.optimize_indices()
    assert ds.verify() == {"problems": [], "repaired": []}
    (segment,) = Path(ds.uri, "_indices").iterdir()
    segment.write_bytes(bytes(segment.stat().st_size))
    (problem,) = ds.verify()["problems"]
    assert segment.name in problem
    assert ds.verify(repair=True) == {"problems": [], "repaired": [problem]}
    assert ds.count_rows("id > 0") == 3


def test_what_small_updates_write_grows_in_step_with_them(tmp_path):
    ds = skipstone.write_dataset({"id": range(1000), "n": [0] * 1000}, tmp_path / "t")
    sizes = []
    for step in range(400):
        ds.update({"n": "n + 1"}, where=f"id = {step * step % 251}")
        if step % 200 == 199:
            lists = [*tmp_path.glob("t/_fragments/*"), *tmp_path.glob("t/_versions/*")]
            sizes.append(sum(path.stat().st_size for path in lists))
    assert sizes[1] < 2.5 * sizes[0] and sizes[1] < 400 * 10_000
    assert ds.sql("SELECT sum(n) AS n FROM t").to_table()["n"].to_pylist() == [400]
