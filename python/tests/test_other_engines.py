"""Other programs read our files as we meant them, and we theirs."""

import io
import subprocess
import sys
from datetime import date, datetime, time
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from skipstone import SkipstoneError, write_dataset

pytestmark = pytest.mark.usefixtures("here")

KEY = UUID("01234567-89ab-cdef-0123-456789abcdef")
MOMENT = datetime(2026, 1, 5, 8)


def from_footers(source, table):
    return skipstone.adopt(source, table, from_footers=True)


WAYS_IN = [write_dataset, skipstone.adopt, from_footers]


def test_duckdb_reads_our_types_as_such(command):
    table = pa.table(
        {
            "seen": pa.array([MOMENT], pa.timestamp("s")),
            "at": pa.array([time(8)], pa.time32("s")),
            "days": pa.array([[MOMENT.date()]], pa.list_(pa.date64())),
            "key": pa.array([KEY.bytes], pa.uuid()),
            "doc": pa.array(['{"a": 1}'], pa.json_()),
        }
    )
    ds = write_dataset(table, "t")
    assert ds.to_table().equals(table)
    assert ds.count_rows(f"key = '{KEY}' AND seen = '2026-01-05 08:00:00'") == 1
    export = [command, "sql", "t", "SELECT * FROM t", "--format", "parquet"]
    Path("out.parquet").write_bytes(subprocess.check_output(export))
    for path in ["t/data/*.parquet", "out.parquet"]:
        rows = duckdb.read_parquet(path)
        assert list(map(str, rows.types)) == ["TIMESTAMP", "TIME", "DATE[]", "UUID", "JSON"]
        assert rows.fetchall() == [(MOMENT, time(8), [MOMENT.date()], KEY, '{"a": 1}')]


def test_values_that_parquets_types_would_change_are_kept_whole():
    days = pa.array([0] * 200_000 + [1], pa.int64()).cast(pa.date64(), safe=False)
    seconds = pa.array([0] * 200_000 + [2**62], pa.timestamp("s"))
    ds = write_dataset({"day": days, "seen": seconds}, "t")
    assert ds.to_table().equals(pa.table({"day": days, "seen": seconds}))
    assert ds.verify()["problems"] == []


@pytest.mark.parametrize("take", WAYS_IN)
def test_uuid_and_json_keep_their_meaning(take, command):
    duckdb.sql(f"SELECT '{KEY}'::UUID AS key, '[1]'::JSON AS doc").write_parquet("lake/a.parquet")
    ds = take("lake", "t")
    assert ds.to_table(filter=f"key IN ('{KEY}')").to_pylist() == [{"key": KEY, "doc": "[1]"}]
    assert (
        ds.count_rows("key = CAST(key AS TEXT) AND key = ? AND key = ?", parameters=[KEY, str(KEY)])
        == 1
    )
    assert duckdb.sql(f"FROM ds WHERE key = '{KEY}' AND doc = '[1]'").fetchall() == [(KEY, "[1]")]
    text = subprocess.check_output([command, "sql", "t", "FROM t", "--format", "csv"])
    assert text.decode() == f"key,doc\n{KEY},[1]\n"
    Path("again.csv").write_bytes(text)
    ds.insert("again.csv")
    assert ds.count_rows(f"key = '{KEY}'") == 2


def test_floats_declare_the_order_that_older_readers_know(command):
    write_dataset({"x": [1.5]}, "t")
    export = subprocess.check_output([command, "sql", "t", "FROM t", "--format", "parquet"])
    for data in [export, next(Path("t/data").iterdir()).read_bytes()]:
        assert data[-12:-8] == b"\x1c\0\0\0"
        assert pq.read_table(io.BytesIO(data))["x"].to_pylist() == [1.5]


@pytest.mark.parametrize("take", WAYS_IN)
@pytest.mark.parametrize(
    ("unit", "options"),
    [("s", {}), ("ns", {"coerce_timestamps": "ms"}), ("ns", {"version": "2.4"})],
)
def test_a_time_zone_survives_a_changed_unit(take, unit, options):
    tokyo = pa.array(
        [MOMENT.replace(tzinfo=ZoneInfo("Asia/Tokyo"))], pa.timestamp(unit, "Asia/Tokyo")
    )
    table = pa.table({"seen": tokyo, "s": pa.StructArray.from_arrays([tokyo], ["seen"])})
    pq.write_table(table, "lake/a.parquet", **options)
    days = take("lake", "t").sql("SELECT CAST(seen AS DATE) a, CAST(s.seen AS DATE) b FROM t")
    assert days.to_table().to_pylist() == [{"a": date(2026, 1, 5), "b": date(2026, 1, 5)}]


@pytest.mark.parametrize("take", WAYS_IN)
def test_duckdbs_second_version(take):
    columns = [
        "CASE WHEN n % 7 > 0 THEN (hash(n) % 4294967296)::UINTEGER END AS u",
        "(hash(n) % 4294967296 - 2147483648::BIGINT)::INTEGER AS i",
        "[(hash(n) % 4294967296)::UINTEGER] AS us",
        "hash(n) AS big, n / 7 AS x, n::TEXT AS text, (n % 65536)::USMALLINT AS small",
    ]
    rows = f"SELECT n, {', '.join(columns)} FROM range(30000) AS r(n)"
    duckdb.sql(f"COPY ({rows}) TO 'lake/a.parquet' (PARQUET_VERSION V2)")
    expected = duckdb.sql(rows).to_arrow_table().to_pydict()
    ds = take("lake", "t")
    assert ds.to_table().to_pydict() == expected
    assert ds.take([29_999])["us"].to_pylist() == expected["us"][-1:]


@pytest.mark.parametrize("take", WAYS_IN)
def test_int96_keeps_its_nanoseconds_and_its_far_years(take):
    def write(name, values, unit):
        table = pa.table({"at": pa.array(values, pa.timestamp(unit))})
        pq.write_table(table, name, use_deprecated_int96_timestamps=True, store_schema=False)

    write("lake/a.parquet", [1_000], "ns")
    write("lake/b.parquet", [None, 1_000_000_001], "ns")
    stamps = take("lake", "t").to_table()["at"]
    assert stamps.cast(pa.int64()).to_pylist() == [1_000, None, 1_000_000_001]
    write("far.parquet", [datetime(9999, 12, 31)], "us")
    assert take("far.parquet", "far").to_table()["at"].to_pylist() == [datetime(9999, 12, 31)]


def write_with_duckdb(table, path):
    rows = "SELECT * REPLACE (word::ENUM('z', 'm', 'a', 'unused') AS word) FROM \"table\""
    duckdb.sql(f"COPY ({rows}) TO '{path}' (ROW_GROUP_SIZE 4096)")


def write_with_polars(table, path):
    frame = pl.from_arrow(table).cast({"word": pl.Enum(["z", "m", "a", "unused"])})
    frame.write_parquet(path, row_group_size=8192, data_page_size=4096)


def write_with_pyarrow(table, path):
    table = table.set_column(2, "word", table["word"].dictionary_encode())
    pq.write_table(table, path, row_group_size=8192, max_rows_per_page=512, write_page_index=True)


@pytest.mark.parametrize("write", [write_with_duckdb, write_with_polars, write_with_pyarrow])
def test_the_footers_of_known_writers_are_true_and_used(write):
    ids = range(20_000)
    columns = {
        "id": ids,
        "x": [float("nan") if n % 3000 == 5 else None if 900 < n < 3000 else n - 0.5 for n in ids],
        "word": [None if n % 5 == 0 or n < 1000 else "amz"[n // 7000] for n in ids],
        "text": [f"{'é' * 100}{n}" for n in ids],
    }
    write(pa.table(columns), "lake/a.parquet")
    ds = from_footers("lake", "t")
    assert ds.scanner(filter="id > 19000").analyze()["rows_skipped"] > 16_000
    filters = ["x BETWEEN 10 AND 19", "x > 30000", "word IS NULL", "word = 'a'", "word > 'b'"]
    for filter in [*filters, "x IS NULL", f"text >= '{'é' * 100}9'"]:
        assert ds.count_rows(filter) == ds.count_rows(filter, use_scalar_index=False), filter
    extremes = "SELECT min(word), max(word), max(text), count(word), count(x) FROM t"
    assert ds.sql(extremes).to_table() == ds.sql(extremes, use_scalar_index=False).to_table()
    assert ds.verify()["problems"] == []


@pytest.mark.parametrize("take", WAYS_IN)
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("has_dictionary", [False, True])
def test_a_page_is_held_to_its_own_checksum(take, version, has_dictionary):
    options = {"data_page_version": version, "use_dictionary": has_dictionary}
    options |= {"write_page_checksum": True, "write_page_index": True, "compression": "none"}
    pq.write_table(pa.table({"id": range(1000)}), "lake/a.parquet", **options)
    assert len(take("lake", "sound").to_table()) == 1000
    data = bytearray(Path("lake/a.parquet").read_bytes())
    data[data.index((500).to_bytes(8, "little")) + 2] ^= 1
    Path("lake/a.parquet").write_bytes(data)
    with pytest.raises(SkipstoneError, match="checksum"):
        take("lake", "t").to_table()


def test_pyarrow_and_lance_do_not_crash_on_a_dataset():
    script = """if True:
        import lance, pandas, pyarrow.dataset, pytest, skipstone
        ds = skipstone.write_dataset({"id": range(10)}, "t")
        pytest.raises(TypeError, pyarrow.dataset.Scanner.from_dataset, ds)
        pytest.raises(TypeError, pyarrow.dataset.UnionDataset, ds.schema, [ds])
        pytest.raises(TypeError, lance.write_dataset, ds, "copy")
        copy = lance.write_dataset(ds.scanner().to_reader(), "copy")
        assert copy.to_table() == pyarrow.table(ds)
    """
    subprocess.run([sys.executable, "-c", script], check=True)
