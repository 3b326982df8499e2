"""The FROM clause: tables, and joins of each kind."""

from dataclasses import dataclass, replace

from ..column_types import Family
from ..statement import Dialect
from .conditions import compared, joined
from .draw import Draw, Forms, need
from .expressions import condition, used
from .mixing import comparable_families, merged
from .model import ELEMENT, ORDERED, Expr, Relation, Scope, listed

_ALIASES = ("a", "c", "e", "f", "g", "m", "p", "q", "r", "s", "v", "w", "x", "y", "z", "t1", "t2")
_MOST_ROWS = 3000
_JOIN_KINDS = ("JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "FULL OUTER JOIN")

# Each form takes the draw and the columns of enclosing queries, and gives a Relation.
RELATIONS = Forms()
# Each form takes the draw, the Source so far and the columns of enclosing queries.
JOINS = Forms()


@dataclass
class Source:
    sql: str
    # All that an expression may name.
    columns: list[Expr]
    # What `*` stands for.
    star: list[Expr]
    row_key: list[Expr] | None
    size: int
    # A comma binds less tightly than JOIN, so a later join would not see what is before it.
    has_comma: bool = False
    # Whether the references put the keys of USING in different places of `*`.
    star_differs: bool = False

    def scope(self, outer: list[Expr], depth: int = 2) -> Scope:
        return Scope(self.columns, outer, self.row_key, self.size, depth)


def name_of(column: Expr) -> str:
    return column.sql.rpartition(".")[2]


def from_clause(draw: Draw, outer: list[Expr], share_joined: float) -> Source:
    source = named(draw, draw.form(RELATIONS, outer))
    if not draw.chance(share_joined):
        return source if draw.chance(0.4 if outer else 0.15) else unqualified(source)
    source = draw.form(JOINS, source, outer)
    while not source.has_comma and source.size < 500 and draw.chance(0.3, "chain of joins"):
        source = draw.form(JOINS, source, outer)
    return source


def named(draw: Draw, relation: Relation, *, aliased: bool = False) -> Source:
    is_name = not relation.sql.endswith(")") and relation.sql not in draw.names_used
    if is_name and not aliased and draw.chance(0.5):
        sql = alias = draw.new_name([relation.sql])
    else:
        alias = draw.new_name(_ALIASES)
        sql = f"{relation.sql}{draw.one_of(' ', ' AS ')}{alias}"
    if relation.lists_columns:
        sql += f"({listed(relation.columns)})"
    columns = [c.renamed(f"{alias}.{c.sql}", f"{alias}.{c.sql}") for c in relation.columns]
    # The second column of a stored table is its id.
    row_key = [columns[1]] if relation.is_stored else None
    return Source(sql, columns, columns, row_key, relation.size)


def unqualified(source: Source) -> Source:
    columns = [c.renamed(name_of(c), c.qualified) for c in source.columns]
    return replace(source, columns=columns, star=columns)


def link(draw: Draw, left: list[Expr], right: list[Expr], operator: str | None) -> Expr:
    """A comparison of a column of each side, mostly of ones that have values in common."""
    keys = [c for c in left if name_of(c) in ("k", "id")]
    if not keys or draw.chance(0.45):
        families = {c.family for c in right}
        keys = [c for c in left if c.family in families and c.family in ORDERED]
    first = used(draw, draw.pick(keys))
    partners = [c for c in right if name_of(c) == name_of(first)]
    if not partners or draw.chance(0.3):
        family = comparable_families(draw, first.family)
        partners = [c for c in right if c.family == family]
    return compared(draw, first, used(draw, draw.pick(partners)), operator)


def combined(left: Source, right: Source, sql: str) -> Source:
    size = left.size * right.size + left.size + right.size
    need(size <= _MOST_ROWS)
    row_key = left.row_key and right.row_key and left.row_key + right.row_key
    columns = left.columns + right.columns
    # The bare key of an earlier USING is ambiguous beside another column of its name.
    names = {name_of(c) for c in right.star}
    columns = [c for c in columns if c.qualified or c.sql not in names]
    star = left.star + right.star
    return Source(sql, columns, star, row_key, size, star_differs=left.star_differs)


@RELATIONS.add(10, simplest=True)
def stored_table(draw, _outer):
    # The main table comes first, and CTEs last.
    return draw.pick([draw.relations[0], *draw.relations, *draw.relations[4:] * 4])


def _right_side(draw, outer):
    if draw.chance(0.4):
        return named(draw, draw.form(RELATIONS, outer))
    return named(draw, draw.pick(draw.relations[1:]))


def _join_kind(draw):
    kind = draw.pick(_JOIN_KINDS)
    draw.note("inner join" if kind == "JOIN" else f"{kind.split()[0].lower()} join")
    return kind


def _on(draw, left, right, outer, kind):
    is_equality = not draw.chance(0.25, "join without an equality")
    columns = combined(left, right, "").columns
    on_left = columns[: -len(right.columns)]
    terms = [draw.part(link, on_left, right.columns, "=" if is_equality else None)]
    word = "AND"
    if draw.chance(0.4):
        scope = Scope(columns, depth=1, allows_subqueries=False)
        if kind == "JOIN":
            scope.outer = outer
            scope.allows_subqueries = True
        terms.append(condition(draw, scope))
        word = draw.one_of("AND", "AND", "AND", "OR")
    if kind.startswith("FULL") and (word == "OR" or not is_equality):
        # PostgreSQL has a full join only on an equality.
        draw.rely_on(Dialect.DUCKDB)
    return joined(word, terms)


@JOINS.add(10, "ON", simplest=True)
def join_on(draw, left, outer):
    kind = _join_kind(draw)
    right = _right_side(draw, outer)
    on = _on(draw, left, right, outer, kind)
    return combined(left, right, f"{left.sql} {kind} {right.sql} ON {on}")


@JOINS.add(1.5, "semi or anti join")
def semi_join(draw, left, outer):
    draw.rely_on(Dialect.DUCKDB)
    kind = draw.one_of("SEMI JOIN", "ANTI JOIN")
    right = _right_side(draw, outer)
    if draw.chance(0.3):
        key = draw.pick(_shared_names(left, right))
        _merged_key(draw, left, right, key)
        return replace(left, sql=f"{left.sql} {kind} {right.sql} USING ({key})")
    return replace(left, sql=f"{left.sql} {kind} {right.sql} ON {_on(draw, left, right, [], kind)}")


@JOINS.add(1, "ASOF join")
def as_of_join(draw, left, _outer):
    draw.rely_on(Dialect.DUCKDB, binding=True)
    # Ids do not repeat, so one row is the nearest.
    right = named(draw, draw.pick(draw.relations[1:3]), aliased=True)
    ids = [c for c in left.columns if c.qualified and name_of(c) == "id"]
    on = f"{used(draw, draw.pick(ids))} {draw.one_of('>=', '>', '<=', '<')} {right.columns[1]}"
    kind = draw.one_of("ASOF JOIN", "ASOF LEFT JOIN")
    return combined(left, right, f"{left.sql} {kind} {right.sql} ON {on}")


@JOINS.add(2, "cross or comma join")
def cross_join(draw, left, outer):
    right = _right_side(draw, outer)
    need(left.size * right.size <= 300)
    separator = draw.one_of(", ", " CROSS JOIN ")
    source = combined(left, right, f"{left.sql}{separator}{right.sql}")
    source.has_comma = separator == ", "
    return source


@JOINS.add(6, "USING")
def join_using(draw, left, outer):
    kind = _join_kind(draw)
    right = _right_side(draw, outer)
    shared = _shared_names(left, right)
    need(shared)
    keys = draw.sample(shared, draw.one_of(1, 2)) if draw.chance(0.4) else shared[:1]
    sql = f"{left.sql} {kind} {right.sql} USING ({listed(keys)})"
    return _merging_keys(draw, left, right, keys, sql)


@JOINS.add(2, "NATURAL")
def natural_join(draw, left, _outer):
    kind = _join_kind(draw)
    table = draw.pick(draw.relations[:4])
    kept = [table.columns[0], *draw.sample(table.columns[1:], draw.one_of(0, 1, 1, 2))]
    right = named(draw, Relation(f"(SELECT {listed(kept)} FROM {table.sql})", kept, table.size))
    keys = [name_of(c) for c in left.star if name_of(c) in map(str, kept)]
    need(keys and keys == _shared_names(left, right))
    return _merging_keys(draw, left, right, keys, f"{left.sql} NATURAL {kind} {right.sql}")


def _shared_names(left, right):
    on_left = [name_of(c) for c in left.star]
    on_right = [name_of(c) for c in right.star if c.family in ORDERED]
    return [name for name in on_left if on_left.count(name) == 1 and name in on_right]


def _merged_key(draw, left, right, key):
    sides = [c for c in left.star + right.star if name_of(c) == key]
    return used(draw, merged(draw, key, sides))


def _merging_keys(draw, left, right, keys, sql):
    source = combined(left, right, sql)
    merged_keys = [_merged_key(draw, left, right, key) for key in keys]
    source.star = merged_keys + [c for c in source.star if name_of(c) not in keys]
    # Several times over, since the key is what such joins get wrong.
    source.columns = merged_keys * 6 + source.columns
    source.star_differs |= keys != [name_of(c) for c in left.star[: len(keys)]]
    return source


@JOINS.add(1.5, "unnest")
def unnested_list(draw, left, _outer):
    tags = draw.pick([c for c in left.columns if c.family == Family.LIST])
    element = ELEMENT.rewritten(draw.new_column_name())
    right = named(draw, Relation(f"unnest({tags})", [element], 4, lists_columns=True))
    shape = draw.one_of("{}, {}", "{} CROSS JOIN {}", "{} LEFT JOIN LATERAL {} ON TRUE")
    source = combined(left, right, shape.format(left.sql, right.sql))
    source.has_comma = "," in shape
    return source
