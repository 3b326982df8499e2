"""A result that failed, or was cut, never reads as whole; and files keep their digits."""

import io
import json
import subprocess
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from skipstone import SkipstoneError, write_dataset

pytestmark = pytest.mark.usefixtures("here")

READERS = {
    "arrow": [lambda path: pa.ipc.open_stream(path).read_all()],
    "parquet": [pq.read_table],
    "json": [lambda path: list(map(json.loads, Path(path).read_text().splitlines()))],
    "csv": [pyarrow.csv.read_csv, pd.read_csv, lambda path: duckdb.read_csv(path).fetchall()],
}


@pytest.mark.parametrize("columns", ["1 / (id - 399000) AS x", "id, 1 / (id - 399000) AS x"])
@pytest.mark.parametrize("format", READERS)
def test_a_failed_query_does_not_read_as_whole(command, format, columns):
    write_dataset({"id": range(400_000)}, "source")
    query = [command, "sql", "source", f"SELECT {columns} FROM t LIMIT 400000", "--format", format]
    done = subprocess.run(query, capture_output=True, check=False)
    assert done.returncode == 1 and (done.stdout or format == "parquet")
    Path(f"out.{format}").write_bytes(done.stdout)
    with pytest.raises(SkipstoneError):
        write_dataset(f"out.{format}", "t")
    for read in READERS[format]:
        with pytest.raises((ValueError, OSError, duckdb.Error)):
            read(f"out.{format}")


def stream(batches):
    """The bytes of a stream, and where each batch ends."""
    out, ends = io.BytesIO(), []
    with pa.ipc.new_stream(out, batches.schema) as writer:
        for batch in batches:
            writer.write(batch)
            ends.append(out.tell())
    return out.getvalue(), ends


def load(data):
    Path("a.arrows").write_bytes(data)
    return write_dataset("a.arrows", "t", mode="overwrite")


def test_a_stream_may_lack_its_marker_unless_it_is_ours(command, caplog):
    table = pa.table({"id": range(6)})
    theirs, ends = stream(table.to_reader(2))
    assert len(load(theirs[:-8])) == 6 and "no end marker" in caplog.text
    for cut in [ends[0] + 1, ends[0] + 4, ends[0] + 8, ends[1] - 1, len(theirs) - 3]:
        with pytest.raises(SkipstoneError, match="cut short"):
            load(theirs[:cut])
    with pytest.raises(SkipstoneError, match="more bytes follow"):
        load(theirs + theirs)

    ours = subprocess.check_output([command, "sql", "t", "FROM t", "--format", "arrow"])
    assert len(load(ours)) == 6
    with pytest.raises(SkipstoneError, match="cut short"):
        load(ours[:-8])


def test_our_csv_keeps_text_that_looks_like_null(command):
    table = pa.table({"n": [1, None, 3], "code": ["1", "NA", "3"], "text": [" a", "", None]})
    write_dataset(table, "source")
    text = subprocess.check_output([command, "sql", "source", "FROM t", "--format", "csv"])
    Path("a.csv").write_bytes(text)
    assert write_dataset("a.csv", "t").to_table().equals(table)


def test_a_change_parses_a_file_as_the_tables_types(command):
    types = {"id": pa.int64(), "amount": pa.decimal128(38, 18), "release": pa.string()}
    ds = write_dataset(pa.schema(types).empty_table(), "t")
    Path("a.csv").write_text("id,amount,release\n1,70.9,1.10\n")
    ds.merge_insert("id").when_not_matched_insert_all().execute("a.csv")
    merge = "MERGE INTO t USING s ON false WHEN NOT MATCHED THEN INSERT *"
    for sql in [merge, "INSERT INTO t SELECT * FROM s"]:
        subprocess.run([command, "sql", "t", sql, "--table", "s=a.csv"], check=True)
    ds.checkout_latest()
    assert (
        ds.to_table().to_pylist() == [{"id": 1, "amount": Decimal("70.9"), "release": "1.10"}] * 3
    )

    Path("b.csv").write_text("id\n1\n")
    with pytest.raises(SkipstoneError, match="only some of the files have column `amount`"):
        ds.merge_insert("id").when_matched_update_all().execute(["a.csv", "b.csv"])


def test_every_note_of_a_dropped_row_is_shown(command):
    for n in range(12):
        Path(f"lake/{n}.csv").write_text("name;n\na;1\nb;2\n\n# Source: us\n")
    done = subprocess.run(
        [command, "load", "t", "lake"], capture_output=True, text=True, check=True
    )
    assert done.stderr.count("--footer-rows") == 12
    assert "9 more files: its cells are separated" in done.stderr
