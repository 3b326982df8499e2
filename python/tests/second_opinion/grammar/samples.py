"""TABLESAMPLE, where the number of rows that it gives is determined."""

from ..statement import Dialect, Statement
from .draw import Draw


def sampled(draw: Draw) -> Statement:
    table = draw.pick(draw.relations[:3]).sql
    if draw.chance(0.4):
        draw.rely_on(Dialect.DUCKDB)
        clause = f"TABLESAMPLE ({draw.one_of(1, 2, 5, 100)} ROWS)"
        if draw.chance(0.5, "sample with a seed"):
            clause = draw.one_of(f"{clause} REPEATABLE (7)", "USING SAMPLE 3 ROWS (reservoir, 7)")
        counted = draw.one_of("*", "DISTINCT id")
        return Statement(f"SELECT count({counted}) FROM {table} {clause}")
    percent = draw.one_of(0, 0, 100)
    # A bare number is a percentage in PostgreSQL, and DuckDB takes it for rows.
    unit = draw.one_of(" PERCENT", " PERCENT", " PERCENT", "")
    draw.rely_on(Dialect.DUCKDB if unit else Dialect.POSTGRES)
    clause = f"TABLESAMPLE BERNOULLI ({percent}{unit})"
    if draw.chance(0.5, "DELETE"):
        sql = f"DELETE FROM t WHERE id IN (SELECT id FROM {table} {clause})"
        return Statement(sql, is_change=True)
    return Statement(f"SELECT id FROM {table} {clause}")
