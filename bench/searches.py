"""Full-text searches of `logs`, and how each engine's users would write them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.dataset
from logs import SYLLABLES
from measure import folder_bytes

COLUMNS = ["id", "service", "message"]
STOP_WORDS = ["by", "for", "of", "then"]
"""Those that the messages have."""

Result: TypeAlias = pa.Table | list[tuple[int, float]] | int
Searcher: TypeAlias = Callable[["Search"], Callable[[], Result]]


@dataclass(frozen=True)
class Search:
    """Gives the ids and scores of the best rows, or without a `limit` a count."""

    name: str
    any_of: str = ""
    all_of: str = ""
    phrase: str = ""
    without: str = ""
    service: str = ""
    ids: range | None = None
    limit: int | None = 10

    @property
    def filter(self) -> str | None:
        if self.ids:
            return f"id >= {self.ids.start} AND id < {self.ids.stop}"
        return f"service = '{self.service}'" if self.service else None


def words(*ranks: int) -> str:
    """The words that are so far down the list of the commonest."""
    spelled = ("".join(SYLLABLES[rank // 12**place % 12] for place in range(5)) for rank in ranks)
    return " ".join(spelled)


SEARCHES = [
    Search("rare", any_of=words(200_000)),
    Search("uncommon", any_of=words(500)),
    Search("common", any_of=words(0)),
    Search("commonest", any_of="served"),
    Search("any_of_two", any_of=words(0, 1)),
    Search("any_of_four", any_of=words(3, 40, 900, 70_000)),
    Search("all_of_two", all_of=words(1, 30)),
    Search("all_of_three", all_of=f"retrying {words(2, 7)}"),
    Search("top_thousand", any_of=words(5, 100), limit=1000),
    Search("phrase_common", phrase="cache miss"),
    Search("phrase_of_words", phrase=words(0, 1)),
    Search("phrase_rare", phrase=f"declined {words(0)}"),
    Search("without_common", any_of=words(20), without=words(0)),
    Search("without_most", any_of=words(0), without="served"),
    Search("in_service", any_of=words(2, 50), service="auth"),
    Search("in_range", any_of=words(1), ids=range(600_000, 700_000)),
    Search("count_word", any_of=words(4), limit=None),
    Search("count_phrase", phrase=words(1, 0), limit=None),
]


def _module(engine: str) -> Any:
    """Skipstone takes Lance's calls, so the two share their code."""
    return __import__(engine)


def load(engine: str, source: Path, path: Path, repeats: int) -> None:
    """Writes the rows so many times over."""
    if engine != "tantivy":
        data = pa.concat_tables([pyarrow.dataset.dataset(source).to_table(COLUMNS)] * repeats)
        _module(engine).write_dataset(data, path).create_scalar_index("service", "BITMAP")


def index(engine: str, source: Path, path: Path, with_position: bool) -> int:
    """Builds the index and returns its bytes."""
    if engine == "tantivy":
        _index_in_tantivy(source, path)
        return folder_bytes(path)
    before = folder_bytes(path / "_indices")
    table = _module(engine).dataset(path)
    table.create_scalar_index("message", "INVERTED", with_position=with_position)
    return folder_bytes(path / "_indices") - before


def connect(engine: str, path: Path | str, **options: Any) -> Searcher:
    if engine == "tantivy":
        return _connect_to_tantivy(Path(path))
    table = _module(engine).dataset(path, **options)
    kinds = _module(engine).query

    def prepare(search: Search) -> Callable[[], Result]:
        if search.phrase:
            query = kinds.PhraseQuery(search.phrase, "message")
        else:
            operator = kinds.FullTextOperator.AND if search.all_of else kinds.FullTextOperator.OR
            query = kinds.MatchQuery(search.all_of or search.any_of, "message", operator=operator)
        if search.without:
            excluded = kinds.MatchQuery(search.without, "message")
            query = kinds.BooleanQuery(
                [(kinds.Occur.MUST, query), (kinds.Occur.MUST_NOT, excluded)]
            )
        how = {"full_text_query": query, "filter": search.filter, "prefilter": True}
        if search.limit is None:
            return lambda: table.scanner(columns=[], with_row_id=True, **how).count_rows()
        return lambda: table.to_table(columns=["id", "_score"], limit=search.limit, **how)

    return prepare


def _tantivy_index(path: Path) -> Any:
    from tantivy import Filter, Index, SchemaBuilder, TextAnalyzerBuilder, Tokenizer

    schema = SchemaBuilder()
    schema.add_integer_field("id", fast=True)
    schema.add_text_field("service", tokenizer_name="raw", index_option="basic")
    schema.add_text_field("message", tokenizer_name="english")
    analyzer = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase())
    analyzer = analyzer.filter(Filter.stemmer("english")).filter(Filter.custom_stopword(STOP_WORDS))
    path.mkdir(exist_ok=True)
    made = Index(schema.build(), str(path))
    made.register_tokenizer("english", analyzer.build())
    return made


def _index_in_tantivy(source: Path, path: Path) -> None:
    from tantivy import Document

    writer = _tantivy_index(path).writer(heap_size=2 << 30, num_threads=1)
    for batch in pyarrow.dataset.dataset(source).to_batches(columns=COLUMNS):
        for id, service, message in zip(*batch.to_pydict().values(), strict=True):
            document = Document(service=service, message=message)
            document.add_integer("id", id)
            writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


def _connect_to_tantivy(path: Path) -> Searcher:
    from tantivy import FieldType, Occur, Query

    opened = _tantivy_index(path)
    searcher = opened.searcher()

    def prepare(search: Search) -> Callable[[], Result]:
        text = search.any_of or " AND ".join(search.all_of.split()) or f'"{search.phrase}"'
        parts = [(Occur.Must, opened.parse_query(text, ["message"]))]
        if search.without:
            parts.append((Occur.MustNot, opened.parse_query(search.without, ["message"])))
        if search.service:
            service = Query.term_query(opened.schema, "service", search.service)
            parts.append((Occur.Must, Query.const_score_query(service, 0)))
        if search.ids:
            ends = (search.ids.start, search.ids.stop - 1)
            ids = Query.range_query(opened.schema, "id", FieldType.Integer, *ends)
            parts.append((Occur.Must, Query.const_score_query(ids, 0)))
        query = Query.boolean_query(parts) if len(parts) > 1 else parts[0][1]

        def best() -> Result:
            hits = searcher.search(query, search.limit, count=False).hits
            ids = searcher.fast_field_values("id", [address for _, address in hits])
            return [(id, score) for id, (score, _) in zip(ids, hits, strict=True)]

        return best if search.limit else lambda: searcher.search(query, 1, count=True).count

    return prepare
