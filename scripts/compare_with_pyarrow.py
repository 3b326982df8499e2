"""Adopts each Parquet file of a folder both ways, loads it too, and compares with pyarrow.

Usage: python scripts/compare_with_pyarrow.py SKIPSTONE FOLDER
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

WAYS = [["adopt"], ["adopt", "--from-footers"], ["load"]]


def values(column):
    """Values that compare equal when they are the same, as a NaN and a far date would not."""
    column = column.combine_chunks()
    if pa.types.is_floating(column.type) or pa.types.is_timestamp(column.type):
        column = column.view(pa.type_for_alias(f"int{column.type.bit_width}"))
    return repr(column.to_pylist())


def fault(skipstone, way, file, expected):
    """What is wrong with the table made from `file`, or None."""
    with tempfile.TemporaryDirectory() as folder:
        table = f"{folder}/table"
        for command in [*way, table, file], ["sql", table, "SELECT * FROM t", "--format", "arrow"]:
            done = subprocess.run([skipstone, *command], capture_output=True)
            if done.returncode:
                return done.stderr.decode().strip()
    opener = pa.ipc.open_file if done.stdout.startswith(b"ARROW1") else pa.ipc.open_stream
    found = opener(done.stdout).read_all()
    if found.column_names != expected.column_names:
        return f"the columns are {found.column_names}"
    wrong = [name for name in found.column_names if values(found[name]) != values(expected[name])]
    return f"other values in {wrong}" if wrong else None


def main(skipstone, folder):
    files = faults = 0
    for file in sorted(Path(folder).rglob("*.parquet")):
        try:
            expected = pq.read_table(file)
        except (pa.ArrowException, OSError) as error:
            print(f"{file.name}: passed over, since pyarrow says: {error}")
            continue
        files += 1
        for way in WAYS:
            if found := fault(skipstone, way, file, expected):
                faults += 1
                print(f"{file.name}, {' '.join(way)}: {found}")
    print(f"{files} files, {len(WAYS)} ways each, {faults} faults")
    return faults > 0 or files == 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
