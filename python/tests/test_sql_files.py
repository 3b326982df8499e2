"""Files that SQL reads and writes."""

import subprocess

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from skipstone.errors import SkipstoneError, UnsupportedError

KEYS = ["plain", "a/b", "../up", "é =%", "NULL", "__HIVE_DEFAULT_PARTITION__", None]


@pytest.fixture
def db(here):
    skipstone.write_dataset({"id": range(21), "key": KEYS * 3}, "db/t")
    return skipstone.connect("db")


def ordered(db, source):
    return db.sql(f"SELECT id, key FROM {source} ORDER BY id").to_table().to_pylist()


@pytest.mark.parametrize("format", ["parquet", "csv", "json"])
def test_what_is_written_reads_back(db, here, command, format):
    assert db.execute(f"COPY t TO 'one.{format}'")["num_exported_rows"] == 21
    db.execute(f"COPY (FROM t) TO 'copied' (FORMAT {format}, PARTITION_BY (key))")
    subprocess.run(
        [command, "export", "db/t", "parts", "--format", format, "--partition-by=key"], check=True
    )
    assert db.table("t").export("whole", format) == [f"part-0.{format}"]
    assert len(list((here / "parts").iterdir())) == len(KEYS)
    for path in [f"one.{format}", "copied", f"parts/*/*.{format}", "whole", "db/t"]:
        assert ordered(db, f"'{path}'") == ordered(db, "t"), path
    theirs = duckdb.sql(f"SELECT id, key FROM 'parts/*/*.{format}' WHERE id < 4 ORDER BY id")
    assert theirs.to_arrow_table().to_pylist() == ordered(db, "t")[:4]


def test_options_of_csv(db, here):
    db.execute("COPY (SELECT 1, 'a|b', 'c,d') TO 'a.txt' (FORMAT csv, HEADER false, DELIMITER '|')")
    assert (here / "a.txt").read_text() == '1|"a|b"|c,d\n'
    read = db.sql("FROM read_csv(['a.txt', 'a.txt'], header = false, delim = '|', nullstr = 'c,d')")
    assert [list(row.values()) for row in read.to_table().to_pylist()] == [[1, "a|b", None]] * 2


def test_a_change_reads_text_as_its_column_has_it(db, here):
    (here / "new.csv").write_text("key,id\n1.10,99\n")
    done = db.sql("INSERT INTO t BY NAME FROM 'new.csv' RETURNING key").to_table()
    assert done["key"].to_pylist() == ["1.10"]


def test_a_failure_leaves_the_place_as_it_was(db, here):
    (here / "old.csv").write_text("kept")
    before = sorted(here.rglob("*"))
    failing = "(SELECT value % 2 AS k, 1 / (200000 - value) FROM range(300000))"
    for sql, message in [
        (f"COPY {failing} TO 'old.csv'", "zero"),
        (f"COPY {failing} TO 'new' (FORMAT csv, PARTITION_BY k)", "zero"),
        ("COPY t TO 'db' (FORMAT csv, PARTITION_BY key, OVERWRITE)", "not empty"),
        ("COPY t TO 'db/t/data/a.parquet'", "lies in the table"),
        ("COPY t TO 'a.csv.gz'", "does not compress"),
        ("COPY t TO 'a.txt'", "does not show its format"),
        ("COPY t TO 'a.csv' (QUOTE '!')", "does not take `QUOTE !`"),
    ]:
        with pytest.raises(SkipstoneError, match=message):
            db.execute(sql)
    assert (sorted(here.rglob("*")), (here / "old.csv").read_text()) == (before, "kept")


def test_parquet_is_read_where_it_is(db, here, monkeypatch):
    pq.write_table(pa.table({"id": [1]}), "a.parquet")
    monkeypatch.setenv("TMPDIR", str(here / "nowhere"))
    assert db.sql("SELECT a.id FROM 'a.parquet'").to_table().to_pylist() == [{"id": 1}]


@pytest.mark.parametrize(
    "source", ["'a.csv'", "read_csv('a.csv')", "read_parquet('a.parquet')", "'db/t'"]
)
def test_a_dataset_names_no_file(db, here, source):
    db.execute("COPY t TO 'a.csv'")
    db.execute("COPY t TO 'a.parquet'")
    ds = db.table("t")
    test = f"id IN (SELECT id FROM {source})"
    for use in [
        lambda: ds.sql(f"FROM {source}").to_table(),
        lambda: ds.sql(f"INSERT INTO t FROM {source}").execute(),
        lambda: ds.to_table(filter=test),
        lambda: ds.delete(test),
        lambda: ds.add_columns({"x": test}),
    ]:
        with pytest.raises(UnsupportedError, match="a file in SQL"):
            use()
    for use in [
        lambda: ds.create_scalar_index(test, "BTREE"),
        lambda: ds.sql(
            f"ALTER TABLE t ADD COLUMN x INT DEFAULT (SELECT 1 FROM {source})"
        ).execute(),
        lambda: ds.sql("COPY t TO 'b.csv'").to_table(),
        lambda: ds.sql("DROP TABLE t").to_table(),
    ]:
        with pytest.raises(SkipstoneError):
            use()
    assert (ds.latest_version, (here / "b.csv").exists()) == (1, False)
