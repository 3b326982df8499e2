"""Time Skipstone beside its peers, and print Markdown tables.

bench/run installs everything and then runs this. Data is built in FOLDER on first use and kept.
Each run's figures are saved in FOLDER/results as JSON, with a chart of the ratios.
"""

import argparse
import json
import os
import platform
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import chart
from copies import Copies
from engines import ENGINES, PEERS, RIVALS, USUAL
from sections import (
    Plan,
    adopt,
    history,
    indexes,
    limits,
    load,
    memory,
    overhead,
    planning,
    queries,
    refresh,
    remote,
    scale,
    search,
    sort,
    spellings,
    startup,
    upkeep,
)
from suites import SUITES

SECTIONS: dict[str, Callable[[Plan], object]] = {
    "queries": queries.run,
    "load": load.run,
    "adopt": adopt.run,
    "refresh": refresh.run,
    "indexes": indexes.run,
    "search": search.run,
    "startup": startup.run,
    "overhead": overhead.run,
    "history": history.run,
    "upkeep": upkeep.run,
    "sort": sort.run,
    "memory": memory.run,
    "spellings": spellings.run,
    "scale": scale.run,
    "limits": limits.run,
    "remote": remote.run,
    "planning": planning.run,
}
ENGINE_GROUPS = {"skipstone": list(RIVALS), "peers": PEERS}
PACKAGES = (
    "skipstone",
    "pylance",
    "tantivy",
    "duckdb",
    "chdb-core",
    "datafusion",
    "polars",
    "deltalake",
    "pyiceberg",
    "pyarrow",
)


def main() -> None:
    options = _parser().parse_args()
    suite = SUITES[options.suite]
    copies = Copies(options.folder.resolve(), suite, options.rows or suite.rows)
    engines = _choose("engine", options.engines, ENGINES, ENGINE_GROUPS)
    filters = suite.queries() if suite.has_filters else {}
    whole = {} if suite.has_filters else suite.statements(copies.get("source"))
    names = _choose("query", options.queries, [*filters, *whole], {})
    plan = Plan(
        copies,
        [ENGINES[name] for name in engines if name in (suite.engines or USUAL)],
        [filters[name] for name in names if name in filters],
        [whole[name] for name in names if name in whole],
        options.seconds,
    )
    sections = _choose("section", options.sections, SECTIONS if filters else ["queries"], {})
    if options.rebuild:
        for ours in RIVALS:
            copies.discard(ours)
    if options.build_only:
        for name in ["source", *(engine.copy for engine in plan.engines)]:
            copies.get(name)
        return
    results = _setting(copies)
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    print(f"# `{suite.name}`, {copies.rows:,} rows\n")
    print(f"{results['cores']} cores, {results['platform']}; {versions}.", flush=True)
    path = copies.root / "results" / f"{suite.name}-{datetime.now(UTC):%Y%m%d-%H%M%S}.json"
    for section in sections:
        results[section] = SECTIONS[section](plan)
        _save(results, path)
    print(f"\nsaved {path}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER")
    add("--suite", choices=SUITES, default="events", help="default: events")
    add("--rows", type=_positive, help="the queries' constants suit only the default or more")
    add("--queries", default="all", metavar="A,B", help="names of the suite's queries")
    engines = ", ".join([*ENGINE_GROUPS, *ENGINES])
    add("--engines", default="all", metavar="A,B", help=f"all (the default), or any of {engines}")
    sections = ", ".join(SECTIONS)
    add(
        "--sections",
        default="queries",
        metavar="A,B",
        help=f"all, or any of {sections}; default: queries",
    )
    add("--seconds", type=float, default=0.5, help="for each engine on each query; default: 0.5")
    add("--rebuild", action="store_true", help="make Skipstone's tables anew")
    add("--build-only", action="store_true", help="make the chosen engines' copies, and stop")
    return parser


def _positive(text: str) -> int:
    if not text.isdigit() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a positive whole number, and found `{text}`")
    return int(text)


def _choose(
    kind: str, text: str, names: Iterable[str], groups: Mapping[str, list[str]]
) -> list[str]:
    """The names that a comma-separated list picks, in their usual order."""
    meanings = {"all": list(names), **groups, **{name: [name] for name in names}}
    chosen = set()
    for word in text.split(","):
        if word not in meanings:
            sys.exit(f"error: there is no {kind} `{word}`: choose from {', '.join(meanings)}")
        chosen.update(meanings[word])
    return [name for name in names if name in chosen]


def _setting(copies: Copies) -> dict[str, Any]:
    installed = {package.name: package.version for package in metadata.distributions()}
    return {
        "suite": copies.suite.name,
        "rows": copies.rows,
        "cores": len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count(),
        "platform": f"{platform.system()} {platform.machine()}",
        "versions": {name: installed[name] for name in PACKAGES if name in installed},
    }


def _save(results: dict[str, Any], path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(results, indent=1) + "\n")
    if chart.has_ratios(results):
        path.with_suffix(".svg").write_text(chart.draw(results))


if __name__ == "__main__":
    main()
