"""Conditions without subqueries."""

from ..column_types import Family
from ..statement import Dialect
from .draw import Draw, need
from .expressions import column, condition, expression, form_of, value
from .literals import literal_beside, string
from .mixing import check_comparable, comparable_families
from .model import ORDERED, Expr, Precedence, boolean, listed

OPERATORS = ("=", "=", "<", "<=", ">", ">=", "<>", "!=")


def compared(draw: Draw, left: Expr, right: Expr, operator: str | None = None) -> Expr:
    check_comparable(draw, left, right)
    if operator is None:
        operator = draw.pick(OPERATORS)
        if draw.chance(0.08, "IS DISTINCT FROM"):
            operator = draw.one_of("IS DISTINCT FROM", "IS NOT DISTINCT FROM")
    return boolean(f"{left.operand} {operator} {right.operand}")


def joined(word: str, terms: list[Expr]) -> Expr:
    if len(terms) == 1:
        return terms[0]
    precedence = Precedence[word]
    return boolean(f" {word} ".join(term.at(precedence) for term in terms), precedence)


def maybe_not(draw: Draw) -> str:
    return draw.one_of("", "", "NOT ")


@form_of(Family.BOOLEAN, 24, "comparison with a literal", simplest=True)
def against_literal(draw, scope, _family):
    subject = value(draw, scope, plain=0.7)
    literal = literal_beside(draw, subject)
    if draw.chance(0.1):
        return compared(draw, literal, subject)
    return compared(draw, subject, literal)


@form_of(Family.BOOLEAN, 8, "comparison")
def against_expression(draw, scope, _family):
    left = value(draw, scope)
    right = expression(draw, scope, comparable_families(draw, left.family))
    need(left.sql != right.sql or draw.chance(0.15))
    return compared(draw, left, right)


@form_of(Family.BOOLEAN, 14, "AND, OR")
def connective(draw, scope, _family):
    need(scope.depth >= 0)
    terms = [condition(draw, scope) for _ in range(draw.one_of(2, 2, 3))]
    return joined(draw.one_of("OR", "OR", "AND"), terms)


@form_of(Family.BOOLEAN, 3, "NOT")
def negation(draw, scope, _family):
    need(scope.depth >= 0)
    inner = condition(draw, scope)
    return boolean(f"NOT {inner.at(draw.one_of(Precedence.ATOM, Precedence.NOT))}", Precedence.NOT)


@form_of(Family.BOOLEAN, 4, "IS NULL")
def null_test(draw, scope, _family):
    subject = value(draw, scope, (*ORDERED, Family.LIST))
    return boolean(f"{subject.operand} IS {draw.one_of('', 'NOT ')}NULL")


@form_of(Family.BOOLEAN, 2, "IS TRUE")
def truth_test(draw, scope, _family):
    need(scope.depth >= 0)
    subject = condition(draw, scope).at(Precedence.ATOM)
    return boolean(f"{subject} IS {maybe_not(draw)}{draw.one_of('TRUE', 'FALSE', 'UNKNOWN')}")


@form_of(Family.BOOLEAN, 1.5)
def boolean_column(draw, scope, family):
    return column(draw, scope, (family,))


@form_of(Family.BOOLEAN, 5, "BETWEEN")
def between(draw, scope, _family):
    subject = value(draw, scope, plain=0.7)
    ends = [literal_beside(draw, subject), literal_beside(draw, subject)]
    if ends[0].family == ends[1].family:
        ends.sort(key=lambda end: end.samples)
    _check_list(draw, subject, ends)
    operator = f"{maybe_not(draw)}BETWEEN"
    if draw.chance(0.02, "BETWEEN SYMMETRIC"):
        draw.rely_on(Dialect.POSTGRES)
        operator += " SYMMETRIC"
        ends.reverse()
    return boolean(f"{subject.operand} {operator} {ends[0]} AND {ends[1]}")


@form_of(Family.BOOLEAN, 6, "IN list")
def in_list(draw, scope, _family):
    subject = value(draw, scope, plain=0.7)
    items = [literal_beside(draw, subject) for _ in range(draw.one_of(1, 2, 3, 3, 5, 8))]
    if draw.chance(0.1):
        items.append(expression(draw, scope, subject.family))
    _check_list(draw, subject, items)
    null = ", NULL" if draw.chance(0.15) else ""
    return boolean(f"{subject.operand} {maybe_not(draw)}IN ({listed(items)}{null})")


def _check_list(draw, subject, items):
    check_comparable(draw, subject, *items)
    # An exponent would make doubles of them all in DuckDB.
    need(subject.bound < 1e6 or not any(item.sql.endswith("e0") for item in items))


@form_of(Family.BOOLEAN, 4, "LIKE")
def like(draw, scope, _family):
    subject = value(draw, scope, (Family.TEXT,))
    operator = maybe_not(draw) + draw.one_of("LIKE", "LIKE", "ILIKE")
    if draw.chance(0.25, "LIKE with ESCAPE"):
        escape = draw.one_of("!", "\\", "#")
        pattern = draw.one_of("%!%", "a!_c", "%!_%", "50!%", "a%", "%!!%").replace("!", escape)
        return boolean(f"{subject.operand} {operator} '{pattern}' ESCAPE '{escape}'")
    pattern = draw.one_of("a%", "%c", "%b%", "_", "a_c", "%", "", "abc", "ab%", "%abc%", "ü%", "__")
    return boolean(f"{subject.operand} {operator} {string(pattern)}")


@form_of(Family.BOOLEAN, 1, "text test")
def text_test(draw, scope, _family):
    subject = value(draw, scope, (Family.TEXT,))
    name = draw.one_of("starts_with", "contains", "ends_with", "regexp_matches")
    if name != "starts_with":
        draw.rely_on(Dialect.DUCKDB)
    return boolean(
        f"{name}({subject}, '{draw.one_of('a', 'ab', 'abc', 'c', '')}')", Precedence.ATOM
    )


@form_of(Family.BOOLEAN, 0.7, "row comparison")
def row_in_list(draw, scope, _family):
    # DuckDB compares rows as structs, in which a NULL equals a NULL.
    draw.rely_on(Dialect.EITHER)
    parts = [column(draw, scope, (Family.INTEGER, Family.TEXT)) for _ in range(2)]
    need(all(part.samples and part.bound < 1e6 for part in parts))
    rows = []
    for _ in range(draw.between(1, 3)):
        values = [draw.pick(part.samples) for part in parts]
        rows.append(f"({listed(string(v) if isinstance(v, str) else v for v in values)})")
    if len(rows) == 1:
        return boolean(f"({listed(parts)}) {draw.pick(OPERATORS)} {rows[0]}")
    return boolean(f"({listed(parts)}) {maybe_not(draw)}IN ({listed(rows)})")


@form_of(Family.BOOLEAN, 1, "list test")
def list_test(draw, scope, _family):
    tags = column(draw, scope, (Family.LIST,))
    element = draw.one_of(1, 2, 3, 7)
    if draw.chance(0.5):
        draw.rely_on(Dialect.EITHER)
        return boolean(f"{element} = ANY ({tags})")
    draw.rely_on(Dialect.DUCKDB)
    return boolean(f"array_has({tags}, {element})", Precedence.ATOM)


@form_of(Family.BOOLEAN, 1, "float arithmetic")
def against_float_arithmetic(draw, scope, _family):
    subject = column(draw, scope, (Family.DOUBLE,))
    need(subject.bound < 1e6)
    # One operation on doubles is rounded alike everywhere.
    result = f"{subject} {draw.pick('+-*/')} {draw.one_of('2', '0.1', '1.5', '3')}"
    return boolean(f"{result} {draw.pick(OPERATORS)} {draw.one_of('1', '0.2', '3.4', '6.6')}")
