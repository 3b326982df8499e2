"""Equivalent spellings of a statement have one plan."""

import re

import pytest
import skipstone

SOURCES = [
    "t AS x",
    "other",
    "T",
    "(SELECT * FROM t) AS x",
    "(SELECT n, id FROM t) AS x",
    "(WITH w AS (SELECT * FROM t) SELECT * FROM w) AS x",
]
STATEMENTS = [
    "SELECT id, n FROM t WHERE id = 7",
    "SELECT count(*) FROM t WHERE id > 7",
    "SELECT sum(n), max(id) FROM t WHERE id > 7",
    "SELECT n, count(*) FROM t WHERE id > 7 GROUP BY n",
    "SELECT id, n FROM t WHERE id > 7 ORDER BY n DESC LIMIT 3",
    "SELECT id + 1 FROM t WHERE id > 7 LIMIT 3",
]


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    rows = {"id": range(100), "n": [id % 7 for id in range(100)]}
    return skipstone.write_dataset(rows, tmp_path_factory.mktemp("spellings") / "t", zone_rows=10)


def plan(ds, sql):
    """Without the names of tables, and the numbers that make a column's name unique."""
    return re.sub(r"\b(t|x|w|other)\.|#\d+", "", ds.sql(sql, tables={"other": ds}).explain())


@pytest.mark.parametrize("sql", STATEMENTS)
@pytest.mark.parametrize("source", SOURCES)
def test_the_spelling_of_the_table_changes_nothing(ds, sql, source):
    assert plan(ds, sql.replace("FROM t", f"FROM {source}")) == plan(ds, sql)


@pytest.mark.parametrize("sql", STATEMENTS)
def test_letter_case_changes_nothing(ds, sql):
    assert plan(ds, sql.upper()) == plan(ds, sql)


def test_a_scanner_has_the_plan_of_its_sql(ds):
    scanner = ds.scanner(columns=["id", "n"], filter="id > 7")
    sql = "SELECT id, n FROM t WHERE id > 7"
    assert scanner.explain() == ds.sql(sql).explain()
