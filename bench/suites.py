"""The workloads, as data: a table, the columns that engines index, and queries."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypeAlias

import statements
from statements import Statement

IndexKind: TypeAlias = Literal["BTREE", "BITMAP", "NGRAM", "JSON"]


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
    data: str
    """Suites that have the same share their copies."""
    generator: str
    """The function that writes the source files."""
    rows: int
    """Of its largest table."""
    queries_file: str = ""
    """Without one, the generator writes the queries too."""
    engines: tuple[str, ...] = ()
    """Those that run it, unless the usual ones do."""
    matches_nothing: str = ""
    sorted_by: str = ""
    zone_maps: tuple[str, ...] = ()
    key: str = ""
    """The column that is looked up by value."""
    category: str = ""
    """The column of few values."""
    text: str = ""
    """The column that is searched for substrings."""
    documents: str = ""
    """The column of JSON."""
    paths: tuple[str, ...] = ()
    """Those in it that Lance indexes, one by one. It cannot index one whose types are mixed."""
    floats: tuple[str, ...] = ()
    nullable: tuple[str, ...] = ()
    low_cardinality: tuple[str, ...] = ()
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By engine module: patterns in the queries, and how that engine's users say the same."""

    @property
    def secondary_indexes(self) -> dict[str, IndexKind]:
        kinds: dict[str, IndexKind] = {
            self.key: "BTREE",
            self.category: "BITMAP",
            self.text: "NGRAM",
            self.documents: "JSON",
        }
        return {column: kind for column, kind in kinds.items() if column}

    @property
    def has_filters(self) -> bool:
        """Whether its queries are filters in parts, and not whole statements."""
        return self.queries_file.endswith(".tsv")

    def queries(self) -> dict[str, Query]:
        lines = Path(__file__).with_name(self.queries_file).read_text().splitlines()[1:]
        return {query.name: query for query in (Query(*line.split("\t")) for line in lines)}

    def statements(self, source: Path) -> dict[str, Statement]:
        own = Path(__file__).parent / self.queries_file
        return statements.read(own if self.queries_file else source / "queries.sql")

    def spell(self, query: Query | Statement, module: str) -> Query | Statement:
        def spelled(text: str) -> str:
            for pattern, spelling in self.spellings.get(module, {}).items():
                text = re.sub(pattern, spelling, text)
            return text

        if isinstance(query, Statement):
            return Statement(query.name, spelled(query.text))
        return Query(query.name, *map(spelled, (query.select, query.where, query.tail)))


def tables(folder: Path) -> dict[str, Path]:
    """The tables of a copy that has a folder for each. One that is itself a table has none."""
    names = ("lineitem", "store_sales")
    if not any((folder / name).is_dir() for name in names):
        return {}
    return {path.name: path for path in sorted(folder.iterdir()) if path.is_dir()}


CONTAINS_AS_LIKE = {r"contains\((\w+), '([^']*)'\)": r"\1 LIKE '%\2%'"}

EVENTS = Suite(
    name="events",
    data="events",
    generator="events.generate",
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
    data="lineitem",
    generator="lineitem.generate",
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

JSON_IN_DUCKDB = {
    r"json_get\((\w+), '(\w+)'\), '(\w+)'": r"\1, '\2.\3'",
    r"json_get_int\((\w+), '([\w.]+)'\)": r"CAST(\1->>'$.\2' AS BIGINT)",
    r"json_get_float\((\w+), '([\w.]+)'\)": r"CAST(\1->>'$.\2' AS DOUBLE)",
    r"json_get_string\((\w+), '([\w.]+)'\)": r"(\1->>'$.\2')",
    r"json_array_contains\((\w+), ('[^']*'), '(\w+)'\)": r"""json_contains(\1->\2, '"\3"')""",
}

LOGS = Suite(
    name="logs",
    data="logs",
    generator="logs.generate",
    rows=10_000_000,
    queries_file="logs.tsv",
    engines=("written", "adopted", "lance", "duckdb", "duckdb-source"),
    matches_nothing="SELECT * FROM t WHERE id = -1",
    sorted_by="id",
    zone_maps=("id", "ts"),
    category="service",
    documents="attributes",
    paths=("build", "$.user.id", "$.user.plan", "$.http.status", "$.http.path"),
    spellings={"duckdb": JSON_IN_DUCKDB},
)

EVERYDAY = replace(EVENTS, name="everyday", queries_file="everyday.sql")

LAKE_READERS = tuple(
    f"{reader}-{lake}"
    for reader in ("on", "duckdb", "polars", "clickhouse")
    for lake in ("delta", "iceberg")
)
LAKES = replace(EVENTS, name="lakes", engines=("adopted", "deltalake", *LAKE_READERS))

TPC_ENGINES = ("written", "adopted", "duckdb", "duckdb-source", "datafusion-source")
TPCH = Suite("tpch", "tpch", "tpc.tpch", 6_001_215, engines=TPC_ENGINES)
TPCDS = Suite("tpcds", "tpcds", "tpc.tpcds", 11_745_000, engines=TPC_ENGINES)

SUITES = {suite.name: suite for suite in (EVENTS, LINEITEM, LOGS, EVERYDAY, LAKES, TPCH, TPCDS)}
