"""An engine in a process of its own, so that engines share no heap, threads or libraries."""

import os
import resource
import signal
import time
from concurrent.futures import BrokenExecutor
from concurrent.futures import TimeoutError as TookTooLong
from pathlib import Path

import pyarrow as pa
from answers import Answer, digest
from engines import Connection, Engine
from measure import milliseconds, new_process
from statements import Statement, rows
from suites import Query, Suite

QUIET_SECONDS = 0.005
MAX_QUIET_WAITS = 100

# A bad order of joins can take hours, or all the memory that there is.
MOST_SECONDS = 30
MOST_BYTES = 12 << 30

_connection: Connection


class Worker:
    """Each method returns only once the engine's threads have stopped spinning."""

    def __init__(self, engine: Engine, data: Path, suite: Suite) -> None:
        self.engine = engine
        self._arguments = (engine, data, suite)
        self._start()

    def _start(self) -> None:
        self._process = new_process()
        self._opened = self._process.submit(_connect, *self._arguments)

    def wait_until_open(self) -> None:
        self._opened.result()

    def answers(
        self, query: Query | Statement, schema: pa.Schema | None
    ) -> dict[str, Answer | str]:
        """Each way's answer, or its error. Running them also warms the engine."""
        process_id = self._opened.result()
        try:
            return self._process.submit(_answers, query, schema).result(MOST_SECONDS)
        except TookTooLong:
            os.kill(process_id, signal.SIGKILL)
            failure = f"it took over {MOST_SECONDS} s"
        except BrokenExecutor:
            failure = "its process died"
        self.close()
        self._start()
        return {"sql": failure}

    def time(self, query: Query | Statement, way: str, seconds: float) -> list[float]:
        """The milliseconds of each call, for about `seconds` and at least once."""
        return self._process.submit(_time, query, way, seconds).result()

    def close(self) -> None:
        self._process.shutdown()


def _connect(engine: Engine, data: Path, suite: Suite) -> int:
    """Returns the id of the process."""
    global _connection
    if suite.engines:
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    _connection = engine.connect(data, suite)
    return os.getpid()


def _answers(query: Query | Statement, schema: pa.Schema | None) -> dict[str, Answer | str]:
    answers: dict[str, Answer | str] = {}
    for way, call in _connection(query).items():
        try:
            table = call()
            answers[way] = digest(table, query, schema) if isinstance(query, Query) else rows(table)
        except Exception as error:  # noqa: BLE001 (each engine has exceptions of its own)
            answers[way] = f"{type(error).__name__}: {error}"
    _wait_until_quiet()
    return answers


def _time(query: Query | Statement, way: str, seconds: float) -> list[float]:
    call = _connection(query)[way]
    deadline = time.perf_counter() + seconds
    times = [milliseconds(call)]
    while time.perf_counter() < deadline:
        times.append(milliseconds(call))
    _wait_until_quiet()
    return times


def _wait_until_quiet() -> None:
    for _ in range(MAX_QUIET_WAITS):
        before = time.process_time()
        time.sleep(QUIET_SECONDS)
        if time.process_time() - before < QUIET_SECONDS / 10:
            return
