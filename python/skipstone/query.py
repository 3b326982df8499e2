"""Full-text queries, for the `full_text_query` of a scanner. They combine with `&` and `|`."""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from typing import Any

from . import _lance
from ._arguments import count
from .errors import InvalidInputError

__all__ = [
    "BooleanQuery",
    "BoostQuery",
    "DocumentGranularity",
    "FullTextOperator",
    "FullTextQuery",
    "FullTextQueryType",
    "MatchQuery",
    "MultiMatchQuery",
    "Occur",
    "PhraseQuery",
]


class FullTextQueryType(Enum):
    """What `query_type` gives."""

    MATCH = "match"
    MATCH_PHRASE = "match_phrase"
    BOOST = "boost"
    MULTI_MATCH = "multi_match"
    BOOLEAN = "boolean"


class FullTextOperator(Enum):
    """Whether a row needs all of a query's words, or any."""

    AND = "AND"
    OR = "OR"


class DocumentGranularity(str, Enum):
    """What Lance takes for one text of a list. Here that is always the row."""

    ROW = "row"
    LIST_ELEMENT = "list_element"


class Occur(Enum):
    """What a part of a `BooleanQuery` asks of a row."""

    SHOULD = "SHOULD"
    MUST = "MUST"
    MUST_NOT = "MUST_NOT"


class FullTextQuery(abc.ABC):
    """Any of the queries."""

    @abc.abstractmethod
    def query_type(self) -> FullTextQueryType:
        """Which it is."""

    @abc.abstractmethod
    def _encoded(self) -> dict[str, Any]:
        """As the engine takes it."""

    def __and__(self, other: FullTextQuery) -> FullTextQuery:
        return BooleanQuery([(Occur.MUST, self), (Occur.MUST, other)])

    def __or__(self, other: FullTextQuery) -> FullTextQuery:
        return BooleanQuery([(Occur.SHOULD, self), (Occur.SHOULD, other)])


def _encoded(query: FullTextQuery) -> dict[str, Any]:
    if not isinstance(query, FullTextQuery):
        raise TypeError(f"expected a query of `skipstone.query`, not {type(query)}")
    return query._encoded()


def _factor(name: str, value: float) -> float:
    if not math.isfinite(value):
        raise InvalidInputError(f"{name} must be finite, and is {value}")
    return float(value)


def _distance(name: str, value: int) -> int:
    return min(count(name, value), 2**31)


@dataclass
class MatchQuery(FullTextQuery):
    """Some words. A row's score is the sum of theirs.

    Args:
        query: The words.
        column: A column or `parent.field`, or `None` for all that have an inverted index.
        boost: Multiplies the score.
        fuzziness: By how many characters a term may differ. `None` is 1 from three characters on,
            and 2 from six.
        max_expansions: How many terms such a word stands for at most.
        operator: Whether a row needs all the words, or any.
        prefix_length: How many first characters of such a word must not differ.
    """

    query: str
    column: str | None
    _: KW_ONLY
    boost: float = 1.0
    fuzziness: int | None = 0
    max_expansions: int = 50
    operator: FullTextOperator = FullTextOperator.OR
    prefix_length: int = 0
    document_granularity: DocumentGranularity | None = None

    def query_type(self) -> FullTextQueryType:
        return FullTextQueryType.MATCH

    def _encoded(self) -> dict[str, Any]:
        _lance.own({"document_granularity": self.document_granularity})
        fields = {
            "text": self.query,
            "column": self.column,
            "operator": FullTextOperator(self.operator).value,
            "boost": _factor("boost", self.boost),
            "fuzziness": None if self.fuzziness is None else _distance("fuzziness", self.fuzziness),
            "max_expansions": count("max_expansions", self.max_expansions),
            "prefix_length": count("prefix_length", self.prefix_length),
        }
        return {"match": fields}


@dataclass
class PhraseQuery(FullTextQuery):
    """Words in order, with up to `slop` others between each two."""

    query: str
    column: str | None
    _: KW_ONLY
    slop: int = 0
    document_granularity: DocumentGranularity | None = None

    def query_type(self) -> FullTextQueryType:
        return FullTextQueryType.MATCH_PHRASE

    def _encoded(self) -> dict[str, Any]:
        _lance.own({"document_granularity": self.document_granularity})
        slop = _distance("slop", self.slop)
        return {"phrase": {"text": self.query, "column": self.column, "slop": slop}}


@dataclass
class BoostQuery(FullTextQuery):
    """The rows of `positive`, with the score of `negative` times `negative_boost` taken off."""

    positive: FullTextQuery
    negative: FullTextQuery
    _: KW_ONLY
    negative_boost: float = 0.5

    def query_type(self) -> FullTextQueryType:
        return FullTextQueryType.BOOST

    def _encoded(self) -> dict[str, Any]:
        sides = {"positive": _encoded(self.positive), "negative": _encoded(self.negative)}
        return {"boost": sides | {"negative_boost": _factor("negative_boost", self.negative_boost)}}


@dataclass
class MultiMatchQuery(FullTextQuery):
    """The same words in several columns. A row has its best score, each times the column's boost."""

    query: str
    columns: Sequence[str]
    _: KW_ONLY
    boosts: Sequence[float] | None = None
    operator: FullTextOperator = FullTextOperator.OR

    def __post_init__(self) -> None:
        if isinstance(self.columns, str):
            self.columns = [self.columns]
        if self.boosts is not None and len(self.boosts) != len(self.columns):
            counts = f"{len(self.boosts)} for {len(self.columns)}"
            raise InvalidInputError(f"expected as many boosts as columns, not {counts}")

    def query_type(self) -> FullTextQueryType:
        return FullTextQueryType.MULTI_MATCH

    def _encoded(self) -> dict[str, Any]:
        boosts = [1.0] * len(self.columns) if self.boosts is None else self.boosts
        queries = (
            MatchQuery(self.query, column, boost=boost, operator=self.operator)
            for column, boost in zip(self.columns, boosts, strict=True)
        )
        return {"best": list(map(_encoded, queries))}


@dataclass
class BooleanQuery(FullTextQuery):
    """A row matches every MUST and no MUST_NOT, and one SHOULD unless there is a MUST.

    Its score is the sum of those that it matches.
    """

    queries: Sequence[tuple[Occur, FullTextQuery]]

    def query_type(self) -> FullTextQueryType:
        return FullTextQueryType.BOOLEAN

    def _encoded(self) -> dict[str, Any]:
        parts: dict[str, list[Any]] = {occur.value.lower(): [] for occur in Occur}
        for occur, query in self.queries:
            parts[Occur(occur).value.lower()].append(_encoded(query))
        return {"boolean": parts}
