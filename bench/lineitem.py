"""TPC-H's `lineitem` table, in the order of shipping."""

import subprocess
import sysconfig
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROWS_PER_FILE = 1_000_000
ROWS_PER_SCALE = 6_000_000


def generate(folder: Path, rows: int) -> None:
    """TPC-H draws each order's length at random, so there are only about `rows` rows."""
    program = Path(sysconfig.get_path("scripts"), "tpchgen-cli")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        options = ["--tables=lineitem", f"--scale-factor={rows / ROWS_PER_SCALE}"]
        subprocess.run([program, "parquet", *options, f"--output-dir={scratch}"], check=True)
        table = pq.read_table(Path(scratch, "lineitem.parquet"))
    # Drops the generator's string views and field ids, which pyarrow would not write by default.
    types = [pa.string() if pa.types.is_string_view(kind) else kind for kind in table.schema.types]
    table = table.cast(pa.schema(zip(table.column_names, types, strict=True)))
    table = table.sort_by("l_shipdate")
    for number, first in enumerate(range(0, len(table), ROWS_PER_FILE)):
        pq.write_table(table.slice(first, ROWS_PER_FILE), folder / f"part-{number:04}.parquet")
