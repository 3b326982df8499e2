"""A folder of tables in a bucket."""

import pytest
import skipstone
from database_histories import RACES, with_kills
from skipstone.errors import SkipstoneError


def test_histories_with_kills(s3, uri):
    assert with_kills(0, uri, s3.options(s3.port)) > 0


@pytest.mark.parametrize("race", RACES)
def test_races(uri, options, race):
    race(uri, options)


def test_files_are_written_and_read_there(uri, lake, options):
    db = skipstone.connect(uri, options)
    db.execute("CREATE TABLE t AS SELECT value AS id, value % 3 AS part FROM range(9)")
    db.execute(f"COPY t TO 's3://{lake}/one.csv'")
    assert len(db.table("t").export(f"s3://{lake}/parts", partition_by="part")) == 3
    for path in ["one.csv", "parts/*/*.parquet", "parts"]:
        query = db.sql(f"SELECT sum(id) AS n FROM 's3://{lake}/{path}' WHERE part = 1")
        assert query.to_table().to_pylist() == [{"n": 12}]
    with pytest.raises(SkipstoneError, match="not empty"):
        db.table("t").export(f"s3://{lake}/parts")
