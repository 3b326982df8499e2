import sys

import pyarrow as pa
import pytest
import skipstone


@pytest.fixture
def numbers(tmp_path):
    """1,000 rows in four fragments and zones of 50."""
    ids = range(1000)
    table = pa.table(
        {
            "id": ids,
            "name": [f"n{id:03}" for id in ids],
            "rest": [None if id % 10 == 0 else id % 7 for id in ids],
        }
    )
    return skipstone.write_dataset(table, tmp_path / "numbers", zone_rows=50, max_rows_per_file=250)


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """The `skipstone` command of the package under test."""
    path = tmp_path_factory.mktemp("bin") / "skipstone"
    path.write_text(f"#!{sys.executable}\nfrom skipstone_command import main\nexit(main())\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A new working folder with an empty `lake`, and a user who has adopted nothing yet."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / "lake").mkdir()
    return tmp_path
