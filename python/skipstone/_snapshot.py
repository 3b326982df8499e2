"""A table's location and version, and the engine's handle on them."""

from __future__ import annotations

import os
from functools import cached_property
from typing import Any

import pyarrow as pa

from . import _native


class Snapshot:
    """It pickles without the handle. A process that lacks its own opens the table again."""

    def __init__(self, uri: str, table: _native.Table) -> None:
        self.uri = uri
        self.version = table.version()
        # A parent's handle is kept after a fork: using or freeing it may wait for a lost thread.
        self._by_process = {os.getpid(): table}

    @property
    def table(self) -> _native.Table:
        process = os.getpid()
        if process not in self._by_process:
            self._by_process[process] = _native.open(self.uri, str(self.version))
        return self._by_process[process]

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(self.table.schema())

    def __getstate__(self) -> dict[str, Any]:
        return {"uri": self.uri, "version": self.version, "_by_process": {}}
