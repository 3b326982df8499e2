"""The source files again, in the Parquet layout that suits other engines best."""

from pathlib import Path

import pyarrow.parquet as pq
from suites import Suite

ROWS_PER_GROUP = 131_072
ROWS_PER_PAGE = 8_192


def build(source: Path, path: Path, suite: Suite) -> None:
    for file in sorted(source.glob("*.parquet")):
        table = pq.read_table(file)
        sample = table.slice(0, ROWS_PER_GROUP)
        # Finding one row costs a whole dictionary, so only columns of few values get one.
        few = [c for c in table.column_names if len(sample[c].unique()) <= ROWS_PER_PAGE]
        pq.write_table(
            table,
            path / file.name,
            row_group_size=ROWS_PER_GROUP,
            max_rows_per_page=ROWS_PER_PAGE,
            write_page_index=True,
            compression="lz4",
            use_dictionary=few,
            bloom_filter_options={suite.key: {"ndv": ROWS_PER_GROUP, "fpp": 0.01}},
        )
