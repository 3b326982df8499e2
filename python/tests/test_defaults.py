"""DEFAULT serves every way of adding rows."""

from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from skipstone import SkipstoneError


@pytest.fixture
def ds(here):
    ds = skipstone.write_dataset({"id": [0]}, "t")
    ds.sql("ALTER TABLE t ADD COLUMN n INT DEFAULT 7").execute()
    return ds


def values(ds, column="n"):
    return ds.to_table(order_by=["id"])[column].to_pylist()


def test_sql_uses_it_for_a_column_that_is_left_out_or_set_to_default(ds):
    for sql in [
        "INSERT INTO t (id) VALUES (1)",
        "INSERT INTO t VALUES (2, DEFAULT), (3, NULL), (4, 0)",
        "INSERT INTO t (id) SELECT 5",
        "UPDATE t SET n = DEFAULT WHERE id = 4",
        "MERGE INTO t USING (SELECT 6 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *",
    ]:
        ds.sql(sql).execute()
    assert values(ds) == [7, 7, 7, None, 7, 7, 7]


def test_appends_merges_and_adopted_files_use_it(ds):
    ds.insert({"id": [1]})
    ds.insert({"id": [2], "n": [None]})
    ds.merge_insert("id").when_not_matched_insert_all().execute({"id": [3]})
    Path("a.csv").write_text("id\n4\n")
    Path("b.csv").write_text("id,n\n5,\n6,1\n")
    ds.insert(["a.csv", "b.csv"])
    pq.write_table(pa.table({"id": [7]}), "lake/a.parquet")
    ds = skipstone.adopt("lake", "t")
    assert values(ds) == [7, 7, None, 7, 7, None, 1, 7]
    assert ds.count_rows("n = 7") == 5


def test_it_follows_its_column_and_can_be_changed(ds):
    ds.alter_columns({"path": "n", "name": "m"})
    ds.insert(ds.to_table(), mode="overwrite")
    assert ds.info()["columns"][1]["default"] == "7"
    for id, change in enumerate(["SET DEFAULT 2 + 1", "DROP DEFAULT"], 1):
        ds.sql(f"ALTER TABLE t ALTER COLUMN m {change}").execute()
        ds.insert({"id": [id]})
    assert values(ds, "m") == [7, 3, None]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("TEXT DEFAULT 'it''s'", "it's"),
        ("DECIMAL(38, 18) DEFAULT 70.9", Decimal("70.9")),
        ("DATE DEFAULT DATE '2026-01-05'", date(2026, 1, 5)),
        ("DOUBLE DEFAULT 0.1", 0.1),
        ("INT[] DEFAULT [1, 2]", [1, 2]),
        ("BYTEA DEFAULT X'FF00'", b"\xff\0"),
        ("TEXT DEFAULT upper('a')", "A"),
        ("INT DEFAULT NULL", None),
    ],
)
def test_values_of_any_type(ds, column, value):
    ds.sql(f"ALTER TABLE t ADD COLUMN x {column}").execute()
    ds.insert({"id": [1]})
    ds.sql("INSERT INTO t (id) VALUES (2)").execute()
    assert values(ds, "x") == [value] * 3


def test_functions_are_called_anew(ds):
    ds.sql(
        "ALTER TABLE t ADD at TIMESTAMPTZ DEFAULT now(), ADD r DOUBLE DEFAULT random()"
    ).execute()
    ds.insert({"id": [1, 2]})
    ds.sql("INSERT INTO t (id) VALUES (3), (4)").execute()
    assert (len(set(values(ds, "at"))), len(set(values(ds, "r")))) == (3, 5)
    pq.write_table(pa.table({"id": [5]}), "lake/a.parquet")
    with pytest.raises(SkipstoneError, match="DEFAULT is no constant"):
        skipstone.adopt("lake", "t")


def test_what_cannot_be_repeated_is_refused(ds):
    with pytest.raises(SkipstoneError, match="subquery"):
        ds.sql("ALTER TABLE t ADD x INT DEFAULT (SELECT max(id) FROM t)").execute()
    with pytest.raises(SkipstoneError, match="cannot be stored"):
        ds.sql("ALTER TABLE t ADD x INT DEFAULT abs(?)", [1]).execute()


def test_a_row_of_defaults_alone(ds):
    ds.sql("INSERT INTO t DEFAULT VALUES").execute()
    assert values(ds) == [7, 7]


def test_one_that_does_not_fit_is_refused_at_once(ds):
    with pytest.raises(SkipstoneError, match="abc"):
        ds.sql("ALTER TABLE t ALTER COLUMN n SET DEFAULT 'abc'").execute()
