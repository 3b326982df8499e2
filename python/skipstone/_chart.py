"""A picture of a column's zones."""

import pyarrow as pa

from . import _native


class ZoneChart:
    """From `Dataset.zones`. A notebook shows it as a picture, and `print` as text."""

    def __init__(self, chart: _native.Chart) -> None:
        self._chart = chart

    def to_svg(self) -> str:
        """The picture as one `<svg>` element."""
        return self._chart.svg()

    def to_table(self) -> pa.Table:
        """As `Dataset.zone_statistics`, with the rows that the filter skips, trusts and rechecks."""
        return pa.table(self._chart.table())

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        return self._chart.text().rstrip()
