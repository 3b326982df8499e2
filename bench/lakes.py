"""The source files as a Delta and as an Iceberg table. Both have links to the very same files."""

import os
from pathlib import Path

import deltalake
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table
from suites import Suite


def _link(source: Path, folder: Path) -> list[Path]:
    folder.mkdir(exist_ok=True)
    files = sorted(source.glob("*.parquet"))
    for file in files:
        os.link(file, folder / file.name)
    return [folder / file.name for file in files]


def delta(source: Path, path: Path, suite: Suite) -> None:
    _link(source, path)
    deltalake.convert_to_deltalake(path)


def iceberg(source: Path, path: Path, suite: Suite) -> None:
    # Its metadata has whole paths, so it is written under the name that it will have.
    final = path.with_suffix("")
    final.symlink_to(path)
    try:
        table = new_iceberg(_link(source, final / "data"), final)
        # Readers without a catalog find the latest metadata by this.
        name = Path(table.metadata_location).name.removesuffix(".metadata.json")
        (final / "metadata" / "version-hint.text").write_text(name)
    finally:
        final.unlink()


def new_iceberg(files: list[Path], folder: Path) -> Table:
    catalog = SqlCatalog("bench", uri="sqlite:///:memory:")
    catalog.create_namespace("bench")
    table = catalog.create_table("bench.t", pq.read_schema(files[0]), location=str(folder))
    table.add_files([str(file) for file in files], check_duplicate_files=False)
    return table
