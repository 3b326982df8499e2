"""The types of columns, what each engine calls them, and the values that they are filled with."""

from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum

import pyarrow as pa


class Family(str, Enum):
    """Values of one family may stand in one column of a result."""

    INTEGER = "integer"
    DECIMAL = "decimal"
    DOUBLE = "double"
    FLOAT32 = "Float32"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    BLOB = "blob"
    LIST = "list"
    STRUCT = "struct"
    # Only for the final result, so that an engine's rounding never decides a match or an order.
    SHOWN = "shown"


@dataclass(frozen=True)
class ColumnType:
    family: Family
    arrow: pa.DataType
    duckdb: str
    postgres: str
    ordinary: tuple
    # Values at the ends of the type. Only some columns have them, so that others can be added up.
    extreme: tuple = ()
    # The largest number that the type holds.
    largest: int | Decimal = 0


def _integer(arrow, duckdb, postgres):
    bits = arrow.bit_width
    if pa.types.is_signed_integer(arrow):
        largest = 2 ** (bits - 1) - 1
        ordinary = (0, 1, 1, 2, 2, 3, 4, 5, 7, 10, -1, -3)
        extreme = (largest, largest - 1, largest // 2 + 1, -largest, -largest - 1)
    else:
        largest = 2**bits - 1
        ordinary = (0, 1, 1, 2, 2, 3, 4, 5, 7, 10)
        extreme = (largest, largest - 1, largest // 2 + 1)
    # The first integers that a Float32 and a double cannot hold.
    extreme += tuple(n for n in (2**24 + 1, 2**53, 2**53 + 1) if n < largest)
    return ColumnType(Family.INTEGER, arrow, duckdb, postgres, ordinary, extreme, largest)


def _decimal(precision, scale, ordinary):
    name = f"DECIMAL({precision},{scale})"
    largest = Decimal(f"{'9' * precision}e-{scale}")
    half = Decimal(f"5{'0' * (precision - 2)}1e-{scale}")
    extreme = (largest, largest.copy_negate(), half, half)
    values = tuple(Decimal(f"{Decimal(text):.{scale}f}") for text in ordinary.split())
    arrow = pa.decimal128(precision, scale)
    return ColumnType(Family.DECIMAL, arrow, name, name, values, extreme, largest)


def _timestamp(unit, zone=None):
    texts = ["2024-02-29 12:30:00", "2024-03-01", "2023-12-31 23:59:59", "2024-01-31 06:00:00"]
    texts += ["1970-01-01", "1969-12-31 23:59:59", "1955-11-05 06:15:00"]
    if unit != "s":
        texts += ["2024-02-29 12:30:00.500", "1969-12-31 23:59:59.999"]
    if unit in ("us", "ns"):
        texts += ["2024-02-29 12:30:00.000001", "2023-12-31 23:59:59.999999"]
    ordinary = tuple(map(datetime.fromisoformat, texts))
    extreme = (datetime(9999, 12, 31), datetime(9999, 12, 31, 23, 59, 59), datetime(1582, 1, 1))
    if unit == "ns":
        extreme = (datetime(2200, 1, 1), datetime(1700, 1, 1))
    # DuckDB would round a literal to a coarser column's unit, and we compare times exactly.
    name = "TIMESTAMPTZ" if zone else "TIMESTAMP"
    return ColumnType(Family.TIMESTAMP, pa.timestamp(unit, zone), name, name, ordinary, extreme)


def _text(arrow):
    words = ("a", "a", "b", "ab", "abc", "Abc", "", " a ", "a_c", "50%", "it's", "b,c", "10", "9")
    return ColumnType(Family.TEXT, arrow, "TEXT", "TEXT", (*words, "é", "Ünï", "日本語", "a😀"))


INT8 = _integer(pa.int8(), "TINYINT", "tinyint")
INT16 = _integer(pa.int16(), "SMALLINT", "SMALLINT")
INT32 = _integer(pa.int32(), "INTEGER", "INTEGER")
INT64 = _integer(pa.int64(), "BIGINT", "BIGINT")
UINT8 = _integer(pa.uint8(), "UTINYINT", "utinyint")
UINT16 = _integer(pa.uint16(), "USMALLINT", "usmallint")
UINT32 = _integer(pa.uint32(), "UINTEGER", "uinteger")
UINT64 = _integer(pa.uint64(), "UBIGINT", "ubigint")
CENTS = ColumnType(
    Family.INTEGER,
    pa.int64(),
    "BIGINT",
    "BIGINT",
    (100, 100, 0, 10, 30, 250, 999, 1000, 1699, 12345, -100, -250),
    largest=INT64.largest,
)

PRICE = _decimal(10, 2, "16.99 70.89 70.90 0.10 0.30 1 2.50 -2.50 0 19.99 1.15 99.95 -0.01 8.20")
RATING = _decimal(4, 1, "0 0.5 1 1.5 2.5 3.3 -0.5 -1.5 10")
WEIGHT = _decimal(18, 3, "0.001 1 2.5 16.99 0.125 -7.005 1000.499 70.9")
BALANCE = _decimal(38, 10, "0.1 0.3 1 16.99 -2.5 0.0000000001 900000000 1234.5678901234")
SERIAL = _decimal(38, 0, "0 1 2 3 10 -1 1000")

_NOT_FINITE = (float("inf"), float("-inf"), float("nan"))
_FRACTIONS = (0.0, 0.1, 0.5, 1.0, 1.5, 2.5, 3.2, 3.3, 3.3, 3.4, 16.99, -0.7, -2.5, 100.0)
DOUBLE = ColumnType(
    Family.DOUBLE,
    pa.float64(),
    "DOUBLE",
    "DOUBLE PRECISION",
    _FRACTIONS,
    (*_NOT_FINITE, 1e300, -1e300, 2.0**53),
)
FLOAT32 = ColumnType(Family.FLOAT32, pa.float32(), "REAL", "REAL", _FRACTIONS, _NOT_FINITE)

TEXT = _text(pa.string())
BOOLEAN = ColumnType(Family.BOOLEAN, pa.bool_(), "BOOLEAN", "BOOLEAN", (True, False))
_DAYS = "2024-02-29 2024-03-01 2024-01-31 2023-12-31 2021-01-03 1970-01-01 1969-12-31 1955-11-05"
DATE = ColumnType(
    Family.DATE,
    pa.date32(),
    "DATE",
    "DATE",
    tuple(map(date.fromisoformat, _DAYS.split())),
    (date(9999, 12, 31), date(1582, 1, 1)),
)
_CLOCK = (time(0), time(6, 15), time(12, 30), time(12, 30, 1), time(23, 59, 59))
TIME = ColumnType(Family.TIME, pa.time64("us"), "TIME", "TIME", (*_CLOCK, time(12, 30, 0, 500)))
COARSE_TIME = ColumnType(Family.TIME, pa.time32("ms"), "TIME", "TIME", _CLOCK)
TIMESTAMP = _timestamp("us")
BLOB = ColumnType(
    Family.BLOB, pa.binary(), "BLOB", "BYTEA", (b"", b"a", b"ab", b"abc", b"\x00", b"\xff\x00")
)
LIST = ColumnType(
    Family.LIST,
    pa.list_(pa.int32()),
    "INTEGER[]",
    "INTEGER[]",
    ([], [1], [1, 2], [2, 2, 3], [None], [3, None, 1], [10, 7, 5, 0]),
)
STRUCT = ColumnType(
    Family.STRUCT,
    pa.struct([("x", pa.int32()), ("label", pa.string())]),
    "STRUCT(x INTEGER, label TEXT)",
    "place",
    tuple({"x": x, "label": label} for x in (1, 2, None) for label in ("a", "b", None)),
)

INTEGERS = (INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64)

# A name has one family in every table, so that any shared name can be the key of USING.
TYPES_BY_NAME = {
    "k": (INT32, INT64, INT64, INT16, UINT8),
    "n": (INT32, INT64),
    "big": (INT64,),
    "tiny": (INT8, INT16),
    "hits": (UINT8, UINT16, UINT32, UINT64),
    "Qty": INTEGERS,
    "cents": (CENTS,),
    "price": (PRICE,),
    "amount": (RATING, WEIGHT, PRICE),
    "balance": (BALANCE, BALANCE, SERIAL),
    "ratio": (DOUBLE,),
    "volts": (FLOAT32,),
    "name": (TEXT, TEXT, _text(pa.large_string())),
    "city": (TEXT, _text(pa.dictionary(pa.int32(), pa.string()))),
    "ok": (BOOLEAN,),
    "born": (DATE,),
    "opens": (TIME, COARSE_TIME),
    "ts": tuple(map(_timestamp, ("s", "ms", "us", "ns"))),
    "seen": (TIMESTAMP, _timestamp("ms", "UTC"), _timestamp("us", "UTC")),
    "bytes": (BLOB,),
    "tags": (LIST,),
    "spot": (STRUCT,),
}
