"""Showing how long work goes, and what it has found."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from . import _native
from .indices import IndexProgress

Callback: TypeAlias = Callable[[int, int | None], object]
Progress: TypeAlias = bool | Callback | None


def log_notes(notes: Iterable[str]) -> None:
    for note in notes:
        logging.getLogger("skipstone").warning("%s", note)


def log_publish_failure(committed: _native.Table) -> None:
    log_notes(filter(None, [committed.publish_failure()]))


@contextmanager
def reporting(progress: Progress, unit: str) -> Iterator[Callback | None]:
    """The user's callback or, for True, one that keeps a line on standard error."""
    if progress is not True:
        if progress and not callable(progress):
            raise TypeError("progress is True, or a function of the work done and the work in all")
        yield progress or None
        return
    start = time.monotonic()

    def show(done: int, total: int | None) -> None:
        share = f" of {total:,} ({done / total:.0%})" if total else ""
        line = f"\r{done:,} {unit}{share} in {time.monotonic() - start:.1f} s"
        print(line, end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        print(file=sys.stderr)


@contextmanager
def reporting_events(hear: Callable[[IndexProgress], object], rows: int) -> Iterator[Callback]:
    """A callback for the build of an index over `rows`, which tells `hear` in Lance's form."""
    hear(IndexProgress("start", "build", 0, rows))
    yield lambda done, total: hear(IndexProgress("progress", "build", done, total))
    hear(IndexProgress("complete", "build", rows, rows))
