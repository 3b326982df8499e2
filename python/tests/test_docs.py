"""The manual's Python examples run: those of a page in order, in an empty folder."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = {
    page.name: examples
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (
        examples := re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    )
}


def test_the_examples_are_found():
    assert {"README.md", "python.md", "lance.md"} <= set(PAGES)


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in PAGES[page]:
        exec(compile(example, page, "exec"), names)  # noqa: S102
