"""Runs many seeds in a child process, which is replaced if a statement kills or hangs it."""

import multiprocessing
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from .engines.ours import Skipstone
from .report import Result, result_of
from .statement import Statement
from .trial import STATEMENTS_PER_SEED, Trial
from .verdict import Outcome

_PATIENCE_SECONDS = 60


@dataclass
class _Started:
    """What the child is about to do, to be blamed if it says no more."""

    seed: int
    number: int
    statement: Statement
    engine: str


def results(seeds: range, socket_folder: str, most_shrunk: int) -> Iterator[Result]:
    """A result for each statement. The first `most_shrunk` wrong ones are made shorter."""
    context = multiprocessing.get_context("spawn")
    places = range(seeds.start * STATEMENTS_PER_SEED, seeds.stop * STATEMENTS_PER_SEED)
    while places:
        receiver, sender = context.Pipe(duplex=False)
        # The child cannot remove its tables if it dies.
        scratch = tempfile.TemporaryDirectory(prefix="second-opinion-")
        arguments = (sender, places, socket_folder, scratch.name, most_shrunk)
        child = context.Process(target=_work, args=arguments, daemon=True)
        child.start()
        sender.close()
        started = None
        try:
            while places and (message := _receive(receiver)):
                if isinstance(message, _Started):
                    started = message
                    continue
                started = None
                places = places[1:]
                most_shrunk -= message.outcome == Outcome.WRONG
                yield message
            # A child that closed the pipe is about to have an exit code.
            child.join(1)
            exit_code = child.exitcode
        finally:
            child.kill()
            child.join()
            receiver.close()
            scratch.cleanup()
        if places:
            if started is None:
                raise RuntimeError(f"the harness failed between statements, with {exit_code}")
            places = places[1:]
            yield _lost(started, exit_code)


def _receive(receiver):
    try:
        return receiver.recv() if receiver.poll(_PATIENCE_SECONDS) else None
    except EOFError:
        return None


def _lost(started, exit_code):
    what = "hung" if exit_code is None else f"died with {exit_code}"
    message = f"the process {what} in {started.engine}"
    outcome = Outcome.WRONG if started.engine == "Skipstone" else Outcome.UNCHECKED
    result = Result(started.seed, started.number, outcome, started.statement.features)
    result.sql = str(started.statement)
    result.answers = f"    {message}"
    return result


def _work(sender, places, socket_folder, scratch_folder, most_shrunk):
    tempfile.tempdir = scratch_folder
    while places:
        seed, first = divmod(places.start, STATEMENTS_PER_SEED)
        with closing(Trial(seed, socket_folder, Skipstone)) as trial:
            for number in range(first, STATEMENTS_PER_SEED):
                result = _try(sender, trial, seed, number, shrinks=most_shrunk > 0)
                most_shrunk -= result.outcome == Outcome.WRONG
                sender.send(result)
        places = places[STATEMENTS_PER_SEED - first :]


def _try(sender, trial, seed, number, shrinks):
    statement = trial.generator.statement(number)
    sender.send(_Started(seed, number, statement, "Skipstone"))
    ours = trial.engine.run(statement)
    sender.send(_Started(seed, number, statement, "a reference"))
    verdict = trial.references.judge(statement, ours)
    if shrinks and verdict.outcome == Outcome.WRONG:
        # The statement is wrong, whichever engine a shorter one may kill.
        sender.send(_Started(seed, number, statement, "Skipstone"))
        statement = trial.shrink(number, verdict.outcome)
        shrunk = trial.judge(statement)
        if shrunk.outcome == Outcome.WRONG:
            verdict = shrunk
    return result_of(seed, number, statement, verdict)
