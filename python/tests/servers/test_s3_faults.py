import itertools
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
import skipstone
from pyarrow.fs import FileSelector
from skipstone.errors import NotFoundError, StorageError, UnsupportedError

ROW = {"id": [1]}


def large(batches=3):
    """Each batch is a row group of over 16 MiB."""
    noise = random.Random(1)
    for _ in range(batches):
        yield pa.record_batch({"blob": [noise.randbytes(1 << 20) for _ in range(17)]})


def first(matches, fault):
    count = itertools.count()
    return lambda request: fault if matches(request) and next(count) == 0 else None


def is_commit(request):
    return request.method == "PUT" and ".manifest" in request.path


def upload_steps(proxy):
    return [one.method for one in proxy.requests if "upload" in one.path]


@pytest.mark.parametrize("fault", ["503", "429", "reset", "hang", "lose reply", "cut reply"])
def test_each_kind_of_request_is_retried_and_a_commit_lands_once(proxy, options, uri, fault):
    seen = set()

    def once_for_each_kind(request):
        folder = request.path.partition("table/")[2].partition("/")[0]
        kind = (request.method, folder, "if-none-match" in request.headers)
        return None if kind in seen else seen.add(kind) or fault

    proxy.spoil, options = once_for_each_kind, options | {"timeout": "500ms"}
    ds = skipstone.write_dataset(ROW, uri, storage_options=options)
    seen.clear()
    ds.insert({"id": [2]})
    ds = skipstone.dataset(uri, storage_options=options)
    assert (ds.version, ds.to_table()["id"].to_pylist()) == (2, [1, 2])
    assert sum(one.fault is not None for one in filter(is_commit, proxy.requests)) == 2


def test_racing_writers_land_once_each_through_a_bad_network(proxy, options, uri):
    skipstone.write_dataset({"id": [0]}, uri, storage_options=options)
    dice = random.Random(1)
    proxy.spoil = lambda _: dice.choice(["503", "lose reply", *[None] * 8])

    def append(id):
        skipstone.write_dataset({"id": [id]}, uri, mode="append", storage_options=options)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(append, range(1, 17)))
    ds = skipstone.dataset(uri, storage_options=options)
    assert (ds.version, sorted(ds.to_table()["id"].to_pylist())) == (17, list(range(17)))


def test_a_store_that_ignores_the_condition_is_read_but_not_written(proxy, options, uri):
    skipstone.write_dataset({"id": [1, 2]}, uri, storage_options=options)
    proxy.spoil = lambda _: "no condition"
    proxy.requests.clear()
    ds = skipstone.dataset(uri, storage_options=options)
    for write in [
        lambda: ds.insert(ROW),
        lambda: ds.delete("id = 1"),
        lambda: ds.tags.create("a"),
        ds.restore,
    ]:
        with pytest.raises(UnsupportedError, match="If-None-Match"):
            write()
    assert not any(map(is_commit, proxy.requests))
    assert skipstone.dataset(uri, storage_options=options).count_rows() == 2


def test_a_large_file_goes_up_in_parts_and_its_last_reply_may_be_lost(proxy, options, uri):
    proxy.spoil = first(lambda one: one.method == "POST" and "uploadId" in one.path, "lose reply")
    ds = skipstone.write_dataset(large(1), uri, storage_options=options)
    assert upload_steps(proxy) == ["POST", "PUT", "PUT", "PUT", "POST", "POST"]
    assert ds.to_table().equals(pa.Table.from_batches(large(1)))


@pytest.mark.parametrize("cause", ["source", "part", "interrupt"])
def test_an_abandoned_upload_is_aborted(proxy, options, uri, cause):
    def batches():
        yield from large(8)
        while not upload_steps(proxy):
            time.sleep(0.01)
        if cause == "interrupt":
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(1)
        raise ValueError("the source failed")

    if cause == "part":
        proxy.spoil = first(lambda one: "partNumber=2" in one.path, "403")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    expected = {"source": ValueError, "part": StorageError, "interrupt": KeyboardInterrupt}
    with pytest.raises(expected[cause]):
        skipstone.write_dataset(batches(), uri, storage_options=options)
    assert upload_steps(proxy)[-1] == "DELETE"
    with pytest.raises(NotFoundError):
        skipstone.dataset(uri, storage_options=options)


def test_ctrl_c_aborts_the_upload_of_the_command(s3, proxy, uri, tmp_path):
    with pa.ipc.new_file(tmp_path / "large.arrow", next(large()).schema) as file:
        for batch in large():
            file.write(batch)
    command = [Path(sys.executable).with_name("skipstone"), "load", uri, tmp_path / "large.arrow"]
    with subprocess.Popen(command, env=os.environ | s3.environment(proxy.port)) as load:
        proxy.spoil = lambda one: (
            load.send_signal(signal.SIGINT) if "partNumber=1&" in one.path + "&" else None
        )
        proxy.delay = 0.1
    assert (load.returncode, upload_steps(proxy)[-1]) == (130, "DELETE")


def test_each_common_mistake_fails_at_once_in_its_own_words(proxy, options, uri, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    keyless = {name: value for name, value in options.items() if "key" not in name}
    for url, given, error, message, listings in [
        ("s3://absent/t", options, NotFoundError, "the bucket `s3://absent` does not exist", 1),
        (uri, options | {"aws_secret_access_key": "a wrong one"}, StorageError, "is denied", 1),
        (uri, keyless, StorageError, "there are no credentials.*AWS_ACCESS_KEY_ID", 0),
        (uri, options, NotFoundError, "there is no table at", 2),
    ]:
        proxy.requests.clear()
        with pytest.raises(error, match=message):
            skipstone.dataset(url, storage_options=given)
        assert sum("list-type" in one.path for one in proxy.requests) == listings
    with pytest.raises(NotFoundError, match="the bucket"):
        skipstone.write_dataset(ROW, "s3://absent/t", storage_options=options)


def test_a_metadata_service_that_does_not_answer_is_soon_given_up(proxy, options, uri):
    proxy.spoil = lambda _: "reset"
    keyless = {name: value for name, value in options.items() if "key" not in name}
    with pytest.raises(StorageError, match="there are no credentials"):
        skipstone.dataset(
            uri, storage_options=keyless | {"metadata_endpoint": options["aws_endpoint"]}
        )
    assert 1 <= len(proxy.requests) <= 4 and all("/latest/" in one.path for one in proxy.requests)


def test_retries_end(proxy, options, uri):
    proxy.spoil = lambda _: "503"
    with pytest.raises(StorageError, match="even after retries: SlowDown"):
        skipstone.dataset(uri, storage_options=options | {"max_retries": 2})
    assert sum("list-type" in one.path for one in proxy.requests) == 3


def test_secrets_are_not_stored_or_shown(s3, proxy, options, uri, lake, caplog):
    files = s3.files()
    with files.open_output_stream(f"{lake}/a.csv") as file:
        file.write(b"id\n1\n")
    ds = skipstone.write_dataset(f"s3://{lake}/a.csv", uri, storage_options=options)
    shown = [
        repr(ds),
        repr(ds.tags),
        repr(ds._snapshot.place),
        ds.sql("SELECT * FROM t").explain(True),
        str(ds.info()),
    ]
    for fault, url in itertools.product(["403", "503"], [uri, "s3://latest/meta-data"]):
        proxy.spoil = lambda _, fault=fault: fault
        with pytest.raises(StorageError) as raised:
            skipstone.dataset(
                url, storage_options=options | {"session_token": s3.secret, "max_retries": 0}
            )
        shown.append(str(raised.value))
    for file in files.get_file_info(FileSelector(uri[5:], recursive=True)):
        if file.is_file:
            shown.append(files.open_input_stream(file.path).read().decode("latin-1"))
    assert not [text for text in [*shown, caplog.text] if s3.secret in text or s3.key in text]
