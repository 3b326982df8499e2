"""The same query, spelled in several ways, and planned anew each time."""

from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

from measure import milliseconds, uncached
from report import figure, print_table
from suites import Query

from sections import Plan

ROUNDS = 5
CALLS = 20

SOURCES = {
    "As written": "t",
    "Alias": "t AS x",
    "Other name": "other",
    "Subquery": "(SELECT * FROM t) AS x",
    "WITH": "(WITH w AS (SELECT * FROM t) SELECT * FROM w) AS x",
}


def run(plan: Plan) -> dict[str, dict[str, float]]:
    import skipstone

    table = skipstone.dataset(plan.reference_table())
    results = {query.name: _time(_spellings(table, query)) for query in plan.queries}
    names = list(dict.fromkeys(name for times in results.values() for name in times))
    print_table(
        "Spellings, in median milliseconds",
        ["Query", *names, "Slowest over fastest"],
        (
            [
                query,
                *(figure(ms.get(name)) for name in names),
                figure(max(ms.values()) / min(ms.values())),
            ]
            for query, ms in results.items()
        ),
    )
    return results


def _spellings(table: Any, query: Query) -> dict[str, Callable[[], object]]:
    def run_sql(text: str) -> object:
        return table.sql(uncached(text), tables={"other": table}).to_table()

    texts = {name: query.sql(source) for name, source in SOURCES.items()}
    upper = texts["As written"]
    for column in table.schema.names:
        upper = upper.replace(f" {column}", f" {column.upper()}")
    calls: dict[str, Callable[[], object]] = {
        name: partial(run_sql, text) for name, text in {**texts, "Upper case": upper}.items()
    }
    if "(" not in query.select and not query.tail:
        columns = None if query.select == "*" else query.select.split(", ")
        calls["Scanner"] = lambda: table.to_table(columns=columns, filter=uncached(query.where))
    return calls


def _time(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            times[name] += [milliseconds(call)]
            if times[name][-1] < 5:
                times[name] += [milliseconds(call) for _ in range(CALLS)]
    return {name: median(samples) for name, samples in times.items()}
