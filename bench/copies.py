"""The source files, and each engine's copy of them. They are kept between runs."""

import fcntl
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import job
from suites import Suite, tables

BUILDERS = {
    "tuned": "tuned.build",
    "lance": "engines.lance.build",
    "duckdb": "engines.duckdb.build",
    "clickhouse": "engines.clickhouse.build",
    "written": "engines.skipstone.build",
    "adopted": "engines.skipstone.build_adopted",
    "delta": "lakes.delta",
    "iceberg": "lakes.iceberg",
    "on-delta": "engines.skipstone.build_adopted",
    "on-iceberg": "engines.skipstone.build_adopted",
}

# The others are built from the source files.
BUILT_FROM = {"on-delta": "delta", "on-iceberg": "iceberg"}


@dataclass(frozen=True)
class Copies:
    root: Path
    suite: Suite
    rows: int

    @property
    def folder(self) -> Path:
        return self.root / f"{self.suite.data}-{self.rows}"

    def get(self, name: str) -> Path:
        """The folder of a copy, which is built if it is missing."""
        path = self.folder / name
        with self._lock(name):
            if not path.exists():
                # It gets its name only when whole, so that an interrupted build is not trusted.
                partial = path.with_suffix(".partial")
                _remove(partial)
                partial.mkdir()
                self._build(name, partial)
                partial.rename(path)
        return path

    def _build(self, name: str, path: Path) -> None:
        source = None if name == "source" else self.get(BUILT_FROM.get(name, "source"))
        print(f"building {self.folder / name}", file=sys.stderr)
        if source is None:
            job(self.suite.generator, path, self.rows)
        elif name != "duckdb" and (several := tables(source)):
            for table, files in several.items():
                job(BUILDERS[name], files, path / table, self.suite)
        else:
            job(BUILDERS[name], source, path, self.suite)

    def warm_source(self) -> None:
        """Reads the source files, so that whoever goes first does not pay for the disk."""
        for file in self.get("source").iterdir():
            file.read_bytes()

    def discard(self, name: str) -> None:
        with self._lock(name):
            path, partial = self.folder / name, self.folder / f"{name}.partial"
            _remove(partial)
            if path.exists():
                _remove(path.rename(partial))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder on the same disk as the copies."""
        path = self.folder / "scratch"
        with self._lock("scratch"):
            _remove(path)
            path.mkdir()
            try:
                yield path
            finally:
                _remove(path)

    @contextmanager
    def _lock(self, name: str) -> Iterator[None]:
        """Makes a second run wait for a copy that the first is building."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with open(self.folder / f".{name}.lock", "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


def _remove(path: Path) -> None:
    if path.exists():
        shutil.rmtree(path)
