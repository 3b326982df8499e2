"""DuckDB pushes columns and filters only into an instance of pyarrow's dataset class.

Importing that class loads pandas, which takes longer than all the rest of starting up. So a dataset
derives from it only in a process that has DuckDB, or has paid that price already.
"""

import functools
import sys
import warnings
from typing import Any


def new(cls: type) -> Any:
    """An instance of `cls` that is not yet initialised."""
    if not sys.modules.keys() & {"duckdb", "pandas", "pyarrow.dataset"}:
        return object.__new__(cls)
    import pyarrow.dataset

    return pyarrow.dataset.Dataset.__new__(_with_pyarrow_base(cls))


@functools.cache
def _with_pyarrow_base(cls: type) -> type:
    import pyarrow.compute as pc
    import pyarrow.dataset

    if issubclass(cls, pyarrow.dataset.Dataset):
        return cls
    details = {"__module__": cls.__module__, "partition_expression": pc.scalar(True)}
    return type(cls.__name__, (cls, pyarrow.dataset.Dataset), details)


def warn_if_too_early(dataset: object) -> None:
    """For when all of `dataset` is asked for, perhaps by DuckDB."""
    if "duckdb" in sys.modules and not hasattr(dataset, "partition_expression"):
        message = (
            "DuckDB cannot skip in a table that was opened before it was imported: open it again"
        )
        warnings.warn(message, stacklevel=3)
