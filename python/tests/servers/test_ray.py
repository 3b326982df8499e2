import os
import signal

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
import skipstone
from ray.cluster_utils import Cluster
from ray.data.checkpoint import CheckpointConfig
from skipstone.errors import AlreadyExistsError, InvalidInputError, NotFoundError
from skipstone.ray._read import Source

ROWS = 40_000
FILTERS = [None, "id BETWEEN 9000 AND 21000", "x > 0.9", "key = 'k7919'", "id < 0", "id % 2 = 5"]


def rows(ids):
    xs = [None if id % 50 == 0 else float("nan") if id % 999 == 0 else id / ROWS for id in ids]
    return pa.table({"id": ids, "x": xs, "key": [f"k{id * 7919 % 100_003}" for id in ids]})


def blocks(start=0, stop=ROWS, count=4):
    step = (stop - start) // count
    return ray.data.from_arrow(
        [rows(range(first, first + step)) for first in range(start, stop, step)]
    )


def cells(table):
    return repr(table.sort_by("id").to_pydict())


def collected(data):
    return pa.concat_tables(
        ray.get(data.to_arrow_refs()) or [data.schema().base_schema.empty_table()]
    )


@pytest.fixture(scope="module", autouse=True)
def cluster(only_loopback):
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 200 << 20}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        cluster.add_node(**node)
        ray.init(address=cluster.address, _node_ip_address="127.0.0.1", log_to_driver=False)
        # Workers cannot import this file.
        ray.cloudpickle.register_pickle_by_value(__import__(__name__))
        ray.data.DataContext.get_current().enable_progress_bars = False
        assert len(ray.nodes()) == 2
        yield
    finally:
        ray.shutdown()
        cluster.shutdown()


@pytest.fixture
def alone(tmp_path):
    """The same rows, from a single process."""
    return skipstone.write_dataset(rows(range(ROWS)), tmp_path / "alone")


def workers():
    """The process ids of this cluster's workers that are running one of our tasks."""
    import psutil

    children = psutil.Process().children(recursive=True)
    titled = (
        (child.pid, " ".join(child.cmdline()).lower())
        for child in children
        if child.status() != "zombie"
    )
    return [
        pid
        for pid, title in titled
        if title.startswith("ray::") and ("skipstone" in title or "write" in title)
    ]


def kill_workers_at(proxy, matches):
    """Kills the busy workers once, when one has made two matching requests or more. Gives their ids."""
    killed, seen = [], []

    def spoil(request):
        seen.extend([request] * matches(request))
        if len(seen) >= 2 and matches(request) and not killed:
            killed.extend(workers())
            for pid in killed:
                os.kill(pid, signal.SIGKILL)

    proxy.spoil = spoil
    return killed


def puts(folder):
    return lambda request: request.method == "PUT" and f"/{folder}/" in request.path


def reads_data(request):
    return request.method == "GET" and ".parquet" in request.path


def test_a_cluster_writes_indexes_and_reads_the_rows_of_one_process(uri, options, alone):
    half = ROWS // 2
    ds = skipstone.ray.write(blocks(0, half), uri, zone_rows=500, storage_options=options)
    ds = skipstone.ray.create_scalar_index(ds, "key", "BTREE")
    ds = skipstone.ray.write(blocks(half, ROWS), ds, mode="append")
    assert [one["operation"] for one in ds.versions()] == ["create", "index", "append"]
    assert ds.info()["unharvested_fragments"] == 0 and ds.list_indices()[-1]["covered"] == 1
    assert ds.sql("SELECT * FROM t WHERE key = 'k7919'").analyze()["rows_rechecked"] == 0
    assert not ds.verify()["problems"]
    for filter in FILTERS:
        found = skipstone.ray.read(
            uri, filter=filter, storage_options=options, override_num_blocks=3
        )
        assert cells(collected(found)) == cells(alone.to_table(filter=filter)), filter
    assert skipstone.ray.read(uri, ["key"], version=1, storage_options=options).count() == half


def test_a_cluster_builds_indexes_on_expressions_several_columns_and_json(uri, options):
    ids = range(4000)
    rows = pa.table({"id": ids, "n": [id % 7 for id in ids], "doc": [f"[{id % 90}]" for id in ids]})
    ds = skipstone.write_dataset(rows, uri, max_rows_per_file=1000, storage_options=options)
    for keys, kind, filter, count in [
        ("id % 97", "BITMAP", "id % 97 = 5", 42),
        (["n", "id"], "BTREE", "n = 3 AND id < 70", 10),
        ("doc", "JSON", "json_get_int(doc, 0) = 89", 44),
    ]:
        ds = skipstone.ray.create_scalar_index(ds, keys, kind, tasks=2)
        assert ds.count_rows(filter) == count
        assert ds.sql(f"SELECT id FROM t WHERE {filter}").analyze()["rows_rechecked"] == 0
    assert not ds.verify()["problems"]


def test_a_killed_worker_changes_no_result(proxy, uri, options, alone):
    killed = kill_workers_at(proxy, puts("data"))
    ds = skipstone.ray.write(blocks(), uri, max_rows_per_file=2000, storage_options=options)
    assert killed and ds.version == 1 and cells(ds.to_table()) == cells(alone.to_table())

    killed = kill_workers_at(proxy, reads_data)
    ds = skipstone.ray.create_scalar_index(ds, "key", "BTREE")
    assert killed and ds.version == 2 and ds.list_indices()[-1]["covered"] == 1
    assert cells(ds.to_table(filter="key < 'k11'")) == cells(alone.to_table(filter="key < 'k11'"))

    killed = kill_workers_at(proxy, reads_data)
    assert cells(collected(skipstone.ray.read(ds, filter="x > 0.2"))) == cells(
        alone.to_table(filter="x > 0.2")
    )
    assert killed


def test_adopting_is_spread_and_commits_once(s3, proxy, lake, uri, options, alone):
    for first in range(0, ROWS, 5000):
        pq.write_table(
            rows(range(first, first + 5000)), f"{lake}/{first:05}.parquet", filesystem=s3.files()
        )
    for _ in range(2):
        ds = skipstone.ray.adopt(
            f"s3://{lake}", uri, zone_rows=500, storage_options=options, tasks=4
        )
        assert ds.version == 1 and repr(ds.to_table().to_pydict()) == cells(alone.to_table())
    assert sum(map(puts("_indices"), proxy.requests)) == 4 + 1
    assert ds.sql("SELECT * FROM t WHERE id = 777").analyze()["rows_rechecked"] == 500


def test_a_delta_table_is_adopted_indexed_and_read(tmp_path, alone):
    def append(start, stop):
        deltalake.write_deltalake(tmp_path / "delta", rows(range(start, stop)), mode="append")

    uri = tmp_path / "ours"
    for first in range(0, 20_000, 5000):
        append(first, first + 5000)
    assert skipstone.ray.adopt(tmp_path / "delta", uri, tasks=2).count_rows() == 20_000
    append(20_000, 25_000)
    assert skipstone.ray.create_scalar_index(uri, "key", "BTREE").count_rows() == 25_000
    append(25_000, 30_000)
    deltalake.DeltaTable(tmp_path / "delta").optimize.compact()
    assert skipstone.ray.adopt(tmp_path / "delta", uri, tasks=2).info()["fragments"] == 1
    append(30_000, ROWS)
    reads = [skipstone.ray.read(uri, filter=filter) for filter in FILTERS]
    append(0, 5000)
    for filter, read in zip(FILTERS, reads, strict=True):
        assert cells(collected(read)) == cells(alone.to_table(filter=filter))


def test_a_failed_job_leaves_no_version(s3, lake, uri, options):
    def fail_late(batch):
        if batch["id"][0].as_py() >= 30_000:
            raise ValueError("a bad block")
        return batch

    with pytest.raises(Exception, match="a bad block"):
        skipstone.ray.write(
            blocks().map_batches(fail_late, batch_format="pyarrow", batch_size=None),
            uri,
            storage_options=options,
        )
    with pytest.raises(NotFoundError):
        skipstone.dataset(uri, storage_options=options)

    ds = skipstone.ray.write(blocks(), uri, storage_options=options)
    with pytest.raises(AlreadyExistsError):
        skipstone.ray.write(blocks(), ds)
    with pytest.raises(InvalidInputError, match="no column `other`"):
        skipstone.ray.write(ray.data.from_items([{"other": 1}]), ds, mode="append")
    with pytest.raises(InvalidInputError, match="use a btree"):
        skipstone.ray.create_scalar_index(ds, "key", "BITMAP")
    assert ds.latest_version == 1


def test_tasks_share_the_rows_to_read_evenly_and_skipped_fragments_get_none(tmp_path):
    ds = skipstone.write_dataset(rows(range(1000)), tmp_path / "t", zone_rows=1024)
    ds.insert(rows(range(1000, ROWS)))
    ds.insert(rows(range(ROWS, 2 * ROWS)))
    tasks = Source(ds, ["id"], f"id < {ROWS} AND id % 2 = 0").get_read_tasks(4)
    counts = [sum(map(len, task())) for task in tasks]
    assert sum(counts) == ROWS // 2 and len(counts) == 4 and max(counts) < 1.3 * min(counts)
    assert len(Source(ds, None, "id = 5").get_read_tasks(100)) == 1


def test_columns_come_from_the_first_blocks_that_show_them(tmp_path):
    def parts(*values):
        return ray.data.from_arrow([pa.table({"x": [value]}) for value in values])

    ds = skipstone.ray.write(parts(None, "a"), tmp_path / "text")
    assert sorted(ds.to_table()["x"].to_pylist(), key=str) == [None, "a"]
    with pytest.raises(InvalidInputError, match="without a column"):
        skipstone.ray.read(ds, columns=[])
    with pytest.raises(InvalidInputError, match="give `schema`"):
        skipstone.ray.write(
            ray.data.range(2, override_num_blocks=2).map(lambda row: {"x": row["id"] / 2 or 0}),
            tmp_path / "mixed",
        )


def test_a_write_under_checkpoints_is_refused(tmp_path):
    data = blocks()
    data.context.checkpoint_config = CheckpointConfig("id", str(tmp_path / "checkpoints"))
    with pytest.raises(skipstone.errors.UnsupportedError, match="checkpoint_config"):
        skipstone.ray.write(data, tmp_path / "t")
    assert not (tmp_path / "t").exists()


def test_workers_give_new_rows_the_default(alone):
    alone.sql("ALTER TABLE t ADD COLUMN late BOOLEAN DEFAULT false").execute()
    ds = skipstone.ray.write(blocks(ROWS, ROWS + 100), alone, mode="append")
    assert ds.count_rows("NOT late") == ROWS + 100


def test_workers_add_columns_and_the_driver_commits_once(tmp_path):
    def process(batch):
        return {"pid": [os.getpid()] * len(batch), "again": batch["id"]}

    def failing(batch):
        return {"y": [1 // (id != ROWS - 1) for id in batch["id"].to_pylist()]}

    ds = skipstone.write_dataset(rows(range(ROWS)), tmp_path / "t", max_rows_per_file=ROWS // 4)
    ds.delete("id % 3 = 1")
    with pytest.raises(ZeroDivisionError):
        skipstone.ray.add_columns(ds, failing)
    skipstone.ray.add_columns(ds, process, ["id"])
    skipstone.ray.add_columns(ds, {"twice": "id * 2", "one": "1"}, tasks=3)
    ds = skipstone.ray.merge(
        ds, blocks(0, 20_000).select_columns(["id", "key"]), "id", replace=True
    )
    assert ds.version == 5
    assert ds.count_rows(f"again = id AND twice = id * 2 AND pid <> {os.getpid()}") == len(ds)
    assert ds.count_rows("key IS NOT NULL") == ds.count_rows("id < 20000")
    assert ds.verify()["problems"] == []


def test_a_write_can_add_columns(tmp_path):
    ds = skipstone.write_dataset({"id": pa.array([-1], pa.int8())}, tmp_path / "t")
    ds = skipstone.ray.write(blocks(), ds, "append", schema_mode="merge", commit_message="m")
    assert (ds.schema.names, ds.count_rows("id > 200")) == (["id", "x", "key"], ROWS - 201)
    assert ds.get_version()["message"] == "m"


def test_workers_build_an_inverted_index_that_ranks_as_the_rows_do(tmp_path):
    texts = [f"w{id % 7} v{id % 1000}" + " w3" * (id % 11 == 0) for id in range(ROWS)]
    data = {"id": range(ROWS), "text": texts}
    ds = skipstone.write_dataset(data, tmp_path / "t", max_rows_per_file=ROWS // 4)
    search = {"full_text_query": skipstone.MatchQuery("w3 v17", "text"), "limit": 30}
    expected = ds.to_table(**search)
    ds = skipstone.ray.create_scalar_index(ds, "text", "INVERTED", with_position=True, tasks=3)
    assert ds.index_statistics("text_idx")["num_segments"] == 3
    assert ds.to_table(**search) == expected
    assert ds.scanner(**search).analyze()["rows_rechecked"] == 0
