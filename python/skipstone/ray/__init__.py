"""Reading, writing, indexing and adding columns to a table on a Ray cluster.

Every node must reach the table: in object storage, or at the same path on a shared disk.
"""

try:
    import ray.data  # noqa: F401
except ImportError as error:
    raise ImportError("skipstone.ray needs Ray: pip install 'skipstone[ray]'") from error

from ._columns import add_columns, merge
from ._index import adopt, create_scalar_index
from ._read import read
from ._write import write

__all__ = ["add_columns", "adopt", "create_scalar_index", "merge", "read", "write"]
