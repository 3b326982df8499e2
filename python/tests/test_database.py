"""A folder of tables: names, views, transactions and versions."""

import fcntl
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import datetime, timedelta, timezone
from pathlib import Path

import deltalake
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from skipstone.errors import ConflictError, InvalidInputError, NotFoundError, SkipstoneError

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def db(here):
    db = skipstone.connect("db")
    db.execute("CREATE TABLE stock (id, n) AS VALUES (1, 10), (2, 20), (3, 30)")
    return db


def rows(db, sql, *arguments, **options):
    table = db.sql(sql, *arguments, **options).to_table()
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def test_a_table_answers_to_its_name(db):
    assert rows(db, "SELECT count(*) FROM Stock JOIN main.stock s USING (id)") == [(3,)]
    for alone in [db.table("stock"), skipstone.connect("db/stock")]:
        assert rows(alone, "SELECT count(*) FROM stock JOIN t USING (id)") == [(3,)]
    assert db.table("stock").sql("DELETE FROM stock WHERE id = 1").execute()["num_deleted_rows"]
    assert rows(alone, "SELECT count(*) FROM t") == [(2,)]
    with pytest.raises(NotFoundError, match=r"'stok' not found; .* has stock"):
        rows(db, "FROM stok")


def test_a_table_of_columns(db):
    db.execute("CREATE TABLE k (id INTEGER NOT NULL, tag TEXT DEFAULT 'new', price DECIMAL(5, 2))")
    assert db.table("k").version == 1
    assert rows(db, "INSERT INTO k BY NAME SELECT 1 AS id RETURNING *") == [(1, "new", None)]
    about = "SELECT data_type, is_nullable, column_default FROM information_schema.columns"
    assert rows(db, f"{about} WHERE table_name = 'k' AND ordinal_position < 3") == [
        ("INTEGER", "NO", None),
        ("VARCHAR", "YES", "'new'"),
    ]
    assert not any(db.execute("CREATE TABLE IF NOT EXISTS k AS SELECT 1").values())
    for sql, message in [
        ("INSERT INTO k (tag) VALUES ('x')", "id"),
        ("CREATE TABLE K (id INT)", "there is a table `k` already"),
        ("CREATE TABLE p (id INT PRIMARY KEY)", "PRIMARY KEY"),
        ("CREATE TABLE p AS SELECT 1 / (3 - id) FROM stock", "zero"),
        ("CREATE OR REPLACE VIEW k AS SELECT 1", "is a table, not a view"),
        ("DROP TABLE k CASCADE", "the end of the statement"),
    ]:
        with pytest.raises(SkipstoneError, match=message):
            db.execute(sql)
    assert db.table_names() == ["k", "stock"]


def test_a_dropped_table_can_be_had_back_until_a_vacuum(db, here):
    db.execute("CREATE INDEX by_n ON stock USING bitmap (n)")
    stale = db.table("stock")
    db.execute("DROP TABLE stock")
    for use in [
        lambda: skipstone.dataset("db/stock"),
        lambda: stale.delete("id = 1"),
        lambda: stale.insert({"id": [9]}),
    ]:
        with pytest.raises(NotFoundError, match="UNDROP"):
            use()
    db.cleanup_old_versions()
    db.execute("UNDROP TABLE stock")
    assert rows(db, "SELECT index_name, index_type FROM information_schema.indexes") == [
        ("by_n", "bitmap")
    ]
    db.execute("DROP INDEX by_n")
    assert rows(db, "SELECT sum(n) FROM stock") == [(60,)]
    db.execute("DROP TABLE stock")
    db.cleanup_old_versions(timedelta(0))
    with pytest.raises(NotFoundError, match="a vacuum has removed it"):
        db.execute("UNDROP TABLE stock")
    assert list((here / "db").iterdir()) == []


def test_a_renamed_table_has_its_versions(db):
    for sql in ["TRUNCATE stock", "BEGIN", "CREATE TABLE store AS SELECT 1", "ROLLBACK"]:
        db.execute(sql)
    db.execute("ALTER TABLE stock RENAME TO store")
    assert rows(db, "SHOW TABLES") == [("store",)]
    assert rows(db, "SELECT count(*) FROM store AT (VERSION => 1)") == [(3,)]


def test_a_tagged_version_outlasts_a_drop_and_a_vacuum(db):
    db.table("stock").tags.create("kept")
    db.execute("DROP TABLE stock")
    db.cleanup_old_versions(timedelta(0))
    db.execute('UNDROP TABLE "Stock"')
    assert rows(db, "SELECT sum(n) FROM stock") == [(60,)]


def test_a_rename_that_copies_keeps_what_its_user_trusts(db, here):
    deltalake.write_deltalake("lake", pa.table({"id": [1]}))
    skipstone.adopt("lake", "db/followed")
    db.execute("CREATE VIEW direct AS FROM 'lake'")
    db.execute("DROP TABLE stock")
    for kind, name in [("TABLE", "followed"), ("VIEW", "direct")]:
        db.execute(f"ALTER {kind} {name} RENAME TO stock")
        assert rows(db, "FROM stock") == [(1,)]
        db.execute(f"DROP {kind} stock")


def test_a_rename_that_copies_takes_every_kind_of_file(db, here):
    rows = {"id": range(200), "n": range(200)}
    ds = skipstone.write_dataset(pa.table(rows).slice(0, 2), "db/large")
    ds.update_config({"skipstone.fan_out": "2"})
    pq.write_table(pa.table({"id": [-1], "n": [-1]}), "adopted.parquet")
    skipstone.adopt("adopted.parquet", "db/large")
    for start in range(2, 200, 2):
        part = pa.table(rows).slice(start, 2)
        options = {"max_rows_per_file": 1, "commit_token": str(start)}
        ds = skipstone.write_dataset(part, "db/large", mode="append", **options)
    ds.create_scalar_index("n", "BTREE")
    ds.add_columns({"twice": "2 * id"})
    ds.update({"n": "-n"}, where="id % 11 = 0")
    ds.insert([{"id": 200}, {"id": 201}])
    ds.delete("id = 200")
    expected = ds.to_table()

    db.execute("DROP TABLE stock")
    db.execute("ALTER TABLE large RENAME TO stock")
    shutil.rmtree("db/large")
    renamed = db.table("stock")
    renamed.cleanup_old_versions(timedelta(0), delete_unverified=True)
    kinds = {path.suffix[1:] for path in Path("db/stock").glob("*/*")}
    assert kinds >= {"chunk", "node", "edits", "sources", "ledger", "segment", "index", "deletions"}
    assert renamed.verify()["problems"] == []
    assert renamed.to_table() == expected
    assert renamed.count_rows("n = -33") == 1
    renamed.insert([{"id": 2}], commit_token="2")
    assert len(renamed) == len(expected)


def test_a_rename_waits_for_a_vacuum(db, here):
    """The lock is taken here as a vacuum or a commit takes it."""
    db.execute("CREATE TABLE old (id INT)")
    db.execute("DROP TABLE old")
    for locked, sql in [("stock", "stock RENAME TO moved"), ("old", "moved RENAME TO old")]:
        folder = os.open(here / "db" / locked, os.O_RDONLY)
        fcntl.flock(folder, fcntl.LOCK_SH)
        with ThreadPoolExecutor(1) as pool:
            renaming = pool.submit(db.execute, f"ALTER TABLE {sql}")
            is_waiting = not wait([renaming], 0.3).done
            os.close(folder)
        assert is_waiting and renaming.result()
    folder = os.open(here / "db/old", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    with ThreadPoolExecutor(2) as pool:
        work = [pool.submit(db.cleanup_old_versions), pool.submit(db.execute, "TRUNCATE old")]
        done = wait(work, 0.3).done
        os.close(folder)
    assert not done and all(it.result() for it in work)


def test_views_and_temporary_tables(db, here, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(here / "lake"))
    db.execute("CREATE VIEW large (k, m) AS FROM stock WHERE n > 10 -- a remark")
    db.execute("CREATE TEMP TABLE stock AS SELECT 7 AS id, 70 AS n")
    db.execute("CREATE TEMP VIEW mine AS SELECT id FROM stock")
    assert rows(db, "FROM mine") == [(7,)]
    hidden = "WITH stock AS (SELECT 1) SELECT k FROM large ORDER BY 1"
    assert rows(db, hidden) == rows(skipstone.connect("db"), hidden) == [(2,), (3,)]
    assert [row[0] for row in rows(db, "DESCRIBE large")] == ["k", "m"]
    for sql, message in [
        ("DELETE FROM large", "is a view"),
        ("CREATE VIEW lasting AS FROM mine", "'mine' not found"),
        ("CREATE OR REPLACE VIEW large AS FROM large", "reads itself"),
        ("CREATE VIEW v AS SELECT ?", "placeholder"),
    ]:
        with pytest.raises(SkipstoneError, match=message):
            db.execute(sql)
    db.close()
    assert skipstone.connect("db").table_names() == ["large", "stock"]
    assert list((here / "lake").iterdir()) == []


def test_views_within_views_meet_a_limit(db):
    db.execute("CREATE VIEW v0 AS FROM stock")
    with pytest.raises(InvalidInputError, match="past a limit"):
        for nth in range(100):
            db.execute(
                f"CREATE VIEW v{nth + 1} AS SELECT id + 1 + 1 + 1 + 1 + 1 + 1 AS id FROM v{nth}"
            )
    assert rows(db, f"SELECT min(id) FROM v{nth}") == [(1 + 6 * nth,)]


@pytest.mark.parametrize(
    "name", ["../other", "a/b", "/tmp/x", "..", "", "s3://b/k", "a\\b", "link", "links", "%2E%2E"]
)
def test_no_name_leads_out_of_the_folder(db, here, name):
    skipstone.write_dataset({"secret": [1]}, "other")
    (here / "db/link").symlink_to(here / "other")
    (here / "db/links").mkdir()
    for inner in (here / "other").iterdir():
        (here / "db/links" / inner.name).symlink_to(inner)
    before = sorted(here.rglob("*"))
    for sql in [
        'FROM "{}"',
        'CREATE OR REPLACE TABLE "{}" AS SELECT 1',
        'CREATE VIEW "{}" AS SELECT 1',
        'DELETE FROM "{}"',
        'DROP TABLE "{}"',
        'UNDROP TABLE "{}"',
        'ALTER TABLE stock RENAME TO "{}"',
    ]:
        with pytest.raises(InvalidInputError, match="a table cannot be called"):
            db.sql(sql.format(name)).to_table()
    assert sorted(here.rglob("*")) == before


def test_only_its_author_s_view_reads_a_file(db, here, command):
    (here / "secret.csv").write_text("word\nhidden\n")
    db.execute("CREATE VIEW inner_view AS FROM 'secret.csv'")
    db.execute("CREATE VIEW v AS FROM inner_view")

    def run(state):
        arguments = [command, "sql", here / "db", "FROM v"]
        env = os.environ | {"XDG_STATE_HOME": str(here / state)}
        return subprocess.run(
            arguments, cwd="lake", env=env, capture_output=True, text=True, check=False
        )

    assert "hidden" in run("state").stdout
    refused = run("another user")
    assert (refused.stdout, "nothing shows that you wrote it" in refused.stderr) == ("", True)


def test_a_transaction_is_one_version(db):
    other = skipstone.connect("db")
    db.execute("BEGIN")
    db.execute("DELETE FROM stock WHERE id = 1")
    db.execute("ALTER TABLE stock ADD COLUMN twice BIGINT DEFAULT 0")
    db.execute("INSERT INTO stock VALUES (4, 40, 0)")
    db.execute("UPDATE stock SET twice = 2 * n")
    assert rows(db, "SELECT sum(twice) FROM stock") == [(180,)]
    assert rows(other, "SELECT sum(n) FROM stock") == [(60,)]
    db.execute("COMMIT")
    assert rows(other, "SELECT sum(twice) FROM stock") == [(180,)]
    assert [it["operation"] for it in db.table("stock").versions()] == ["create", "transaction"]
    assert db.table("stock").verify()["problems"] == []


@pytest.mark.parametrize(
    "wrong",
    [
        "INSERT INTO second VALUES (1)",
        "CREATE TABLE third (x INT)",
        "DROP TABLE second",
        "INSERT stok",
        "FROM nothing",
    ],
)
def test_a_transaction_with_a_failure_lands_nothing(db, here, wrong):
    db.execute("CREATE TABLE second (x INT)")
    before = sorted(path for path in here.rglob("*") if path.is_file())
    db.execute("BEGIN")
    db.execute("UPDATE stock SET n = 0")
    for sql in [wrong, "DELETE FROM stock", "COMMIT"]:
        with pytest.raises(SkipstoneError):
            db.sql(sql).to_table()
    assert rows(db, "SELECT sum(n) FROM stock") == [(60,)]
    assert sorted(path for path in here.rglob("*") if path.is_file()) == before


def test_wrong_arguments_fail_a_transaction(db):
    db.execute("BEGIN")
    db.execute("TRUNCATE stock")
    with pytest.raises((SkipstoneError, TypeError, ValueError)):
        db.execute("INSERT INTO stock VALUES (?, 1)", [object()])
    with pytest.raises(InvalidInputError, match="rolled back"):
        db.execute("COMMIT")
    assert db.table("stock").count_rows() == 3


def test_a_transaction_whose_files_were_vacuumed_does_not_land(db):
    db.execute("BEGIN")
    db.execute("INSERT INTO stock AS s VALUES (4, 40)")
    db.table("stock").cleanup_old_versions(timedelta(0), delete_unverified=True)
    with pytest.raises(ConflictError, match="a vacuum has removed"):
        db.execute("COMMIT")
    assert rows(db, "SELECT sum(n) FROM stock") == [(60,)]


def test_a_transaction_that_conflicts_is_not_run_again(db):
    db.execute("BEGIN")
    assert rows(db, "SELECT count(*) FROM stock") == [(3,)]
    db.table("stock").insert({"id": [4], "n": [40]})
    assert db.execute("DELETE FROM stock")["num_deleted_rows"] == 3
    with pytest.raises(ConflictError):
        db.execute("COMMIT")
    assert rows(db, "SELECT count(*) FROM stock") == [(4,)]


def test_a_table_that_is_made_in_a_transaction(db):
    for end, names in [("ROLLBACK", ["stock"]), ("COMMIT", ["new", "stock"])]:
        for sql in [
            "BEGIN",
            "CREATE TABLE new (id BIGINT)",
            "INSERT INTO new SELECT id FROM stock",
        ]:
            db.execute(sql)
        assert (db.table_names(), skipstone.connect("db").table_names()) == (
            ["new", "stock"],
            ["stock"],
        )
        db.execute(end)
        assert db.table_names() == names
    assert (db.table("new").version, db.table("new").count_rows()) == (1, 3)


def test_two_versions_can_be_compared(db):
    db.table("stock").tags.create("before")
    then = datetime.now(timezone.utc)
    db.execute("UPDATE stock SET n = 21 WHERE id = 2")
    changed = "SELECT id, old.n, new.n FROM {} JOIN stock new USING (id) WHERE old.n <> new.n"
    for old, values in [
        ("stock AT (VERSION => 1) old", None),
        ("stock AS old AT (TAG => 'before')", None),
        ("stock AT (TIMESTAMP => ?) AS old", [then]),
    ]:
        for where in [db, db.table("stock")]:
            assert rows(where, changed.format(old), values) == [(2, 20, 21)]
    with pytest.raises(SkipstoneError, match="not supported"):
        db.execute("DELETE FROM stock AT (VERSION => 1)")


def test_returning_gives_what_was_stored(db):
    db.execute("CREATE TABLE lots (id BIGINT, lot DOUBLE)")
    for sql in [
        "INSERT INTO lots SELECT id, random() FROM stock",
        "UPDATE lots SET lot = random()",
        "MERGE INTO lots USING stock ON lots.id = stock.id WHEN MATCHED THEN UPDATE SET lot = random()",
    ]:
        assert sorted(rows(db, f"{sql} RETURNING *")) == rows(db, "FROM lots ORDER BY id")
    assert rows(db, "DELETE FROM stock WHERE id = 1 RETURNING n + 1, stock.id") == [(11, 1)]
    with pytest.raises(SkipstoneError, match="zero"):
        db.execute("DELETE FROM stock RETURNING 1 / (n - 20)")
    assert db.table("stock").count_rows() == 2


def test_new_rows_that_share_a_key(db):
    insert = (
        "INSERT INTO stock VALUES (4, 1), (1, 2), (4, 3), (NULL, 4), (NULL, 5) ON CONFLICT (id) DO"
    )
    with pytest.raises(InvalidInputError, match="the same key"):
        db.execute(f"{insert} UPDATE SET n = excluded.n")
    assert sorted(rows(db, f"{insert} NOTHING RETURNING n")) == [(1,), (4,), (5,)]
    with pytest.raises(InvalidInputError, match="several rows of the source"):
        db.execute("UPDATE stock SET n = s.value FROM range(2) s WHERE id = 1")
    assert db.execute("DELETE FROM stock USING range(2) WHERE id = 1")["num_deleted_rows"] == 1


def test_the_address_is_a_column_that_a_star_leaves_out(db):
    db.execute("INSERT INTO stock VALUES (1, 11)")
    assert rows(db, "SELECT *, _rowaddr FROM stock WHERE n = 11") == [(1, 11, 1 << 32)]
    db.execute(
        "DELETE FROM stock WHERE _rowaddr NOT IN (SELECT max(_rowaddr) FROM stock GROUP BY id)"
    )
    assert rows(db, "SELECT n FROM stock ORDER BY n") == [(11,), (20,), (30,)]


def test_frames_and_paths_are_tables(db, here):
    (here / "a.csv").write_text("id\n2\n")
    skipstone.write_dataset({"id": [2]}, "other")
    data = {"id": [2]}
    for given in [pd.DataFrame(data), pl.DataFrame(data), pa.table(data), "a.csv", here / "other"]:
        for where in [db, db.table("stock")]:
            assert rows(where, "SELECT n FROM stock JOIN u USING (id)", tables={"u": given}) == [
                (20,)
            ]
    with pytest.raises(InvalidInputError, match="was given to the statement"):
        db.execute("DELETE FROM stock", tables={"stock": pa.table(data)})


def test_a_query_shows_itself(db):
    query = db.sql("""SELECT '<b>' AS "<i>", value FROM range(1000)""")
    page = query._repr_html_()
    assert (page.count("<td>&lt;b&gt;</td>"), "<th>&lt;i&gt;</th>" in page) == (20, True)
    assert query.to_polars().shape == query.to_pandas().shape == (1000, 2)
    change = db.sql("TRUNCATE stock")
    assert (change._repr_html_(), change.execute()["num_deleted_rows"]) == (None, 3)


def test_the_command_runs_several_statements(db, here, command):
    def run(*arguments):
        return subprocess.run(
            [command, "sql", "db", *arguments], capture_output=True, text=True, check=False
        )

    script = "\ufeffCREATE TEMP TABLE x AS FROM stock;\r\nSELECT sum(n) AS n\r\nFROM x -- all;\r\n"
    (here / "a.sql").write_bytes(script.encode())
    assert run("-f", "a.sql", "-o", "out.json").stdout == ""
    assert (here / "out.json").read_text() == '{"n":60}\n'
    assert "holds one result" in run("SELECT 1; SELECT 2", "-o", "out.csv").stderr
    assert "has no COMMIT" in run("BEGIN; TRUNCATE stock").stderr
    assert run("BEGIN; TRUNCATE stock; INSERT INTO stock VALUES ('x'); COMMIT").returncode == 1
    assert run("DELETE FROM stock RETURNING n", "--format=csv").stdout == "n\n10\n20\n30\n"


@pytest.mark.parametrize(
    "sql", ["SELECT x, x AS y FROM {}", "SELECT x, x AS y FROM (FROM {} UNION ALL FROM {} LIMIT 5)"]
)
def test_a_random_column_has_one_value_however_often_it_is_read(db, sql):
    found = rows(db, sql.replace("{}", "(SELECT random() AS x FROM stock)"))
    assert found and all(x == y for x, y in found)
