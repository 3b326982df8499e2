"""Writers that race, and die."""

import multiprocessing
import random
import signal
import time
from collections import Counter
from multiprocessing.connection import wait

import skipstone

WRITERS, APPENDS, ROWS = 8, 300, 6


def append_when_told(uri, pipe):
    """Each append has two files, so that half of one would show."""
    while (number := pipe.recv()) is not None:
        pipe.send("started")
        rows = {"append": [number] * ROWS}
        skipstone.write_dataset(rows, uri, mode="append", max_rows_per_file=ROWS // 2)
        pipe.send("acknowledged")


class Writer:
    def __init__(self, context, uri):
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=append_when_told, args=(uri, theirs), daemon=True)
        self.process.start()
        theirs.close()

    def kill(self):
        self.process.kill()
        self.process.join()


def test_no_append_is_lost_partial_or_refused_while_a_third_are_killed(tmp_path):
    uri = skipstone.write_dataset({"append": [-1] * ROWS}, tmp_path / "t").uri
    context, chance = multiprocessing.get_context("forkserver"), random.Random(1)
    context.set_forkserver_preload(["skipstone", __name__])
    waiting, doomed = iter(range(APPENDS)), set(range(2, APPENDS, 3))
    busy, acknowledged, killed, usual_seconds = {}, {-1}, set(), 0.05

    def assign(writer):
        writer.number, writer.started, writer.deadline = next(waiting, None), None, float("inf")
        writer.pipe.send(writer.number)
        if writer.number is None:
            writer.process.join()
        else:
            busy[writer.pipe] = writer

    def hear(writer):
        nonlocal usual_seconds
        # A writer that is refused ends, and this raises EOFError.
        if writer.pipe.recv() == "started":
            writer.started = time.monotonic()
            if writer.number in doomed:
                writer.deadline = writer.started + chance.random() * usual_seconds
            return
        usual_seconds += (time.monotonic() - writer.started - usual_seconds) / 8
        acknowledged.add(writer.number)
        if writer.number in doomed:
            writer.deadline = 0
        else:
            assign(busy.pop(writer.pipe))

    try:
        for _ in range(WRITERS):
            assign(Writer(context, uri))
        while busy:
            for pipe in wait(list(busy), timeout=0.002):
                hear(busy[pipe])
            for writer in [one for one in busy.values() if one.deadline <= time.monotonic()]:
                busy.pop(writer.pipe).kill()
                assert writer.process.exitcode == -signal.SIGKILL
                killed.add(writer.number)
                assign(Writer(context, uri))
    finally:
        for writer in busy.values():
            writer.kill()

    ds = skipstone.dataset(uri)
    landed = Counter(ds.to_table()["append"].to_pylist())
    assert killed == doomed and killed - acknowledged
    assert acknowledged | killed == set(range(-1, APPENDS))
    assert acknowledged <= set(landed)
    assert set(landed.values()) == {ROWS}
    assert [one["rows"] for one in ds.versions()] == [ROWS * (n + 1) for n in range(len(landed))]
    assert ds.verify()["problems"] == []
