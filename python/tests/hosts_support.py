"""Tables and random filters for the tests of hosts. SKIPSTONE_HOST_SEEDS=0..200 draws more."""

import datetime as dt
import math
import os
import random
import struct
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import skipstone

_first, _last = map(int, os.environ.get("SKIPSTONE_HOST_SEEDS", "0..3").split(".."))
SEEDS = range(_first, _last)
FILTERS_A_SEED = 50

NAN, INF = math.nan, math.inf
ODD_NAN = struct.unpack("<d", struct.pack("<Q", 0xFFFC_0000_0000_0000))[0]
FLOATS = [-NAN, ODD_NAN, -INF, -2.5, -0.0, 0.0, 0.1, 1.0, 1.5, 300.0, INF, NAN]
TEXTS = ["", "%", "A", "a", "a\n", "a%b", "a'b", "a\\b", "a_b", "ab", "abc", "aéb", "b" * 80, "é"]
BYTES = [b"", b"\x00", b"a", b"ab", b"a\xff", b"a\xff\x00", b"b", b"\xff"]
SECONDS = [-86_400, -1, 0, 1, 86_400, 1_700_000_000]
MOMENTS = [dt.datetime(1970, 1, 1) + dt.timedelta(seconds=s) for s in SECONDS]
FINE_MOMENTS = sorted([*MOMENTS, *(m + dt.timedelta(milliseconds=500) for m in MOMENTS)])
ZONED = [m.replace(tzinfo=dt.timezone.utc) for m in FINE_MOMENTS]
DATES = sorted({m.date() for m in MOMENTS})
DECIMALS = [Decimal(d) for d in ("-999.99", "-1.5", "0", "0.01", "1", "1.5", "999.99")]

# Each column's kind, its type, and its values in order. Columns of a kind can be compared.
COLUMNS = {
    "f64": ("float", pa.float64(), FLOATS),
    "g64": ("float", pa.float64(), FLOATS),
    "f32": ("float", pa.float32(), FLOATS),
    "i8": ("integer", pa.int8(), [-128, -1, 0, 1, 2, 127]),
    "i32": ("integer", pa.int32(), [-300, -1, 0, 1, 2, 300]),
    "i64": ("integer", pa.int64(), [-(2**63), -1, 0, 1, 2**53 + 1, 2**63 - 1]),
    "u8": ("integer", pa.uint8(), [0, 1, 2, 255]),
    "u64": ("integer", pa.uint64(), [0, 1, 300, 2**63, 2**64 - 1]),
    "dec": ("decimal", pa.decimal128(5, 2), DECIMALS),
    "wide": ("decimal", pa.decimal128(20, 4), [*DECIMALS, Decimal("1000.0001")]),
    "text": ("text", pa.string(), TEXTS),
    "large": ("text", pa.large_string(), TEXTS),
    "coded": ("text", pa.dictionary(pa.int32(), pa.string()), TEXTS),
    "bytes": ("bytes", pa.binary(), BYTES),
    "pair": ("bytes", pa.binary(2), [b"a\x00", b"ab", b"a\xff"]),
    "flag": ("flag", pa.bool_(), [False, True]),
    "day": ("moment", pa.date32(), DATES),
    "ts_s": ("moment", pa.timestamp("s"), MOMENTS),
    "ts_ns": ("moment", pa.timestamp("ns"), FINE_MOMENTS),
    "paris": ("zoned", pa.timestamp("ms", "Europe/Paris"), ZONED),
    "utc": ("zoned", pa.timestamp("ms", "UTC"), ZONED),
    "time_s": ("time", pa.time32("s"), [dt.time(0), dt.time(0, 0, 1), dt.time(23, 59, 59)]),
    "time_us": ("time", pa.time64("us"), [dt.time(0), dt.time(0, 0, 1, 5), dt.time(12)]),
    "span": ("span", pa.duration("ms"), [dt.timedelta(seconds=s) for s in SECONDS]),
}
# The field `x` of the struct `nest`.
NESTED = "nest.x"
KINDS = {NESTED: "float", **{name: kind for name, (kind, _, _) in COLUMNS.items()}}


def edge_table(seed, rows=96):
    """Runs of neighbouring values with a few strays, so that zones skip, trust and recheck."""
    rng = random.Random(seed)

    def draw(values):
        drawn = []
        while len(drawn) < rows:
            at = rng.randrange(len(values))
            near = rng.choices([values[at : at + 1], values[at : at + 3], [None]], [3, 5, 1])[0]
            for _ in range(rng.randint(3, 12)):
                drawn.append(rng.choice([*values, None, None] if rng.random() < 0.1 else near))
        return drawn[:rows]

    columns = {name: pa.array(draw(values), type) for name, (_, type, values) in COLUMNS.items()}
    absent = pa.array([rng.random() < 0.1 for _ in range(rows)])
    nest = pa.StructArray.from_arrays([pa.array(draw(FLOATS), pa.float64())], ["x"], mask=absent)
    return pa.table({"id": range(rows), **columns, "nest": nest})


def any_column(rng):
    """Floats come up most, as the hosts differ most on them."""
    return rng.choice(["f64", "f32", NESTED] if rng.random() < 0.3 else list(KINDS))


def comparable(rng, name):
    """A column of the same kind, or now and then another kind of number."""
    numbers = {"float", "integer", "decimal"}
    kinds = numbers if KINDS[name] in numbers and rng.random() < 0.25 else {KINDS[name]}
    return rng.choice([other for other, kind in KINDS.items() if kind in kinds])


def type_and_values(name):
    _, type, values = COLUMNS["f64" if name == NESTED else name]
    return (type.value_type if pa.types.is_dictionary(type) else type), values


def some_values(rng, values):
    """An IN list: empty, short or long, and sometimes with NULL."""
    return rng.choices(values, k=rng.choice([0, 1, 2, 3, 9])) + [None] * (rng.random() < 0.25)


def by_name(function):
    """`pc.and_` and `pc.or_` make expressions that name no function."""
    return lambda *arguments: pc.Expression._call(function, list(arguments))


def record_scanners(monkeypatch):
    """A list that gains every scanner that is made from now on."""
    made, make = [], skipstone.Dataset.scanner

    def scanner(*args, **options):
        made.append(make(*args, **options))
        return made[-1]

    monkeypatch.setattr(skipstone.Dataset, "scanner", scanner)
    return made
