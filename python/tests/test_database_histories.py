"""No statement on a folder of tables is ever half done."""

import os

import pytest
from database_histories import RACES, with_kills

SEEDS = range(*map(int, os.environ.get("SKIPSTONE_SEEDS", "0..3").split("..")))


@pytest.mark.parametrize("seed", SEEDS)
def test_histories_with_kills(tmp_path, seed):
    assert with_kills(seed, str(tmp_path / "db")) > 0


@pytest.mark.parametrize("race", RACES)
def test_races(tmp_path, race):
    race(str(tmp_path / "db"))
