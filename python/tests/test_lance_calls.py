"""Each program gives the same result with either import."""

import time
from datetime import datetime, timedelta

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import skipstone


def row_ids(module, ds):
    ds.delete(predicate="id = 1", conflict_retries=3)
    yield ds.to_table(with_row_id=True, with_row_address=True, batch_readahead=4)
    yield ds.to_table(columns=["_rowid", "id"], filter="_rowid > 2")
    yield ds._take_rows([2**32, 0], columns=["id"])
    ds.delete(f"_rowid = {2**32}")
    yield ds.slice(1, 4)


def default_scan_options(module, ds):
    opened = module.dataset(ds.uri, default_scan_options={"with_row_id": True, "filter": "id > 6"})
    yield opened.schema.names
    yield opened.to_table()
    yield opened.to_table(with_row_id=False, filter="id = 1")


def versions(module, ds):
    time.sleep(0.01)
    between = datetime.now()
    time.sleep(0.01)
    ds.truncate_table()
    yield module.dataset(ds.uri, asof=between, index_cache_size_bytes=1000).count_rows()
    yield ds.count_rows(), ds.count_versions(), ds.get_version()["version"]
    yield [one["version"] for one in ds.versions(limit=1, descending=True)]


def tags_and_cleanup(module, ds):
    for _ in range(3):
        ds.insert(ds.head(1))
    ds.tags.create("a", 1)
    ds.tags.create("b", reference=2)
    ds.tags.update("b", 3)
    yield [(name, tag["version"]) for name, tag in ds.tags.list_ordered()]
    with pytest.raises((OSError, ValueError), match="tag"):
        ds.cleanup_old_versions(timedelta(0), error_if_tagged_old_versions=True)
    yield ds.cleanup_old_versions(
        retain_versions=1, error_if_tagged_old_versions=False
    ).old_versions


def settings(module, ds):
    yield ds.update_metadata({"a": "1", "b": "2"}), ds.update_metadata({"a": None})
    yield ds.update_config({"k": "v"})["k"]
    ds.delete_config_keys(["k"])
    yield ds.update_schema_metadata({"s": "1"}), ds.update_schema_metadata({"t": "2"}, replace=True)
    ds.update_field_metadata({"id": {"unit": "m"}})
    ds.insert(ds.head(1))
    yield ds.metadata, "k" in ds.config(), ds.schema_metadata, ds.schema.field("id").metadata


def columns(module, ds):
    @module.batch_udf(output_schema=pa.schema({"half": pa.float32()}))
    def half(batch):
        return pa.record_batch({"half": pc.divide(batch["id"], 2.0).cast(pa.float32())})

    ds.add_columns(half, read_columns=["id"], batch_size=3)
    ds.add_columns(pa.table({"given": range(10)}))
    ds.merge(data_obj=pa.table({"key": [3, 1], "joined": ["c", "a"]}), left_on="id", right_on="key")
    ds.alter_columns({"path": "given", "name": "small", "data_type": pa.int32()})
    yield ds.to_table()


def merges(module, ds):
    merge = lambda: ds.merge_insert("id").when_matched_fail().when_not_matched_insert_all()
    with pytest.raises((OSError, ValueError)):
        merge().execute(ds.head(1))
    new = pa.table({"id": [50], "name": ["new"]})
    yield merge().conflict_retries(2).use_index(False).execute(data_obj=new)["num_inserted_rows"]


def batches(module, ds):
    yield [len(batch) for batch in ds.to_batches(batch_size=3, strict_batch_size=True)]


def indexes(module, ds):
    yield ds.has_index
    ds.create_scalar_index("id", "BTREE")
    ds.create_scalar_index("name", "BITMAP", name="by_name")
    with pytest.raises((OSError, RuntimeError)):
        ds.create_scalar_index("id", "BTREE", replace=False)
    yield ds.has_index, ds.stats.index_stats("by_name")["num_indexed_rows"]
    ds.prewarm_index("by_name")
    events = []
    ds.create_scalar_index("name", "INVERTED", "words", progress_callback=events.append)
    yield events[0].event, events[-1].event
    ds.drop_index("words")
    for filter in ["id = 1", "id % 2 = 1"]:
        yield "ScalarIndexQuery" in ds.scanner(filter=filter).explain_plan()
    ds.drop_index("id_idx")
    ds.drop_index(name="by_name")
    yield ds.has_index, ds.stats.dataset_stats()["num_fragments"]


def in_memory(module, ds):
    first, second = (module.write_dataset(ds.head(rows), "memory://") for rows in (1, 2))
    first.insert(ds.head(3))
    yield first.count_rows(), second.count_rows(), first.checkout_version(1).count_rows()


def dropping(module, ds):
    ds.validate()
    module.LanceDataset.drop(ds.uri)
    module.LanceDataset.drop(ds.uri, ignore_not_found=True)
    with pytest.raises(ValueError):
        module.dataset(ds.uri)
    yield module.write_dataset(pa.table({"x": [1]}), ds.uri).version


PROGRAMS = [
    *(row_ids, default_scan_options, versions, tags_and_cleanup, settings, columns, merges),
    *(batches, indexes, in_memory, dropping),
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_lances_programs_run(program, tmp_path):
    def results(module):
        rows = pa.table({"id": range(10), "name": list("abcdefghij")})
        options = {"max_rows_per_file": 5, "max_rows_per_group": 5}
        ds = module.write_dataset(data_obj=rows, uri=tmp_path / module.__name__, **options)
        found = program(module, ds)
        return [list(it.to_pydict().items()) if isinstance(it, pa.Table) else it for it in found]

    assert results(skipstone) == results(lance)


def test_an_option_that_would_change_a_result_is_refused(numbers):
    with pytest.raises(NotImplementedError, match="nearest"):
        numbers.to_table(nearest={"column": "id"})
    with pytest.raises(NotImplementedError, match="stable"):
        numbers.insert({"id": [1]}, enable_stable_row_ids=True)
    with pytest.raises(TypeError, match="wehre"):
        numbers.update({"id": "1"}, wehre="id = 1")
