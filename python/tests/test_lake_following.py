"""Following a Delta or an Iceberg table that was adopted."""

import json
import os
import pickle
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import deltalake
import pyarrow as pa
import pytest
import skipstone
from pyiceberg.catalog.sql import SqlCatalog
from skipstone.errors import InvalidInputError, NotFoundError, UnsupportedError

pytestmark = pytest.mark.usefixtures("here")


def rows(start, stop):
    ids = range(start, stop)
    return pa.table(
        {
            "id": ids,
            "part": [f"p{id // 1000}" for id in ids],
            "text": [f"word{id % 97} number{id}" for id in ids],
            "tags": [[f"t{id % 89}"] for id in ids],
            "doc": [json.dumps({"n": id % 83}) for id in ids],
        }
    )


def append(start, stop, path="lake"):
    deltalake.write_deltalake(path, rows(start, stop), mode="append", partition_by="part")


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture
def ds(here):
    append(0, 2000)
    return skipstone.adopt("lake", "ours", zone_rows=100)


def test_opening_sees_the_source_and_writes_nothing(ds, here):
    append(2000, 2500)
    deltalake.DeltaTable("lake").delete("part = 'p0'")
    deltalake.DeltaTable("lake").vacuum(0, dry_run=False, enforce_retention_duration=False)
    before = files(here)
    latest = skipstone.dataset("ours")
    assert (latest.version, latest.count_rows()) == (1, 1500)
    work = latest.scanner(filter="id = 1234").analyze()
    assert (work["rows_skipped"], work["rows_rechecked"]) == (900, 100 + 500)
    assert latest.scanner(filter="part = 'p1'").analyze()["rows_rechecked"] == 0
    info = latest.info()
    assert info["source"]["version"] > info["indexed_source"]["version"] == 0
    assert info["outside"] == [str(here / "lake")]
    assert files(here) == before
    assert skipstone.dataset("ours", version=1).info()["rows"] == 2000


def test_a_refresh_indexes_what_is_new_and_writes_nothing_there(ds, here):
    append(2000, 2500)
    before = files(here / "lake")
    done = ds.refresh()
    assert [len(done[kind]) for kind in ["added", "changed", "dropped"]] == [1, 0, 0]
    assert ds.scanner(filter="id = 2234").analyze()["rows_rechecked"] == 100
    assert [version["source"]["version"] for version in ds.versions()] == [0, 1]
    assert not any(ds.refresh().values()) and ds.version == 2
    ds.cleanup_old_versions(timedelta(0), delete_unverified=True)
    assert skipstone.dataset("ours").count_rows("id >= 0") == 2500
    assert files(here / "lake") == before


def test_a_refresh_looks_at_no_file_that_the_table_has(ds, here):
    (here / "lake/part=p0").rename(here / "away")
    append(2000, 2001)
    assert len(ds.refresh()["added"]) == 1


def test_another_process_has_the_same_rows(ds):
    append(2000, 2500)
    latest = skipstone.dataset("ours")
    sent = pickle.dumps(latest)
    interval = latest.search("id > 1900").to_arrow()
    append(2500, 2600)
    ds.refresh()
    received = pickle.loads(sent)
    assert received.to_table(with_row_address=True) == latest.to_table(with_row_address=True)
    assert received.scanner(filter="id > 1900", interval=interval).count_rows() == 599


def test_an_address_never_comes_to_name_another_row(ds):
    append(2000, 2001)
    append(3000, 3001)
    found = skipstone.dataset("ours").to_table(filter="id >= 2000", with_row_address=True)
    first, second = found.sort_by("id")["_rowaddr"].to_pylist()
    deltalake.DeltaTable("lake").delete("id = 2000")
    latest = skipstone.dataset("ours")
    assert latest.take_rows([second])["id"].to_pylist() == [3000]
    for _ in range(2):
        assert first not in latest.to_table(with_row_address=True)["_rowaddr"].to_pylist()
        latest.refresh()


def test_a_tag_names_the_rows_that_were_seen(ds, command):
    append(2000, 2001)
    latest = skipstone.dataset("ours")
    with pytest.raises(InvalidInputError, match="`refresh` first"):
        latest.tags.create("seen")
    assert subprocess.run([command, "tag", "ours", "seen"], check=False).returncode != 0
    latest.tags.create("adopted", 1)
    latest.refresh()
    latest.tags.create("seen")
    assert [skipstone.dataset("ours", version=it).count_rows() for it in latest.tags] == [
        2000,
        2001,
    ]


def test_a_log_that_lacks_the_next_commit_has_moved_on(ds, here):
    append(2000, 2001)
    append(2001, 2002)
    deltalake.DeltaTable("lake").create_checkpoint()
    (here / f"lake/_delta_log/{1:020}.json").unlink()
    assert skipstone.dataset("ours").count_rows() == 2002


def test_a_repair_needs_no_file_that_the_source_has_removed(ds, here):
    before = files(here / "ours/_indices")
    ds.create_scalar_index("id", "BTREE")
    deltalake.DeltaTable("lake").delete("part = 'p0'")
    deltalake.DeltaTable("lake").vacuum(0, dry_run=False, enforce_retention_duration=False)
    for path in files(here / "ours/_indices").keys() - before.keys():
        path.write_bytes(bytes(path.stat().st_size))
    done = skipstone.dataset("ours").verify(repair=True)
    assert done["repaired"] and not done["problems"]
    assert skipstone.dataset("ours").count_rows("id = 1234") == 1


@pytest.mark.parametrize(
    ("key", "kind", "filter"),
    [
        ("id % 97", "BTREE", "id % 97 = 5"),
        (["part", "id"], "BTREE", "part = 'p1' AND id = 1005"),
        ("text", "BITMAP", "text = 'word5 number5'"),
        ("text", "BLOOMFILTER", "text = 'word5 number5'"),
        ("text", "NGRAM", "contains(text, 'number150')"),
        ("tags", "LABEL_LIST", "array_has(tags, 't5')"),
        ("doc", "JSON", "json_get_int(doc, 'n') = 5"),
        ("text", "INVERTED", "matches(text, 'word5')"),
    ],
)
def test_every_kind_of_index_follows(ds, key, kind, filter):
    def check(ds):
        expected = skipstone.write_dataset("lake", "memory://").to_table(filter=filter)
        assert ds.to_table(filter=filter).sort_by("id") == expected.sort_by("id")
        assert expected.num_rows > 0

    append(2000, 2500)
    ds = skipstone.dataset("ours")
    ds.create_scalar_index(key, kind)
    assert ds.info()["source"]["version"] == 1
    append(2500, 3100)
    deltalake.DeltaTable("lake").delete("id = 6")
    ds = skipstone.dataset("ours")
    check(ds)
    ds.refresh()
    check(ds)
    assert "ScalarIndexQuery" in ds.scanner(filter=filter).explain_plan()
    assert ds.list_indices()[-1]["covered"] == 1


def test_only_the_source_changes_rows(ds):
    append(2000, 2001)
    ds.refresh()
    append(2001, 2002)
    skipstone.write_dataset(rows(0, 1), "own")
    for table in [ds, skipstone.dataset("ours")]:
        for change in [
            lambda it: it.delete("id < 0"),
            lambda it: it.update({"id": "1"}),
            lambda it: it.insert(rows(0, 1)),
            lambda it: it.insert(rows(0, 1), mode="overwrite"),
            lambda it: it.merge_insert("id").when_matched_update_all().execute(rows(0, 1)),
            lambda it: it.sql("ALTER TABLE t DROP COLUMN doc").execute(),
            lambda it: it.add_columns({"n": "1"}),
            lambda it: it.optimize.compact_files(),
            lambda it: it.checkout_version(1).restore(),
        ]:
            with pytest.raises(UnsupportedError, match="its own writer and `refresh`, or `load`"):
                change(table)
    with pytest.raises(UnsupportedError, match="can read its source"):
        ds.publish()
    with pytest.raises(InvalidInputError, match="rows of its own"):
        skipstone.adopt("lake", "own")
    with pytest.raises(InvalidInputError, match="lies in its source"):
        skipstone.adopt("lake", "lake/ours")
    assert ds.latest_version == 2
    latest = skipstone.dataset("ours")
    latest.update_config({"team": "a"})
    assert (latest.version, latest.count_rows()) == (3, 2002)


def test_a_source_that_has_moved_needs_no_scan(ds, here):
    segments = files(here / "ours/_indices")
    shutil.copytree("lake", "moved", copy_function=shutil.copy)
    shutil.rmtree("lake")
    with pytest.raises(NotFoundError, match="`adopt` the place that it has moved to"):
        skipstone.dataset("ours")
    skipstone.adopt("moved", "ours")
    assert files(here / "ours/_indices") == segments
    append(2000, 2001, "moved")
    assert skipstone.dataset("ours").to_table().sort_by("id") == rows(0, 2001)


def test_another_table_in_its_place_is_not_taken_for_it(ds):
    ds.create_scalar_index("id", "BTREE")
    append(0, 5, "other")
    with pytest.raises(InvalidInputError, match="is another table"):
        skipstone.adopt("other", "ours")
    shutil.rmtree("lake")
    append(7, 9)
    assert skipstone.dataset("ours").to_table() == rows(7, 9)
    ds.refresh()
    assert skipstone.dataset("ours").to_table(filter="id = 8") == rows(8, 9)
    assert ds.list_indices()[-1]["name"] == "id_idx"
    behind = skipstone.dataset("ours", version=1)
    assert not any(behind.refresh().values()) and behind.version == ds.version
    assert skipstone.adopt("other", "ours", instead_of="lake").to_table() == rows(0, 5)


def test_someone_else_s_source_must_be_allowed(ds, here, monkeypatch, command):
    append(2000, 2001)
    monkeypatch.setenv("XDG_STATE_HOME", str(here / "another user"))
    with pytest.raises(InvalidInputError, match=f"`{here}/lake`.*skipstone trust"):
        skipstone.dataset("ours")
    old = skipstone.dataset("ours", version=1)
    with pytest.raises(InvalidInputError, match="skipstone trust"):
        old.refresh()
    before = files(here / "ours")
    skipstone.trust("ours", "elsewhere")
    with pytest.raises(InvalidInputError, match="skipstone trust"):
        skipstone.dataset("ours")
    subprocess.run([command, "trust", "ours", "lake"], check=True)
    assert skipstone.dataset("ours").count_rows() == 2001
    assert files(here / "ours") == before
    monkeypatch.setenv("XDG_STATE_HOME", str(here / "a third"))
    subprocess.run([command, "refresh", "ours", "--trust", "lake"], check=True)
    assert skipstone.dataset("ours").version == 2


def test_refreshes_that_race_take_each_file_once(ds):
    for step in range(3):
        append(2000 + step, 2001 + step)
        handles = [skipstone.dataset("ours") for _ in range(4)]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(skipstone.Dataset.refresh, handles))
        assert skipstone.dataset("ours", version=2 + step).count_rows() == 2001 + step
    assert ds.latest_version == 4


def test_the_command_tells_the_source_s_version(ds, command):
    def run(*arguments):
        done = subprocess.run([command, *arguments], capture_output=True, text=True, check=True)
        return done.stdout + done.stderr

    append(2000, 2001)
    assert "Delta version 1 of" in run("info", "ours")
    assert "the indexes are of Delta version 0" in run("info", "ours")
    assert "2001" in run("sql", "ours", "SELECT count(*) FROM t")
    assert "2000" in run("sql", "ours", "SELECT count(*) FROM t", "--at=1")
    assert "1 added, 0 changed, 0 dropped, up to Delta version 1" in run("refresh", "ours")
    assert [line.split()[-1] for line in run("log", "ours").splitlines()[-2:]] == ["0", "1"]


@pytest.fixture
def catalog(here):
    catalog = SqlCatalog("c", uri="sqlite:///:memory:", warehouse=(here / "lake").as_uri())
    catalog.create_namespace("n")
    return catalog


def test_an_older_metadata_file_means_that_version_until_a_refresh(catalog):
    table = catalog.create_table("n.t", rows(0, 1).schema)
    table.append(rows(0, 3))
    older = table.metadata_location
    following = skipstone.adopt(older, "following")
    assert following.info()["source"]["version"] == table.current_snapshot().snapshot_id
    table.append(rows(3, 5))
    ds = skipstone.adopt(older, "fixed")
    table.append(rows(5, 6))
    assert [skipstone.dataset(it).count_rows() for it in ["following", "fixed"]] == [6, 3]
    ds.refresh()
    table.append(rows(6, 7))
    assert (ds.count_rows(), skipstone.dataset("fixed").count_rows()) == (6, 7)


def test_an_iceberg_table_that_is_made_again_is_followed(catalog, here):
    table = catalog.create_table("n.t", rows(0, 1).schema)
    for start in range(3):
        table.append(rows(start, start + 1))
    skipstone.adopt("lake/n/t", "ours")
    catalog.drop_table("n.t")
    catalog.create_table("n.t", rows(0, 1).schema).append(rows(8, 9))
    assert skipstone.dataset("ours").to_table()["id"].to_pylist() == [8]
    shutil.copytree("lake/n/t", "copy")
    for path in sorted(here.glob("copy/metadata/*")):
        os.utime(path, (1e9, 1e9))
    assert skipstone.adopt("copy", "memory://").to_table()["id"].to_pylist() == [8]


def test_metadata_in_a_folder_of_its_own_is_followed(catalog, here):
    elsewhere = {"write.metadata.path": (here / "elsewhere").as_uri()}
    table = catalog.create_table("n.t", rows(0, 1).schema, properties=elsewhere)
    table.append(rows(0, 2))
    ds = skipstone.adopt(table.metadata_location, "ours")
    for count in [3, 4]:
        table.append(rows(count, count + 1))
        assert skipstone.dataset("ours").count_rows() == count
        ds.refresh()


def test_a_partition_by_a_name_that_avro_forbids(catalog):
    table = catalog.create_table("n.t", pa.schema({"größe": pa.int64()}))
    table.update_spec().add_identity("größe").commit()
    table.append(pa.table({"größe": [1, 2]}))
    assert skipstone.adopt("lake/n/t", "ours").count_rows('"größe" = 2') == 1


@pytest.mark.parametrize("spelling", ["file:{}", "file://{}/", "{}"])
def test_a_moved_table_is_found_however_it_spells_its_location(catalog, here, spelling):
    table = catalog.create_table("n.t", rows(0, 1).schema)
    table.append(rows(0, 2))
    latest = max(here.glob("lake/n/t/metadata/*.json"))
    location = spelling.format(here / "lake/n/t")
    latest.write_text(json.dumps(json.loads(latest.read_text()) | {"location": location}))
    (here / "lake/n/t").rename("moved")
    assert skipstone.adopt("moved", "ours").to_table()["id"].to_pylist() == [0, 1]
