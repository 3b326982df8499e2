"""The `logs` table: words in a Zipf distribution, and JSON with rare keys and mixed types."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

ROWS_PER_FILE = 500_000
START_US = 1_767_225_600_000_000  # 2026-01-01T00:00:00
STEP_US = 500_000
SERVICES = ["gateway", "search", "cart", "billing", "mailer", "auth", "media", "ledger"]
OPENINGS = [
    "Request served",
    "Cache miss for",
    "Retrying upload of",
    "Connection refused by",
    "Payment declined:",
]
SYLLABLES = ["ba", "de", "ki", "lo", "mu", "na", "pe", "ri", "so", "tu", "va", "ze"]
WORDS = 12**5


def vocabulary() -> pa.Array:
    """The word of rank n spells n in base 12, so `bababababa` is the commonest."""
    ranks = np.arange(WORDS)
    return join(*(pa.array(SYLLABLES).take(ranks // 12**place % 12) for place in range(5)))


def join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def logs(first: int, rows: int, words: pa.Array, rng: np.random.Generator) -> pa.Table:
    def text(numbers: np.ndarray) -> pa.Array:
        return pc.cast(pa.array(numbers), pa.string())

    def word() -> pa.Array:
        return words.take((rng.zipf(1.15, rows) - 1) % WORDS)

    def sometimes(share: float, part: pa.Array | str) -> pa.Array:
        return pc.if_else(pa.array(rng.random(rows) < share), part, "")

    ids = np.arange(first, first + rows, dtype=np.int64)
    opening = pa.array(OPENINGS).take(rng.choice(5, rows, p=[0.7, 0.2, 0.08, 0.0199, 0.0001]))
    tail = sometimes(0.3, join(", then ", word(), " ", word(), " ", word()))
    message = join(opening, " ", word(), " ", word(), " (", word(), ")", tail)
    status = text(rng.choice([200, 404, 500, 503], rows, p=[0.95, 0.04, 0.0099, 0.0001]))
    # One old client sends its duration as a string.
    duration = text(np.round(rng.lognormal(3, 1.2, rows), 1))
    duration = pc.if_else(pa.array(rng.random(rows) < 0.001), join('"', duration, '"'), duration)
    attributes = join(
        '{"user":{"id":', text(rng.integers(0, 2_000_000, rows)), ',"plan":"',
        pa.array(["free", "team", "enterprise"]).take(rng.choice(3, rows, p=[0.9, 0.09, 0.01])),
        '"},"http":{"status":', status, ',"path":"/', word(), '"},"duration_ms":', duration,
        ',"build":', text(4000 + ids // 150_000),
        sometimes(0.1, join(',"tags":["', word(), '","', word(), '"]')),
        sometimes(0.02, join(',"flag_', text(rng.integers(0, 3000, rows)), '":true')), "}",
    )  # fmt: skip
    return pa.table(
        {
            "id": ids,
            "ts": pa.array(
                START_US + ids * STEP_US - rng.integers(0, 30_000_000, rows), pa.timestamp("us")
            ),
            "service": pa.array(SERVICES).take(rng.integers(0, len(SERVICES), rows)),
            "message": message,
            "attributes": attributes.cast(pa.json_()),
        }
    )


def generate(folder: Path, rows: int) -> None:
    rng = np.random.default_rng(1)
    words = vocabulary()
    for number, first in enumerate(range(0, rows, ROWS_PER_FILE)):
        table = logs(first, min(ROWS_PER_FILE, rows - first), words, rng)
        pq.write_table(table, folder / f"part-{number:04}.parquet")
