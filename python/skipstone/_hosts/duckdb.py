"""What DuckDB needs to see before it pushes columns and filters into a scan."""

import functools
import sys


def apparent_class(actual: type) -> type:
    """DuckDB pushes only into an instance of pyarrow's dataset class.

    Importing that class loads pandas, which takes longer than all the rest of starting up. So a
    dataset claims it, as its `__class__`, only in a process that has DuckDB.
    """
    return _with_pyarrow_base(actual) if "duckdb" in sys.modules else actual


@functools.cache
def _with_pyarrow_base(actual: type) -> type:
    import pyarrow.dataset

    details = {"__module__": actual.__module__}
    return type(actual.__name__, (actual, pyarrow.dataset.Dataset), details)
