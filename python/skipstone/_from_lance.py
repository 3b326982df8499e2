"""Copying a Lance dataset."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from typing import Any

from ._arguments import Location
from ._dataset import Dataset
from ._write import write_dataset
from .errors import InvalidInputError, NotFoundError

INVERTED_OPTIONS = """
    ascii_folding base_tokenizer custom_stop_words document_granularity language lower_case
    max_ngram_length max_token_length min_ngram_length prefix_only remove_stop_words stem
    with_position
""".split()  # noqa: SIM905


def from_lance(source: Any, uri: Location, **options: Any) -> Dataset:
    """Copy one version of a Lance dataset, or the latest at a path, to a table at `uri`.

    Its scalar indexes are rebuilt, and a warning names whatever is left behind.
    `options` are those of `write_dataset`.
    """
    try:
        import lance
    except ImportError as error:
        raise ImportError("from_lance needs pylance: pip install 'skipstone[lance]'") from error
    if isinstance(source, str | os.PathLike):
        try:
            source = lance.dataset(
                os.fspath(source), storage_options=options.get("storage_options")
            )
        except ValueError as error:
            raise NotFoundError(f"cannot open the Lance dataset `{source}`: {error}") from error
    copied = write_dataset(source.scanner(blob_handling="all_binary"), uri, **options)
    if lost := [*_rebuild_indexes(source, copied), *_left_behind(source)]:
        warnings.warn(f"not copied from Lance: {'; '.join(lost)}", stacklevel=2)
    return copied


def _rebuild_indexes(source: Any, copied: Dataset) -> Iterator[str]:
    """Yields those that cannot be rebuilt."""
    for index in source.describe_indices():
        try:
            # Lance quotes the names that need it.
            columns = [name.replace("`", "") for name in index.field_names]
            options = _options(source, index)
            copied.create_scalar_index(columns, index.index_type, index.name, **options)
        except (InvalidInputError, NotImplementedError) as error:
            yield f"the index `{index.name}` ({error})"


def _options(source: Any, index: Any) -> dict[str, Any]:
    if index.index_type == "Json":
        return {"path": index.details["path"]}
    if index.index_type == "Inverted":
        # The details lack the custom stop words, which only the segments have.
        segments = source.stats.index_stats(index.name)["indices"]
        given = index.details | (segments[0]["params"] if segments else {})
        return {name: given[name] for name in INVERTED_OPTIONS if name in given}
    if index.index_type == "BloomFilter":
        segments = source.stats.index_stats(index.name)["indices"]
        return {"probability": min((one["probability"] for one in segments), default=None)}
    return {}


def _left_behind(source: Any) -> Iterator[str]:
    if others := len(source.versions()) - 1:
        yield f"{others} other version{'s' * (others > 1)}"
    for kind, names in [("tag", source.tags.list()), ("branch", source.branches.list())]:
        yield from (f"the {kind} `{name}`" for name in names)
    if source.has_stable_row_ids:
        yield "the stable row ids"
