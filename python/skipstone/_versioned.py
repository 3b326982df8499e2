"""A table's place in its history."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from . import _native
from ._arguments import VersionName, version_name
from ._snapshot import Snapshot
from .errors import InvalidInputError, NotFoundError

WEEK = timedelta(days=7)


@dataclass(frozen=True)
class CleanupStats:
    """What `cleanup_old_versions` removed, or would."""

    old_versions: int
    bytes_removed: int
    versions: list[int]
    files: list[str]


class Versioned:
    """The part of `Dataset` that deals with versions."""

    _snapshot: Snapshot

    def _move_to(self, table: _native.Table) -> None:
        # A change that does nothing gives back its own version, which may since have been passed.
        if table.version() >= self.version:
            self._snapshot = Snapshot(self._snapshot.place, table)

    @property
    def uri(self) -> str:
        """Where the table is."""
        return self._snapshot.place.uri

    @property
    def version(self) -> int:
        """Which version this is. They count from 1."""
        return self._snapshot.version

    @property
    def latest_version(self) -> int:
        """The number of the newest version."""
        return self._snapshot.table.latest_version()

    def versions(self) -> list[dict[str, Any]]:
        """Each version's `version`, `timestamp`, `operation`, `rows`, `fragments` and `tags`."""
        versions: list[dict[str, Any]] = json.loads(self._snapshot.table.versions())
        for version in versions:
            whole, _, fraction = version["timestamp"].removesuffix("Z").partition(".")
            # Rounded up, so that the table as of this time is this version.
            part = timedelta(microseconds=(int(f"{fraction:0<9}") + 999) // 1000)
            version["timestamp"] = datetime.fromisoformat(f"{whole}+00:00") + part
        return versions

    def checkout_latest(self) -> None:
        """Move to the newest version."""
        self._snapshot = Snapshot.open(self._snapshot.place)

    @property
    def tags(self) -> Tags:
        """The table's tags, which name versions and keep them from being cleaned up."""
        return Tags(self._snapshot)

    def restore(self) -> None:
        """Commit this version's columns and rows again, as the latest."""
        self._move_to(_native.restore(self._snapshot.table))

    def cleanup_old_versions(
        self,
        older_than: timedelta | None = None,
        *,
        delete_unverified: bool = False,
        dry_run: bool = False,
    ) -> CleanupStats:
        """Remove old versions, and the table's own files that no version needs.

        Args:
            older_than: Versions that were the latest within this time stay: a week unless given.
                Tagged ones always do.
            delete_unverified: Also remove files under a week old that no version names. This is
                safe only while nobody writes.
            dry_run: Only report what would be removed.
        """
        age, orphan_age = WEEK if older_than is None else older_than, WEEK * (not delete_unverified)
        if not isinstance(age, timedelta):
            raise TypeError(f"older_than is a timedelta, not {age!r}")
        if age < timedelta(0):
            raise InvalidInputError("older_than cannot be negative")
        done = json.loads(_native.vacuum(self._snapshot.table, age, orphan_age, dry_run))
        return CleanupStats(len(done["versions"]), done["bytes"], done["versions"], done["files"])


class Tags(Mapping[str, int]):
    """From each tag to the version that it names."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def __getitem__(self, tag: str) -> int:
        return self._snapshot.table.tags()[tag]

    def __iter__(self) -> Iterator[str]:
        return iter(self._snapshot.table.tags())

    def __len__(self) -> int:
        return len(self._snapshot.table.tags())

    def __repr__(self) -> str:
        return f"Tags({self._snapshot.table.tags()})"

    def list(self) -> dict[str, dict[str, int]]:
        """Each tag with its `version`, as in Lance."""
        return {tag: {"version": number} for tag, number in self._snapshot.table.tags().items()}

    def get_version(self, tag: str) -> int:
        """The version that `tag` names."""
        if (version := self.get(tag)) is None:
            raise NotFoundError(f"`{self._snapshot.place.uri}` has no tag `{tag}`")
        return version

    def create(self, tag: str, version: VersionName | None = None) -> None:
        """Name `version`, or else the dataset's own."""
        name = version_name(self._snapshot.version if version is None else version)
        _native.open(self._snapshot.place, name).create_tag(tag)

    def delete(self, tag: str) -> None:
        """Remove `tag`."""
        self._snapshot.table.delete_tag(tag)
