"""JSON columns, functions and indexes, with Lance and DuckDB as second opinions."""

import json
import random
import subprocess

import duckdb
import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from lance.indices import IndexConfig
from skipstone.errors import InvalidInputError

needs_json_type = pytest.mark.skipif(not hasattr(pa, "json_"), reason="needs pyarrow 19")

KEYS = ["a", "b", "0", "é", "a b"]
NUMBERS = [0, 1, -1, 7, 7.0, 7.9, 2.5, -2.5, 0.1, 1e21, 1e-7, 2**53 + 1, 2**63 - 1, -(2**63), 2**63]
TEXTS = ["", "7", "7.0", "7.9", "+7", " 7", "1e2", "abc", "true", "NO", "null", "é\n", '"a"', "[]"]
PATHS = ["$", "$.a", "a", "$.b", "$.a.b", "$.a[0]", "$.b[1].a", "$[0]", '$."a b"', "$.é"]
LANCE_PATHS = [*PATHS, "$.a[last]", "$.a[*]", "$.*", "$.a[0, 1]"]


def value(rng, depth):
    draw = rng.random()
    if depth and draw < 0.25:
        return {rng.choice(KEYS): value(rng, depth - 1) for _ in range(rng.randrange(5))}
    if depth and draw < 0.5:
        return [value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return rng.choice(rng.choice([NUMBERS, TEXTS, [None, True, False]]))


def documents(count):
    rng = random.Random(1)

    def document():
        top = {key: value(rng, 2) for key in rng.sample(KEYS, rng.randrange(5))}
        top = value(rng, 2) if rng.random() < 0.1 else top
        return json.dumps(top, ensure_ascii=rng.random() < 0.5)

    return [None if rng.random() < 0.03 else document() for _ in range(count)]


def rows(texts, column_type=None):
    return pa.table({"id": range(len(texts)), "doc": pa.array(texts, column_type)})


def assert_same(texts, call, ours, theirs):
    for text, our, their in zip(texts, ours, theirs, strict=True):
        assert (text, call, our) == (text, call, their)


@needs_json_type
def test_the_functions_agree_with_lance(tmp_path):
    texts = documents(3000)
    ours = skipstone.write_dataset(rows(texts, pa.json_()), tmp_path / "ours")
    theirs = lance.write_dataset(rows(texts, pa.json_()), tmp_path / "theirs")
    calls = [
        f"json_get_{reading}({document}, '{key}')"
        for reading in ["string", "int", "float", "bool"]
        for document in ["doc", "json_get(doc, 'a')"]
        for key in KEYS
    ]
    for path in LANCE_PATHS:
        calls += [f"json_{name}(doc, '{path}')" for name in ["extract", "exists", "array_length"]]
        calls += [
            f"json_array_contains(doc, '{path}', {it})" for it in ["7", "'7'", "'abc'", "7.9"]
        ]
    for call in calls:
        found = [ds.to_table(columns={"x": call})["x"].to_pylist() for ds in [ours, theirs]]
        assert_same(texts, call, *found)


def test_the_arrows_agree_with_duckdb(tmp_path):
    texts = documents(3000)
    t = rows(texts)
    ds = skipstone.write_dataset(t, tmp_path / "table")
    selectors = [f"'{text}'" for text in KEYS + PATHS] + ["0", "(-1)", "'/a/0'", "'$.a[#-1]'"]
    for document in ["doc", "doc->'a'"]:
        for call in [f"{document}{arrow}{it}" for arrow in ["->", "->>"] for it in selectors]:
            sql = f"SELECT {call} AS x FROM t ORDER BY id"
            theirs = [row[0] for row in duckdb.connect().register("t", t).sql(sql).fetchall()]
            assert_same(texts, call, ds.sql(sql).to_table()["x"].to_pylist(), theirs)


def test_one_index_serves_every_path_of_adopted_files(tmp_path):
    texts = documents(2000)
    pq.write_table(rows(texts), tmp_path / "a.parquet")
    ds = skipstone.adopt([tmp_path / "a.parquet"], tmp_path / "table")
    filters = ["doc->>'a' = '7'", "NOT json_get_int(doc, 'b') > 1", "json_exists(doc, '$.a.b')"]
    expected = [ds.to_table(filter=filter) for filter in filters]
    ds.create_scalar_index("doc", "JSON")
    for filter, matches in zip(filters, expected, strict=True):
        assert matches.num_rows and ds.to_table(filter=filter) == matches
        assert ds.sql(f"SELECT id FROM t WHERE {filter}").analyze()["rows_rechecked"] == 0


@needs_json_type
def test_lances_index_of_one_path_is_taken_and_copied(tmp_path):
    data = rows([json.dumps({"a": id, "b": str(id)}) for id in range(1000)], pa.json_())
    source = lance.write_dataset(data, tmp_path / "source")
    direct = skipstone.write_dataset(data, tmp_path / "direct")
    for ds in [source, direct]:
        for path in "ab":
            config = IndexConfig("json", {"target_index_type": "btree", "path": path})
            ds.create_scalar_index("doc", config, name=f"by_{path}")
    with pytest.warns(UserWarning, match="from Lance: 2 other versions$"):
        copied = skipstone.from_lance(source, tmp_path / "copy")
    for ds in [direct, copied]:
        assert ds.schema.field("doc").type == pa.json_()
        assert [index.get("name") for index in ds.list_indices()][-2:] == ["by_a", "by_b"]
        query = ds.sql("SELECT id FROM t WHERE json_get_int(doc, 'a') = 7 OR doc->>'b' = '9'")
        assert query.to_table()["id"].to_pylist() == [7, 9]
        assert query.analyze()["rows_rechecked"] == 0


@needs_json_type
def test_malformed_text_is_never_stored_as_json(tmp_path):
    ds = skipstone.write_dataset(rows(["{}"], pa.json_()), tmp_path / "table")
    for column_type in [pa.json_(), pa.string()]:
        with pytest.raises(InvalidInputError, match="`doc`"):
            ds.insert(rows(["[]", "{oops"], column_type))
    assert ds.latest_version == 1


@needs_json_type
def test_malformed_text_is_refused_at_any_depth_and_in_new_columns(tmp_path):
    bad = pa.array(["{}", "{oops"], pa.json_())
    ds = skipstone.write_dataset({"id": [0, 1]}, tmp_path / "table")
    nested = [
        pa.ListArray.from_arrays([0, 1, 2], bad),
        pa.MapArray.from_arrays([0, 1, 2], ["a", "b"], bad),
        pa.StructArray.from_arrays([bad], ["a"]),
    ]
    for values in [bad, *nested]:
        data = pa.table({"id": [0, 1], "doc": values})
        with pytest.raises(InvalidInputError, match="oops"):
            skipstone.write_dataset(data, tmp_path / "other")
        with pytest.raises(InvalidInputError, match="oops"):
            ds.merge(data, left_on="id")
        skipstone.write_dataset(data.slice(0, 1), "memory://good", mode="overwrite")
    with pytest.raises(InvalidInputError, match="oops"):
        ds.add_columns({"doc": "CAST('{oops' AS JSON)"})
    assert ds.latest_version == 1


@needs_json_type
def test_a_column_changes_between_text_and_json(tmp_path):
    ds = skipstone.write_dataset(rows(["{}", "{oops"]), tmp_path / "table")
    with pytest.raises(InvalidInputError, match="oops"):
        ds.alter_columns({"path": "doc", "data_type": pa.json_()})
    ds.delete("id = 1")
    ds.alter_columns({"path": "doc", "data_type": pa.json_()})
    ds.add_columns({"copy": "doc", "parsed": "CAST(upper(doc) AS JSON)"})
    assert ds.schema.types[1:] == [pa.json_()] * 3
    ds.alter_columns({"path": "doc", "data_type": pa.string()})
    ds.insert(rows(["{oops"]))
    assert ds.to_table()["doc"] == pa.chunked_array([["{}", "{oops"]])


@needs_json_type
def test_json_in_lists_and_maps_is_printed_as_json(tmp_path, command):
    docs = pa.array(['{"a": 1}', None], pa.json_())
    lists = pa.ListArray.from_arrays([0, 2], docs)
    maps = pa.MapArray.from_arrays([0, 2], ["x", "y"], docs)
    skipstone.write_dataset(pa.table({"l": lists, "m": maps}), tmp_path / "table")
    arguments = [command, "sql", tmp_path / "table", "SELECT * FROM t", "--format", "json"]
    printed = subprocess.run(arguments, capture_output=True, check=True).stdout
    assert json.loads(printed) == {"l": [{"a": 1}, None], "m": {"x": {"a": 1}, "y": None}}
