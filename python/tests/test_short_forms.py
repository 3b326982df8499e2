"""DuckDB's short forms give its columns and rows."""

import duckdb
import pyarrow as pa
import pytest
import skipstone
from skipstone.errors import SkipstoneError

SALES = pa.table(
    {
        "day": [id // 3 for id in range(40)],
        "shop": [["north", "South", "it's", None][id % 4] for id in range(40)],
        "kind": [id % 2 + 9 for id in range(40)],
        "cost": [None if id % 7 == 0 else id for id in range(40)],
        "price": [id * 1.5 + 1 for id in range(40)],
    }
)
RATES = pa.table({"shop": ["north", "north", "South", None], "day": [2, 6, 4, 1], "rate": range(4)})


@pytest.fixture(scope="module")
def sales():
    return skipstone.write_dataset(SALES, "memory://", max_rows_per_file=15)


def rows(table):
    def plain(value):
        return round(value, 9) if isinstance(value, float) else value

    columns = ([plain(value) for value in column.to_pylist()] for column in table.columns)
    return sorted(zip(*columns, strict=True), key=lambda row: [(it is None, it) for it in row])


@pytest.mark.parametrize(
    "sql",
    [
        "TABLE t",
        "FROM t WHERE cost > 30 UNION ALL FROM t WHERE day = 1",
        "WITH a AS (FROM t WHERE day < 3) FROM a WHERE day IN (FROM r SELECT day)",
        "SELECT trim('n' FROM shop) AS s, shop IS DISTINCT FROM 'north' AS d FROM t",
        "PIVOT t ON shop USING sum(cost) GROUP BY day",
        "PIVOT (SELECT shop, kind FROM t) ON kind",
        "PIVOT t ON kind, shop USING max(cost) AS most, round(avg(price), 1) AS mean GROUP BY day",
        "FROM (PIVOT t ON shop IN ('north', South) USING count(cost) GROUP BY kind) p WHERE north > 0",
        "FROM (SELECT day, shop, cost FROM t) PIVOT (sum(cost) FOR shop IN ('north' AS n, 'west'))",
        "UNPIVOT t ON cost, price INTO NAME what VALUE amount",
        "UNPIVOT (SELECT day, kind, cost FROM t) ON COLUMNS(* EXCLUDE (day))",
        "FROM t UNPIVOT INCLUDE NULLS (amount FOR what IN (cost AS c, kind))",
        "SELECT max(COLUMNS('^(c|p)')), min(COLUMNS(['day'])) FROM t",
        "SELECT day FROM t WHERE COLUMNS(*) IS NOT NULL",
        "SELECT t.day, rate FROM t ASOF JOIN r ON t.shop = r.shop AND t.day >= r.day",
        "SELECT t.day, rate FROM t ASOF LEFT JOIN r ON r.day > t.day AND t.shop = r.shop",
        "FROM t ASOF LEFT JOIN r USING (shop, day)",
        "SELECT shop FROM t WHERE shop COLLATE NOCASE = 'SOUTH'",
        "SELECT shop FROM t WHERE shop <> 'it''s' ORDER BY shop COLLATE NOCASE LIMIT 1",
        "SELECT count(*) AS n FROM t JOIN r USING (day) USING SAMPLE 5",
        "SELECT count(*) AS n FROM t USING SAMPLE reservoir(7 ROWS) REPEATABLE (1)",
        "SELECT count(*) AS n FROM t USING SAMPLE 100% (bernoulli, 3)",
        "SELECT shop[2:3] AS a, shop[-2:] AS b, format('{{{}}} {:.1f}%', shop, price) AS c FROM t",
        "SELECT geomean(price) AS a, wavg(cost, price) AS b, sem(cost) AS c FROM t GROUP BY shop",
        "SELECT product(cost) FILTER (WHERE day < 3) AS a FROM t GROUP BY shop",
        "SELECT fsum(price) OVER (PARTITION BY day) AS a, date('2026-01-02') AS b FROM t",
        "SELECT column_name FROM (DESCRIBE t)",
        "SELECT shop[1] AS a, shop[-1] AS b, shop[9] AS c FROM t",
        "SELECT column_name, min, max, count FROM (SUMMARIZE t)",
    ],
)
def test_duckdb_agrees(sales, sql):
    ours = sales.sql(sql, tables={"r": RATES}).to_table()
    with duckdb.connect() as reference:
        reference.from_arrow(SALES).create("t")
        reference.from_arrow(RATES).create("r")
        theirs = reference.sql(sql).to_arrow_table()
    assert (ours.column_names, rows(ours)) == (theirs.column_names, rows(theirs))


@pytest.mark.parametrize("source", ["t", "(SELECT id % 500 AS id FROM t) s"])
def test_a_seed_draws_the_same_rows(source):
    ds = skipstone.write_dataset({"id": range(10_000)}, "memory://", max_rows_per_file=999)

    def draw(size, seed):
        return rows(ds.sql(f"FROM {source} USING SAMPLE {size} (bernoulli, {seed})").to_table())

    for size in ["10%", "1000 ROWS"]:
        drawn = draw(size, 1)
        assert drawn == draw(size, 1) != draw(size, 2)
        assert 880 < len(drawn) < 1120 and len(set(drawn)) > 400


def test_a_pivot_follows_the_rows():
    ds = skipstone.write_dataset({"k": ["a"]}, "memory://")
    assert ds.sql("PIVOT t ON k").to_table().to_pylist() == [{"a": 1}]
    ds.insert({"k": ["b"]})
    assert ds.sql("PIVOT t ON k").to_table().to_pylist() == [{"a": 1, "b": 1}]
    with pytest.raises(SkipstoneError, match="1,000 columns in a PIVOT"):
        ds.sql("PIVOT range(1001) ON value").to_table()
