"""Opening and refreshing an adopted Delta or Iceberg table, after one append, as it grows."""

from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from measure import job, milliseconds
from report import figure, print_table

from sections import Plan

FILES = (100, 10_000)
FILE_ROWS = 1000
APPENDED_ROWS = 100_000
APPENDS = 7
LABELS = {
    "log": "Its own reader lists its files",
    "open": "Open, with nothing new",
    "behind": "Open, one append behind",
    "refresh": "Refresh",
}


def run(plan: Plan) -> dict[str, Any]:
    results = {}
    for lake in ("Delta", "Iceberg"):
        for files in FILES:
            with plan.copies.scratch() as path:
                outcome = job("sections.refresh.measure", lake, files, path)
            results[f"{lake}, {files:,} files"] = outcome.value
    print_table(
        "Following a source, in milliseconds",
        ["Source", *LABELS.values()],
        ([name, *(figure(times[key]) for key in LABELS)] for name, times in results.items()),
    )
    return results


def _rows(first: int, count: int) -> pa.Table:
    ids = range(first, first + count)
    return pa.table({"id": ids, "name": [f"n{id * 7919 % 100_003}" for id in ids]})


def _source(
    lake: str, files: int, folder: Path
) -> tuple[Callable[[pa.Table], None], Callable[[], object]]:
    """Makes one, and gives the calls that append to it and that list its files."""
    import deltalake
    import lakes

    folder.mkdir()
    paths = [folder / f"{nth:05}.parquet" for nth in range(files)]
    for nth, path in enumerate(paths):
        pq.write_table(_rows(nth * FILE_ROWS, FILE_ROWS), path)
    if lake == "Iceberg":
        table = lakes.new_iceberg(paths, folder)
        return table.append, lambda: list(table.scan().plan_files())
    deltalake.convert_to_deltalake(folder)
    deltalake.DeltaTable(folder).create_checkpoint()
    return (
        lambda rows: deltalake.write_deltalake(folder, rows, mode="append"),
        lambda: deltalake.DeltaTable(folder).file_uris(),
    )


def measure(lake: str, files: int, path: Path) -> dict[str, float]:
    import skipstone

    append, list_files = _source(lake, files, path / "source")
    ours = path / "ours"
    skipstone.adopt(path / "source", ours).create_scalar_index("name", "BTREE")
    times: dict[str, list[float]] = {key: [] for key in LABELS}
    for nth in range(APPENDS):
        times["open"].append(milliseconds(lambda: skipstone.dataset(ours)))
        table = skipstone.dataset(ours)
        append(_rows(files * FILE_ROWS + nth * APPENDED_ROWS, APPENDED_ROWS))
        times["log"].append(milliseconds(list_files))
        times["behind"].append(milliseconds(lambda: skipstone.dataset(ours)))
        times["refresh"].append(milliseconds(table.refresh))
    return {key: median(values) for key, values in times.items()}
