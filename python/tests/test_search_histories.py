"""Seeded histories, after each step of which searches must agree with a plain model."""

import os
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from search_model import COLUMNS, Model, draw_query, draw_text, draw_words
from skipstone.query import BooleanQuery, MatchQuery, Occur, PhraseQuery

SEEDS = range(*map(int, os.environ.get("SKIPSTONE_SEEDS", "0..8").split("..")))
SCHEMA = pa.schema({"id": pa.int64(), "body": pa.string(), "tags": pa.list_(pa.string())})
FILTERS = {None: lambda _: True, "id % 3 = 1": lambda id: id % 3 == 1, "id > 150": (150).__lt__}


def draw_rows(rng, first):
    def tags():
        return None if rng.random() < 0.1 else [draw_text(rng, 3) for _ in range(rng.randrange(3))]

    ids = range(first, first + rng.randint(1, 150))
    return pa.Table.from_pylist(
        [{"id": id, "body": draw_text(rng), "tags": tags()} for id in ids], SCHEMA
    )


def change(rng, ds, first_id):
    defer = {"defer_indexes": rng.random() < 0.3}
    some = f"id % {rng.randint(2, 9)} = 0 AND id < {rng.randrange(first_id)}"
    step = rng.choice(["append", "append", "delete", "update", "compact", "optimize", "index"])
    if step == "append":
        ds.insert(draw_rows(rng, first_id), **defer)
    elif step == "delete":
        ds.delete(rng.choice([some, "matches(body, 'desk OR rare -cafe')"]))
    elif step == "update":
        ds.update({"body": f"'{' '.join(draw_words(rng, 4))}'"}, some)
    elif step == "compact":
        ds.optimize.compact_files(target_rows_per_fragment=rng.choice([90, 5000]), **defer)
    elif step == "optimize":
        ds.optimize.optimize_indices()
    else:
        ds.create_scalar_index(rng.choice(COLUMNS), "INVERTED", with_position=rng.random() < 0.5)


def check_query(rng, ds, rows, model):
    query = draw_query(rng, rng.choice([["body"], ["tags"], COLUMNS]))
    filter = rng.choice(list(FILTERS))
    pairs = zip(rows, model.scores(query), strict=True)
    expected = {row["id"]: it for row, it in pairs if it is not None and FILTERS[filter](row["id"])}

    how = {"columns": ["id"], "filter": filter, "full_text_query": query, "with_row_address": True}
    found = ds.to_table(**how).to_pylist()
    assert {row["id"]: row["_score"] for row in found} == pytest.approx(expected, abs=1e-4), query
    assert found == sorted(found, key=lambda row: (-row["_score"], row["_rowaddr"]))
    assert ds.scanner(**how).count_rows() == len(found)
    assert ds.to_table(**how, use_scalar_index=False).to_pylist() == found, query
    for offset, limit in [(0, 1), (2, 7)]:
        page = ds.to_table(**how, offset=offset, limit=limit).to_pylist()
        assert page == found[offset : offset + limit], (query, filter)


def check_sql(rng, ds, rows, model):
    needed, either, other, excluded = (
        rng.choice(["disk", "full", "Café", "runs"]) for _ in range(4)
    )
    phrase = " ".join(["disk", *draw_words(rng, 2)])
    typed = f'{needed} "{phrase}" OR {either} -"{excluded} {other}"'
    parts = [
        (Occur.MUST, MatchQuery(needed, "body")),
        (Occur.MUST, PhraseQuery(phrase, "body") | MatchQuery(either, "body")),
        (Occur.MUST_NOT, PhraseQuery(f"{excluded} {other}", "body")),
    ]
    scores = model.scores(BooleanQuery(parts))
    truths = {
        row["id"]: None if row["body"] is None else bool(it)
        for row, it in zip(rows, scores, strict=True)
    }

    def ids(sql, **options):
        return ds.sql(sql, [typed], **options).to_table()["id"].to_pylist()

    for test, truth in [("", True), ("NOT", False)]:
        found = ids(f"SELECT id FROM t WHERE {test} matches(body, $1)")
        assert sorted(found) == sorted(id for id in truths if truths[id] is truth), typed
    found = ids("SELECT id FROM t WHERE matches(body, $1) IS NULL")
    assert sorted(found) == sorted(id for id in truths if truths[id] is None)
    where = rng.choice(["", "WHERE matches(body, $1)", "WHERE id % 2 = 0"])
    nulls = rng.choice(["NULLS FIRST", "NULLS LAST"])
    top = f"SELECT id FROM t {where} ORDER BY score(body, $1) DESC {nulls}{rng.choice(['', ', id DESC'])} LIMIT {rng.choice([3, 40])}"
    assert ids(top) == ids(top, use_scalar_index=False), (top, typed)

    typed = f'{needed} OR -"{excluded} {other}"'
    has, barred = model.scores(parts[0][1]), model.scores(parts[2][1])
    passing = [row for row, a, b in zip(rows, has, barred, strict=True) if a or not b]
    found = ids("SELECT id FROM t WHERE matches(body, $1) ORDER BY id")
    assert found == sorted(row["id"] for row in passing if row["body"] is not None), typed

    typed = " ".join(draw_words(rng, 2, 1))
    words = {row["id"]: set(re.findall(r"\w+", row["body"] or "")) for row in rows}
    found = ids("SELECT id FROM t WHERE contains_tokens(body, $1) ORDER BY id")
    assert found == sorted(id for id in words if words[id] >= set(typed.split())), typed


@pytest.mark.parametrize("seed", SEEDS)
def test_searches_agree_with_the_model(here, seed):
    rng = random.Random(seed)
    if seed % 4 == 0:
        pq.write_table(draw_rows(rng, 0), "lake/a.parquet")
        ds = skipstone.adopt("lake", "table")
    else:
        ds = skipstone.write_dataset(draw_rows(rng, 0), "table", max_rows_per_file=60)
    for column in rng.choice([[], ["body"], COLUMNS, COLUMNS]):
        ds.create_scalar_index(column, "INVERTED", with_position=rng.random() < 0.5)
    for step in range(1, 8):
        change(rng, ds, 150 * step)
        rows = ds.to_table().to_pylist()
        model = Model(rows)
        for _ in range(5):
            check_query(rng, ds, rows, model)
        check_sql(rng, ds, rows, model)
    assert ds.verify()["problems"] == []
