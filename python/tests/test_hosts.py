"""What DuckDB, Polars and pyarrow expressions push, and that it skips."""

import datetime as dt
import functools
import operator
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import skipstone
from hosts_support import INF, NAN, by_name, record_scanners
from polars.testing import assert_frame_equal
from skipstone._hosts import arrow
from skipstone.errors import InvalidInputError

F, C = pc.field, pl.col
ROWS, ZONE = 400, 20
EPOCH = dt.datetime(1970, 1, 1)
# True of multiples of 3, and beyond our SQL.
THIRDS = pc.equal(pc.multiply(pc.divide(F("id"), 3), 3), F("id"))


@pytest.fixture(scope="module")
def table():
    ids = range(ROWS)
    names = [f"n{id:03}" for id in ids]
    return pa.table(
        {
            "id": ids,
            "small": pa.array(ids, pa.uint16()),
            "x": [{5: NAN, 6: -NAN, 7: None}.get(id, id / 2) for id in ids],
            "single": pa.array(ids, pa.float32()),
            "name": names,
            "coded": pa.array(names).dictionary_encode(),
            "price": pa.array(map(Decimal, ids), pa.decimal128(9, 2)),
            "moment": pa.array(ids, pa.timestamp("s")),
            "nest": [{"n": id} for id in ids],
        }
    )


@pytest.fixture(scope="module")
def dataset(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("hosts") / "t"
    return skipstone.write_dataset(table, path, zone_rows=ZONE, max_rows_per_file=100)


@pytest.fixture
def scanners(monkeypatch):
    return record_scanners(monkeypatch)


def ids(found):
    return pa.table(found)["id"].to_pylist()


def assert_skipped(scanner):
    """Each filter here matches in 5 zones at most, and has its ends in 2."""
    work = scanner.analyze()
    assert work["rows_live"] - work["rows_skipped"] <= 5 * ZONE + 3
    assert work["rows_rechecked"] <= 2 * ZONE + 3


@pytest.mark.parametrize(
    "filter",
    [
        F("id") > 330,
        F("id") > 330.5,
        F("small") < 70,
        F("small") > 2**40,
        F("x") > 165,
        ~(F("x") <= 165),
        F("single") > 330.1,
        F("id").isin([3, 399]),
        F("id").isin(range(330, 5000)),
        ~F("id").isin(range(330)),
        F("x").isin([0.0, 100.0, NAN, None]),
        F("x").is_null(nan_is_null=True),
        pc.is_nan(F("x")),
        pc.starts_with(F("name"), "n01"),
        pc.match_like(F("name"), "n01_"),
        F("coded") == "n123",
        F("price") > Decimal("330.001"),
        F("moment") > EPOCH + dt.timedelta(seconds=330.5),
        F("nest", "n") < 70,
        F("small").cast(pa.int64()) < 70,
        F("id").cast(pa.float64()) < 70.5,
        by_name("and")(F("id") > 330, F("x") > 0),
        pc.if_else(F("id") < 200, F("id") < 30, F("id") > 370),
    ],
    ids=str,
)
def test_a_pyarrow_expression_is_exact_and_skips(table, dataset, filter):
    assert arrow.translate(filter, table.schema).exact
    scanner = dataset.scanner(["id"], filter)
    assert ids(scanner) == ids(table.filter(filter))
    assert_skipped(scanner)


@pytest.mark.parametrize(
    "filter",
    [
        (F("id") > 330) & THIRDS,
        ~((F("id") <= 330) | THIRDS),
        by_name("and")(F("id") > 330, THIRDS),
        pc.if_else(THIRDS, F("id") < 30, F("id") > 370),
        pc.match_like(F("name"), "n01\\%"),
    ],
    ids=str,
)
def test_an_inexact_expression_still_skips(table, dataset, filter):
    assert not arrow.translate(filter, table.schema).exact
    scanner = dataset.scanner(["id"], filter)
    assert ids(scanner) == ids(table.filter(filter))
    assert_skipped(scanner)


def test_literals_are_parameters_of_the_columns_types(table):
    filter = (F("small") > 1) & (F("price") < 2) & (F("moment") > EPOCH) & (F("name") == "'; $1")
    pushed = arrow.translate(filter, table.schema)
    assert pushed.sql == '("small" > $1 AND "price" < $2 AND "moment" > $3 AND "name" = $4)'
    types = [table.schema.field(name).type for name in pushed.columns]
    assert [value.type for value in pushed.parameters] == types
    assert len(arrow.translate(F("id").isin(range(10_000)), table.schema).parameters) == 1


@pytest.mark.parametrize(
    "filter",
    [
        "id > 330",
        "id IN (3, 399)",
        "id < 30 OR id > 370",
        "x < 35",
        "x IN (0, 100)",
        "x IS NULL",
        "name = 'n123'",
        "coded IN ('n003', 'n399')",
        "price > 330.5",
        "moment > '1970-01-01 00:05:30'",
        "nest.n < 70",
    ],
)
def test_duckdb_skips(table, dataset, scanners, filter):
    with duckdb.connect() as connection:
        connection.register("dataset", dataset)
        connection.from_arrow(table).create("native")
        query = f"SELECT id FROM {{}} WHERE {filter} ORDER BY id"
        found, expected = (
            connection.sql(query.format(t)).fetchall() for t in ("dataset", "native")
        )
    assert found == expected
    assert_skipped(scanners[-1])
    assert scanners[-1].projected_schema.names == ["id"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM {0}",
        "SELECT id FROM {0} LIMIT 3",
        "SELECT id FROM {0} ORDER BY x DESC, id LIMIT 3",
        "SELECT id FROM (FROM {0} LIMIT 3) WHERE id > 1",
        "SELECT id FROM {0} JOIN (VALUES (2.0::DOUBLE), ('NaN')) v(x) USING (x) ORDER BY id",
        "SELECT a.id FROM {0} a JOIN {0} b ON a.id = b.small + 1 WHERE b.id < 3 ORDER BY 1",
    ],
)
def test_duckdb_counts_limits_and_joins(table, dataset, query):
    with duckdb.connect() as connection:
        connection.register("dataset", dataset)
        connection.from_arrow(table).create("native")
        found, expected = (
            connection.sql(query.format(t)).fetchall() for t in ("dataset", "native")
        )
    assert found == expected


@pytest.mark.parametrize(
    "filter",
    [
        C("id") > 330,
        C("id").is_in([3, 399]),
        C("id").is_in(range(330, 5000)),
        C("id").is_in(pl.Series([3, 399]).implode()),
        C("small").is_between(100, 170),
        C("x") > 165,
        C("x") >= NAN,
        C("x") > INF,
        C("x").is_in([-0.0, 100.0, -NAN]),
        C("single") > pl.lit(330.1, pl.Float64),
        C("name").str.starts_with("n01"),
        C("coded") == "n123",
        C("coded").is_in(["n003", "n399"]),
        C("price") > Decimal("330.001"),
        C("moment") > EPOCH + dt.timedelta(seconds=330.5),
        C("nest").struct.field("n") < 70,
        pl.when(C("id") < 200).then(C("id") < 30).otherwise(C("id") > 370),
        (C("id") > 330) & (C("small") % 3 == 0),
        ~((C("id") <= 330) | (C("small") % 3 == 0)),
    ],
    ids=str,
)
def test_polars_skips(table, dataset, scanners, filter):
    found = dataset.to_polars().filter(filter).select("id").collect()
    assert_frame_equal(found, pl.DataFrame(table).filter(filter).select("id"))
    assert_skipped(scanners[-1])
    assert set(scanners[-1].projected_schema.names) <= {"id", *filter.meta.root_names()}


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    "query",
    [
        lambda frame: frame.head(3).filter(C("id") > 1),
        lambda frame: frame.head(3).filter(C("id") > 1).select("name"),
        lambda frame: frame.filter(C("id") > 1).head(3),
        lambda frame: frame.filter(C("id") % 50 == 1).head(3),
        lambda frame: frame.filter(C("id") > 1).head(3).filter(C("id") > 3),
        lambda frame: frame.slice(98, 5).filter(C("id") > 99),
        lambda frame: frame.filter(C("id") < 0),
        lambda frame: frame.filter(C("id") > C("id").mean()).select(pl.len()),
        lambda frame: frame.filter((C("id") & 6) > 2).select("name", "id"),
        lambda frame: frame.filter(C("id") > 9).with_row_index().tail(2),
    ],
)
def test_polars_keeps_the_order_of_steps(table, dataset, query, engine):
    found = query(dataset.to_polars()).collect(engine=engine)
    assert_frame_equal(found, query(pl.DataFrame(table).lazy()).collect())


def test_polars_pushes_its_limit(dataset, scanners):
    assert dataset.to_polars().head(3).collect().height == 3
    assert scanners[-1].count_rows() == 3


def test_polars_orders_an_enum_by_its_categories(tmp_path):
    sizes = pl.Enum(["small", "medium", "large"])
    frame = pl.DataFrame({"size": pl.Series(["small", "large", None, "medium"], dtype=sizes)})
    frame = frame.with_columns(nest=pl.struct("size"))
    ours = skipstone.write_dataset(frame, tmp_path / "t").to_polars()
    for size in (C("size"), C("nest").struct.field("size")):
        for filter in (size > "small", size == "large", size.is_in(["small", "medium"])):
            assert_frame_equal(ours.filter(filter).collect(), frame.filter(filter))


def test_odd_names(tmp_path):
    names = ["Id", "id", "a b", "a.b", 'say "x"', "it's", "$1", "select", "é\\"]
    columns = {name: [at, at + 1, at + 2] for at, name in enumerate(names)}
    # A scan's own name for the table is `t`.
    table = pa.table({**columns, "t": pa.table(columns).to_struct_array()})
    dataset = skipstone.write_dataset(table, tmp_path / "t")
    for at, name in enumerate(names):
        expected = {name: [at + 1, at + 2]}
        for x in (F(name), F("t", name), pc.struct_field(F("t"), [name]), F(name) + 0):
            assert dataset.to_table([name], x > at).to_pydict() == expected
        for x in (C(name), C("t").struct.field(name), C(name).abs()):
            found = dataset.to_polars().filter(x > at).select(name).collect()
            assert found.to_dict(as_series=False) == expected
        # To DuckDB, `Id` and `id` are one name.
        if name != "id":
            query = "SELECT {0} FROM dataset WHERE {0} > {1}".format(arrow.quote(name), at)
            assert duckdb.sql(query).fetchall() == [(at + 1,), (at + 2,)]


@pytest.mark.parametrize(
    "type, values",
    [
        (pa.string_view(), ["a", "b", "c"]),
        (pa.binary_view(), [b"a", b"b", b"c"]),
        (pa.large_binary(), [b"a", b"b", b"c"]),
        (pa.binary(), [b"a", b"b", b"\xff"]),
        (pa.binary(1), [b"a", b"b", b"c"]),
        (pa.decimal64(12, 2), [Decimal(step) for step in range(3)]),
        (pa.float16(), [-NAN, 1.0, 2048.0]),
        (pa.date64(), [dt.date(1969, 1, 1), dt.date(1970, 1, 2), dt.date(2020, 1, 1)]),
        (pa.decimal128(38, 0), [Decimal(10**37 + step) for step in range(3)]),
        (pa.decimal256(50, 1), [Decimal(10**45 + step) for step in range(3)]),
        (pa.dictionary(pa.int8(), pa.int64()), [1, 2, 3]),
        (pa.dictionary(pa.int8(), pa.float64()), [-NAN, 1.0, 2.0]),
    ],
    ids=lambda value: str(value) if isinstance(value, pa.DataType) else "",
)
def test_rarer_types(tmp_path, type, values):
    table = pa.table({"id": range(4), "v": pa.array([*values, None], type)})
    dataset = skipstone.write_dataset(table, tmp_path / "t", zone_rows=2)
    plain = pa.array(values, getattr(type, "value_type", type))
    for filter, expected in [
        (F("v") > plain[1], [2]),
        (F("v") != plain[1], [0, 2]),
        (F("v").isin(plain[1:]), [1, 2]),
        (~F("v").isin(pa.concat_arrays([plain[1:]] * 3)), [0, 3]),
    ]:
        assert arrow.translate(filter, dataset.schema).exact
        assert ids(dataset.to_table(filter=filter)) == expected
    found = dataset.to_table(filter=pc.bit_wise_and(F("id"), 1) == 1)
    assert found.to_pylist() == table.to_pylist()[1::2]
    if not pa.types.is_decimal256(type):
        frame = pl.DataFrame(table)
        for filter in (C("v") > frame["v"][1], C("v").is_in(frame["v"][:2].implode())):
            assert_frame_equal(dataset.to_polars().filter(filter).collect(), frame.filter(filter))


@pytest.mark.parametrize("offset, limit", [(0, None), (2, 3), (30, 40), (500, 1), (0, 0)])
@pytest.mark.parametrize("descending", [False, True])
def test_a_range_of_rows_follows_the_recheck(dataset, offset, limit, descending):
    order = [skipstone.ColumnOrdering("small", ascending=False)] if descending else None
    scanner = dataset.scanner(["name"], (F("id") > 10) & THIRDS, limit, offset, order_by=order)
    expected = sorted(range(12, ROWS, 3), reverse=descending)[offset:][:limit]
    assert scanner.to_table().to_pydict() == {"name": [f"n{id:03}" for id in expected]}
    assert scanner.count_rows() == len(expected)
    assert scanner.head(2).num_rows == len(expected[:2])


@pytest.mark.parametrize("columns", [None, [], ["id"], {"id": "-id", '"id"': "id"}])
@pytest.mark.parametrize("with_row_address", [False, True])
def test_a_recheck_leaves_the_columns_alone(dataset, columns, with_row_address):
    order = [skipstone.ColumnOrdering("name", ascending=False)]
    options = {"order_by": order, "offset": 1, "limit": 5, "with_row_address": with_row_address}
    found = dataset.scanner(columns, THIRDS, batch_size=2, **options)
    expected = dataset.to_table(columns, "id % 3 = 0", **options)
    assert found.projected_schema == expected.schema
    assert found.to_table().to_pylist() == expected.to_pylist()
    assert [batch.num_rows for batch in found.to_batches()] == [2, 2, 1]


def test_a_computed_column_sees_only_the_rows_that_match(dataset):
    found = dataset.to_table({"ratio": "6 / (id % 3)"}, ~THIRDS, limit=3)
    assert found.to_pydict() == {"ratio": [6, 3, 6]}


def test_filters_without_named_columns(dataset):
    assert ids(dataset.to_table(["id"], F(1) < 2)) == [0, 1]
    assert dataset.count_rows(pc.scalar(1) + 1 > 1) == ROWS
    assert dataset.count_rows(pc.scalar(True)) == ROWS
    assert dataset.count_rows(pc.scalar(pa.scalar(None, pa.bool_()))) == 0


def test_long_and_deep_filters(table, dataset):
    chain = functools.reduce(operator.or_, [F("id") == 2 * n for n in range(150)])
    assert arrow.translate(chain, table.schema).exact
    deep = doubling = F("id") > 200
    for n in range(40):
        deep = (deep | (F("id") == n)) & (F("id") != 300 + n)
        doubling = pc.xor(doubling, F("id") == n)
    for filter in (chain, deep, ~deep, doubling):
        assert ids(dataset.to_table(["id"], filter)) == ids(table.filter(filter))


@pytest.mark.parametrize(
    "filter, message",
    [
        (F("ID") > 1, "'ID', which is not a column"),
        ((F("id") < 0) & (F("name") > 1), "no kernel"),
        (F("nest", "absent") > 1, "absent"),
        (F("id") + 1, "must be true or false"),
    ],
)
def test_a_faulty_expression_is_refused_at_once(dataset, filter, message):
    with pytest.raises(InvalidInputError, match=message):
        dataset.scanner(filter=filter)
