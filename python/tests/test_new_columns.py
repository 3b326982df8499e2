"""A new column writes only itself."""

import os
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import skipstone
from skipstone.errors import ConflictError, InvalidInputError

LIVE = [id for id in range(1000) if id % 7]


def doubled(batch):
    return pa.record_batch({"twice": pc.multiply(batch["id"], 2)})


WAYS = {
    "sql": lambda ds, **how: ds.add_columns({"twice": "id * 2"}, **how),
    "subquery": lambda ds, **how: ds.add_columns(
        {"twice": "id + (SELECT max(u.id) FROM t u WHERE u.name = t.name)"}, **how
    ),
    "function": lambda ds, **how: ds.add_columns(doubled, ["id"], batch_size=99, **how),
    "frame": lambda ds, **how: ds.add_columns(lambda batch: doubled(batch).to_pandas(), **how),
    "reader": lambda ds, **how: ds.add_columns(map(doubled, ds.to_batches(batch_size=33)), **how),
    "merge": lambda ds, **how: ds.merge(
        {"key": range(2000, -1, -1), "twice": range(4000, -1, -2)}, "id", "key", **how
    ),
}


@pytest.fixture(params=["written", "adopted"])
def ds(request, numbers, here):
    if request.param == "adopted":
        for nth, batch in enumerate(numbers.to_batches(batch_size=250)):
            pq.write_table(pa.table(batch), f"lake/{nth}.parquet")
        numbers = skipstone.adopt("lake", "t", zone_rows=50)
    numbers.create_scalar_index("name", "BTREE")
    numbers.delete("id % 7 = 0")
    return numbers


def size(ds):
    return sum(path.stat().st_size for path in Path(ds.uri).rglob("*") if path.is_file())


@pytest.mark.parametrize("way", WAYS)
def test_rows_keep_their_addresses_and_indexes_and_the_column_skips(ds, way):
    before = ds.to_table(with_row_address=True)
    WAYS[way](ds)
    after = ds.to_table(with_row_address=True)
    assert after.drop_columns("twice") == before
    assert after["twice"].to_pylist() == [id * 2 for id in LIVE]
    assert ds.scanner(filter="name = 'n001'").analyze()["rows_rechecked"] == 0
    assert ds.scanner(filter="twice = 1000").analyze()["rows_rechecked"] <= 50
    assert ds.verify()["problems"] == []
    ds.update({"rest": "0"}, "id = 1")
    ds.optimize.compact_files(copy_adopted=True)
    assert ds.count_rows("twice = id * 2") == len(LIVE)


@pytest.mark.parametrize("way", WAYS)
def test_values_are_replaced_only_on_request_and_indexes_follow(ds, way):
    ds.add_columns({"twice": "CAST(-id AS INT)"})
    ds.create_scalar_index("twice", "BITMAP")
    with pytest.raises(InvalidInputError, match="replace"):
        WAYS[way](ds)
    WAYS[way](ds, replace=True)
    assert ds.schema.field("twice").type == pa.int32()
    assert (ds.count_rows("twice < 0"), ds.count_rows("twice = 2")) == (0, 1)
    assert ds.scanner(filter="twice = 2").analyze()["rows_rechecked"] == 0
    assert ds.checkout_version(ds.version - 1).count_rows("twice < 0") == len(LIVE)


def test_a_constant_writes_nothing(ds, here):
    files = set(here.rglob("*.parquet"))
    ds.add_columns({"flag": "true", "rate": "CAST(0.1 AS REAL)", "none": "CAST(NULL AS INT)"})
    ds.sql(
        "ALTER TABLE t ADD COLUMN kind TEXT DEFAULT 'it''s', ADD day DATE DEFAULT now()"
    ).execute()
    assert set(here.rglob("*.parquet")) == files
    rate = ds.head(1)["rate"][0].as_py()
    ds.alter_columns({"path": "rate", "data_type": pa.float64()})
    assert ds.head(1)["rate"][0].as_py() == rate
    scan = ds.scanner([], "flag AND kind = 'it''s' AND none IS NULL AND day IS NOT NULL")
    assert (scan.count_rows(), scan.analyze()["data_bytes_read"]) == (len(LIVE), 0)
    ds.insert({"id": [-1]})
    assert ds.to_table(["flag", "kind"], "id < 0").to_pylist() == [{"flag": None, "kind": "it's"}]


def test_a_table_grows_by_about_the_columns_own_size(here):
    rows = range(20_000)
    ds = skipstone.write_dataset({"id": rows, "image": [os.urandom(200) for _ in rows]}, "t")
    before = size(ds)
    ds.add_columns(pa.table({"thumb": [os.urandom(20) for _ in rows]}))
    assert size(ds) - before <= 1.2 * ds.to_table(["thumb"]).nbytes


def test_a_merge_leaves_null_where_no_key_matches_and_refuses_several(ds):
    with pytest.raises(InvalidInputError, match="several rows"):
        ds.merge({"id": [1, 1], "x": [1, 2]}, "id")
    ds.merge({"id": [None, 999, 1, 7], "x": list("abcd")}, "id")
    assert ds.to_table(["id", "x"], "x IS NOT NULL").to_pydict() == {
        "id": [1, 999],
        "x": ["c", "b"],
    }


def test_bad_values_change_nothing(ds):
    def failing(batch):
        if 900 in batch["id"].to_pylist():
            raise KeyError("mine")
        return doubled(batch)

    version, before = ds.version, size(ds)
    with pytest.raises(KeyError, match="mine"):
        ds.add_columns(failing)
    for values, message in [
        (lambda batch: doubled(batch).slice(1), "returned"),
        (pa.table({"x": LIVE[1:]}), "fewer rows"),
        (pa.table({"x": [*LIVE, 0]}), "more rows"),
        ({"x": "1 / (id - 900)::INT // 0 + 'a'"}, None),
    ]:
        with pytest.raises(InvalidInputError, match=message):
            ds.add_columns(values)
    assert (ds.latest_version, size(ds)) == (version, before)


@pytest.mark.parametrize("way", ["sql", "function", "merge"])
@pytest.mark.parametrize("other", ["append", "update", "compact"])
def test_rows_that_others_write_meanwhile_are_filled_too(numbers, way, other):
    writer = skipstone.dataset(numbers.uri)
    if other == "append":
        writer.insert({"id": [1000]})
    elif other == "update":
        writer.update({"id": "1000"}, "id = 5")
    else:
        writer.optimize.compact_files()
    WAYS[way](numbers)
    assert numbers.count_rows("twice = id * 2") == writer.count_rows()


def test_an_update_from_before_a_new_column_keeps_its_values(numbers):
    slow = skipstone.dataset(numbers.uri)
    numbers.add_columns({"twice": "id * 2"})
    slow.update({"name": "'x'"}, "id = 5")
    assert slow.to_table(["twice"], "name = 'x'")[0].to_pylist() == [10]


def test_values_by_position_conflict_with_new_rows(numbers):
    skipstone.dataset(numbers.uri).insert({"id": [1000]})
    with pytest.raises(ConflictError):
        numbers.add_columns(pa.table({"x": range(1000)}))


def test_a_functions_column_takes_the_type_of_its_first_values(numbers):
    late = lambda batch: {"z": [id if id > 600 else None for id in batch["id"].to_pylist()]}
    numbers.add_columns(late)
    assert numbers.count_rows("z = id") == 399
    halves = lambda batch: {"h": [id if id < 600 else 0.5 for id in batch["id"].to_pylist()]}
    with pytest.raises(InvalidInputError, match="batch_udf"):
        numbers.add_columns(halves)


def test_values_by_address_hold_for_one_version(numbers):
    labels = numbers.to_table({"label": "-id"}, "id % 2 = 0", with_row_id=True)
    slow = skipstone.dataset(numbers.uri)
    numbers.merge(labels, "_rowid")
    assert numbers.count_rows("label = -id") == 500
    numbers.drop_columns("label")
    numbers.optimize.compact_files()
    with pytest.raises(ConflictError):
        slow.merge(labels, "_rowid")


@pytest.mark.parametrize(("sql", "value"), [("day + 100 + id * 0", 101), ("9", 9), ("NULL", None)])
def test_new_values_of_a_hive_key_outlast_refreshes_and_moves(here, sql, value):
    def check(expected):
        ds.refresh()
        assert ds.to_table(order_by="id")["day"].to_pylist() == expected
        for day in (1, 2, 3, 4, 9, 101):
            assert ds.count_rows(f"day = {day}") == expected.count(day)

    Path("lake/day=1").mkdir()
    pq.write_table(pa.table({"id": [1, 2]}), "lake/day=1/a.parquet")
    ds = skipstone.adopt("lake", "t")
    ds.add_columns({"day": sql}, replace=True)
    check([value] * 2)
    assert ds.version == 2
    Path("lake/day=1").rename("lake/day=2")
    Path("lake/day=3").mkdir()
    pq.write_table(pa.table({"id": [3]}), "lake/day=3/b.parquet")
    check([value, value, 3])
    Path("lake/day=3").rename("lake/day=4")
    check([value, value, 4])


def test_a_file_that_returns_without_its_column_files_has_its_own_values(here):
    pq.write_table(pa.table({"x": pa.array([1], pa.int8())}), "lake/a.parquet")
    ds = skipstone.adopt("lake", "t")
    ds.add_columns({"x": "x * 2"}, replace=True)
    Path("lake/a.parquet").rename("away")
    with pytest.raises(skipstone.SkipstoneError, match="lose added values"):
        ds.refresh()
    ds.refresh(accept="lake")
    Path("away").rename("lake/a.parquet")
    ds.refresh()
    assert ds.to_table().to_pydict() == {"x": [1]}
