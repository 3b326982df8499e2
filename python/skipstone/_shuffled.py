"""A table's rows in a random order, for training."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from . import _frames
from ._arguments import Columns, count, outputs, positive
from ._snapshot import Snapshot
from .errors import InvalidInputError

# Odd, and with its bits mixed, so that neighbouring seeds share no epoch.
EPOCH_STEP = 0x9E3779B97F4A7C15


@dataclass
class Shuffled:
    """From `Dataset.shuffled`. Each iteration is one pass, in the order of its seed and epoch."""

    _snapshot: Snapshot
    batch_size: int
    columns: Columns
    filter: str | None
    seed: int
    rank: int
    world_size: int
    drop_last: bool
    buffer_bytes: int | None
    epoch: int = 0

    def __post_init__(self) -> None:
        positive("batch_size", self.batch_size)
        if count("rank", self.rank) >= positive("world_size", self.world_size):
            raise InvalidInputError(f"rank must be below world_size, and is {self.rank}")

    def set_epoch(self, epoch: int) -> None:
        """Choose another order for the next passes."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return self.part(0, 1)

    def part(self, worker: int, workers: int) -> Iterator[pa.RecordBatch]:
        """The batches of one of several `workers` that share this rank's rows."""
        how = {
            "seed": (operator.index(self.seed) + self.epoch * EPOCH_STEP) % 2**64,
            "shard": self.rank * workers + worker,
            "shards": self.world_size * workers,
            "batch_size": self.batch_size,
            "drop_last": self.drop_last,
            "buffer_bytes": self.buffer_bytes and count("buffer_bytes", self.buffer_bytes),
        }
        scanner = self._snapshot.table.scanner(outputs(self.columns), False, False)
        batches = (scanner if self.filter is None else scanner.filter(self.filter)).shuffled(how)
        schema = _frames.without_range(pa.schema(batches.schema()))
        return (_frames.restored(pa.record_batch(it), schema) for it in iter(batches.next, None))
