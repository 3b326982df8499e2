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


def same(found, expected):
    """Whether two columns hold the same values. Floats go by their bits, so that NaNs count."""
    found, expected = found.combine_chunks(), expected.combine_chunks()
    if found.type == expected.type and pa.types.is_floating(found.type):
        bits = pa.type_for_alias(f"int{found.type.bit_width}")
        return found.view(bits).equals(expected.view(bits))
    return found.equals(expected) or found.to_pylist() == expected.to_pylist()


def representable(file, expected):
    """For each row, whether its INT96 timestamps fit nanoseconds. Readers wrap the others."""
    fits = [True] * expected.num_rows
    for leaf in pq.read_metadata(file).schema:
        if leaf.physical_type == "INT96" and leaf.path in expected.column_names:
            micros = pq.read_table(file, columns=[leaf.path], coerce_int96_timestamp_unit="us")[0]
            for row, value in enumerate(micros.cast(pa.int64()).to_pylist()):
                fits[row] &= abs(value or 0) * 1000 < 2**63
    if not all(fits):
        print(f"{file.name}: {fits.count(False)} rows not compared, since their INT96 overflows")
    return pa.array(fits, pa.bool_())


def fault(skipstone, way, file, expected, compared):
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
    if found.num_rows != expected.num_rows:
        return f"there are {found.num_rows} rows"
    found, expected = found.filter(compared), expected.filter(compared)
    wrong = [name for name in found.column_names if not same(found[name], expected[name])]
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
        compared = representable(file, expected)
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
