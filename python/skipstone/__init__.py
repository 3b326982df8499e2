"""Filtered queries on Parquet that read almost nothing and never lose a row.

`write_dataset` and `adopt` make a table, and `dataset` opens one. `connect` opens a folder of
them. The names are Lance's.
"""

import importlib
from types import ModuleType

from ._chart import ZoneChart
from ._connection import Connection, connect
from ._dataset import Dataset, dataset
from ._from_lance import from_lance
from ._full_text import FtsToken, tokenize
from ._native import VERSION as __version__
from ._new_columns import BatchUDF, batch_udf
from ._query import Query
from ._scanner import ColumnOrdering, Scanner
from ._search import SearchResult
from ._write import adopt, trust, write_dataset
from .errors import SkipstoneError
from .indices import IndexConfig
from .query import (
    BooleanQuery,
    BoostQuery,
    FullTextOperator,
    FullTextQuery,
    MatchQuery,
    MultiMatchQuery,
    Occur,
    PhraseQuery,
)

LanceDataset = Dataset
LanceScanner = Scanner

__all__ = [
    "BatchUDF",
    "BooleanQuery",
    "BoostQuery",
    "ColumnOrdering",
    "Connection",
    "Dataset",
    "FtsToken",
    "FullTextOperator",
    "FullTextQuery",
    "IndexConfig",
    "LanceDataset",
    "LanceScanner",
    "MatchQuery",
    "MultiMatchQuery",
    "Occur",
    "PhraseQuery",
    "Query",
    "Scanner",
    "SearchResult",
    "SkipstoneError",
    "ZoneChart",
    "__version__",
    "adopt",
    "batch_udf",
    "connect",
    "dataset",
    "from_lance",
    "tokenize",
    "trust",
    "write_dataset",
]


def __getattr__(name: str) -> ModuleType:
    # These are optional, and slow to import.
    if name in ("ray", "torch"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
