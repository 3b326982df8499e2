"""The workloads, as data: a table, the columns that engines index, and queries."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

IndexKind: TypeAlias = Literal["BTREE", "BITMAP", "NGRAM"]


@dataclass(frozen=True)
class Query:
    name: str
    select: str
    where: str
    tail: str

    def sql(self, table: str = "t") -> str:
        return f"SELECT {self.select} FROM {table} WHERE {self.where} {self.tail}".strip()

    @property
    def limit(self) -> int | None:
        found = re.search(r"LIMIT (\d+)", self.tail)
        return int(found[1]) if found else None

    @property
    def order(self) -> list[tuple[str, bool]]:
        """Each column of ORDER BY, which must be selected too, and whether it ascends."""
        keys = self.tail.partition("ORDER BY")[2].partition("LIMIT")[0]
        return [(key.split()[0], "DESC" not in key) for key in keys.split(",") if key]


@dataclass(frozen=True)
class Suite:
    name: str
    """Also the module whose `generate` writes the table."""
    rows: int
    queries_file: str
    matches_nothing: str
    sorted_by: str
    zone_maps: tuple[str, ...]
    key: str
    """The column that is looked up by value."""
    category: str
    """The column of few values."""
    text: str
    """The column that is searched for substrings."""
    floats: tuple[str, ...] = ()
    nullable: tuple[str, ...] = ()
    low_cardinality: tuple[str, ...] = ()
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By engine module: patterns in the queries, and how that engine's users say the same."""

    @property
    def secondary_indexes(self) -> dict[str, IndexKind]:
        return {self.key: "BTREE", self.category: "BITMAP", self.text: "NGRAM"}

    def queries(self) -> dict[str, Query]:
        lines = Path(__file__).with_name(self.queries_file).read_text().splitlines()[1:]
        return {query.name: query for query in (Query(*line.split("\t")) for line in lines)}

    def spell(self, query: Query, module: str) -> Query:
        parts = [query.select, query.where, query.tail]
        for pattern, spelling in self.spellings.get(module, {}).items():
            parts = [re.sub(pattern, spelling, part) for part in parts]
        return Query(query.name, *parts)


CONTAINS_AS_LIKE = {r"contains\((\w+), '([^']*)'\)": r"\1 LIKE '%\2%'"}

EVENTS = Suite(
    name="events",
    rows=20_000_000,
    queries_file="queries.tsv",
    matches_nothing="SELECT * FROM t WHERE id = -1",
    sorted_by="id",
    zone_maps=("id", "ts", "reading", "battery"),
    key="trace",
    category="status",
    text="message",
    floats=("reading", "battery"),
    nullable=("battery",),
    low_cardinality=("status",),
    spellings={"clickhouse": CONTAINS_AS_LIKE, "polars": CONTAINS_AS_LIKE},
)

LINEITEM = Suite(
    name="lineitem",
    rows=6_000_000,
    queries_file="lineitem.tsv",
    matches_nothing="SELECT * FROM t WHERE l_orderkey = -1",
    sorted_by="l_shipdate",
    zone_maps=("l_shipdate", "l_commitdate", "l_receiptdate", "l_extendedprice"),
    key="l_orderkey",
    category="l_shipmode",
    text="l_comment",
    low_cardinality=("l_returnflag", "l_linestatus", "l_shipinstruct", "l_shipmode"),
    spellings={"clickhouse": CONTAINS_AS_LIKE, "polars": CONTAINS_AS_LIKE},
)

SUITES = {suite.name: suite for suite in (EVENTS, LINEITEM)}
