"""Random filters give the same rows on a dataset as on each host's own table."""

import operator
import random

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import skipstone
from hosts_support import (
    FILTERS_A_SEED,
    KINDS,
    NESTED,
    SEEDS,
    TEXTS,
    any_column,
    by_name,
    comparable,
    edge_table,
    some_values,
    type_and_values,
)

COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
PATTERNS = ["a%", "%b", "a_b", "a_", "%", "_", "", "a%b", "%é%", "a\\%b", "a\\_%", "a\\\\b", "ab"]


@pytest.fixture(scope="module", params=SEEDS)
def case(request, tmp_path_factory):
    table = edge_table(request.param)
    path = tmp_path_factory.mktemp("hosts") / "t"
    dataset = skipstone.write_dataset(table, path, zone_rows=4, max_rows_per_file=48)
    return request.param, table, dataset


def check(seed, draw, native, ours, refusals):
    """A filter that the host refuses on its own table is drawn again."""
    rng, compared = random.Random(seed), 0
    for _ in range(FILTERS_A_SEED * 10):
        try:
            filter = draw(rng, rng.randrange(4))
            expected = native(filter)
        except refusals:
            continue
        assert ours(filter) == expected, filter
        compared += 1
        if compared == FILTERS_A_SEED:
            return
    pytest.fail("the host refused nearly every filter")


def arrow_leaf(rng):
    def field(name):
        if name != NESTED:
            return pc.field(name)
        return rng.choice([pc.field("nest", "x"), pc.struct_field(pc.field("nest"), [0])])

    name = any_column(rng)
    other = comparable(rng, name)
    x, (type, values) = field(name), type_and_values(other)
    if rng.random() < 0.15:
        x = x.cast(type, safe=rng.random() < 0.7 or KINDS[name] == "float")
    # pyarrow 27 crashes on a NULL large_string beside a string.
    value = pa.scalar(rng.choice(values if other == "large" else [*values, None]), type)
    compare = rng.choice(COMPARISONS)
    leaves = [
        lambda: compare(x, value),
        lambda: compare(pc.scalar(value), x),
        lambda: compare(x, field(other)),
        lambda: x.isin(pa.array(some_values(rng, values), type)),
        lambda: pc.is_in(x, pa.array(some_values(rng, values), type), skip_nulls=True),
        lambda: rng.choice([x.is_null(), x.is_null(nan_is_null=True), x.is_valid()]),
    ]
    if KINDS[name] in ("float", "integer"):
        leaves += [
            lambda: rng.choice([pc.is_nan, pc.is_finite, pc.is_inf])(x),
            lambda: compare(rng.choice([x, pc.negate(x)]), value),
        ]
    if KINDS[name] in ("text", "bytes"):
        search = rng.choice([pc.starts_with, pc.ends_with, pc.match_substring])
        leaves += 2 * [
            lambda: search(x, rng.choice(values), ignore_case=rng.random() < 0.2),
            lambda: pc.match_like(x, rng.choice(PATTERNS)),
        ]
    if KINDS[name] == "flag":
        leaves += [lambda: x, lambda: pc.scalar(value)]
    return rng.choice(leaves)()


def arrow_filter(rng, depth):
    if not depth:
        return arrow_leaf(rng)
    a, b, c = (arrow_filter(rng, rng.randrange(depth)) for _ in range(3))
    rare = [*map(by_name, ["and", "or", "xor", "and_not", "and_not_kleene"]), pc.coalesce]
    rare += COMPARISONS[:3]
    return rng.choice(
        [a & b, a | b, ~a, ~(a & b), ~(a | b), pc.if_else(a, b, c), a.is_null()]
        + [rng.choice(rare)(a, b), ~rng.choice(rare)(a, b)]
    )


def test_pyarrow(case):
    seed, table, dataset = case
    check(
        seed,
        arrow_filter,
        lambda filter: table.filter(filter)["id"].to_pylist(),
        lambda filter: dataset.to_table(["id"], filter)["id"].to_pylist(),
        pa.ArrowException,
    )


def polars_leaf(rng):
    def field(name):
        return pl.col("nest").struct.field("x") if name == NESTED else pl.col(name)

    name = any_column(rng)
    other = comparable(rng, name)
    x, (type, values) = field(name), type_and_values(other)
    dtype = pl.Series(pa.array([], type)).dtype
    if rng.random() < 0.15:
        x = x.cast(dtype, strict=False)

    def value():
        drawn = rng.choice([*values, None])
        return pl.lit(drawn, dtype) if rng.random() < 0.5 else pl.lit(drawn)

    compare = rng.choice([*COMPARISONS, pl.Expr.eq_missing, pl.Expr.ne_missing])
    members = pl.Series(pa.array(some_values(rng, values), type))
    leaves = [
        lambda: compare(x, value()),
        lambda: compare(value(), x),
        lambda: compare(x, field(other)),
        lambda: x.is_between(value(), value(), rng.choice(["both", "left", "right", "none"])),
        lambda: x.is_in(members.implode(), nulls_equal=rng.random() < 0.5),
        lambda: x.is_in(members.to_list(), nulls_equal=rng.random() < 0.5),
        lambda: rng.choice([x.is_null(), x.is_not_null()]),
    ]
    if KINDS[name] == "float":
        leaves += [
            lambda: rng.choice([x.is_nan(), x.is_not_nan(), x.is_finite(), x.is_infinite()]),
            lambda: compare(x.abs(), value()),
        ]
    if KINDS[name] == "text":
        leaves += 2 * [
            lambda: rng.choice([x.str.starts_with, x.str.ends_with])(rng.choice(TEXTS)),
            lambda: x.str.contains(rng.choice(["a", "a.b", "^a", "%"]), literal=rng.random() < 0.5),
        ]
    if KINDS[name] == "bytes":
        leaves += [lambda: rng.choice([x.bin.starts_with, x.bin.ends_with])(rng.choice(values))]
    if KINDS[name] == "flag":
        leaves += [lambda: x]
    return rng.choice(leaves)()


def polars_filter(rng, depth):
    if not depth:
        return polars_leaf(rng)
    a, b, c = (polars_filter(rng, rng.randrange(depth)) for _ in range(3))
    rare = [a ^ b, a == b, a.eq_missing(b), a.fill_null(b), a.is_null(), pl.any_horizontal(a, b, c)]
    return rng.choice(
        [a & b, a | b, ~a, ~(a & b), ~(a | b), pl.when(a).then(b).otherwise(c)]
        + [rng.choice(rare), ~rng.choice(rare)]
    )


def test_polars(case):
    seed, table, dataset = case
    native, ours = pl.DataFrame(table).lazy(), dataset.to_polars()

    def ids(frame):
        return lambda filter: frame.filter(filter).select("id").collect()["id"].to_list()

    refusals = (pl.exceptions.PolarsError, pl.exceptions.PanicException, TypeError)
    check(seed, polars_filter, ids(native), ids(ours), refusals)


def duckdb_literal(value):
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return "'" + "".join(f"\\x{byte:02x}" for byte in value) + "'::BLOB"
    return "'" + str(value).replace("'", "''") + "'"


def duckdb_filter(rng, depth):
    if depth:
        a, b = (duckdb_filter(rng, rng.randrange(depth)) for _ in range(2))
        return rng.choice([f"({a} AND {b})"] * 3 + [f"({a} OR {b})", f"(NOT {a})"])
    x = any_column(rng)
    values = type_and_values(x)[1]
    a, b = (duckdb_literal(rng.choice(values)) for _ in range(2))
    members = ", ".join([a, *map(duckdb_literal, some_values(rng, values))])
    op, other = (rng.choice(["=", "<>", "<", "<=", ">", ">="]) for _ in range(2))
    no = rng.choice(["", "NOT"])
    leaves = [f"{x} {op} {a}"] * 3 + [
        f"{x} {op} {a} OR {x} {other} {b}",
        f"{x} {op} {a} OR {x} IS NULL",
        f"{x} {no} IN ({members})",
        f"{x} {no} IN ({members})",
        f"{x} {no} BETWEEN {a} AND {b}",
        f"{x} IS {no} NULL",
        f"{x} IS {no} DISTINCT FROM {a}",
        f"{x} {op} {comparable(rng, x)}",
    ]
    if KINDS[x] == "text":
        leaves += [f"{x} {no} LIKE '{rng.choice(PATTERNS)}'"] * 2
    return f"({rng.choice(leaves)})"


def test_duckdb(case):
    seed, table, dataset = case
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("ours", dataset)
        connection.from_arrow(table).create("native")

        def ids(name):
            query = f"SELECT id FROM {name} WHERE {{}} ORDER BY id"
            return lambda filter: connection.execute(query.format(filter)).fetchall()

        check(seed, duckdb_filter, ids("native"), ids("ours"), duckdb.Error)
