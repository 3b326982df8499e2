"""DuckDB pushes columns and filters only into an instance of pyarrow's dataset class.

A real subclass would have no C++ dataset behind it, on which pyarrow's own code crashes. Importing
that class also loads pandas, which takes longer than all the rest of starting up. So a dataset only
claims the class. `isinstance` believes that, and the type checks of compiled code do not.
"""

from __future__ import annotations

import functools
import sys


class PosesAsPyarrowDataset:
    """A base for what has the `schema` and the `scanner` of a pyarrow dataset."""

    # DuckDB 2 asks `isinstance` only if some base class comes from this module.
    __module__ = "pyarrow._dataset"

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        may_be_asked = "duckdb" in sys.modules or "pyarrow.dataset" in sys.modules
        real: type = type(self)
        return _with_pyarrow_base(real) if may_be_asked else real


@functools.cache
def _with_pyarrow_base(cls: type) -> type:
    import pyarrow.dataset

    def new(_claimed: type, *args: object, **options: object) -> object:
        return cls(*args, **options)

    details = {"__module__": cls.__module__, "__new__": new}
    return type(cls.__name__, (cls, pyarrow.dataset.Dataset), details)
