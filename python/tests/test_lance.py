"""Lance's users change one import."""

from datetime import timedelta

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import skipstone

ROWS = pa.table(
    {
        "id": range(200),
        "Score": [None if id % 9 == 0 else (id * 37 % 200) / 4 for id in range(200)],
        "user name": [f"u{id % 13}" for id in range(200)],
        "place": [{"x": id % 5} for id in range(200)],
    }
)


def script(lance, ordering, uri):
    lance.write_dataset(ROWS.slice(0, 120), uri, max_rows_per_file=50)
    lance.write_dataset(ROWS.slice(120, 40).to_reader(), uri, ROWS.schema, mode="append")
    ds = lance.dataset(uri)
    ds.insert(ROWS.slice(160))
    yield ds.version, ds.count_rows(), ds.count_rows("Score > 20"), ds.schema
    yield lance.dataset(uri, version=1).count_rows()
    tables = [
        ds.to_table(filter="`user name` = 'u3' AND score IS NOT NULL"),
        ds.to_table(columns=["id", "place.x"], filter="place.x IN (1, 2)", limit=7, offset=30),
        ds.to_table(columns={"half": "id / 2"}, filter=pc.field("id") >= 190),
        ds.to_table(columns=["id"], filter="id % 60 = 0", with_row_address=True),
        ds.to_table(order_by=[ordering("Score", ascending=False), ordering("id")], limit=20),
        ds.to_table(columns=["id"], order_by=["user name", "id"]),
        ds.scanner(columns=["id"], filter="id < 3").to_reader().read_all(),
        pa.Table.from_batches(ds.to_batches(batch_size=16)),
        pa.Table.from_batches(
            ds.sql("SELECT max(id) AS m FROM dataset").build().to_batch_records()
        ),
        ds.take([150, 3, 3], columns=["id", "Score"]),
        ds.head(4),
    ]
    yield from (table.to_pydict() for table in tables)


def changes(lance, uri):
    def state():
        return ds.version, ds.schema.names, ds.to_table().sort_by("id").to_pylist()

    ds = lance.write_dataset(ROWS.slice(0, 150), uri, max_rows_per_file=50)
    ds.tags.create("first", 1)
    yield ds.delete("id % 10 = 3 OR Score > 45"), state()
    yield ds.delete(pc.field("id") == 8), state()
    yield ds.update({"Score": "Score * 2"}, where="id < 20"), state()
    yield ds.to_table()["id"].to_pylist()
    upsert = ds.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
    yield upsert.execute(ROWS.slice(140, 30)), state()
    newer = ds.merge_insert(["id"]).when_matched_update_all("target.id < 10")
    yield newer.when_not_matched_by_source_delete("id > 160").execute(ROWS.slice(0, 30)), state()
    ds.add_columns(pa.field("note", pa.string()))
    ds.add_columns({"twice": "id * 2"})
    ds.alter_columns({"path": "twice", "name": "double"})
    ds.drop_columns(["place"])
    yield state()
    ds.optimize.compact_files()
    yield state()[1:]
    yield {tag: about["version"] for tag, about in ds.tags.list().items()}
    ds = ds.checkout_version("first")
    ds.restore()
    ds.tags.delete("first")
    ds.cleanup_old_versions(timedelta(0))
    yield len(ds.versions()), ds.tags.list(), lance.dataset(uri).to_table().to_pylist()


def test_changes_for_lance_give_the_same_rows_and_counts(tmp_path):
    both = changes(skipstone, tmp_path / "ours"), changes(lance, tmp_path / "theirs")
    for ours, theirs in zip(*both, strict=True):
        assert ours == theirs


def test_a_script_for_lance_gives_the_same_rows(tmp_path):
    from lance.dataset import ColumnOrdering

    ours = script(skipstone, skipstone.ColumnOrdering, tmp_path / "ours")
    assert list(ours) == list(script(lance, ColumnOrdering, tmp_path / "theirs"))


def test_from_lance_copies_the_rows_and_names_the_rest(tmp_path):
    source = lance.write_dataset(ROWS, tmp_path / "source")
    source.delete("id < 10")
    source.create_scalar_index("user name", "FM", name="words")
    source.tags.create("gold", 1)
    with pytest.warns(UserWarning, match="`words`.*2 other versions.*`gold`"):
        copied = skipstone.from_lance(tmp_path / "source", tmp_path / "copy")
    assert copied.to_table() == ROWS.slice(10)


def test_a_bloom_filter_keeps_its_false_positive_rate(tmp_path):
    source = lance.write_dataset(pa.table({"a": [1, 2]}), tmp_path / "source")
    source.create_scalar_index("a", "BLOOMFILTER")
    rate = source.stats.index_stats("a_idx")["indices"][0]["probability"]
    with pytest.warns(UserWarning, match="other version"):
        skipstone.from_lance(source, tmp_path / "copy")
    assert f'"false_positive_rate":{rate}' in min(tmp_path.glob("copy/_versions/*")).read_text()
