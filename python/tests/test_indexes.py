"""Secondary indexes."""

import lance
import pyarrow as pa
import pytest
import skipstone
from skipstone.errors import InvalidInputError, NotFoundError

ROWS = pa.table(
    {
        "id": range(4000),
        "key": [id * 7919 % 4001 for id in range(4000)],
        "user name": [f"user {id * 7919 % 4001:04}" for id in range(4000)],
        "place": [{"zone": id % 50} for id in range(4000)],
        "tags": [[f"t{id % 100}"] for id in range(4000)],
    }
)


@pytest.fixture
def ds(tmp_path):
    return skipstone.write_dataset(ROWS, tmp_path / "table", zone_rows=100)


def listed(ds):
    secondary = (index for index in ds.list_indices() if index["kind"] != "zonemap")
    return {(index["column"], index["kind"]): index["covered"] for index in secondary}


def rechecked(ds, filter):
    return ds.sql(f"SELECT id FROM t WHERE {filter}").analyze()["rows_rechecked"]


@pytest.mark.parametrize(
    ("column", "index_type", "kind", "filter", "most"),
    [
        ("key", "BTREE", "btree", "key = 1234", 0),
        ("key", "BLOOMFILTER", "bloom", "key = 1234", 200),
        ("place.zone", "BITMAP", "bitmap", "place.zone = 7", 0),
        ("user name", "NGRAM", "ngram", "\"user name\" ILIKE '%R 1234%'", 100),
        ("tags", "LABEL_LIST", "label-list", "array_has(tags, 't7')", 0),
    ],
)
def test_an_index_saves_work_until_it_is_dropped(ds, column, index_type, kind, filter, most):
    expected = ds.to_table(filter=filter)
    ds.create_scalar_index(column, index_type)
    assert listed(ds) == {(column, kind): 1}
    assert expected.num_rows and ds.to_table(filter=filter) == expected
    assert rechecked(ds, filter) <= most
    ds.drop_index(column, index_type)
    assert (ds.version, listed(ds)) == (3, {})
    assert rechecked(ds, filter) > 3000


def test_an_index_on_an_expression_follows_a_rename(ds):
    ds.create_scalar_index('upper("user name")', "BTREE", name="loud")
    ds.alter_columns({"path": "user name", "name": "who"})
    assert listed(ds) == {("upper(who)", "btree"): 1}
    assert ds.count_rows("UPPER(who) = 'USER 1234'") == 1
    assert rechecked(ds, "UPPER(who) = 'USER 1234'") == 0
    ds.drop_index("loud")
    assert not ds.has_index


def test_a_column_of_that_exact_name_wins_over_an_expression(tmp_path):
    rows = pa.table({"a": [1, 2], "b": [3, 4], "a + b": [0, 0]})
    ds = skipstone.write_dataset(rows, tmp_path / "table")
    ds.create_scalar_index("a + b", "BTREE")
    ds.drop_columns(["a"])
    assert list(listed(ds).values()) == [1]


def test_an_index_on_several_columns(ds):
    ds.create_scalar_index(["place.zone", "key"], "BTREE")
    assert ds.list_indices()[-1]["keys"] == ["place.zone", "key"]
    assert rechecked(ds, "place.zone = 7 AND key < 2000") == 0
    ds.drop_index(["place.zone", "key"])
    assert not ds.has_index


def test_a_build_reports_its_progress(ds):
    heard = []
    ds.create_scalar_index("key", "BTREE", progress=lambda *work: heard.append(work))
    assert heard[-1] == (4000, 4000)


def test_deferred_rows_wait_for_optimize(ds):
    def assert_catches_up(covered):
        assert listed(ds) == {("key", "btree"): covered}
        assert ds.count_rows("key = 1234") == 2
        ds.optimize.optimize_indices()
        assert (listed(ds), rechecked(ds, "key = 1234")) == ({("key", "btree"): 1}, 0)

    ds.create_scalar_index("key", "BTREE")
    ds = skipstone.write_dataset(ROWS, ds.uri, mode="append", defer_indexes=True)
    assert_catches_up(0.5)
    ds.sql("UPDATE t SET id = 0 WHERE id >= 3000").execute(defer_indexes=True)
    assert_catches_up(0.75)
    ds.optimize.compact_files(defer_indexes=True)
    assert_catches_up(0)


def test_refusals(ds):
    with pytest.raises(InvalidInputError, match="these do: zonemap, label-list"):
        ds.create_scalar_index("tags", "BTREE")
    with pytest.raises(InvalidInputError, match="between 0 and 1"):
        ds.create_scalar_index("key", "BLOOMFILTER", false_positive_rate=0)
    with pytest.raises(InvalidInputError, match="these do: btree"):
        ds.create_scalar_index(["id", "key"], "BITMAP")
    with pytest.raises(InvalidInputError, match="no option `pages`"):
        ds.create_scalar_index("key", "BTREE", pages=2)
    with pytest.raises(NotFoundError, match="`key` has no"):
        ds.drop_index("key")
    assert ds.latest_version == 1


def test_from_lance_rebuilds_the_indexes(tmp_path):
    source = lance.write_dataset(ROWS, tmp_path / "source")
    kinds = {
        ("key", "btree"): "BTREE",
        ("key", "bloom"): "BLOOMFILTER",
        ("place.zone", "bitmap"): "BITMAP",
        ("user name", "ngram"): "NGRAM",
        ("tags", "label-list"): "LABEL_LIST",
    }
    for (column, kind), index_type in kinds.items():
        source.create_scalar_index(column, index_type, name=kind)
    source.create_scalar_index("id", "ZONEMAP")
    with pytest.warns(UserWarning, match="from Lance: 6 other versions$"):
        copied = skipstone.from_lance(source, tmp_path / "copy")
    assert listed(copied) == dict.fromkeys(kinds, 1)
    assert rechecked(copied, "key = 1234") == 0
