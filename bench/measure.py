"""Time, memory and size."""

import importlib
import multiprocessing
import os
import resource
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Job:
    value: Any
    seconds: float
    peak_bytes: int


def new_process() -> ProcessPoolExecutor:
    """One process, which inherits no threads and no heap."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent)


def _end_with_parent() -> None:
    """A process left behind by a killed run would keep its database locked."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def job(function: str, *args: object) -> Job:
    """Calls `module.function` in a new process. Imports count in its memory but not its time."""
    with new_process() as process:
        return process.submit(_job, function, args).result()


def _job(function: str, args: tuple[object, ...]) -> Job:
    module, _, name = function.rpartition(".")
    call = getattr(importlib.import_module(module), name)
    start = time.perf_counter()
    value = call(*args)
    return Job(value, time.perf_counter() - start, _peak_bytes())


def _peak_bytes() -> int:
    if sys.platform == "linux":
        # Here `ru_maxrss` starts from the parent's size.
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def milliseconds(call: Callable[[], object]) -> float:
    """The time to get the result. Freeing it is not counted."""
    start = time.perf_counter()
    result = call()
    elapsed = time.perf_counter() - start
    del result
    return elapsed * 1e3


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def uncached(sql: str) -> str:
    """`sql` with a comment of its own, so that no plan that was kept can serve it."""
    return f"{sql} /* {time.perf_counter_ns()} */"
