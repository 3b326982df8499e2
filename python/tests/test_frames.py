"""What pandas and `schema` put in comes out."""

from datetime import timedelta
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import skipstone
from skipstone import SkipstoneError, write_dataset

pytestmark = pytest.mark.usefixtures("here")

LEVELS = ["lo", "mid", "hi"]


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.table])
@pytest.mark.parametrize("ids", [[101, 102, 103], [5, 3, 9], ["a", "b", "c"]])
def test_a_named_index_stays_with_its_rows(ids, convert):
    ds = write_dataset(convert(pd.DataFrame({"id": ids, "n": [1, 2, 3]}).set_index("id")), "t")
    ds.update({"n": "10"}, where="n = 1")
    assert ds.to_pandas()["n"].to_dict() == dict(zip(ids, [10, 2, 3], strict=True))


def test_an_unnamed_index_is_no_column():
    frame = pd.DataFrame({"id": [1, 2, 3, 4], "n": [9, 9, 0, 9]})
    ds = write_dataset(frame[frame["n"] > 0], "t")
    ds.insert(frame.set_index("id", append=True))
    ds.insert(frame.set_index("id", drop=False))
    assert (ds.schema.names, list(ds.to_pandas().index)) == (["id", "n"], list(range(11)))


def test_an_index_that_a_file_has_only_as_a_range_is_never_given_to_other_rows():
    frame = pd.DataFrame({"n": [1, 2, 3]}, pd.RangeIndex(101, 104, name="id"))
    frame.to_parquet("lake/a.parquet")
    ds = skipstone.adopt("lake", "t")
    pd.testing.assert_frame_equal(ds.to_pandas(), frame)
    ds.update({"n": "10"}, where="n = 1")
    for read in [ds.to_pandas, lambda: pa.table(ds).to_pandas()]:
        with pytest.warns(UserWarning, match="'id' is in no column"):
            assert read().index.name is None


@pytest.mark.parametrize("categories", [LEVELS, [3, 1, 2]])
@pytest.mark.parametrize("ordered", [False, True])
def test_categories_keep_their_order(categories, ordered):
    low, _, high = categories
    frame = pd.DataFrame({"level": pd.Categorical([high, None, low], categories, ordered)})
    ds = write_dataset(frame, "t", max_rows_per_file=2)
    pd.testing.assert_frame_equal(ds.to_pandas(), frame)
    ds.insert(frame)
    ds.optimize.compact_files()
    for table in [ds.to_table(), pa.table(ds), ds.take([2]), ds.sql("FROM t LIMIT 1").to_table()]:
        assert table.to_pandas()["level"].dtype == frame["level"].dtype
        assert list(table.to_pandas()["level"].cat.categories) == categories


@pytest.mark.parametrize("entries", [pa.string(), pa.large_string(), pa.string_view()])
@pytest.mark.parametrize(
    "condition",
    [
        "c LIKE 'abc%'",
        "c ILIKE '%BCD%'",
        "c NOT LIKE 'x%'",
        "lower(c) LIKE '%bcd%'",
        "c ~ '^abc'",
        "c SIMILAR TO 'abc%'",
        "regexp_like(c, '^abc')",
    ],
)
def test_patterns_match_categories_of_any_text_as_they_do_plain_text(entries, condition):
    codes = pa.array([0] * 4 + [1] * 4, pa.int8())
    column = pa.DictionaryArray.from_arrays(codes, pa.array(["abcde", "xyz"], entries))
    ds = write_dataset(pa.table({"id": range(8), "c": column}), "t", zone_rows=4)
    query = ds.sql(f"SELECT id FROM t WHERE {condition} ORDER BY id")
    assert query.to_table()["id"].to_pylist() == [0, 1, 2, 3]
    assert query.analyze()["rows_skipped"] == 4


def test_ordered_categories_survive_a_parquet_file():
    frame = pd.DataFrame({"level": pd.Categorical(["hi", "lo"], LEVELS, ordered=True)})
    frame.to_parquet("a.parquet")
    pd.testing.assert_frame_equal(write_dataset("a.parquet", "t").to_pandas(), frame)


def test_a_category_of_unknown_place_ends_the_order():
    ds = write_dataset(pd.DataFrame({"level": pd.Categorical(["hi"], LEVELS, ordered=True)}), "t")
    ds.insert({"level": ["lowest"]})
    levels = ds.to_pandas()["level"]
    assert (list(levels), levels.cat.ordered) == (["hi", "lowest"], False)


ROWS = [{"id": 1, "points": [{"x": 1, "y": 2}]}]


@pytest.mark.parametrize(
    "convert",
    [
        list,
        pd.DataFrame,
        pa.Table.from_pylist,
        lambda rows: pa.Table.from_pylist(rows).to_pydict(),
        lambda rows: pa.Table.from_pylist(rows).to_batches(),
    ],
)
def test_a_schema_drops_no_column_or_field(convert):
    x, y = ("x", pa.int8()), ("y", pa.int8())
    points = ("points", pa.list_(pa.struct([x, y])))
    no_y = ("points", pa.list_(pa.struct([x])))
    for fields, lost in [([points], "[`']id[`']"), ([("id", pa.int8()), no_y], "`points.y`")]:
        with pytest.raises(SkipstoneError, match=lost):
            write_dataset(convert(ROWS), "t", pa.schema(fields))
    ds = write_dataset(convert(ROWS), "t", pa.schema([("id", pa.int8()), points]))
    assert ds.to_table().to_pylist() == ROWS


def test_a_deleted_category_is_erased_and_an_unused_one_stays(here):
    names = pd.Categorical(["c", "secret", "a"], categories=["a", "b", "c", "secret"])
    ds = skipstone.write_dataset(pd.DataFrame({"id": [1, 2, 3], "name": names}), "t")
    ds.delete("id = 2")
    ds.optimize.compact_files()
    ds.cleanup_old_versions(timedelta(0))
    assert not any(b"secret" in file.read_bytes() for file in Path("t").rglob("*.*"))
    assert list(ds.to_table().to_pandas()["name"].cat.categories) == ["a", "b", "c"]


def test_load_makes_a_column_of_a_range_in_a_files_metadata(here):
    frame = pd.DataFrame({"v": [1, 2, 3]}, index=pd.RangeIndex(30, 0, -10, name="k"))
    frame.to_parquet("range.parquet", row_group_size=2)
    ds = write_dataset("range.parquet", "t")
    assert ds.to_table().to_pydict() == {"v": [1, 2, 3], "k": [30, 20, 10]}
