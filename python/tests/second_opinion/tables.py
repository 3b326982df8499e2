"""The tables of a seed."""

import random
from dataclasses import dataclass

import pyarrow as pa

from .column_types import INT32, INT64, TYPES_BY_NAME, ColumnType, Family

# The only table that a statement may change.
MAIN_TABLE = "t"

_IN_MAIN_TABLE = ("big", "cents", "price", "balance", "volts", "name", "ts", "tags")
_NEVER_EXTREME = ("k", "price")


def quoted(name: str) -> str:
    return name if name.islower() else f'"{name}"'


@dataclass
class Column:
    name: str
    type: ColumnType
    values: list
    # The kind of secondary index, if any.
    index: str | None = None


@dataclass
class Table:
    name: str
    columns: list[Column]
    zone_rows: int
    fragment_rows: int

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def to_arrow(self) -> pa.Table:
        return pa.table({c.name: pa.array(c.values, c.type.arrow) for c in self.columns})


def make_tables(seed: int) -> list[Table]:
    """The main table, then others whose names sort before and after it. Each has a unique `id`."""
    rng = random.Random(seed)
    rows = {
        MAIN_TABLE: rng.choice((8, 12, 16, 24, 40)),
        rng.choice(("orders", "b", "planes")): rng.randint(5, 14),
        rng.choice(("u", "visits", "zones")): rng.randint(3, 10),
        rng.choice(("Parts", "Users")): rng.choice((0, 1, 2, 4, 6)),
    }
    return [_table(rng, name, count) for name, count in rows.items()]


def _table(rng, name, rows):
    always = _IN_MAIN_TABLE if name == MAIN_TABLE else ("name",)
    share = 0.6 if name == MAIN_TABLE else 0.4
    names = [n for n in TYPES_BY_NAME if n != "k" and (n in always or rng.random() < share)]
    ids = list(range(1, rows + 1))
    if rng.random() < 0.3:
        rng.shuffle(ids)
    # With `k` first, both references put the key of `USING (k)` in the same place.
    columns = [_column(rng, "k", rows), Column("id", rng.choice((INT32, INT64)), ids)]
    columns += [_column(rng, column, rows) for column in names]
    if rows and rng.random() < 0.5:
        for column in rng.sample(columns, 3):
            column.index = _index_kind(rng, column.type.family)
    zone_rows = rng.choice((2, 4, 8, 64))
    return Table(name, columns, zone_rows, rng.choice((8, 16, 64)))


def _column(rng, name, rows):
    column_type = rng.choice(TYPES_BY_NAME[name])
    pool = list(column_type.ordinary)
    if rng.random() < 0.3:
        pool = rng.choices(pool, k=4)
    share_extreme = {"big": 1, "balance": 0.7}.get(name, 0.3)
    if name not in _NEVER_EXTREME and rng.random() < share_extreme:
        pool += column_type.extreme * 2
    share_null = rng.choice((0, 0.1, 0.2, 0.2, 0.4))
    if name not in ("k", *_IN_MAIN_TABLE) and rng.random() < 0.03:
        share_null = 1
    places = [rng.randrange(len(pool)) for _ in range(rows)]
    # Runs of one value give zones that are skipped or trusted whole.
    if rng.random() < 0.3:
        places.sort()
    values = [None if rng.random() < share_null else pool[place] for place in places]
    return Column(name, column_type, values)


def _index_kind(rng, family):
    if family == Family.STRUCT:
        return None
    if family == Family.LIST:
        return "LABEL_LIST"
    if family == Family.TEXT:
        return rng.choice(("BTREE", "BITMAP", "BLOOMFILTER", "NGRAM"))
    return rng.choice(("BTREE", "BITMAP", "BLOOMFILTER"))
