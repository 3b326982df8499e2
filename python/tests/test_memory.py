"""Under a memory limit a statement gives the same answer, or an error that names the limit."""

import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
import skipstone
from skipstone.errors import MemoryLimitError, StorageError

ROWS = 120_000
LIMIT = 2 << 20


def rows(count, seed):
    dice = np.random.default_rng(seed)
    keys = dice.integers(0, count, count)
    return pa.table(
        {
            "id": np.arange(count),
            "k": pa.array(keys, mask=keys % 97 == 0),
            "s": pa.array(keys).cast(pa.string()),
            "hot": np.where(keys % 10 < 8, 1, keys),
        }
    )


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory")
    t = skipstone.write_dataset(rows(ROWS, 1), folder / "t")
    u = skipstone.write_dataset(rows(ROWS + 30_000, 2), folder / "u")
    return lambda sql, limit=None: t.sql(sql, tables={"u": u}, memory_limit=limit).to_table()


def pairs(join, on="t.k = u.k"):
    return (
        "SELECT count(*), count(t.id), count(u.id), sum(t.id * u.id), sum(t.id), sum(u.id) "
        f"FROM t {join} u ON {on}"
    )


SPILLING = [
    "SELECT count(*), sum(n * n) FROM (SELECT s, count(*) AS n FROM t GROUP BY s)",
    "SELECT count(*), sum(k) FROM (SELECT DISTINCT k, s FROM t)",
    "SELECT * FROM t ORDER BY s, id",
    "SELECT * FROM t ORDER BY s, id LIMIT 100000 OFFSET 7",
    "SELECT sum(id * n) FROM (SELECT id, count(*) OVER (PARTITION BY k % 5000) AS n FROM t)",
    *(pairs(join) for join in ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]),
    pairs("FULL JOIN", "t.s = u.s AND t.k = u.k AND t.id < u.id"),
    pairs("JOIN", "t.k IS NOT DISTINCT FROM u.k AND t.id % 50 IS NOT DISTINCT FROM u.id % 50"),
    pairs("LEFT JOIN", "t.hot = u.id"),
    "SELECT count(*), sum(id) FROM t WHERE k IN (SELECT k FROM u)",
    "SELECT count(*), sum(id) FROM u WHERE NOT EXISTS (SELECT 1 FROM t WHERE t.k = u.k)",
    "SELECT count(*), sum(id) FROM t WHERE id < 9 OR EXISTS (SELECT 1 FROM u WHERE t.k = u.k)",
    "SELECT t.id, o.id FROM t JOIN (FROM u ORDER BY id LIMIT 140000) o ON t.id = o.k ORDER BY o.id",
    "SELECT count(*) FROM (SELECT t.id FROM t JOIN u ON t.k = u.k LIMIT 50000)",
]


@pytest.mark.parametrize("sql", SPILLING)
def test_what_spills_gives_the_same_answer_and_leaves_no_file(ask, sql, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    expected = ask(sql)
    with pytest.raises(StorageError, match="cannot spill to .*missing.*TMPDIR"):
        ask(sql, LIMIT)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert ask(sql, LIMIT).equals(expected)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT array_agg(s), median(id) FROM t",
        "SELECT s, max(id) OVER () FROM t",
        "SELECT string_agg(s, ',') OVER (ORDER BY id) FROM t WHERE id < 2000",
    ],
)
def test_what_cannot_spill_names_the_limit(ask, sql):
    with pytest.raises(MemoryLimitError, match="limit of 1 MiB"):
        ask(sql, 1 << 20)
    assert ask("SELECT count(*) AS n FROM t", 1 << 20)["n"].to_pylist() == [ROWS]


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """48 MB of text, which its dictionary makes small on disk."""
    ids = np.arange(6000)
    texts = pa.array([str(nth).ljust(8000, "x") for nth in range(50)]).take(ids % 50)
    table = pa.table({"id": ids, "k": ids % 20, "text": texts})
    return skipstone.write_dataset(table, tmp_path_factory.mktemp("wide") / "t")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM t ORDER BY k, id",
        "SELECT id FROM t ORDER BY text || id LIMIT 2 OFFSET 5000",
        "SELECT text, id, row_number() OVER (PARTITION BY k ORDER BY id) FROM t ORDER BY id",
    ],
)
def test_wide_rows_spill_too(wide, sql):
    assert wide.sql(sql, memory_limit=16 << 20).to_table().equals(wide.sql(sql).to_table())


@pytest.mark.parametrize(
    "sql", ["SELECT text, id FROM t GROUP BY ALL", "SELECT repeat('x', 8000) || id FROM t"]
)
def test_wide_rows_come_in_short_batches(wide, sql):
    sizes = [batch.nbytes for batch in wide.sql(sql).to_batches()]
    assert sum(sizes) > 48e6 and max(sizes) < 10e6


NAMES = [f"name {nth:03}" for nth in range(300)]


def categorical(values):
    """No fragment has more of them than keys of 8 bits can number."""
    for start in (0, 100, 200):
        codes = pa.array(range(100), pa.int8())
        column = pa.DictionaryArray.from_arrays(codes, values[start : start + 100])
        table = {"id": range(start, start + 100), "c": column}
        ds = skipstone.write_dataset(table, "t", mode="append")
    return ds


def test_a_sort_takes_more_categories_than_one_dictionary_can_number(here):
    ds = categorical(NAMES)
    found = ds.sql("SELECT * FROM t ORDER BY id DESC").to_table()
    assert found.schema == ds.schema and found["c"].to_pylist() == NAMES[::-1]


@pytest.mark.parametrize("values", [NAMES, list(range(300)), [nth / 2 for nth in range(300)]])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT unnest(array_agg(c)) FROM t",
        "SELECT unnest(list(DISTINCT c ORDER BY c)) FROM t",
        "SELECT unnest(every) FROM (SELECT id, array_agg(c) OVER () AS every FROM t) WHERE id = 0",
        "SELECT unnest(ARRAY(SELECT c FROM t))",
        "SELECT first(c ORDER BY id) FROM t GROUP BY id",
        "SELECT s.x FROM (SELECT unnest(array_agg({x: c})) AS s FROM t)",
        "SELECT c FROM (FROM t WHERE id % 2 = 0) FULL JOIN (FROM t WHERE id % 2 = 1) USING (c)",
        "SELECT c FROM t JOIN t u USING (c) ASOF JOIN t v (i, d) ON t.id >= v.i GROUP BY t.c",
        "SELECT b.c FROM t a ASOF JOIN t b ON a.id >= b.id",
        "SELECT a.c FROM t a ASOF JOIN t b ON a.id >= b.id",
        "SELECT if(a.id % 2 = 0, a.c, b.c) FROM t a JOIN t b ON a.id = (b.id + 150) % 300",
    ],
)
def test_statements_gather_more_categories_than_one_dictionary_can_number(here, values, sql):
    assert sorted(categorical(values).sql(sql).to_table().column(0).to_pylist()) == values


@pytest.mark.parametrize("is_sql", [False, True])
def test_a_merge_spills_its_source(here, is_sql):
    ds = skipstone.write_dataset(rows(ROWS // 2, 1), "t")
    new = rows(ROWS, 2).slice(1000)
    if is_sql:
        sql = (
            "MERGE INTO t USING s ON t.id = s.id "
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        )
        tables = {"s": skipstone.write_dataset(new, "s")}
        ds.sql(sql, tables=tables, memory_limit=LIMIT).execute()
    else:
        merge = ds.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
        merge.execute(new.to_reader(5000), memory_limit=LIMIT)
    expected = pa.concat_tables([rows(ROWS // 2, 1).slice(0, 1000), new])
    assert ds.to_table().sort_by("id").equals(expected)


def test_the_command_takes_a_limit(here, command):
    skipstone.write_dataset(rows(ROWS, 1), "t")
    query = [command, "sql", "t", "SELECT array_agg(s) FROM t", "--memory-limit", "100KiB"]
    done = subprocess.run(query, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "limit of 102400 bytes" in done.stderr


def test_the_default_limit_follows_the_processs_own(here):
    program = """
import resource, skipstone
ds = skipstone.write_dataset({"id": [1]}, "t")
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
wide = "SELECT repeat('x', 1000) || value AS s FROM range(4000000) r(value)"
for sql in [f"SELECT array_agg(s) FROM ({wide})", wide]:
    try:
        ds.sql(sql).to_table()
    except MemoryError as error:
        print(error)
"""
    run = [sys.executable, "-c", program]
    done = subprocess.run(run, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "limit of 640 MiB" in done.stdout and "read it in batches" in done.stdout


def test_large_values_inside_a_statement_do_not_end_the_process(here):
    program = """
import resource, skipstone
ids = range(20_000)
m = [1_000_000 if 100 < n < 900 else 1 for n in ids]
ds = skipstone.write_dataset({"id": ids, "s": [f"{n:05}" for n in ids], "m": m}, "t")
resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))
long = "(s || repeat('x', 80000))"
for sql in [
    f"SELECT count(*) FROM t WHERE octet_length({long}) > id + 70000",
    f"SELECT count(*) FROM t AS a JOIN t AS b USING (s) WHERE octet_length({long} || b.s) > a.id",
    f"SELECT max(octet_length({long})) FROM t",
    "SELECT count(*) FROM (SELECT 1 FROM t GROUP BY id % 2 || repeat('x', 80000))",
    f"SELECT id FROM t ORDER BY {long} DESC LIMIT 1",
    f"SELECT sum(octet_length({long})) OVER () FROM t LIMIT 1",
    "SELECT count(*) FROM t WHERE len(range(id)) = id",
    "SELECT max(octet_length(repeat('x', m) || s)) FROM t",
    "SELECT octet_length(max(repeat('x', m) || s)) FROM t",
    "SELECT octet_length(max(repeat(s, m / 2))) FROM t",
    "SELECT octet_length(repeat(s, 150000000)) FROM t WHERE id = 1",
    "SELECT len(array_repeat(id, 100000000)) FROM t WHERE id = 1",
    "SELECT len(array_resize([id], 100000000)) FROM t WHERE id = 1",
    "SELECT replace(repeat(s, 4000), '0', repeat('y', 50000)) FROM t WHERE id = 1",
    "SELECT array_to_string(range(id + 9000), repeat('y', 50000)) FROM t WHERE id = 1",
]:
    try:
        print(ds.sql(sql).to_table()[0][0])
    except MemoryError:
        print("refused")
"""
    run = [sys.executable, "-c", program]
    done = subprocess.run(run, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    answers = ["10005", "20000", "80005", "2", "19999", "1600100000", "20000"]
    answers += ["1000005", "1000005", "2500000", *["refused"] * 5]
    assert done.stdout.split() == answers
