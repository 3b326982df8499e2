"""Holds Skipstone's answers against DuckDB's and PostgreSQL's. Run it from python/tests.

python -m second_opinion 0..800          the seeds 0 to 799, at 250 statements each
python -m second_opinion 7:123           statement 123 of seed 7, in every engine
python -m second_opinion 7:123 --shrink  the same, made as short as it can be
python -m second_opinion 7 "SELECT 1"    any SQL on the tables of seed 7; `-` reads one a line
python -m second_opinion 7               the tables of seed 7
"""

import argparse
import re
import sys
from contextlib import closing

from . import long_run
from .answers import Failure
from .engines.ours import Skipstone
from .engines.postgres_server import find_programs, running_server
from .report import Tally
from .statement import Statement
from .tables import make_tables
from .trial import Trial
from .verdict import Outcome

_SHOWN_ROWS = 40


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m second_opinion",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("what", help="FROM..TO, SEED:NUMBER or SEED")
    parser.add_argument("sql", nargs="?")
    parser.add_argument(
        "--shrink",
        type=int,
        nargs="?",
        const=30,
        default=0,
        metavar="N",
        help="shorten the first N wrong statements (30), or the one that is replayed",
    )
    options = parser.parse_args()
    what = re.fullmatch(r"(\d+)(?:\.\.(\d+)|:(\d+))?", options.what)
    if not what:
        parser.error(f"expected FROM..TO, SEED:NUMBER or SEED, but found `{options.what}`")
    seed, end, number = (text and int(text) for text in what.groups())
    if end is None and number is None and options.sql is None:
        _show_tables(seed)
        return 0
    programs = find_programs()
    if programs is None:
        parser.error("PostgreSQL's `initdb` is not on the PATH or under /usr/lib/postgresql")
    with running_server(programs) as socket_folder:
        if end is not None:
            return _run(range(seed, end), socket_folder, options.shrink)
        with closing(Trial(seed, socket_folder, Skipstone)) as trial:
            for statement in _to_replay(trial, number, options):
                _replay(trial, statement)
    return 0


def _run(seeds, socket_folder, most_shrunk):
    tally = Tally()
    try:
        for result in long_run.results(seeds, socket_folder, most_shrunk):
            tally.add(result)
            if result.outcome == Outcome.WRONG:
                print(result, file=sys.stderr)
            if tally.outcomes.total() % 5000 == 0:
                print(tally, file=sys.stderr)
    finally:
        print(tally.describe_findings(), tally.describe_features(), tally, sep="\n\n")
    return 0 if tally.passes else 1


def _to_replay(trial, number, options):
    if number is None:
        for sql in sys.stdin.read().strip().splitlines() if options.sql == "-" else [options.sql]:
            is_change = sql.upper().startswith(("INSERT", "UPDATE", "DELETE", "MERGE"))
            yield Statement(sql, is_change=is_change)
        return
    statement = trial.generator.statement(number)
    if options.shrink:
        statement = trial.shrink(number, trial.judge(statement).outcome)
    yield statement


def _replay(trial, statement):
    print(statement, flush=True)
    verdict = trial.judge(statement)
    answers = {"Skipstone": verdict.ours, **verdict.theirs}
    if "PostgreSQL" not in answers:
        answers["PostgreSQL"] = trial.references.postgres.run(statement)
    for name, answer in answers.items():
        if isinstance(answer, Failure):
            print(f"  {name} ({answer.cause.value}): {answer.message}")
        else:
            rows = answer if statement.is_ordered else sorted(answer, key=repr)
            print(f"  {name}, {len(rows)} rows: {rows[:_SHOWN_ROWS]}")
    print(f"  {verdict.outcome.value}")


def _show_tables(seed):
    for table in make_tables(seed):
        print(f"{table.name}: zones of {table.zone_rows}, fragments of {table.fragment_rows}")
        for column in table.columns:
            index = f" {column.index}" if column.index else ""
            values = ", ".join(repr(v) if isinstance(v, str) else str(v) for v in column.values)
            print(f"  {column.name} {column.type.arrow}{index}: {values}")


if __name__ == "__main__":
    sys.exit(main())
