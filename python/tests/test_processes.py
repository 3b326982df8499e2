"""Threads, signals, other processes and the command."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from operator import methodcaller

import pytest
import skipstone

ENDLESS = "SELECT max(value * id) FROM t, generate_series(1, 1000000000000)"


def test_threads_share_a_dataset(numbers):
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(numbers.count_rows, [f"id < {bound}" for bound in range(40)])
    assert list(counts) == list(range(40))


@pytest.mark.parametrize(
    "sql", [ENDLESS, "SELECT sum(a.id * b.id * c.id * d.id) FROM t a, t b, t c, t d"]
)
def test_ctrl_c_stops_a_call_that_has_released_the_gil(numbers, sql):
    # A job in a shell's background starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    query = numbers.sql(sql)
    for call in (query.to_table, query.analyze, lambda: next(query.to_batches())):
        # The timer's thread needs the GIL to send the signal.
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            call()
    assert numbers.count_rows() == 1000


def test_a_stream_reads_only_as_far_as_it_is_asked(tmp_path):
    ds = skipstone.write_dataset({"x": range(300, -1, -1)}, tmp_path / "t", max_rows_per_file=1)
    batches = ds.to_batches(filter="1000 / x > 0")
    assert next(batches).to_pydict() == {"x": [300]}
    with pytest.raises(ValueError, match="zero"):
        list(batches)


def test_a_pickle_keeps_the_place_and_the_version(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ds = skipstone.write_dataset({"x": [1]}, "relative")
    pickled = pickle.dumps(ds)
    ds.insert({"x": [2]})
    monkeypatch.chdir("/")
    assert pickle.loads(pickled).to_table().to_pydict() == {"x": [1]}


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_process_can_read(method, numbers):
    assert numbers.count_rows("rest = 1") == 129
    context = multiprocessing.get_context(method)
    with context.Pool(1) as pool:
        assert pool.apply_async(methodcaller("count_rows", "rest = 1"), [numbers]).get(120) == 129
    if method == "fork":
        child = context.Process(target=lambda: sys.exit(numbers.count_rows("rest = 1")))
        child.start()
        child.join(120)
        assert child.exitcode == 129


def test_the_package_carries_the_command(numbers):
    command = os.path.join(sysconfig.get_path("scripts"), "skipstone")
    count = [command, "sql", numbers.uri, "SELECT count(*) AS n FROM t", "--format", "csv"]
    assert subprocess.run(count, check=True, capture_output=True, text=True).stdout == "n\n1000\n"
    assert subprocess.run([command, "sql"], check=False, capture_output=True).returncode == 2


def test_a_query_loads_no_library_that_it_does_not_need(tmp_path):
    skipstone.write_dataset({"id": range(100)}, tmp_path / "t", zone_rows=10)
    script = """if True:
        import sys, skipstone
        ds = skipstone.dataset(sys.argv[1])
        assert len(ds.sql("SELECT * FROM t WHERE id = 5").to_table()) == 1
        assert len(ds.to_table(filter="id = 5")) == 1
        assert not {"pandas", "pyarrow.dataset", "pyarrow.compute"} & set(sys.modules)

        import duckdb
        asked, scanner = [], skipstone.Dataset.scanner
        skipstone.Dataset.scanner = lambda ds, **given: asked.append(given) or scanner(ds, **given)
        assert duckdb.sql("SELECT id FROM ds WHERE id = 5").fetchall() == [(5,)]
        assert "id == 5" in str(asked[-1]["filter"])
    """
    subprocess.run([sys.executable, "-c", script, tmp_path / "t"], check=True)
