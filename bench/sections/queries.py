"""Warm queries: every answer is checked, and then the engines take turns to be timed."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, TypedDict

import pyarrow as pa
import statements
from answers import Reference
from engines import ENGINES, RIVALS
from report import figure, print_table
from statements import Row, Statement
from suites import Query, Suite, tables
from worker import Worker

from sections import Plan

# Taking turns spreads the machine's noise over all engines.
ROUNDS = 5
# A peer this many times slower than another decides no ratio, so it needs fewer samples.
OUTRUN = 2


class Timing(TypedDict):
    ms: float
    correct: bool
    way: str
    samples: int


class Ratio(TypedDict):
    peer: str
    ratio: float


class Outcome(TypedDict):
    rows: int
    timings: dict[str, Timing]
    errors: dict[str, str]
    ratios: dict[str, Ratio]


@dataclass
class Entrant:
    """One engine's one way to run a query."""

    worker: Worker
    way: str
    correct: bool
    times: list[float] = field(default_factory=list)


def run(plan: Plan) -> dict[str, Any]:
    copies = plan.copies
    for engine in plan.engines:
        copies.get(engine.copy)
    table = plan.reference_table()
    outcomes = {}
    with ExitStack() as stack:
        workers = [
            stack.enter_context(closing(Worker(engine, copies.folder, copies.suite)))
            for engine in plan.engines
        ]
        for worker in workers:
            worker.wait_until_open()
        chosen: list[Query | Statement] = [*plan.queries, *plan.statements]
        for query in chosen:
            print(f"timing {query.name}", file=sys.stderr)
            if isinstance(query, Query):
                judge = _judge_of_filter(query, table, copies.suite)
            else:
                judge = _judge_of_statement(query, table, workers)
            entrants, errors = _check(workers, query, judge)
            _time(entrants, query, plan.seconds)
            timings = _best_ways(entrants)
            ratios = _ratios(timings)
            outcomes[query.name] = Outcome(
                rows=judge.rows, timings=timings, errors=errors, ratios=ratios
            )
    _print_times(outcomes, [engine.name for engine in plan.engines])
    means = {}
    for ours in RIVALS:
        if found := [o["ratios"][ours]["ratio"] for o in outcomes.values() if ours in o["ratios"]]:
            means[ours] = geometric_mean(found)
    if means:
        _print_ratios(outcomes, means)
    _print_lakes_over_folder(outcomes)
    return {"outcomes": outcomes, "geometric_means": means}


@dataclass(frozen=True)
class Judge:
    """Knows the right answer to one query."""

    rows: int
    schema: pa.Schema | None
    accepts_ours: Callable[[Any], bool]
    accepts_peer: Callable[[Any], bool]


def _judge_of_filter(query: Query, table: Path, suite: Suite) -> Judge:
    reference = Reference(table, suite, query)
    nan_highest = cache(lambda: Reference(table, suite, query, nan_highest=True))
    return Judge(
        reference.digest.rows,
        reference.schema,
        reference.accepts,
        lambda answer: reference.accepts(answer) or nan_highest().accepts(answer),
    )


def _judge_of_statement(statement: Statement, table: Path, workers: list[Worker]) -> Judge:
    """On one table the judge is our own run with no index, and on several it is DuckDB."""

    def right_rows(statement: Statement) -> list[Row]:
        if not tables(table):
            import skipstone

            query = skipstone.dataset(table).sql(statement.text, use_scalar_index=False)
            return statements.rows(query.to_table())
        duckdb = next((worker for worker in workers if worker.engine.module == "duckdb"), None)
        if duckdb is None:
            sys.exit("error: this suite needs DuckDB among the engines, to check the answers")
        answer = duckdb.answers(statement, None)["sql"]
        if not isinstance(answer, list):
            sys.exit(f"error: DuckDB failed on `{statement.name}`: {answer}")
        return answer

    right = right_rows(statement)
    unlimited = statement.unlimited()
    every_row = cache(lambda: right_rows(unlimited) if unlimited else [])

    def accepts(answer: list[Row], tolerance: float) -> bool:
        if statements.agree(answer, right, tolerance):
            return True
        # Rows that tie at the LIMIT may differ, but most of the answer must be the same.
        same = sum(statements.are_among([row], right) for row in answer if unlimited)
        is_close = len(answer) == len(right) and 2 * same > len(right)
        return is_close and statements.are_among(answer, every_row())

    return Judge(
        len(right),
        None,
        lambda answer: accepts(answer, statements.TOLERANCE),
        lambda answer: accepts(answer, statements.PEER_TOLERANCE),
    )


def _check(
    workers: list[Worker], query: Query | Statement, judge: Judge
) -> tuple[list[Entrant], dict[str, str]]:
    """The ways that ran, and the errors of those that did not."""
    entrants, errors = [], {}
    for worker in workers:
        engine = worker.engine
        for way, answer in worker.answers(query, judge.schema).items():
            if isinstance(answer, str):
                if engine.is_ours:
                    sys.exit(f"error: the {engine.name} table failed on `{query.name}`: {answer}")
                print(f"  {engine.name} failed through {way}: {answer[:200]}", file=sys.stderr)
                errors[f"{engine.name}/{way}"] = answer
                continue
            if engine.is_ours and not judge.accepts_ours(answer):
                sys.exit(f"error: the {engine.name} table is wrong on `{query.name}`")
            entrants.append(Entrant(worker, way, engine.is_ours or judge.accepts_peer(answer)))
    return entrants, errors


def _time(entrants: list[Entrant], query: Query | Statement, seconds: float) -> None:
    for _ in range(ROUNDS):
        for entrant in entrants:
            if sum(entrant.times) < seconds * 1e3 / 2 or _may_decide(entrant, entrants):
                entrant.times += entrant.worker.time(query, entrant.way, seconds / ROUNDS)


def _may_decide(entrant: Entrant, entrants: list[Entrant]) -> bool:
    """Whether this time may be part of a ratio."""
    engine = entrant.worker.engine
    if engine.is_ours or not entrant.correct:
        return engine.is_ours
    names = min((names for names in RIVALS.values() if engine.name in names), key=len)
    rivals = [other for other in entrants if other.correct and other.worker.engine.name in names]
    return min(entrant.times) <= OUTRUN * min(median(other.times) for other in rivals)


def _best_ways(entrants: list[Entrant]) -> dict[str, Timing]:
    """For each engine, its fastest correct way, or else its fastest."""
    timings: dict[str, Timing] = {}
    for entrant in sorted(entrants, key=lambda e: (not e.correct, median(e.times))):
        times, correct = entrant.times, entrant.correct
        timing = Timing(ms=median(times), correct=correct, way=entrant.way, samples=len(times))
        timings.setdefault(entrant.worker.engine.name, timing)
    return timings


def _ratios(timings: dict[str, Timing]) -> dict[str, Ratio]:
    ratios = {}
    for ours, rivals in RIVALS.items():
        correct = [name for name in rivals if name in timings and timings[name]["correct"]]
        if ours in timings and correct:
            peer = min(correct, key=lambda name: timings[name]["ms"])
            ratios[ours] = Ratio(peer=peer, ratio=timings[peer]["ms"] / timings[ours]["ms"])
    return ratios


def _print_times(outcomes: dict[str, Outcome], engines: list[str]) -> None:
    def cell(timing: Timing | None) -> str:
        if timing is None:
            return "failed"
        return figure(timing["ms"]) + ("" if timing["correct"] else " (wrong)")

    print_table(
        "Median milliseconds",
        ["Query", "Rows", *(ENGINES[name].label for name in engines)],
        (
            [name, f"{outcome['rows']:,}", *(cell(outcome["timings"].get(e)) for e in engines)]
            for name, outcome in outcomes.items()
        ),
    )


def _print_ratios(outcomes: dict[str, Outcome], means: dict[str, float]) -> None:
    def cells(outcome: Outcome, ours: str) -> list[str]:
        ms = {name: figure(timing["ms"]) for name, timing in outcome["timings"].items()}
        if ours not in outcome["ratios"]:
            return [ms[ours], "none", "", ""]
        peer, ratio = outcome["ratios"][ours]["peer"], outcome["ratios"][ours]["ratio"]
        return [ms[ours], ENGINES[peer].label, ms[peer], f"{ratio:.2f}"]

    header, last = ["Query"], ["**Geometric mean**"]
    for ours, mean in means.items():
        peer = "Fastest correct peer" + (" on the source files" if ours == "adopted" else "")
        header += [f"{ours.capitalize()}, ms", peer, "ms", "Ratio"]
        last += ["", "", "", f"**{mean:.2f}**"]
    rows = [
        [name, *(cell for ours in means for cell in cells(outcome, ours))]
        for name, outcome in outcomes.items()
    ]
    print_table("The fastest correct peer's time over ours", header, [*rows, last])


def _print_lakes_over_folder(outcomes: dict[str, Outcome]) -> None:
    timings = [outcome["timings"] for outcome in outcomes.values()]
    for ours in ("on-delta", "on-iceberg"):
        if timings and {ours, "adopted"} <= timings[0].keys():
            ratio = geometric_mean(it[ours]["ms"] / it["adopted"]["ms"] for it in timings)
            print(f"\n{ENGINES[ours].label}, over the same files adopted as a folder: {ratio:.2f}")
