"""Import an engine, open its copy, run `point`, and print the number of rows.

python first_query.py ENGINE SUITE COPIES

This is timed from outside, so it imports only what the engine needs.
"""

import sys
from pathlib import Path

from engines import ENGINES
from suites import SUITES


def main(engine: str, suite: str, copies: str) -> None:
    connection = ENGINES[engine].connect(Path(copies), SUITES[suite])
    call, *_ = connection(SUITES[suite].queries()["point"]).values()
    print(len(call()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
