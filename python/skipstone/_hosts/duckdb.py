"""DuckDB pushes columns and filters only into an instance of pyarrow's dataset class.

A real subclass has no C++ dataset behind it, so pyarrow's own code crashes on one. A dataset
therefore only claims that class, through `__class__`. DuckDB's `isinstance` believes that, and the
type checks of pyarrow's compiled code do not.
"""

from __future__ import annotations

import functools
import sys
from types import FrameType

# These would pass it on to that compiled code. Seen as it is, it is read as a stream.
NOT_MISLED = {"lance", "lancedb", "pyarrow", "skipstone"}


def apparent_class(cls: type, caller: FrameType | None) -> type:
    """The class that an instance of `cls` shows to `caller`."""
    package = caller and str(caller.f_globals.get("__name__")).partition(".")[0]
    if "duckdb" not in sys.modules or package in NOT_MISLED:
        return cls
    return _with_pyarrow_base(cls)


@functools.cache
def _with_pyarrow_base(cls: type) -> type:
    # This import is slow, so it waits until some class is asked for.
    import pyarrow.dataset

    def new(_claimed: type, *args: object, **options: object) -> object:
        return cls(*args, **options)

    details = {"__module__": cls.__module__, "__new__": new}
    return type(cls.__name__, (cls, pyarrow.dataset.Dataset), details)
