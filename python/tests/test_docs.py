"""The manual's examples run: those of a page in order, in a folder with the README's table."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]}


def examples(page):
    return re.findall(
        r"^```(sh|python)\n(.*?)^```", PAGES[page].read_text(), re.MULTILINE | re.DOTALL
    )


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    # A thinner sample keeps an unoptimised build quick.
    lines = subprocess.check_output(ROOT / "scripts/sample", text=True).splitlines(keepends=True)
    (folder / "weather.csv").write_text("".join(lines[::23]))
    skipstone.write_dataset(folder / "weather.csv", folder / "weather")
    for year in (2025, 2026, 2027):
        (folder / f"archive/{year}").mkdir(parents=True)
        pq.write_table(pa.table({"year": [year]}), folder / f"archive/{year}/trips.parquet")
    return folder


def test_the_examples_are_found():
    assert {language for language, _ in examples("README.md")} == {"sh", "python"}


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_examples_run(page, samples, command, tmp_path, monkeypatch):
    if page == "README.md":
        (tmp_path / "scripts").symlink_to(ROOT / "scripts")
    else:
        shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(command.parent), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, example in examples(page):
        if language == "sh":
            subprocess.run(["bash", "-euo", "pipefail", "-c", example], check=True)
        else:
            exec(compile(example, page, "exec"), names)  # noqa: S102


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", PAGES[page].read_text()):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_page_of_functions_has_them_all():
    routines = skipstone.connect().sql("FROM information_schema.routines").to_table()
    names = set(routines["routine_name"].to_pylist())
    listed = set(re.findall(r"`([a-z0-9_]+)`", PAGES["functions.md"].read_text()))
    unlisted = {name for name in names - listed if name.replace("array_", "list_") not in listed}
    assert (unlisted, listed - names) == (set(), {"list_", "array_"})
