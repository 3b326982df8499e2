"""Slow and broken links, and the cache on disk."""

import fcntl
import json
import os
import random
import stat
import subprocess
import sys
import zlib
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pytest
import skipstone
from skipstone.errors import InvalidInputError, StorageError

NOISE = pa.table({"blob": [random.Random(1).randbytes(1 << 20)]})


def test_a_body_may_take_longer_than_the_timeout(proxy, options, uri):
    proxy.bytes_per_second = 1 << 20
    options |= {"timeout": "600ms", "max_retries": 0}
    skipstone.write_dataset(NOISE, uri, storage_options=options)
    assert skipstone.dataset(uri, storage_options=options).to_table() == NOISE


@pytest.mark.parametrize("fault", ["cut reply", "stall reply"])
def test_a_read_resumes_where_it_broke(proxy, options, uri, fault):
    ds = skipstone.write_dataset(NOISE, uri, storage_options=options | {"timeout": "300ms"})

    def is_large(request):
        start, _, end = request.headers.get("range", "bytes=0-0")[6:].partition("-")
        return int(end) - int(start) > 100_000

    proxy.requests.clear()
    proxy.spoil = lambda request: fault if is_large(request) else None
    assert ds.to_table() == NOISE
    assert sum(request.fault is not None for request in proxy.requests) == 4
    assert sum(request.reply_bytes for request in proxy.requests) < 1.1 * (1 << 20)


def test_silence_ends_in_an_error(proxy, options, uri):
    proxy.spoil = lambda _: "hang"
    with pytest.raises(StorageError, match="silent for 100ms"):
        skipstone.dataset(uri, storage_options=options | {"timeout": "100ms", "max_retries": 1})


def test_a_redirected_write_is_not_taken_for_done(proxy, options, uri):
    ds = skipstone.write_dataset({"id": [1]}, uri, storage_options=options)

    def redirect(request, _):
        if request.method == "PUT" and "_versions" in request.path:
            return 303, {"Location": "/page"}, b""
        return (200, {"ETag": '"0"'}, b"") if request.path == "/page" else None

    proxy.answer = redirect
    with pytest.raises(StorageError, match="redirects"):
        ds.insert({"id": [2]})


def test_a_redirected_read_takes_no_credentials_along(proxy, options, uri):
    skipstone.write_dataset({"id": [1]}, uri, storage_options=options)
    proxy.answer = lambda it, _: (
        (403, {}, b"") if it.path == "/other" else (307, {"Location": "/other"}, b"")
    )
    with pytest.raises(StorageError, match="denied"):
        skipstone.dataset(uri, storage_options=options | {"aws_session_token": "hunter2"})
    followed = [one.headers for one in proxy.requests if one.path == "/other"]
    assert followed and not any("authorization" in it or "hunter2" in str(it) for it in followed)


def test_damaged_rollups_in_the_hint_are_read_again(s3, options, uri):
    rows = {"id": range(20_000), "x": [random.Random(id).random() for id in range(20_000)]}
    skipstone.write_dataset(rows, uri, max_rows_per_file=500, zone_rows=2, storage_options=options)
    with s3.files().open_input_stream(f"{uri[5:]}/_latest") as hint:
        _, header, body = hint.read().decode().splitlines()
    etag, manifest, ends = json.loads(body)
    assert ends
    zeros = {path: b64encode(bytes(len(b64decode(end)))).decode() for path, end in ends.items()}
    lines = f"{header}\n{json.dumps([etag, manifest, zeros])}\n".encode()
    with s3.files().open_output_stream(f"{uri[5:]}/_latest") as hint:
        hint.write(b"%08x\n%s" % (zlib.crc32(lines), lines))
    command = [Path(sys.executable).with_name("skipstone"), "sql", uri, "--format=csv"]
    command.append("SELECT id FROM t WHERE id = 777")
    assert subprocess.check_output(command, env=os.environ | s3.environment()) == b"id\n777\n"


@pytest.fixture
def indexed(s3, uri):
    rows = {"id": range(4000), "name": [f"n{id * 7919 % 4000}" for id in range(4000)]}
    ds = skipstone.write_dataset(rows, uri, max_rows_per_file=50, storage_options=s3.options())
    ds.create_scalar_index("name", "BTREE")
    ds.delete("id = 0")
    return ds


@pytest.fixture
def run(s3, proxy, uri, tmp_path):
    """Runs the command with a cache, and gives its output and the folders that it has read in."""

    def run(verb, *args, **variables):
        proxy.requests.clear()
        variables = {"SKIPSTONE_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [Path(sys.executable).with_name("skipstone"), verb, uri, *args]
        environment = os.environ | s3.environment(proxy.port) | variables
        output = subprocess.check_output(command, env=environment, text=True)
        paths = [one.path.partition("table/")[2] for one in proxy.requests if "?" not in one.path]
        return output, {path.partition("/")[0] for path in paths}

    return run


LOOKUP = ["sql", "SELECT id FROM t WHERE name = 'n3919' OR id < 1", "--format=csv"]
COLD = {"_latest", "_fragments", "_indices", "_deletions", "data"}


def entries(folder):
    return [path for path in folder.glob("cache/*/*/*/*")]


def test_the_second_command_reads_only_the_version_and_the_pages(indexed, run, tmp_path):
    assert run(*LOOKUP, SKIPSTONE_CACHE_DIR="") == ("id\n1\n", COLD)
    assert not (tmp_path / "cache").exists()
    assert run(*LOOKUP) == ("id\n1\n", COLD)
    assert run(*LOOKUP) == ("id\n1\n", {"_latest", "data"})
    (own,) = (tmp_path / "cache").iterdir()
    assert stat.S_IMODE(own.stat().st_mode) == 0o700
    assert "_indices" in run("verify")[1]
    indexed.delete("id = 1")
    assert run(*LOOKUP)[0] == "id\n"


@pytest.mark.parametrize("damage", ["flip", "cut", "swap"])
def test_a_damaged_entry_is_read_again(indexed, run, tmp_path, damage):
    run(*LOOKUP)
    files = entries(tmp_path)
    contents = [file.read_bytes() for file in files]
    for nth, file in enumerate(files):
        own = contents[nth]
        flipped = own[:-1] + bytes([own[-1] ^ 1])
        file.write_bytes({"flip": flipped, "cut": own[:2], "swap": contents[nth - 1]}[damage])
    assert run(*LOOKUP) == ("id\n1\n", COLD)
    assert run(*LOOKUP)[1] == {"_latest", "data"}


def test_a_vacuum_clears_only_its_own_table(indexed, options, uri, tmp_path):
    options |= {"cache_dir": str(tmp_path / "cache")}
    skipstone.write_dataset({"id": [1]}, f"{uri}2", storage_options=options).to_table()
    of_other = set(entries(tmp_path))
    ds = skipstone.dataset(uri, storage_options=options)
    ds.verify()
    ds.sql("SELECT * FROM t WHERE id = 2").to_table()
    skipstone.dataset(uri, storage_options=options).cleanup_old_versions(timedelta(0))
    assert set(entries(tmp_path)) == of_other


def test_processes_that_share_a_cache_keep_it_within_its_size(s3, uri, run, tmp_path):
    names = [f"{random.Random(id).getrandbits(128):032x}" for id in range(300_000)]
    rows = {"id": range(len(names)), "name": names}
    ds = skipstone.write_dataset(rows, uri, storage_options=s3.options())
    ds.create_scalar_index("name", "BTREE")

    def look_up(start):
        ids = range(start, len(names), 40_000)
        wanted = ", ".join(f"'{names[id]}'" for id in ids)
        sql = f"SELECT sum(id) AS s FROM t WHERE name IN ({wanted})"
        assert run("sql", sql, "--format=csv", SKIPSTONE_CACHE_MIB="1")[0] == f"s\n{sum(ids)}\n"

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(look_up, range(16)))
    assert 0 < sum(file.stat().st_size for file in entries(tmp_path)) <= 1 << 20


def test_a_cache_that_others_could_read_is_refused(options, uri, tmp_path):
    (tmp_path / f"skipstone-{os.geteuid()}").mkdir()
    (tmp_path / f"skipstone-{os.geteuid()}").chmod(0o755)
    with pytest.raises(InvalidInputError, match="yours alone"):
        skipstone.dataset(uri, storage_options=options | {"cache_dir": str(tmp_path)})


def test_a_process_that_is_suspended_with_the_lock_stops_no_other(run, indexed, tmp_path):
    run(*LOOKUP)
    (ledger,) = tmp_path.rglob("used")
    for file in entries(tmp_path):
        file.unlink()
    with ledger.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert run(*LOOKUP) == ("id\n1\n", COLD)
