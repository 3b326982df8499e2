"""Putting rows in a table."""

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as pds
import pyarrow.parquet as pq
import pytest
import skipstone
from skipstone import errors

ROWS = {"a": [1, 2, 3], "b": ["x", None, "z"]}
TABLE = pa.table(ROWS)


def parquet(folder):
    pq.write_table(TABLE, folder / "rows.parquet")
    return folder / "rows.parquet"


SOURCES = {
    "table": lambda _: TABLE,
    "batch": lambda _: TABLE.to_batches()[0],
    "reader": lambda _: TABLE.to_reader(1),
    "generator": lambda _: (batch for batch in TABLE.to_batches(2)),
    "dataset": lambda folder: pds.dataset(parquet(folder)),
    "scanner": lambda _: pds.dataset(TABLE).scanner(),
    "pandas": lambda _: pd.DataFrame(ROWS),
    "polars": lambda _: pl.DataFrame(ROWS),
    "lazy polars": lambda _: pl.LazyFrame(ROWS),
    "duckdb": lambda _: duckdb.from_arrow(TABLE),
    "columns": lambda _: ROWS,
    "rows": lambda _: TABLE.to_pylist(),
    "path": parquet,
    "paths": lambda folder: [str(parquet(folder))],
    "ours": lambda folder: skipstone.write_dataset(TABLE, folder / "other"),
    "our query": lambda folder: skipstone.write_dataset(TABLE, folder / "other").sql(
        "SELECT * FROM t"
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_kind_of_source_gives_its_rows(source, tmp_path):
    written = skipstone.write_dataset(SOURCES[source](tmp_path), tmp_path / "table")
    assert written.to_table().to_pydict() == ROWS


def test_modes_make_versions_that_stay_readable(tmp_path):
    ds = skipstone.write_dataset(TABLE, tmp_path / "t", "append")
    query = ds.sql("SELECT count(*) AS n FROM t")
    with pytest.raises(FileExistsError):
        skipstone.write_dataset(TABLE, ds.uri)
    ds.insert({"b": ["w"], "a": [4]})
    assert (ds.version, len(ds), query.to_table()["n"].to_pylist()) == (2, 4, [3])
    skipstone.write_dataset({"c": [0.5]}, ds, mode="overwrite")
    assert (ds.version, ds.latest_version) == (2, 3)
    assert [v["operation"] for v in ds.versions()] == ["create", "append", "overwrite"]
    assert ds.checkout_version(1).to_table() == TABLE
    ds.checkout_latest()
    assert ds.schema.names == ["c"]


def test_a_schema_casts_the_data(tmp_path):
    schema = pa.schema([("b", pa.large_string()), ("a", pa.int8())])
    assert skipstone.write_dataset(TABLE, tmp_path / "t", schema).schema == schema
    with pytest.raises(errors.InvalidInputError, match="300"):
        skipstone.write_dataset(pa.table({"a": [300], "b": [""]}), tmp_path / "u", schema)


def test_a_failing_source_raises_its_own_error_and_commits_nothing(numbers):
    def batches():
        yield from numbers.to_batches()
        raise ZeroDivisionError("mine")

    with pytest.raises(ZeroDivisionError, match="mine"):
        numbers.insert(batches())
    with pytest.raises(errors.InvalidInputError, match="columns"):
        numbers.insert(iter([numbers.head(1), TABLE]))
    assert numbers.latest_version == 1


def test_files_take_the_options_of_load_and_log_their_notes(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("zip,n\n10,NA\n20,2\n")
    ds = skipstone.write_dataset(tmp_path / "a.csv", tmp_path / "t", column_type={"zip": "text"})
    assert ds.to_table().to_pydict() == {"zip": ["10", "20"], "n": [None, 2]}
    assert "NA" in caplog.text


def test_adopting_from_footers_then_optimizing(tmp_path):
    ds = skipstone.adopt(parquet(tmp_path), tmp_path / "t", from_footers=True, zone_rows=1)
    assert ds.zone_statistics("a").num_rows == 1
    ds.optimize.optimize_indices()
    assert ds.zone_statistics("a")["min"].to_pylist() == [1, 2, 3]
    assert (ds.version, ds.column_value_range("a")) == (2, (1, 3))


def test_progress_ends_at_the_whole(tmp_path, capsys):
    heard = []
    skipstone.write_dataset(TABLE, tmp_path / "t", progress=lambda *pair: heard.append(pair))
    assert heard[-1] == (3, 3)
    skipstone.write_dataset(TABLE.to_reader(), tmp_path / "u", progress=True)
    assert "3 rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("data", "options", "error", "message"),
    [
        (TABLE, {"mode": "upsert"}, ValueError, "upsert"),
        (TABLE, {"zone_rows": 0}, ValueError, "zone_rows"),
        (TABLE, {"zone_row": 1}, TypeError, "zone_row"),
        ("none.csv", {"nul": "NA"}, ValueError, "nul"),
        ("none.csv", {}, FileNotFoundError, "none.csv"),
        (5, {}, TypeError, "int"),
        ([], {}, ValueError, "schema"),
        ({"a": [1, "x"]}, {}, ValueError, "Arrow"),
    ],
)
def test_a_wrong_call_names_its_cause(data, options, error, message, tmp_path):
    with pytest.raises(error, match=message):
        skipstone.write_dataset(data, tmp_path / "t", **options)
    assert not (tmp_path / "t").exists()


def test_globs_and_hive_folders(tmp_path):
    def put(day):
        (tmp_path / f"lake/day={day}").mkdir(parents=True)
        pq.write_table(pa.table({"x": [day]}), tmp_path / f"lake/day={day}/a.parquet")

    put(1)
    glob = str(tmp_path / "lake/*/*.parquet")
    assert skipstone.write_dataset(glob, tmp_path / "loaded").schema.names == ["x", "day"]
    keyed = skipstone.adopt(glob, tmp_path / "keyed")
    plain = skipstone.adopt(glob, tmp_path / "plain", hive_partitioning=False)
    put(2)
    keyed.refresh()
    assert keyed.to_table(filter="day = 2").to_pylist() == [{"x": 2, "day": 2}]
    assert plain.schema.names == ["x"]
    with pytest.raises(ValueError, match="new table"):
        plain.refresh(hive_partitioning=True)
