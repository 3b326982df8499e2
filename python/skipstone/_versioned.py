"""A table's place in its history."""

from __future__ import annotations

import builtins
import itertools
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any

from . import _lance, _native
from ._arguments import Commit, VersionName, age, count, positive, require_none, version_name
from ._progress import log_publish_failure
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
        if table.version() > self.version:
            log_publish_failure(table)
        # A change that does nothing gives back its own version, which may since have been passed.
        if table.version() >= self.version:
            self._snapshot = Snapshot(self._snapshot.place, table)

    def _committing(self, commit: Mapping[str, Any]) -> _native.Table:
        """This version, for a change that has the keywords `commit`."""
        return self._snapshot.table.committing(Commit.of(_lance.own(commit)))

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

    def versions(
        self, offset: int = 0, limit: int | None = None, descending: bool = False
    ) -> list[dict[str, Any]]:
        """Each version's `version`, `timestamp`, `operation`, `rows`, `fragments` and `tags`.

        Its `metadata` has the properties of its commit, and there may be a `message`.
        """
        versions: list[dict[str, Any]] = json.loads(self._snapshot.table.versions())
        if descending:
            versions.reverse()
        versions = versions[count("offset", offset) :][: limit and count("limit", limit)]
        for version in versions:
            version["metadata"] = version.pop("properties", {})
            whole, _, fraction = version["timestamp"].removesuffix("Z").partition(".")
            # Rounded up, so that the table as of this time is this version.
            part = timedelta(microseconds=(int(f"{fraction:0<9}") + 999) // 1000)
            version["timestamp"] = datetime.fromisoformat(f"{whole}+00:00") + part
        return versions

    def get_version(self) -> dict[str, Any]:
        """What `versions` says of this one."""
        for version in self.versions():
            if version["version"] == self.version:
                return version
        raise NotFoundError(f"version {self.version} of `{self.uri}` has been cleaned up")

    def publish(self) -> str:
        """Write Iceberg metadata for the latest version, and give the metadata file's path.

        From then on each commit writes its own, so that other engines can read the table.
        """
        table, path = self._snapshot.table.publish()
        self._move_to(table)
        return path

    def unpublish(self) -> None:
        """Stop publishing, and remove the Iceberg metadata."""
        self._move_to(self._snapshot.table.unpublish())

    def count_versions(self) -> int:
        """How many versions there are."""
        return len(self.versions())

    def version_refs(self) -> list[dict[str, int]]:
        """The `version` of each, as in Lance."""
        return [{"version": version["version"]} for version in self.versions()]

    def checkout_latest(self) -> None:
        """Move to the newest version."""
        self._snapshot = Snapshot.open(self._snapshot.place)

    @property
    def tags(self) -> Tags:
        """The table's tags, which name versions and keep them from being cleaned up."""
        return Tags(self._snapshot)

    def restore(self, **commit: Any) -> None:
        """Commit this version's columns and rows again, as the latest."""
        self._move_to(_native.restore(self._committing(commit)))

    def cleanup_old_versions(
        self,
        older_than: timedelta | None = None,
        retain_versions: int | None = None,
        *,
        delete_unverified: bool = False,
        error_if_tagged_old_versions: bool = False,
        dry_run: bool = False,
        **tuning: Any,
    ) -> CleanupStats:
        """Remove old versions, and the table's own files that no version needs.

        Args:
            older_than: Versions that were the latest within this time stay: a week, unless this
                or `retain_versions` is given. Tagged ones always do.
            retain_versions: So many of the last versions stay too.
            delete_unverified: Also remove files under a week old that no version names. This is
                safe only while nobody writes.
            error_if_tagged_old_versions: Remove nothing if only a tag would keep some version.
            dry_run: Only report what would be removed.
        """
        require_none(_lance.own(tuning))
        if older_than is None:
            older_than = WEEK if retain_versions is None else timedelta(0)
        older_than = age("older_than", older_than)
        retained = 1 if retain_versions is None else positive("retain_versions", retain_versions)
        if error_if_tagged_old_versions:
            self._require_untagged(older_than, retained)
        orphan_age = WEEK * (not delete_unverified)
        table = self._snapshot.table
        done = json.loads(_native.vacuum(table, older_than, orphan_age, retained, dry_run))
        return CleanupStats(len(done["versions"]), done["bytes"], done["versions"], done["files"])

    def _require_untagged(self, older_than: timedelta, retained: int) -> None:
        for version, later in list(itertools.pairwise(self.versions()))[: 1 - retained or None]:
            if version["tags"] and datetime.now(timezone.utc) - later["timestamp"] > older_than:
                tag = version["tags"][0]
                raise InvalidInputError(f"the tag `{tag}` keeps version {version['version']}")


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

    def list_ordered(self, order: str | None = None) -> builtins.list[tuple[str, dict[str, int]]]:
        """The items of `list` by version: the newest first, unless `order` is `asc`."""
        if order not in (None, "asc", "desc"):
            raise InvalidInputError(f"order is asc or desc, not `{order}`")
        items = self.list().items()
        return sorted(items, key=lambda item: item[1]["version"], reverse=order != "asc")

    def get_version(self, tag: str) -> int:
        """The version that `tag` names."""
        if (version := self.get(tag)) is None:
            raise NotFoundError(f"`{self._snapshot.place.uri}` has no tag `{tag}`")
        return version

    @_lance.also_called(reference="version")
    def create(self, tag: str, version: VersionName | None = None) -> None:
        """Name `version`, or else the dataset's own."""
        self._open(version).create_tag(tag)

    @_lance.also_called(reference="version")
    def update(self, tag: str, version: VersionName | None = None) -> None:
        """Make `tag` name `version`, or else the dataset's own."""
        self._open(version).move_tag(tag)

    def _open(self, version: VersionName | None) -> _native.Table:
        if version is None:
            return self._snapshot.table
        return _native.open(self._snapshot.place, version_name(version))

    def delete(self, tag: str) -> None:
        """Remove `tag`."""
        self._snapshot.table.delete_tag(tag)
