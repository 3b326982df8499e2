"""A table's location and version, and the engine's handle on them."""

from __future__ import annotations

import os
from functools import cached_property
from typing import Any

import pyarrow as pa

from . import _native
from ._arguments import Place


class Snapshot:
    """It pickles without the handle. A process that lacks its own opens the table again."""

    def __init__(self, place: Place, table: _native.Table) -> None:
        self.place = place
        self.version = table.version()
        # Its source may move on again before another process opens it.
        self.ahead = table.ahead()
        # A parent's handle is kept after a fork: using or freeing it may wait for a lost thread.
        self._by_process = {os.getpid(): table}

    @staticmethod
    def open(place: Place, version: str | None = None) -> Snapshot:
        return Snapshot(place, _native.open(place, version))

    @property
    def table(self) -> _native.Table:
        process = os.getpid()
        if process not in self._by_process:
            table = _native.open(self.place, str(self.version))
            self._by_process[process] = table.at_source(self.ahead) if self.ahead else table
        return self._by_process[process]

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(self.table.schema())

    def __getstate__(self) -> dict[str, Any]:
        return {
            "place": self.place,
            "version": self.version,
            "ahead": self.ahead,
            "_by_process": {},
        }
