"""What the indexes know of a filter."""

import pyarrow as pa

from . import _native


class SearchResult:
    """The rows that match a filter, and those that may, from `Dataset.search`."""

    def __init__(self, found: _native.Found) -> None:
        self._found = found

    def certain(self) -> pa.Array:
        """The addresses of the rows that match, ascending."""
        return pa.record_batch(self._found.addresses(True)).column(0)

    def candidates(self) -> pa.Array:
        """The addresses of all rows that may match, the certain ones included, ascending."""
        return pa.record_batch(self._found.addresses(False)).column(0)

    def to_arrow(self) -> pa.RecordBatch:
        """One row of `lower`, `upper` and `fragments_covered`, for a scanner's `interval`."""
        return pa.record_batch(self._found.to_arrow())
