"""The forms that a full-text query may have, and the terms of a text."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from . import _native
from ._arguments import names
from ._new_index import kind_options
from .query import FullTextQuery, MatchQuery, PhraseQuery, _encoded

FullTextArgument: TypeAlias = str | Mapping[str, Any] | FullTextQuery | None


class FtsToken(NamedTuple):
    """A term, and its distance in words from the first."""

    text: str
    position: int


def tokenize(query: str, **options: Any) -> list[FtsToken]:
    """The terms that an inverted index with these `options` makes of the text `query`."""
    terms = _native.tokenize(query, kind_options(options))
    return [FtsToken(text, position - terms[0][1]) for text, position in terms]


def encoded(query: str | Mapping[str, Any] | FullTextQuery) -> str:
    """`query` as the engine takes it."""
    if isinstance(query, str):
        query = {"query": query}
    if isinstance(query, Mapping):
        if not isinstance(query.get("query"), str) or not set(query) <= {"query", "columns"}:
            raise TypeError(f"expected a text as `query`, and perhaps `columns`, not {query}")
        columns: list[str | None] = [*names(query.get("columns"))] or [None]
        tree = {"best": [_encoded(_plain(query["query"], column)) for column in columns]}
    else:
        tree = _encoded(query)
    return json.dumps(tree)


def _plain(text: str, column: str | None) -> FullTextQuery:
    if len(text) > 1 and text[0] == text[-1] == '"':
        return PhraseQuery(text[1:-1], column)
    return MatchQuery(text, column)
