"""Reading, writing and indexing a table on a Ray cluster.

Every node must reach the table: in object storage, or at the same path on a shared disk.
"""

try:
    import ray.data  # noqa: F401
except ImportError as error:
    raise ImportError("skipstone.ray needs Ray: pip install 'skipstone[ray]'") from error

from ._index import adopt, create_scalar_index
from ._read import read
from ._write import write

__all__ = ["adopt", "create_scalar_index", "read", "write"]
