"""How to say which index is wanted."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

__all__ = ["IndexConfig"]


@dataclass
class IndexConfig:
    """A kind of index with its options, which `create_scalar_index` takes in place of the kind."""

    index_type: str
    parameters: dict[str, Any] = field(default_factory=dict)
