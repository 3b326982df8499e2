"""An index to build, from the arguments of `create_scalar_index`."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from . import _lance
from ._arguments import names
from .indices import IndexConfig

# They tune how Lance builds an inverted index.
BUILD_TUNING = ("format_version", "memory_limit", "num_workers")


class NewIndex(NamedTuple):
    """An index to build, as the engine takes it."""

    keys: list[str]
    kind: str
    name: str | None
    replace: bool
    parameters: str

    @staticmethod
    def of(
        column: str | Sequence[str],
        index_type: str | IndexConfig,
        name: str | None,
        replace: bool,
        options: Mapping[str, Any],
    ) -> NewIndex:
        """`index_type` may be Lance's own `IndexConfig` too."""
        if not isinstance(index_type, str):
            if not hasattr(index_type, "parameters"):
                raise TypeError(f"index_type is a string or an IndexConfig, not {index_type!r}")
            options = {**(index_type.parameters or {}), **options}
            index_type = index_type.index_type
        return NewIndex(names(column), index_type, name, replace, kind_options(options))


def kind_options(options: Mapping[str, Any]) -> str:
    """The options that a kind parses, as JSON."""
    given = {
        name: value
        for name, value in _lance.own(options).items()
        # For this one, `None` is no limit.
        if name not in BUILD_TUNING and (value is not None or name == "max_token_length")
    }
    if "probability" in given:
        given["false_positive_rate"] = given.pop("probability")
    return json.dumps(given)
