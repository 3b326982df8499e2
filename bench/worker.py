"""An engine in a process of its own, so that engines share no heap, threads or libraries."""

import time
from pathlib import Path

import pyarrow as pa
from answers import Digest, digest
from engines import Connection, Engine
from measure import milliseconds, new_process
from suites import Query, Suite

QUIET_SECONDS = 0.005
MAX_QUIET_WAITS = 100

_connection: Connection


class Worker:
    """Each method returns only once the engine's threads have stopped spinning."""

    def __init__(self, engine: Engine, data: Path, suite: Suite) -> None:
        self.engine = engine
        self._process = new_process()
        self._opened = self._process.submit(_connect, engine, data, suite)

    def wait_until_open(self) -> None:
        self._opened.result()

    def answers(self, query: Query, schema: pa.Schema) -> dict[str, Digest | str]:
        """Each way's answer, or its error. Running them also warms the engine."""
        return self._process.submit(_answers, query, schema).result()

    def time(self, query: Query, way: str, seconds: float) -> list[float]:
        """The milliseconds of each call, for about `seconds` and at least once."""
        return self._process.submit(_time, query, way, seconds).result()

    def close(self) -> None:
        self._process.shutdown()


def _connect(engine: Engine, data: Path, suite: Suite) -> None:
    global _connection
    _connection = engine.connect(data, suite)


def _answers(query: Query, schema: pa.Schema) -> dict[str, Digest | str]:
    answers: dict[str, Digest | str] = {}
    for way, call in _connection(query).items():
        try:
            answers[way] = digest(call(), query, schema)
        except Exception as error:  # noqa: BLE001 (each engine has exceptions of its own)
            answers[way] = f"{type(error).__name__}: {error}"
    _wait_until_quiet()
    return answers


def _time(query: Query, way: str, seconds: float) -> list[float]:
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
