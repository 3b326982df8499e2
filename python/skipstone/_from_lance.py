"""Copying a Lance dataset."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from typing import Any

from ._arguments import Location
from ._dataset import Dataset
from ._write import write_dataset
from .errors import NotFoundError


def from_lance(source: Any, uri: Location, **options: Any) -> Dataset:
    """Copy one version of a Lance dataset, or the latest at a path, to a table at `uri`.

    A warning names whatever is left behind. `options` are those of `write_dataset`.
    """
    try:
        import lance
    except ImportError as error:
        raise ImportError("from_lance needs pylance: pip install 'skipstone[lance]'") from error
    if isinstance(source, str | os.PathLike):
        try:
            source = lance.dataset(os.fspath(source))
        except ValueError as error:
            raise NotFoundError(f"cannot open the Lance dataset `{source}`: {error}") from error
    copied = write_dataset(source.scanner(blob_handling="all_binary"), uri, **options)
    if lost := list(_left_behind(source)):
        warnings.warn(f"not copied from Lance: {'; '.join(lost)}", stacklevel=2)
    return copied


def _left_behind(source: Any) -> Iterator[str]:
    for index in source.describe_indices():
        # Every column has a zone map here.
        if index.index_type.lower() != "zonemap":
            yield f"the {index.index_type} index `{index.name}` on {', '.join(index.field_names)}"
    if others := len(source.versions()) - 1:
        yield f"{others} other version{'s' * (others > 1)}"
    for kind, names in [("tag", source.tags.list()), ("branch", source.branches.list())]:
        yield from (f"the {kind} `{name}`" for name in names)
    if source.has_stable_row_ids:
        yield "the stable row ids"
