import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from pyarrow.fs import FileSelector, copy_files
from pyiceberg.table import StaticTable
from skipstone.errors import DamagedError, InvalidInputError


def rows(start, stop):
    return pa.table({"id": range(start, stop), "name": [f"n{id}" for id in range(start, stop)]})


def ids(ds, filter=None):
    return sorted(ds.to_table(["id"], filter)["id"].to_pylist())


def objects(s3, uri):
    found = s3.files().get_file_info(FileSelector(uri.removeprefix("s3://"), recursive=True))
    return [file.path for file in found if file.is_file]


def test_every_method_keeps_the_storage_options(uri, options):
    ds = skipstone.write_dataset(rows(0, 100), uri, zone_rows=10, storage_options=options)
    ds.insert(rows(100, 110))
    ds.create_scalar_index("name", "BTREE")
    ds.tags.create("whole")
    ds.delete("id >= 5")
    ds.merge_insert("id").when_not_matched_insert_all().execute(rows(4, 7))
    ds.optimize.compact_files()
    ds.cleanup_old_versions(timedelta(0))
    ds.checkout_latest()
    assert ids(pickle.loads(pickle.dumps(ds))) == list(range(7))
    old = ds.checkout_version("whole")
    assert ids(old, "name = 'n105'") == [105]
    old.restore()
    assert skipstone.dataset(uri, storage_options=options).count_rows() == 110


def test_the_command_takes_urls_and_the_environment(s3, uri, lake):
    def run(*args):
        command = [Path(sys.executable).with_name("skipstone"), *args]
        done = subprocess.run(
            command, env=os.environ | s3.environment(), capture_output=True, text=True, check=False
        )
        return done.stdout if done.returncode == 0 else done.stderr

    with s3.files().open_output_stream(f"{lake}/text/a.csv") as file:
        file.write(b"id,name\n1,one\n2,two\n")
    pq.write_table(rows(3, 5), f"{lake}/more/b.parquet", filesystem=s3.files())
    assert run("load", uri, f"s3://{lake}/text") == run("adopt", uri, f"s3://{lake}/more/") == ""
    assert run("sql", uri, "DELETE FROM t WHERE id = 2") == ""
    assert run("sql", uri, "SELECT sum(id) AS n FROM t", "--format=csv") == "n\n8\n"
    assert (
        run("sql", f"s3://{lake}/text/a.csv", "SELECT max(name) AS n FROM t", "--format=csv")
        == "n\ntwo\n"
    )
    for command in ["index optimize", "refresh", "compact", "vacuum", "verify", "log", "info"]:
        assert "error" not in run(*command.split(), uri), command
    assert f"`s3://{lake}/text/a.csv`" in run(
        "load", uri + "2", f"s3://{lake}/text", "--column-type=name=date"
    )
    s3.files().open_output_stream(f"{lake}/text/empty.csv").close()
    for source in ["text", "text/empty.csv"]:
        assert "empty.csv`: it is empty" in run("load", uri, f"s3://{lake}/{source}")
    assert f"`s3://{lake}/none.csv` does not exist" in run("load", uri, f"s3://{lake}/none.csv")


@pytest.mark.parametrize("from_footers", [False, True])
@pytest.mark.parametrize("is_local", [False, True])
def test_adopted_objects_are_read_on_the_condition_of_their_etag(
    s3, proxy, options, uri, lake, tmp_path, from_footers, is_local
):
    def put(name, start):
        pq.write_table(
            rows(start, start + 10),
            f"{lake}/{name}.parquet",
            filesystem=s3.files(),
            compression="none",
        )

    put("a", 10)
    put("b", 20)
    uri = tmp_path if is_local else uri
    ds = skipstone.adopt(f"s3://{lake}", uri, from_footers=from_footers, storage_options=options)
    assert ids(ds, "id % 10 = 3") == [13, 23]
    reads = [one for one in proxy.requests if one.method == "GET" and ".parquet" in one.path]
    assert reads and all("if-match" in one.headers for one in reads)

    put("b", 30)
    put("c", 40)
    for column in ("id", "name"):
        with pytest.raises(DamagedError, match=f"s3://{lake}/b.parquet` has changed"):
            ds.to_table(columns=[column])
    assert 412 in [one.status for one in proxy.requests[-10:]]
    ds.refresh()
    assert ids(ds, "id % 10 = 3") == [13, 33, 43]


def test_one_name_in_two_buckets_is_two_files(s3, options, uri, lake):
    twin = lake.replace("lake", "tables")
    for folder, start in [(lake, 10), (twin, 20)]:
        pq.write_table(rows(start, start + 2), f"{folder}/a.parquet", filesystem=s3.files())
    for scheme in ["s3", "s3a"]:
        ds = skipstone.adopt([f"{scheme}://{lake}", f"s3://{twin}"], uri, storage_options=options)
        assert (ds.version, ids(ds)) == (1, [10, 11, 20, 21])


def test_listings_go_past_a_thousand_objects(s3, options, uri, lake):
    files = s3.files()
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda n: pq.write_table(
                    pa.table({"id": [n]}), f"{lake}/{n:04}.parquet", filesystem=files
                ),
                range(1030),
            )
        )
    ds = skipstone.adopt(f"s3://{lake}", uri, from_footers=True, storage_options=options)
    assert (ds.count_rows(), ids(ds, "id > 1027")) == (1030, [1028, 1029])

    ds.insert(pa.table({"id": range(1030)}), mode="overwrite", max_rows_per_file=1)
    ds.insert(pa.table({"id": [7]}), mode="overwrite")
    removed = ds.cleanup_old_versions(timedelta(0)).files
    assert sum(file.startswith("data/") for file in removed) == 1030
    assert (sum("/data/" in file for file in objects(s3, uri)), ids(ds)) == (1, [7])


def test_finding_the_latest_version_lists_few_names_whatever_the_hint_says(s3, proxy, options, uri):
    ds, hint = (
        skipstone.write_dataset(rows(0, 1), uri, storage_options=options),
        f"{uri[5:]}/_latest",
    )
    with s3.files().open_input_stream(hint) as file:
        old = file.read()
    for id in range(1, 5):
        ds.insert(rows(id, id + 1))

    def requests():
        proxy.requests.clear()
        assert skipstone.dataset(uri, storage_options=options).version == 5
        assert all(
            "max-keys=3&" in one.path + "&" for one in proxy.requests if "list-type" in one.path
        )
        return len(proxy.requests)

    assert requests() == 2
    s3.files().create_dir(f"{uri[5:]}/_versions")
    assert requests() == 2
    for content in [old, b"rubbish"]:
        with s3.files().open_output_stream(hint) as file:
            file.write(content)
        # The newest manifest, and its parent to show that it is in line.
        assert requests() == 4


def test_the_hint_of_an_earlier_table_is_not_believed(s3, options, uri):
    skipstone.write_dataset(rows(0, 1), uri, storage_options=options)
    files, hint = s3.files(), f"{uri[5:]}/_latest"
    with files.open_input_stream(hint) as file:
        old = file.read()
    files.delete_dir(uri[5:])
    skipstone.write_dataset(rows(5, 6), uri, storage_options=options)
    with files.open_output_stream(hint) as file:
        file.write(old)
    assert ids(skipstone.dataset(uri, storage_options=options)) == [5]


def test_options_take_the_place_of_the_environment(s3, options, uri, monkeypatch):
    for name in ["AWS_SESSION_TOKEN", "AWS_SECRET_ACCESS_KEY"]:
        monkeypatch.setenv(name, "of another account")
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:1")
    short = {name.removeprefix("aws_").upper(): value + "\n" for name, value in options.items()}
    assert ids(
        skipstone.write_dataset(
            rows(0, 1), uri, storage_options=short | {"allow_http": True, "timeout": 30}
        )
    ) == [0]


@pytest.mark.parametrize(
    ("url", "change", "message"),
    [
        ("s3://tables/t", {"aws_endpiont": "x"}, "no storage option `aws_endpiont`"),
        ("s3://tables/t", {"aws_allow_http": "false"}, "AWS_ALLOW_HTTP"),
        ("s3://tables/t", {"aws_endpoint": "127.0.0.1:1"}, "must start with"),
        ("s3://tables/t", {"aws_endpoint": "http:127.0.0.1:1"}, "must start with"),
        ("s3://tables/t", {"aws_endpoint": "http://127.0.0.1:1/a<b"}, "is no URL"),
        ("s3://tables/t", {"aws_endpoint": "http://127.0.0.1:1/#"}, "is no URL"),
        ("s3://tables/t", {"cache_dir": "~/cache"}, "only a shell"),
        ("s3://tables/t", {"aws_endpoint": "http://me:hunter2@127.0.0.1:1"}, "no user"),
        ("s3://me:hunter2@tables/t", {}, "no credentials"),
        ("s3://me:hun/ter2@tables/t", {}, "no credentials"),
        ("s3://tables/a/../b", {}, "cannot use"),
        ("s3://tables:9000/t", {}, "names no bucket"),
        ("s3://tables/t?X-Amz-Signature=hunter2", {}, "no credentials"),
        ("s3://tables/t", {"aws_access_key_id": "hun\nter2"}, "`aws_access_key_id` holds"),
        ("s3:///t", {}, "names no bucket"),
        ("ftp://127.0.0.1/t", {}, "s3://, gs://, az://"),
    ],
)
def test_a_wrong_location_is_refused_before_any_request(proxy, options, url, change, message):
    with pytest.raises(InvalidInputError, match=message) as raised:
        skipstone.dataset(url, storage_options=options | change)
    assert "ter2" not in str(raised.value) and not proxy.requests


def test_a_table_is_published_in_its_bucket(uri, options):
    ds = skipstone.write_dataset(rows(0, 100), uri, storage_options=options)
    ds.publish()
    ds.add_columns({"twice": "id * 2"})
    ds.delete("id >= 5")
    ds.cleanup_old_versions(timedelta(0))
    settings = {
        "s3.endpoint": options["aws_endpoint"],
        "s3.region": options["aws_region"],
        "s3.access-key-id": options["aws_access_key_id"],
        "s3.secret-access-key": options["aws_secret_access_key"],
    }
    found = StaticTable.from_metadata(f"{uri}/_iceberg", settings).scan().to_arrow()
    assert found.to_pylist() == ds.to_table().to_pylist()


def test_delta_and_iceberg_tables_load_from_a_bucket(s3, uri, options, lake, tmp_path):
    deltalake.write_deltalake(tmp_path / "delta", rows(0, 9), partition_by="name")
    deltalake.DeltaTable(tmp_path / "delta").delete("id < 5")
    iceberg = skipstone.write_dataset(rows(0, 9), uri, storage_options=options)
    iceberg.delete("id < 5")
    copy_files(str(tmp_path / "delta"), lake, destination_filesystem=s3.files())
    for nth, source in enumerate([f"s3://{lake}", f"{uri}/_iceberg", iceberg.publish()]):
        ds = skipstone.write_dataset(source, tmp_path / str(nth), storage_options=options)
        assert ds.to_table().sort_by("id") == rows(5, 9)


def test_delta_and_iceberg_tables_are_followed_in_a_bucket(s3, proxy, uri, options, lake, tmp_path):
    def append(start, stop):
        deltalake.write_deltalake(tmp_path, rows(start, stop), mode="append")
        new = {path for path in tmp_path.rglob("*.*") if path.is_file()} - copied
        for path in sorted(new, reverse=True):
            with s3.files().open_output_stream(f"{lake}/{path.relative_to(tmp_path)}") as file:
                file.write(path.read_bytes())
        copied.update(new)
        iceberg.insert(rows(start, stop))

    copied = set()
    iceberg = skipstone.write_dataset(rows(0, 0), uri, storage_options=options)
    iceberg.publish()
    append(0, 5)
    sources = {f"{uri}0": f"s3://{lake}", f"{uri}1": f"{uri}/_iceberg"}
    for ours, source in sources.items():
        skipstone.adopt(source, ours, storage_options=options)
        proxy.requests.clear()
        skipstone.dataset(ours, storage_options=options)
        assert len(proxy.requests) <= 7
    append(5, 9)
    for ours in sources:
        proxy.requests.clear()
        ds = skipstone.dataset(ours, storage_options=options)
        assert ids(ds, "id > 3") == ids(pickle.loads(pickle.dumps(ds)), "id > 3") == [4, 5, 6, 7, 8]
        assert {request.method for request in proxy.requests} <= {"GET", "HEAD"}
        assert len(ds.refresh()["added"]) == 1
        assert ids(ds) == list(range(9))
    sql = [
        Path(sys.executable).with_name("skipstone"),
        "sql",
        f"s3://{lake}",
        "SELECT max(id) FROM t",
    ]
    assert "8" in subprocess.check_output(sql, env=os.environ | s3.environment(), text=True)
