"""How to say which index is wanted, and what is told of one."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

__all__ = ["IndexConfig", "IndexDescription", "IndexProgress"]


@dataclass
class IndexConfig:
    """A kind of index with its options, which `create_scalar_index` takes in place of the kind."""

    index_type: str
    parameters: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class IndexDescription:
    """One secondary index, from `Dataset.describe_indices`. `details` has the options it was given."""

    name: str
    index_type: str
    field_names: list[str]
    num_rows_indexed: int
    total_size_bytes: int
    details: dict[str, Any]


@dataclass(frozen=True)
class IndexProgress:
    """What a `progress_callback` hears. The `event` is `start`, `progress` or `complete`."""

    event: str
    stage: str
    completed: int
    total: int | None
    unit: str = "rows"

    @property
    def fraction(self) -> float | None:
        """The share that is done, if there is anything to do."""
        return min(self.completed / self.total, 1.0) if self.total else None
