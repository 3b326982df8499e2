"""A plain model of full-text search, and seeded texts and queries for it."""

import math
import re

from skipstone.query import (
    BooleanQuery,
    BoostQuery,
    MatchQuery,
    MultiMatchQuery,
    Occur,
    PhraseQuery,
)

# The term of each word. The first words are drawn most often.
TERMS = {
    "disk": "disk",
    "the": None,
    "full": "full",
    "Disks": "disk",
    "running": "run",
    "of": None,
    "Café": "cafe",
    "runs": "run",
    "cafe": "cafe",
    "7": "7",
    "desk": "desk",
    "привет": "привет",
    "dusk": "dusk",
    "x" * 40: None,
    "fuller": "fuller",
    "rare": "rare",
}
COLUMNS = ["body", "tags"]


def draw_words(rng, most, least=0):
    weights = [1 / (rank + 1) for rank in range(len(TERMS))]
    return rng.choices(list(TERMS), weights, k=rng.randint(least, most))


def draw_text(rng, most=8):
    if rng.random() < 0.05:
        return None
    return "".join(word + rng.choice([" ", " ", ", ", "-"]) for word in draw_words(rng, most))


def draw_query(rng, columns, depth=2):
    words = " ".join(draw_words(rng, 3, 1))
    column = rng.choice(columns)
    draw = rng.random() * (1 if depth else 0.6)
    if draw < 0.35:
        operator = rng.choice(["AND", "OR"])
        fuzziness = rng.choice([0, 0, 0, 1])
        boost = rng.choice([1, 1, 2.5])
        return MatchQuery(words, column, operator=operator, fuzziness=fuzziness, boost=boost)
    if draw < 0.6:
        return PhraseQuery(words, column, slop=rng.choice([0, 0, 1, 3]))
    if draw < 0.7:
        return MultiMatchQuery(words, COLUMNS, boosts=[1, 0.5])
    inner = [draw_query(rng, columns, depth - 1) for _ in range(rng.randint(2, 3))]
    if draw < 0.8:
        return BoostQuery(inner[0], inner[1])
    occurs = [rng.choice([Occur.MUST, Occur.SHOULD]), *rng.choices(list(Occur), k=len(inner) - 1)]
    return BooleanQuery(list(zip(occurs, inner, strict=True)))


def tokens(value):
    """Each term with its position."""
    text = " ".join(filter(None, value)) if isinstance(value, list) else value or ""
    words = re.findall(r"\w+", text)
    return [(TERMS[word], position) for position, word in enumerate(words) if TERMS[word]]


def distance(a, b):
    row = list(range(len(b) + 1))
    for i, ours in enumerate(a, 1):
        before, row = row, [i]
        for j, theirs in enumerate(b, 1):
            row.append(min(before[j] + 1, row[-1] + 1, before[j - 1] + (ours != theirs)))
    return row[-1]


class Column:
    def __init__(self, values):
        self.rows = [tokens(value) for value in values]
        self.documents = sum(map(bool, self.rows))
        self.average = sum(map(len, self.rows)) / max(self.documents, 1)
        self.vocabulary = {term for row in self.rows for term, _ in row}

    def scores(self, term):
        """For each row, or `None` where it lacks the term."""
        counts = [sum(ours == term for ours, _ in row) for row in self.rows]
        having = sum(map(bool, counts))
        idf = math.log(1 + (self.documents - having + 0.5) / (having + 0.5))
        return [
            idf * 2.2 * count / (count + 1.2 * (0.25 + 0.75 * len(row) / self.average))
            if count
            else None
            for count, row in zip(counts, self.rows, strict=True)
        ]


class Model:
    def __init__(self, rows):
        self.size = len(rows)
        self.columns = {name: Column([row[name] for row in rows]) for name in COLUMNS}

    def combine(self, must=(), should=(), must_not=()):
        def score(row):
            needed, optional, barred = ([it[row] for it in all] for all in (must, should, must_not))
            found = [it for it in needed + optional if it is not None]
            matches = found and None not in needed and all(it is None for it in barred)
            return sum(found) if matches else None

        return [score(row) for row in range(self.size)]

    def scores(self, query):
        return getattr(self, query.query_type().value)(query)

    def match(self, query):
        column = self.columns[query.column]

        def near(word):
            typed = word.lower().replace("é", "e")
            others = {it for it in column.vocabulary if distance(it, typed) <= query.fuzziness}
            return {TERMS[word]} | others if query.fuzziness else {TERMS[word]}

        words = [word for word in query.query.split() if TERMS[word]]
        each = [self.combine(should=[column.scores(it) for it in near(word)]) for word in words]
        scores = self.combine(must=each) if query.operator == "AND" else self.combine(should=each)
        return [score and score * query.boost for score in scores]

    def match_phrase(self, query):
        column, wanted = self.columns[query.column], tokens(query.query)

        def continues(row, nth, position):
            if nth == len(wanted):
                return True
            least = position + wanted[nth][1] - wanted[nth - 1][1]
            fitting = (at for term, at in row if term == wanted[nth][0])
            return any(
                continues(row, nth + 1, at) for at in fitting if least <= at <= least + query.slop
            )

        scores = self.combine(must=[column.scores(term) for term, _ in wanted])
        return [
            score
            if score and any(term == wanted[0][0] and continues(row, 1, at) for term, at in row)
            else None
            for score, row in zip(scores, column.rows, strict=True)
        ]

    def multi_match(self, query):
        pairs = zip(query.columns, query.boosts, strict=True)
        each = [self.match(MatchQuery(query.query, name, boost=boost)) for name, boost in pairs]
        return [max(filter(None, scores), default=None) for scores in zip(*each, strict=True)]

    def boost(self, query):
        pairs = zip(self.scores(query.positive), self.scores(query.negative), strict=True)
        return [None if ours is None else ours - 0.5 * (theirs or 0) for ours, theirs in pairs]

    def boolean(self, query):
        def of(wanted):
            return [self.scores(inner) for occur, inner in query.queries if occur == wanted]

        return self.combine(of(Occur.MUST), of(Occur.SHOULD), of(Occur.MUST_NOT))
