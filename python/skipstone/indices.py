"""How to say which index is wanted, and what is told of one."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

__all__ = ["IndexConfig", "IndexDescription"]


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
