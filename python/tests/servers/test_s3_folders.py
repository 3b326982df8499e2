"""Globs, Hive folders and other programs' tables, in a bucket."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from skipstone.errors import InvalidInputError, NotFoundError


def load(source, uri, **options):
    return skipstone.write_dataset(source, uri, **options)


def adopt(source, uri, **options):
    return skipstone.adopt(source, uri, **options)


def put(s3, path, x=1, type="int32"):
    pq.write_table(pa.table({"x": pa.array([x], type)}), path, filesystem=s3.files())


def mark(s3, path):
    with s3.files().open_output_stream(path) as file:
        file.write(b"{}")


@pytest.mark.parametrize("make", [load, adopt])
@pytest.mark.parametrize("source", ["", "/day=*/*/?.parquet", "/**/[ab].parquet", "/*"])
def test_folders_and_globs_give_keys_and_wider_numbers(s3, options, uri, lake, make, source):
    put(s3, f"{lake}/day=2026-01-05/city=a%2Fb c/a.parquet")
    put(s3, f"{lake}/day=2026-01-06/city=d/b.parquet", 0.1, "float64")
    put(s3, f"{lake}/_temporary/a.parquet")
    mark(s3, f"{lake}/_SUCCESS")
    ds = make(f"s3://{lake}{source}", uri, storage_options=options)
    assert ds.to_table().to_pydict() == {
        "x": [1.0, 0.1],
        "day": [datetime.date(2026, 1, 5), datetime.date(2026, 1, 6)],
        "city": ["a/b c", "d"],
    }


@pytest.mark.parametrize("make", [load, adopt])
def test_a_name_is_taken_literally_and_keys_can_be_turned_off(s3, options, uri, lake, make):
    put(s3, f"{lake}/k=1/[a].parquet", 1)
    put(s3, f"{lake}/k=1/a.parquet", 2)
    with pytest.raises(NotFoundError, match="matches"):
        make(f"s3://{lake}/*.parquet", uri, storage_options=options)
    ds = make(f"s3://{lake}/k=1/[a].parquet", uri, hive_partitioning=False, storage_options=options)
    assert ds.to_table().to_pydict() == {"x": [1]}


def test_refresh_follows_a_glob(s3, options, uri, lake):
    put(s3, f"{lake}/k=1/a.parquet", 1)
    ds = skipstone.adopt(f"s3://{lake}/*/a.parquet", uri, storage_options=options)
    put(s3, f"{lake}/k=2/a.parquet", 2, "int64")
    put(s3, f"{lake}/k=2/b.parquet", 3)
    ds.refresh()
    assert ds.to_table().to_pydict() == {"x": [1, 2], "k": [1, 2]}


@pytest.mark.parametrize("make", [load, adopt])
@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/1.metadata.json", "Iceberg")]
)
def test_whatever_reaches_into_a_table_is_refused(s3, options, uri, lake, make, log, kind):
    put(s3, f"{lake}/t/data/k=1/a.parquet")
    mark(s3, f"{lake}/t/{log}")
    with pytest.raises(InvalidInputError, match=f"s3://{lake}/t` (is|as) .* {kind}"):
        make(f"s3://{lake}/t", uri, storage_options=options)
    for source in ["", "t/data", "t/data/k=1/a.parquet", "*/*/*/*", "**/*.parquet"]:
        with pytest.raises(InvalidInputError, match=f"s3://{lake}/t` is an? {kind} table"):
            make(f"s3://{lake}/{source}", uri, storage_options=options)
