"""Generated statements have the answer that DuckDB or PostgreSQL gives."""

import os
from contextlib import ExitStack, closing
from decimal import Decimal

import pytest
from second_opinion.answers import Cause, Failure
from second_opinion.engines.duck import DuckDb
from second_opinion.engines.ours import Skipstone
from second_opinion.engines.postgres_server import find_programs, running_server
from second_opinion.known_faults import FAULTS
from second_opinion.report import Tally, result_of
from second_opinion.statement import Dialect, Statement
from second_opinion.trial import STATEMENTS_PER_SEED, Trial
from second_opinion.verdict import Outcome

# A wrapped sum is seldom drawn. If a change to the grammar loses a fault, add seeds.
SEEDS = range(6)


@pytest.fixture(scope="module")
def socket_folder():
    programs = find_programs()
    if programs is None:
        give_up = pytest.fail if os.environ.get("SKIPSTONE_NEEDS_SERVERS") else pytest.skip
        give_up("PostgreSQL's `initdb` is not on the PATH or under /usr/lib/postgresql")
    with running_server(programs) as folder:
        yield folder


@pytest.fixture(scope="module")
def stand_ins(socket_folder):
    """For each seed, a trial of an engine that is right, and its statements."""
    with ExitStack() as stack:
        trials = [
            stack.enter_context(closing(Trial(seed, socket_folder, DuckDb))) for seed in SEEDS
        ]
        numbers = range(STATEMENTS_PER_SEED)
        yield [(trial, [trial.generator.statement(n) for n in numbers]) for trial in trials]


def test_no_answer_is_wrong_and_few_are_refused(socket_folder):
    tally = Tally()
    for seed in SEEDS:
        with closing(Trial(seed, socket_folder, Skipstone)) as trial:
            for number in range(STATEMENTS_PER_SEED):
                statement = trial.generator.statement(number)
                tally.add(result_of(seed, number, statement, trial.judge(statement)))
    replay = "To replay one, in python/tests: python -m second_opinion SEED:NUMBER --shrink"
    assert tally.passes, f"{tally.describe_findings()}\n{tally}\n{replay}"
    assert tally.outcomes[Outcome.UNCHECKED] == 0, tally.describe_findings()
    assert tally.valid_in_duckdb >= 0.97 * tally.outcomes.total()


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_a_known_fault_is_found(stand_ins, fault):
    for trial, statements in stand_ins:
        for statement in filter(fault.touches, statements):
            answer = fault.answer(trial.engine, statement)
            is_found = trial.references.judge(statement, answer).outcome == Outcome.WRONG
            # It must be the fault that is found, and not something in the stand-in.
            if is_found and trial.judge(statement).outcome != Outcome.WRONG:
                return
    pytest.fail("no statement of these seeds shows it")


OVERFLOW = Failure(Cause.OVERFLOW, "overflow")
BY_ZERO = Failure(Cause.DIVISION_BY_ZERO, "division by zero")
NOT_ACCEPTED = Failure(Cause.NOT_ACCEPTED, "not supported")
PAST_64_BITS = "SELECT id + 9223372036854775807 FROM t WHERE id = 1"
FLOAT32_AND_FRACTION = "SELECT CAST(3.3 AS REAL) = 3.3"


@pytest.mark.parametrize(
    ("statement", "ours", "outcome"),
    [
        (Statement("SELECT 0.1 + 0.2"), [(Decimal("0.300"),)], Outcome.AGREED),
        (Statement("SELECT 0.1 + 0.2"), [(0.1 + 0.2,)], Outcome.WRONG),
        (Statement("VALUES (1), (1), (2)"), [(2,), (1,), (1,)], Outcome.AGREED),
        (Statement("VALUES (1), (1), (2)"), [(1,), (2,), (2,)], Outcome.WRONG),
        (Statement("VALUES (1), (2) ORDER BY 1", is_ordered=True), [(2,), (1,)], Outcome.WRONG),
        (Statement("SELECT 'abc'::varchar(2)"), [("abc",)], Outcome.AGREED),
        (Statement("SELECT 'abc'::varchar(2)"), [("ab",)], Outcome.AGREED),
        (Statement("SELECT 'abc'::varchar(2)"), [("a",)], Outcome.WRONG),
        (
            Statement(FLOAT32_AND_FRACTION, dialect=Dialect.DUCKDB, is_dialect_binding=True),
            [(False,)],
            Outcome.WRONG,
        ),
        (Statement(PAST_64_BITS), [(2**63,)], Outcome.AGREED),
        (Statement(PAST_64_BITS), [(-(2**63),)], Outcome.WRONG),
        (Statement(PAST_64_BITS), OVERFLOW, Outcome.BOTH_RAISE),
        (Statement("SELECT sum(9223372036854775807) FROM t"), OVERFLOW, Outcome.TOO_LARGE),
        (Statement("SELECT sum(id) FROM t"), OVERFLOW, Outcome.REFUSED),
        (Statement("SELECT 1 / 0"), BY_ZERO, Outcome.BOTH_RAISE),
        (Statement("SELECT 1"), NOT_ACCEPTED, Outcome.REFUSED),
        (Statement("SELECT to_char(1, '9')"), NOT_ACCEPTED, Outcome.DECLINED),
        (Statement("SELECT nothing"), Failure(Cause.BROKEN, "panicked"), Outcome.WRONG),
    ],
)
def test_the_verdict_follows_the_rule(stand_ins, statement, ours, outcome):
    trial, _ = stand_ins[0]
    assert trial.references.judge(statement, ours).outcome == outcome
