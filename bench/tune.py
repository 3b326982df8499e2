"""Rewrite Parquet files in the layout that suits other engines best.

python tune.py SOURCE_DIR TUNED_DIR
"""

import sys
from pathlib import Path

import pyarrow.parquet as pq

ROWS_PER_GROUP = 131_072
ROWS_PER_PAGE = 8_192


def main(source: str, tuned: str) -> None:
    paths = sorted(Path(source).glob("*.parquet"))
    if not paths:
        sys.exit(f"error: `{source}` holds no Parquet file")
    Path(tuned).mkdir(parents=True, exist_ok=True)
    for path in paths:
        pq.write_table(
            pq.read_table(path),
            Path(tuned, path.name),
            row_group_size=ROWS_PER_GROUP,
            max_rows_per_page=ROWS_PER_PAGE,
            write_page_index=True,
            compression="lz4",
            bloom_filter_options={"trace": {"ndv": ROWS_PER_GROUP, "fpp": 0.01}},
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
