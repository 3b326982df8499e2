"""Tables in Azure Blob Storage, as Azurite serves it."""

import base64
import os
import secrets
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from pyarrow.fs import AzureFileSystem
from skipstone.errors import NotFoundError, StorageError
from test_table_suite import run_table_tests

ACCOUNT = "account"
KEY = base64.b64encode(secrets.token_bytes(32)).decode()


def files(port):
    address = f"127.0.0.1:{port}"
    return AzureFileSystem(
        ACCOUNT,
        account_key=KEY,
        blob_storage_authority=address,
        dfs_storage_authority=address,
        blob_storage_scheme="http",
        dfs_storage_scheme="http",
    )


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    if not shutil.which("azurite-blob") and not os.environ.get("SKIPSTONE_NEEDS_SERVERS"):
        pytest.skip("Azurite's `azurite-blob` is not on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", str(port), "--silent"]
    command += ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"]
    environment = os.environ | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
    with subprocess.Popen(command, env=environment, cwd=tmp_path_factory.mktemp("azure")) as server:
        try:
            for _ in range(300):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            files(port).create_dir("tables")
            yield port
        finally:
            server.kill()


@pytest.fixture
def azure(port):
    return {
        "azure_storage_account_name": ACCOUNT,
        "azure_storage_account_key": KEY,
        "azure_storage_endpoint": f"http://127.0.0.1:{port}/{ACCOUNT}",
        "azure_allow_http": "true",
    }


@pytest.fixture
def uri():
    return f"az://tables/{secrets.token_hex(8)}/a table"


def test_the_table_tests_pass(azure):
    run_table_tests("az://tables", {name.upper(): value for name, value in azure.items()})


def test_racing_writers_land_once_each(azure, uri):
    skipstone.write_dataset({"id": [0]}, uri, storage_options=azure)

    def append(id):
        skipstone.write_dataset({"id": [id]}, uri, mode="append", storage_options=azure)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(append, range(1, 17)))
    ds = skipstone.dataset(uri, storage_options=azure)
    ds.cleanup_old_versions(timedelta(0))
    assert (ds.version, sorted(ds.to_table()["id"].to_pylist())) == (17, list(range(17)))


def test_a_large_file_goes_up_in_blocks(azure, uri):
    rows = pa.table({"blob": [secrets.token_bytes(1 << 20) for _ in range(17)]})
    assert skipstone.write_dataset(rows, uri, storage_options=azure).to_table() == rows


def test_files_are_adopted_and_a_change_to_one_is_noticed(port, azure, uri):
    def write(ids):
        pq.write_table(pa.table({"id": ids}), f"{uri[5:]}s/a.parquet", filesystem=files(port))

    write([1, 2])
    ds = skipstone.adopt(f"{uri}s", uri, storage_options=azure)
    assert ds.to_table()["id"].to_pylist() == [1, 2]
    write([3, 4])
    ds = skipstone.dataset(uri, storage_options=azure)
    with pytest.raises(skipstone.errors.SkipstoneError, match="has changed"):
        ds.to_table()
    ds.refresh()
    assert ds.to_table()["id"].to_pylist() == [3, 4]


def test_mistakes_are_named_and_no_key_is_shown(azure, uri):
    with pytest.raises(NotFoundError, match="the bucket `az://absent` does not exist"):
        skipstone.dataset("az://absent/t", storage_options=azure)
    wrong = base64.b64encode(b"a wrong key").decode()
    with pytest.raises(StorageError, match="denied") as raised:
        skipstone.dataset(uri, storage_options=azure | {"azure_storage_account_key": wrong})
    assert wrong not in str(raised.value)
