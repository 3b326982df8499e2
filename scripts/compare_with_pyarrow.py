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


def same(found: pa.ChunkedArray, expected: pa.ChunkedArray) -> bool:
    """Whether two columns hold the same values. Floats go by their bits, so that NaNs count."""
    found, expected = found.combine_chunks(), expected.combine_chunks()
    if found.type == expected.type and pa.types.is_floating(found.type):
        bits = pa.type_for_alias(f"int{found.type.bit_width}")
        return bool(found.view(bits).equals(expected.view(bits)))
    return bool(found.equals(expected) or found.to_pylist() == expected.to_pylist())


def read(file: Path) -> pa.Table:
    """The rows, with INT96 in microseconds unless the file records its Arrow schema."""
    hinted = b"ARROW:schema" in (pq.read_metadata(file).metadata or {})
    return pq.read_table(file, coerce_int96_timestamp_unit=None if hinted else "us")


def comparable(file: Path, expected: pa.Table) -> pa.Array:
    """For each row, whether to compare it. pyarrow misreads Spark's INT96 for the year 290000."""
    skipped = 5 if file.name == "int96_from_spark.parquet" else None
    return pa.array([row != skipped for row in range(expected.num_rows)], pa.bool_())


def fault(
    skipstone: str, way: list[str], file: Path, expected: pa.Table, compared: pa.Array
) -> str | None:
    """What is wrong with the table made from `file`, or None."""
    with tempfile.TemporaryDirectory() as folder:
        table = f"{folder}/table"
        for command in (
            [*way, table, str(file)],
            ["sql", table, "SELECT * FROM t", "--format", "arrow"],
        ):
            done = subprocess.run([skipstone, *command], capture_output=True, check=False)
            if done.returncode:
                return done.stderr.decode().strip()
    opener = pa.ipc.open_file if done.stdout.startswith(b"ARROW1") else pa.ipc.open_stream
    found = opener(done.stdout).read_all()
    if found.column_names != expected.column_names:
        return f"the columns are {found.column_names}"
    if found.num_rows != expected.num_rows:
        return f"there are {found.num_rows} rows"
    found, expected = found.filter(compared), expected.filter(compared)
    wrong = [name for name in found.column_names if not same(found[name], expected[name])]
    return f"other values in {wrong}" if wrong else None


def main(skipstone: str, folder: str) -> bool:
    files = faults = 0
    for file in sorted(Path(folder).rglob("*.parquet")):
        try:
            expected = read(file)
        except (pa.ArrowException, OSError) as error:
            print(f"{file.name}: passed over, since pyarrow says: {error}")
            continue
        files += 1
        compared = comparable(file, expected)
        for way in WAYS:
            if found := fault(skipstone, way, file, expected, compared):
                faults += 1
                print(f"{file.name}, {' '.join(way)}: {found}")
    print(f"{files} files, {len(WAYS)} ways each, {faults} faults")
    return faults > 0 or files == 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
