"""PIVOT and UNPIVOT."""

from ..column_types import Family
from ..statement import Dialect, Statement
from .draw import Draw
from .expressions import used


def reshaped(draw: Draw) -> Statement:
    draw.rely_on(Dialect.DUCKDB, binding=True)
    table = draw.pick(draw.relations[:3])
    key, id, *others = table.columns
    number = used(draw, draw.pick([c for c in others if c.family == Family.INTEGER] or [id]))
    rows = f"(SELECT {key} AS k, {id} % 3 AS g, {number} AS v FROM {table.sql})"
    aggregate = draw.one_of("count(*)", "count(v)", "max(v)", "min(v) AS low, count(*) AS n")
    return Statement(
        draw.one_of(
            f"PIVOT {rows} ON k USING {aggregate} GROUP BY g",
            f"PIVOT {rows} ON g IN (0, 2, 5) USING {aggregate} GROUP BY k",
            f"SELECT * FROM {rows} PIVOT ({aggregate} FOR g IN (1, 0))",
            f"UNPIVOT {rows} ON k, g",
            f"SELECT * FROM {rows} UNPIVOT INCLUDE NULLS (amount FOR what IN (g, k))",
        )
    )
