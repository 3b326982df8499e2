"""Full-text search: its calls, the work that it saves, and Lance as a second opinion."""

import json
import pickle
import subprocess
from pydoc_data.topics import topics

import lance
import pyarrow as pa
import pytest
import skipstone
from skipstone import MatchQuery, PhraseQuery
from skipstone.errors import InvalidInputError

# Python's own manual.
PROSE = [" ".join(part.split()) for topic in topics.values() for part in topic.split("\n\n")]


@pytest.fixture
def notes(tmp_path):
    rows = {
        "id": [0, 1, 2, 3, 4],
        "title": ["Disks", "Memory", None, "Full moon", "Other"],
        "body": [
            "The disk is full",
            "Out of memory, disks running",
            None,
            "数据库很快",
            "full disk",
        ],
    }
    return skipstone.write_dataset(rows, tmp_path / "notes")


def ids(ds, query, **options):
    return ds.to_table(full_text_query=query, **options)["id"].to_pylist()


def column(ds, sql, parameters=None):
    return ds.sql(sql, parameters).to_table().column(0).to_pylist()


def prose_queries(kinds):
    def match(text, **options):
        return kinds.MatchQuery(text, "text", **options)

    must, should, must_not = kinds.Occur.MUST, kinds.Occur.SHOULD, kinds.Occur.MUST_NOT
    return [
        "exceptions raised while iterating",
        kinds.PhraseQuery("class definition", "text"),
        match("Dictionary"),
        match("naïve hashing of keys", boost=2.0),
        match("function arguments default", operator=kinds.FullTextOperator.AND),
        match("lamda", fuzziness=1),
        kinds.PhraseQuery("value of the expression", "text"),
        kinds.PhraseQuery("return value object", "text", slop=2),
        kinds.BoostQuery(match("string"), match("format")),
        kinds.MultiMatchQuery("assignment statement", ["text", "start"], boosts=[1.0, 1.5]),
        kinds.BooleanQuery(
            [(must, match("loop")), (should, match("else")), (must_not, match("while"))]
        ),
        match("import") & match("future"),
        match("generator") | match("coroutine"),
    ]


def test_matches_scores_and_order_are_lances_on_real_prose(tmp_path):
    rows = pa.table({"id": range(len(PROSE)), "text": PROSE, "start": [it[:40] for it in PROSE]})
    theirs = lance.write_dataset(rows, tmp_path / "theirs")
    for name in ["text", "start"]:
        theirs.create_scalar_index(name, "INVERTED", with_position=True)
    with pytest.warns(UserWarning, match="from Lance: 2 other versions$"):
        ours = skipstone.from_lance(theirs, tmp_path / "ours")
    for our, their in zip(prose_queries(skipstone.query), prose_queries(lance.query), strict=True):
        found = ours.to_table(["id", "_score"], full_text_query=our).to_pydict()
        expected = theirs.to_table(["id", "_score"], full_text_query=their).to_pydict()
        assert expected["id"], our
        assert found["_score"] == pytest.approx(expected["_score"], rel=1e-5, abs=1e-5), our
        by_id = [dict(zip(it["id"], it["_score"], strict=True)) for it in (found, expected)]
        assert by_id[0] == pytest.approx(by_id[1], rel=1e-5, abs=1e-5), our
        assert ids(ours, our, limit=5) == found["id"][:5]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"base_tokenizer": "whitespace", "remove_stop_words": False},
        {"base_tokenizer": "raw", "max_token_length": None, "stem": False},
        {"base_tokenizer": "ngram", "min_ngram_length": 2, "max_ngram_length": 4},
        {"base_tokenizer": "ngram", "prefix_only": True},
        {"base_tokenizer": "icu", "remove_stop_words": False},
        {"lower_case": False, "stem": False, "ascii_folding": False, "max_token_length": 6},
        {"custom_stop_words": ["object", "class"]},
        {"language": "French"},
        {"language": "Russian"},
    ],
    ids=str,
)
def test_tokens_are_lances(options):
    others = ["Les élèves mangeaient à Straße", "Книги и столы", "数据库很快 東京都に行く"]
    # Lance has other stop words beyond English, and its segmenter splits `a:b`.
    is_alike_in_english = "language" not in options and options.get("base_tokenizer") != "icu"
    for text in others + (PROSE[::20] if is_alike_in_english else []):
        ours, theirs = (it.tokenize(text, **options) for it in (skipstone, lance))
        assert [token.text for token in ours] == [token.text for token in theirs]


@pytest.mark.parametrize("tokenizer", [None, "simple", "whitespace"])
def test_contains_tokens_is_lances_whatever_the_index(tmp_path, tokenizer):
    rows = pa.table({"id": range(len(PROSE) + 1), "text": [*PROSE, None]})
    theirs = lance.write_dataset(rows, tmp_path / "theirs")
    ours = skipstone.write_dataset(rows, tmp_path / "ours")
    if tokenizer:
        ours.create_scalar_index("text", "INVERTED", base_tokenizer=tokenizer)
    for words in ["class", "Classes", "The", "is raised, a", "__init__", "lambda x", ""]:
        for filter in [f"{it} contains_tokens(text, '{words}')" for it in ["", "NOT"]]:
            found, expected = (it.to_table(["id"], filter=filter)["id"] for it in (ours, theirs))
            assert found.to_pylist() == expected.to_pylist(), filter
    rechecked = ours.scanner(filter="contains_tokens(text, 'lambda')").analyze()["rows_rechecked"]
    assert (rechecked < len(PROSE) / 20) == (tokenizer == "simple")


def test_from_lance_keeps_custom_stop_words(tmp_path):
    rows = pa.table({"id": [1, 2], "body": ["the disk", "full disk"]})
    theirs = lance.write_dataset(rows, tmp_path / "theirs")
    theirs.create_scalar_index("body", "INVERTED", custom_stop_words=["full"])
    with pytest.warns(UserWarning, match="from Lance: 1 other version$"):
        ours = skipstone.from_lance(theirs, tmp_path / "ours")
    assert (ids(ours, "the"), ids(ours, "full")) == ([1], [])


def test_ties_go_by_address_in_sql(tmp_path):
    texts = ["disk disk" if id % 100 == 99 else "disk full" for id in range(300)]
    ds = skipstone.write_dataset({"id": range(300), "b": texts}, tmp_path / "t")
    expected = sorted(range(300), key=lambda id: id % 100 != 99)
    statements = [
        "SELECT id FROM t WHERE matches(b, 'disk') ORDER BY score(b, 'disk') DESC",
        "SELECT * FROM (SELECT id, score(b, 'disk') AS s FROM t) scored ORDER BY -s",
    ]
    for _ in ["without an index", "with one"]:
        for sql in statements:
            assert column(ds, sql) == expected
            assert column(ds, f"{sql} LIMIT 6 OFFSET 1") == expected[1:7]
        ds.create_scalar_index("b", "INVERTED")


def test_the_forms_of_a_query(notes):
    with pytest.raises(InvalidInputError, match="no column has an inverted index"):
        ids(notes, "disk")
    assert ids(notes, MatchQuery("disk", "body")) == [0, 4, 1]
    notes.create_scalar_index("body", "INVERTED")
    notes.create_scalar_index("title", "FTS")
    assert ids(notes, "moon memory") == [1, 3]
    assert ids(notes, '"full disk"') == [4]
    assert ids(notes, {"query": "full", "columns": ["title"]}) == [3]
    assert ids(notes, "disk", order_by=["id"], filter="id > 0") == [1, 4]
    assert ids(notes, "disk", filter=pa.compute.field("id") > 0) == [4, 1]
    assert ids(notes, "disk", filter="_score > 1") == [0]
    assert notes.to_table(full_text_query="disk", with_row_id=True).schema == pa.schema(
        [*notes.schema, ("_score", pa.float32()), pa.field("_rowid", pa.uint64(), False)]
    )
    bare = notes.to_table(["id"], full_text_query="disk", disable_scoring_autoprojection=True)
    assert bare.to_pydict() == {"id": [0, 4, 1]}
    assert pickle.loads(pickle.dumps(notes.scanner(full_text_query="disk"))).count_rows() == 3
    assert [(it.name, it.index_type) for it in notes.describe_indices()] == [
        ("body_idx", "Inverted"),
        ("title_idx", "Inverted"),
    ]


def test_the_index_gives_the_tokenizer_wherever_its_column_is_searched(notes):
    statements = [
        "SELECT id FROM t WHERE matches(body, '很快')",
        "SELECT id FROM (SELECT id, body AS b FROM t ORDER BY id LIMIT 9) s WHERE matches(s.b, '很快')",
        "SELECT a.id FROM t a JOIN t b USING (id) WHERE score(b.body, '很快') > a.id - 3 AND a.id > 2",
        """WITH w AS (SELECT body, min(id) AS id FROM t GROUP BY body)
        SELECT a.id FROM w a JOIN w b USING (id) WHERE matches(b.body, '很快')""",
        "SELECT min(id) FROM t GROUP BY body HAVING matches(body, '很快 数据')",
        "SELECT id FROM t WHERE matches(coalesce(body, ''), '很快')",
        "SELECT id FROM t WHERE id IN (SELECT id FROM t WHERE matches(body, id || ' OR 很快') AND id = 3)",
    ]
    assert [column(notes, sql) for sql in statements] == [[]] * len(statements)
    notes.create_scalar_index("body", "INVERTED", base_tokenizer="icu")
    notes.insert({"id": [5], "title": ["x"], "body": ["x"]}, defer_indexes=True)
    for sql in statements:
        assert column(notes, sql) == [3], sql
    assert ids(notes, "很快", use_scalar_index=False) == [3]


def test_a_query_in_a_parameter_is_only_text(notes):
    sql = "SELECT id FROM t WHERE matches(body, ?)"
    assert column(notes, sql, ["x') OR true --"]) == []
    assert column(notes, sql, [None]) == []
    assert column(notes, sql, ["dis* -memory"]) == [0, 4]


def test_a_snippet_marks_the_hits(notes):
    assert column(notes, "SELECT snippet(body, 'run OR full') FROM t WHERE id < 3") == [
        "The disk is [full]",
        "Out of memory, disks [running]",
        None,
    ]
    assert column(notes, "SELECT snippet(body, 'disk', '<', '>', 1) FROM t WHERE id = 1") == [
        "…<disks>…"
    ]


def test_an_index_on_an_expression_ranks_it(notes):
    sql = "SELECT id FROM t ORDER BY score(title || ' ' || body, 'moon OR disk') DESC NULLS LAST LIMIT 2"
    expected = column(notes, sql)
    notes.create_scalar_index("title || ' ' || body", "INVERTED")
    assert column(notes, sql) == expected == [3, 0]
    assert "ranks them in the index" in notes.sql(sql).explain()


def test_wrong_calls_name_their_cause(notes):
    def index(column="body", **options):
        return lambda: notes.create_scalar_index(column, "INVERTED", **options)

    def search(query):
        return lambda: ids(notes, query)

    def sql(text):
        return lambda: column(notes, text)

    cases = [
        (index("id"), "which no inverted fits"),
        (index(language="Elvish"), "`Elvish` is no language"),
        (index(base_tokenizer="jieba/default"), "scripts without spaces icu"),
        (index(with_positions=True), "no option `with_positions`"),
        (index(min_ngram_length=0), "ascend from 1"),
        (index("snippet(body, 'x')"), "depends on the table's indexes"),
        (search(MatchQuery("x", "id")), "only text"),
        (search(MatchQuery("x", "bodie")), "did you mean `body`"),
        (search(MatchQuery("x", "body", boost=-1)), "a boost is from 0"),
        (search(PhraseQuery("x", "body", slop=-1)), "slop cannot be negative"),
        (search(MatchQuery("x", "body", boost=float("nan"))), "boost must be finite"),
        (index(document_granularity="list_element"), "searched as one text"),
        (lambda: notes.drop_index("bodi_idx"), "no index is called `bodi_idx`"),
        (search(skipstone.BooleanQuery([])), "at least one should or must"),
        (sql("SELECT matches(id, 'x') FROM t"), "does not take"),
        (sql("SELECT score(body, title) FROM t"), "must be a constant"),
        (sql("SELECT score(b, 'x') FROM (SELECT body b FROM t UNION SELECT 'x')"), "own column"),
    ]
    for call, message in cases:
        with pytest.raises(skipstone.SkipstoneError, match=message):
            call()


def test_the_work_that_is_saved(tmp_path):
    rows = range(150_000)
    texts = [f"common w{id % 7} v{id % 1000}" + " best" * (id == 140_000) for id in rows]
    ds = skipstone.write_dataset(
        {"id": rows, "kind": [id % 5 for id in rows], "text": texts}, tmp_path / "t"
    )
    ds.create_scalar_index("text", "INVERTED")
    ds.create_scalar_index("kind", "BITMAP")

    def work(sql):
        return skipstone.dataset(tmp_path / "t").sql(sql).analyze()

    for where in ["matches(text, 'w3 v17 OR v2* -best')", "NOT matches(text, 'w3') AND kind = 1"]:
        assert work(f"SELECT count(*) FROM t WHERE {where}")["data_bytes_read"] == 0
    phrase = work("""SELECT count(*) FROM t WHERE matches(text, '"w3 v17"')""")
    assert phrase["rows_rechecked"] == sum(id % 7 == 3 and id % 1000 == 17 for id in rows)

    top = "SELECT score(text, 'common') AS s FROM t WHERE matches(text, 'common') {} ORDER BY s DESC LIMIT 5"
    for where in ["", "AND kind = 3"]:
        done = work(top.format(where))
        assert (done["data_bytes_read"], done["rows_live"] - done["rows_skipped"]) == (0, 5)
    assert 5 <= work(top.format("AND id % 10 = 9"))["rows_rechecked"] <= 100
    advice = skipstone.dataset(tmp_path / "t", 1).advise(
        "SELECT * FROM t WHERE matches(text, 'v17')"
    )
    assert [step["kind"] for step in advice["steps"]] == ["inverted"]


def test_the_command_builds_and_searches(notes, command):
    def run(*arguments):
        return subprocess.run([command, *arguments], capture_output=True, check=True).stdout

    options = ["with_position=true", "custom-stop-words=disk,the", "max_token_length=none"]
    run(
        "index",
        "create",
        notes.uri,
        "body",
        "--type=inverted",
        *(f"--option={it}" for it in options),
    )
    sql = "SELECT count(*) AS n FROM t WHERE matches(body, 'disk is')"
    assert json.loads(run("sql", notes.uri, sql, "--format=json")) == {"n": 1}
    assert b"with_position=true" in run("index", "list", notes.uri)
