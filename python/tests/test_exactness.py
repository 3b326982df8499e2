"""The rule of `docs/exactness.md` holds in filters, scanners and changes, as it does in queries."""

from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest
import skipstone
from skipstone.errors import SkipstoneError


@pytest.fixture(params=[None, "BTREE", "BITMAP"])
def table_of(request, tmp_path):
    """Makes a table with the column `x`, under each kind of index in turn."""

    def make(values, data_type=None):
        rows = pa.table({"id": range(len(values)), "x": pa.array(values, data_type)})
        table = skipstone.write_dataset(rows, tmp_path / "t", zone_rows=16)
        if request.param:
            table.create_scalar_index("x", request.param)
        return table

    return make


def values(table, filter=None):
    return table.to_table(filter=filter).sort_by("id")["x"].to_pylist()


def rows(table, sql):
    return list(zip(*(c.to_pylist() for c in table.sql(sql).to_table().columns), strict=True))


def test_every_price_is_found_by_its_digits(table_of):
    prices = [Decimal(cents) / 100 for cents in range(1650, 1750)]
    table = table_of(prices, pa.decimal128(10, 2))
    for below, price in enumerate(prices):
        assert values(table, f"x = {price}") == [price]
        assert table.count_rows(f"x < {price}") == below
    assert table.delete("x < 16.90") == {"num_deleted_rows": 40}
    assert values(table) == prices[40:]


def test_digits_beside_a_float32_mean_a_float32(table_of):
    table = table_of([0.1, 3.3, 3.7], pa.float32())
    filters = ["x >= 3.3", "x IN (0.1, 3.7)", "x BETWEEN 0.1 AND 3.3", "x <> 3.3"]
    assert [table.count_rows(filter) for filter in filters] == [2, 2, 2, 2]


def test_a_large_integer_is_not_rounded_to_meet_a_fraction(table_of):
    table = table_of([2**53, 2**53 + 1])
    assert values(table, f"x > {2**53}.5") == [2**53 + 1]


def test_a_time_is_compared_exactly(table_of):
    early, last = datetime(2024, 2, 1), datetime(9999, 12, 31)
    table = table_of([early, last], pa.timestamp("ms"))
    assert values(table, "x = TIMESTAMP '9999-12-31 00:00:00'") == [last]
    assert values(table, "x >= '2024-02-01 00:00:00.0004'") == [last]
    assert values(table, "x = '2024-02-01 00:00:00.0004'") == []


def test_an_assignment_rounds(table_of):
    table = table_of([100, 10, -10])
    table.update({"x": "x * 1.15"})
    assert values(table) == [115, 12, -12]


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE t SET x = x * x",
        "INSERT INTO t SELECT id + 2, x * x FROM t",
        "MERGE INTO t USING t AS s ON t.id = s.id WHEN MATCHED THEN UPDATE SET x = s.x * t.x",
        "DELETE FROM t WHERE x * x > 0",
    ],
)
def test_a_change_that_overflows_stores_nothing(table_of, change):
    table = table_of([3, 2**32])
    with pytest.raises(SkipstoneError, match="out of range"):
        table.sql(change).to_table()
    assert values(skipstone.dataset(table.uri)) == [3, 2**32]


def test_deleting_a_sample_deletes_only_that(table_of):
    table = table_of(range(1000))
    table.sql("DELETE FROM t WHERE id IN (SELECT id FROM t TABLESAMPLE BERNOULLI (10))").to_table()
    assert 800 < len(table) < 980


def test_a_change_takes_a_subquery_that_is_correlated_by_an_inequality(table_of):
    table = table_of([50, 70, 90])
    table.sql("UPDATE t SET x = (SELECT count(*) FROM t AS u WHERE u.x < t.x)").to_table()
    assert values(table) == [0, 1, 2]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT x FROM t WHERE x <> 0 AND 10 / x > 1",
        "SELECT x FROM t WHERE x > (SELECT min(x) FROM t) AND 10 / x > 1",
        "SELECT x FROM t WHERE x > random() AND 10 / x > 1",
        "SELECT x FROM t WHERE x IN (SELECT x * 2 FROM t WHERE x > 0 UNION SELECT 2) AND 9 / x > 1",
        "SELECT x FROM t WHERE (x > -5 AND x > 0 AND 10 / x > 1) OR id > 5",
        "SELECT x FROM t GROUP BY x HAVING min(x) <> 0 AND 10 / max(x) > 1",
        "SELECT a.x FROM t a JOIN t b ON a.id = b.id AND a.x + b.x > 0 AND 20 / (a.x + b.x) > 1",
        "SELECT max(x) FILTER (WHERE x <> 0 AND 10 / x > 1) FROM t",
    ],
)
def test_a_guard_keeps_rows_from_a_division(table_of, sql):
    assert rows(table_of([0, 2, 20]), sql) == [(2,)]


@pytest.mark.parametrize("subquery", ["id > (SELECT min(id) FROM t)", "id IN (SELECT x FROM t)"])
def test_a_filter_behind_a_subquery_reaches_the_scan_if_it_needs_no_guard(table_of, subquery):
    explained = (
        table_of(range(1000)).sql(f"SELECT x FROM t WHERE {subquery} AND x + 1 < 17").explain()
    )
    assert "984 ruled out, 16 certain" in explained


def test_a_parameter_with_an_offset_is_an_instant(table_of):
    table = table_of([datetime(2020, 1, 1, 12), datetime(2020, 1, 1, 7)])
    table.delete("x = ?", [datetime(2020, 1, 1, 7, tzinfo=timezone(timedelta(hours=-5)))])
    assert values(table) == [datetime(2020, 1, 1, 7)]


def test_literals_alone_make_no_decimal_column(table_of):
    table = table_of([Decimal("1.50")], pa.decimal128(10, 2))
    table.add_columns({"a": "0.5", "b": "id * 1.15", "c": "x * 1.1", "d": "0.5::DECIMAL(4, 2)"})
    assert [pa.types.is_decimal(table.schema.field(n).type) for n in "abcd"] == [0, 0, 1, 1]
    table.update({"a": "12.25"})
    assert rows(table, "SELECT a, c FROM t") == [(12.25, Decimal("1.650"))]


def test_a_join_does_not_wait_for_a_partition_that_has_no_rows(table_of):
    first = "SELECT id FROM t AS u WHERE x = t.x ORDER BY 1 LIMIT 1"
    others = "SELECT count(*) FROM t AS u WHERE x <> t.x"
    sql = f"SELECT ({first}) FROM t WHERE id = ({others})"
    assert rows(table_of([5, 6, 7, 8]), sql) == [(3,)]
