"""Columns that follow the data: new ones, wider types and changed ones."""

import json
from datetime import date, datetime, time, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from skipstone.errors import InvalidInputError

NOON = datetime(2026, 12, 1, 12)


def data_files(ds):
    return set(Path(ds.uri, "data").iterdir())


def lines(name, *rows):
    Path(name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return name


def agrees_without_indexes(ds, *filters):
    for filter in filters:
        plain = ds.to_table(filter=filter, use_scalar_index=False)
        assert ds.to_table(filter=filter) == plain, filter
        assert ds.count_rows(filter) == len(plain), filter
    assert ds.verify()["problems"] == []


@pytest.mark.parametrize("as_file", [False, True])
def test_merging_adds_columns_and_fields_at_any_depth_and_widens(here, as_file):
    first = {"ms": 5, "a": {"b": {"x": 1}}, "l": [{"p": 1}]}
    later = {"ms": 5.5, "a": {"b": {"y": "u"}, "c": True}, "l": [{"q": 2}], "new": "n"}
    ds = skipstone.write_dataset([first], "t")
    for name, value in later.items():
        drifted = {name: value}
        with pytest.raises(InvalidInputError, match="schema_mode"):
            ds.insert(lines("in.jsonl", drifted) if as_file else [drifted])
    ds.insert(lines("in.jsonl", later) if as_file else [later], schema_mode="merge")
    assert ds.to_table().to_pydict() == {
        "ms": [5.0, 5.5],
        "a": [{"b": {"x": 1, "y": None}, "c": None}, {"b": {"x": None, "y": "u"}, "c": True}],
        "l": [[{"p": 1, "q": None}], [{"p": None, "q": 2}]],
        "new": [None, "n"],
    }
    agrees_without_indexes(ds, "ms > 5.2", "ms = 5", "a.b.y IS NULL", "a.b.x = 1", "a.c")
    assert ds.checkout_version(1).to_table().to_pylist() == [first]


def test_a_widening_that_would_change_an_old_value_is_refused(here):
    ds = skipstone.write_dataset({"n": [2**53 + 1]}, "t")
    with pytest.raises(InvalidInputError, match="`n`"):
        ds.insert({"n": [0.5]}, schema_mode="merge")
    with pytest.raises(InvalidInputError, match="`n`"):
        ds.alter_columns({"path": "n", "data_type": pa.float64()})
    assert (ds.latest_version, ds.to_table()["n"].to_pylist()) == (1, [2**53 + 1])


@pytest.mark.parametrize(
    "change",
    [
        lambda ds: ds.insert([{"id": 1, "x": 0.5, "l": ["a"]}]),
        lambda ds: ds.insert(lines("in.jsonl", {"id": 1, "x": 0.5, "l": ["a"]})),
        lambda ds: ds.sql("INSERT INTO t VALUES (1, 0.5, ['a'])").execute(),
        lambda ds: ds.update({"id": "1", "x": "0.5", "l": "['a']"}),
        lambda ds: (
            ds.merge_insert("id")
            .when_not_matched_insert_all()
            .execute([{"id": 1, "x": 0.5, "l": ["a"]}])
        ),
    ],
)
def test_a_column_of_nulls_takes_the_type_of_its_first_values(here, change):
    ds = skipstone.write_dataset(lines("first.jsonl", {"id": 0, "x": None, "l": []}), "t")
    assert ds.count_rows("x = 'a' OR x > 1 OR lower(x) LIKE 'a%'") == 0
    change(ds)
    assert ds.to_table(filter="x < 1").to_pylist() == [{"id": 1, "x": 0.5, "l": ["a"]}]
    assert ds.schema.field("x").type == pa.float64()


@pytest.mark.parametrize("schema_mode", [None, "merge"])
def test_python_values_take_the_tables_types(here, schema_mode):
    utc = NOON.replace(tzinfo=timezone.utc)
    cases = [
        (pa.int8(), 5, 5),
        (pa.float32(), 0.1, pytest.approx(0.1)),
        (pa.list_(pa.float32(), 2), [0.1, 2], pytest.approx([0.1, 2])),
        (pa.list_(pa.float32(), 2), np.array([0.1, 2]), pytest.approx([0.1, 2])),
        (pa.decimal128(5, 2), 0.1, Decimal("0.10")),
        (pa.timestamp("ms"), NOON, NOON),
        (pa.timestamp("ms"), "2026-12-01 12:00", NOON),
        (pa.timestamp("ms", "UTC"), "2026-12-01T13:00:00+01:00", utc),
        (pa.timestamp("ms", "+01:00"), "2026-12-01T13:00:00", utc),
        (pa.date32(), "2026-12-01", NOON.date()),
        (pa.date32(), date(2026, 12, 1), NOON.date()),
        (pa.time32("ms"), "12:00:00", time(12)),
        (pa.map_(pa.string(), pa.int8()), {"a": None}, [("a", None)]),
        (pa.struct({"a": pa.float32()}), {}, {"a": None}),
        (pa.uint64(), 2**63, 2**63),
        (pa.decimal128(38), 10**20, 10**20),
    ]
    schema = pa.schema({f"c{nth}": case[0] for nth, case in enumerate(cases)})
    ds = skipstone.write_dataset(schema.empty_table(), "t")
    ds.insert([{f"c{nth}": case[1] for nth, case in enumerate(cases)}], schema_mode=schema_mode)
    assert ds.schema == schema
    assert list(ds.to_table().to_pylist()[0].values()) == [case[2] for case in cases]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (pa.int8(), 300),
        (pa.int8(), 1.5),
        (pa.float32(), 1e60),
        (pa.date32(), "x"),
        (pa.map_(pa.string(), pa.int64()), {"a": 1.5}),
        (pa.list_(pa.date32()), [date(2020, 1, 1), NOON]),
        (pa.list_(pa.timestamp("us", "+09:00")), [NOON.replace(tzinfo=timezone.utc), NOON]),
        (pa.list_(pa.timestamp("s")), [NOON.replace(microsecond=1)]),
    ],
)
def test_python_values_that_would_change_are_refused(here, kind, value):
    ds = skipstone.write_dataset(pa.schema({"c": kind}).empty_table(), "t")
    with pytest.raises(InvalidInputError, match="`c`"):
        ds.insert({"c": [value]})


@pytest.mark.parametrize("adopted", [False, True])
@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        (pa.int8(), pa.int64()),
        (pa.uint8(), pa.int16()),
        (pa.int64(), pa.float64()),
        (pa.float32(), pa.float64()),
        (pa.int32(), pa.decimal128(20, 2)),
        (pa.timestamp("ms"), pa.timestamp("ns")),
    ],
)
def test_widening_writes_no_data_and_old_statistics_stay_right(here, adopted, narrow, wide):
    rows = pa.table({"x": pa.array([*range(99), None], pa.int64()).cast(narrow)})
    if adopted:
        pq.write_table(rows, "lake/0.parquet")
        ds = skipstone.adopt("lake", "t", zone_rows=10)
    else:
        ds = skipstone.write_dataset(rows, "t", zone_rows=10)
    ds.create_scalar_index("x", "BTREE")
    files = set(here.glob("**/*.parquet"))
    ds.alter_columns({"path": "x", "data_type": wide})
    assert set(here.glob("**/*.parquet")) == files
    assert ds.to_table() == rows.cast(pa.schema({"x": wide}))
    value = ds.take([42])["x"][0]
    assert ds.count_rows("x = $1", parameters=[value]) == 1
    assert ds.count_rows("x > $1", parameters=[value]) == 56
    assert ds.sql("SELECT max(x) FROM t").to_table()[0][0] == ds.take([98])["x"][0]
    ds.drop_index("x")
    assert ds.scanner(filter="x = $1", parameters=[value]).analyze()["rows_rechecked"] <= 10
    assert ds.verify()["problems"] == []


def test_another_type_writes_only_that_column(numbers):
    numbers.create_scalar_index("id", "BTREE")
    numbers.delete("id >= 900")
    addresses = numbers.to_table(["name"], with_row_address=True)
    numbers.alter_columns({"path": "id", "data_type": pa.int16(), "name": "small"})
    numbers.sql("ALTER TABLE t ALTER COLUMN rest TYPE TEXT").execute()
    assert numbers.schema.types == [pa.int16(), pa.string(), pa.string()]
    assert numbers.to_table(["name"], with_row_address=True) == addresses
    assert numbers.to_table(filter="small = 13").to_pylist() == [
        {"small": 13, "name": "n013", "rest": "6"}
    ]
    assert numbers.scanner(filter="small = 13").analyze()["rows_rechecked"] == 0
    numbers.sql("ALTER TABLE t ALTER COLUMN name TYPE INT USING substr(name, 2)::INT * 2").execute()
    assert numbers.count_rows("name = small * 2") == 900
    agrees_without_indexes(numbers, "rest > '3'", "name < 100", "rest IS NULL")


def test_a_change_of_type_that_loses_a_value_changes_nothing(here):
    ds = skipstone.write_dataset({"n": [1, 300], "f": [1.0, 1.5], "s": ["1", "x"]}, "t")
    files = data_files(ds)
    for name in "nfs":
        with pytest.raises(InvalidInputError):
            ds.sql(f"ALTER TABLE t ALTER COLUMN {name} TYPE TINYINT").execute()
    assert (ds.latest_version, data_files(ds)) == (1, files)


def test_nullability_is_checked_on_the_live_rows(numbers):
    with pytest.raises(InvalidInputError, match="`rest` holds a NULL"):
        numbers.alter_columns({"path": "rest", "nullable": False})
    numbers.delete("rest IS NULL")
    numbers.sql("ALTER TABLE t ALTER COLUMN rest SET NOT NULL").execute()
    with pytest.raises(InvalidInputError, match="`rest`"):
        numbers.insert({"id": [1]})
    agrees_without_indexes(numbers, "rest IS NULL", "rest + id % 3 > 4", "true")
    counts = numbers.sql("SELECT rest, count(rest) FROM t GROUP BY 1").to_table()
    assert sum(counts[1].to_pylist()) == 900
    numbers.alter_columns({"path": "rest", "data_type": pa.int8()})
    numbers.optimize.compact_files()
    assert not numbers.schema.field("rest").nullable
    numbers.sql("ALTER TABLE t ALTER COLUMN rest DROP NOT NULL").execute()
    numbers.insert({"id": [1]})
    assert numbers.count_rows("rest IS NULL") == 1


def test_struct_fields_are_renamed_retyped_and_dropped(here):
    rows = [{"s": {"a": 1, "t": {"b": "2", "c": 3}}}, {"s": None}, {"s": {"a": 4, "t": None}}]
    ds = skipstone.write_dataset(rows, "t")
    files = data_files(ds)
    ds.alter_columns({"path": "s.a", "data_type": pa.float64()})
    assert data_files(ds) == files
    ds.alter_columns({"path": "s.t.b", "data_type": pa.int8(), "name": "d"})
    ds.drop_columns("s.t.c")
    assert ds.to_table()["s"].to_pylist() == [{"a": 1, "t": {"d": 2}}, None, {"a": 4, "t": None}]
    agrees_without_indexes(ds, "s.t.d = 2", "s.a > 1.5")
    with pytest.raises(InvalidInputError, match="`t`"):
        ds.alter_columns({"path": "s.a", "name": "t"})
    with pytest.raises(skipstone.SkipstoneError):
        ds.drop_columns("s.t.d")


def test_adopted_files_may_drift_as_loaded_ones_do(here):
    moment = datetime(2022, 5, 6, tzinfo=timezone.utc)
    kinds = [pa.timestamp("ms", "UTC"), pa.timestamp("ns", "+00:00"), pa.timestamp("us", "UTC")]
    structs = [{"a": 1}, {"b": "x"}, {"b": "y", "a": 2}]
    for nth, (kind, struct) in enumerate(zip(kinds, structs, strict=True)):
        Path(f"lake/dose={[2, 2.5, 10][nth]}").mkdir()
        rows = pa.table({"ts": pa.array([moment], kind), "s": [struct]})
        pq.write_table(rows, f"lake/dose={[2, 2.5, 10][nth]}/0.parquet")
        if nth == 0:
            ds = skipstone.adopt("lake", "t")
        ds.refresh()
    assert ds.to_table(["dose", "s"]).to_pydict() == {
        "dose": [2, 2.5, 10],
        "s": [{"a": 1, "b": None}, {"a": None, "b": "x"}, {"a": 2, "b": "y"}],
    }
    assert ds.count_rows("ts = '2022-05-06T00:00:00Z'") == 3
    pq.write_table(pa.table({"s": [1]}), "lake/dose=2/odd.parquet")
    with pytest.raises(InvalidInputError, match="odd.parquet.*--leave-out"):
        ds.refresh()
    ds.refresh(leave_out="lake/dose=2/odd.parquet")
    agrees_without_indexes(ds, "dose > 2", "s.a = 1", "s.b IS NULL")


def test_mixed_spellings_of_one_type_are_each_read_as_it(here):
    kinds = {"ts": pa.timestamp("s", "+01:00"), "d": pa.decimal128(5, 2), "f": pa.float32()}
    ds = skipstone.write_dataset(pa.schema(kinds).empty_table(), "t")
    times = ["2026-01-01T00:00:00Z", "2026-01-01T01:00:00", None]
    ds.insert({"ts": times, "d": [Decimal("0.5"), 0.5, None], "f": [2, 2.0, None]})
    assert ds.count_rows("ts = '2026-01-01T00:00:00Z' AND d = 0.5 AND f = 2") == 2


def test_maps_widen_and_empty_objects_wait_for_their_keys(here):
    schema = pa.schema({"m": pa.map_(pa.string(), pa.int8())})
    ds = skipstone.write_dataset(schema.empty_table(), "t")
    ds.insert([{"m": {"a": 1000}, "s": {}}, {"m": None}, {"m": {}}], schema_mode="merge")
    ds.insert([{"s": {"k": 1}}])
    assert ds.to_table().to_pydict() == {
        "m": [[("a", 1000)], None, [], None],
        "s": [None, None, None, {"k": 1}],
    }
