"""Generated queries give the same rows when their joins spill."""

import os
from contextlib import closing

from second_opinion.answers import Failure, rows_of_arrow
from second_opinion.engines.ours import Skipstone
from second_opinion.grammar import Generator
from second_opinion.tables import make_tables
from skipstone.errors import MemoryLimitError, StorageError

SEEDS = range(*map(int, os.environ.get("SKIPSTONE_SEEDS", "0..1").split("..")))
LIMIT = 6000


def in_any_order(rows):
    """A sum of floats depends on the order of its terms."""
    rounded = lambda value: f"{value + 0.0:.6g}" if isinstance(value, float) else repr(value)
    return sorted([rounded(value) for value in row] for row in rows)


def test_a_low_limit_changes_no_answer(tmp_path, monkeypatch):
    spilled = 0
    for seed in SEEDS:
        tables = make_tables(seed)
        generator = Generator(seed, tables)
        with closing(Skipstone(tables)) as engine:
            for statement in map(generator.statement, range(250)):
                if statement.is_change or statement.method:
                    continue
                query = engine.sql(statement, memory_limit=LIMIT)
                with monkeypatch.context() as patch:
                    patch.setenv("TMPDIR", str(tmp_path / "missing"))
                    if not spills(query):
                        continue
                expected = engine.run(statement)
                if isinstance(expected, Failure):
                    continue
                try:
                    found = rows_of_arrow(query.to_table())
                except MemoryLimitError:
                    continue
                assert in_any_order(found) == in_any_order(expected), f"{seed}: {statement}"
                spilled += 1
    assert spilled >= 10 * len(SEEDS)


def spills(query):
    """Whether it fails for want of a temporary folder."""
    try:
        query.to_table()
    except Exception as error:  # noqa: BLE001
        return isinstance(error, StorageError)
    return False
