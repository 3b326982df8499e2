"""A folder of tables as dicts, and seeded statements that change both."""

from copy import deepcopy
from dataclasses import dataclass, field

NAMES = ["a", "b", "c"]


@dataclass
class Model:
    # From each name to its rows, which go from `id` to `n`.
    tables: dict = field(default_factory=dict)
    dropped: dict = field(default_factory=dict)


def contents(db):
    def rows(name):
        return sorted(map(tuple, map(dict.values, db.sql(f"FROM {name}").to_table().to_pylist())))

    return {name: rows(name) for name in db.table_names()}


def expected(model):
    return {name: sorted(rows.items()) for name, rows in model.tables.items()}


def new_rows(rng):
    rows = {id: rng.randrange(100) for id in rng.sample(range(12), rng.randint(1, 5))}
    return rows, f"(VALUES {', '.join(map(str, rows.items()))}) AS s(id, n)"


def change(rng, name, rows):
    """A statement that changes rows, which it does to `rows`."""
    new, source = new_rows(rng)
    kind = rng.randrange(6)
    if kind == 0:
        rows.update(new | rows)
        return f"INSERT INTO {name} BY NAME SELECT n, id FROM {source} ON CONFLICT (id) DO NOTHING"
    if kind == 1:
        rows.update({id: rows.get(id, 0) + n for id, n in new.items()})
        update = "DO UPDATE SET n = n + excluded.n RETURNING *"
        return f"INSERT INTO {name} SELECT * FROM {source} WHERE true ON CONFLICT (id) {update}"
    if kind == 2:
        rows.update({id: n for id, n in new.items() if id in rows})
        return f"UPDATE {name} SET n = s.n FROM {source} WHERE s.id = {name}.id"
    if kind == 3:
        for id in new:
            rows.pop(id, None)
        return f"DELETE FROM {name} x USING {source} WHERE s.id = x.id"
    if kind == 4:
        return f"CREATE INDEX IF NOT EXISTS by_id ON {name} (id)"
    rows.clear()
    return f"TRUNCATE {name}"


def step(rng, before):
    """Statements that land together, and the model after them."""
    after = deepcopy(before)
    name = rng.choice(NAMES)
    free = [other for other in NAMES if other not in before.tables]
    if name in before.dropped and rng.random() < 0.5:
        after.tables[name] = after.dropped.pop(name)
        return [f"UNDROP TABLE {name}"], after
    kind = "create" if name in free else rng.choice(["create", "drop", "rename", "change", "begin"])
    if kind == "create":
        after.tables[name], source = new_rows(rng)
        after.dropped.pop(name, None)
        return [
            f"CREATE {'' if name in free else 'OR REPLACE'} TABLE {name} AS FROM {source}"
        ], after
    if kind == "drop":
        after.dropped[name] = after.tables.pop(name)
        return [f"DROP TABLE {name}"], after
    if kind == "rename" and free:
        new = rng.choice(free)
        after.tables[new] = after.tables.pop(name)
        after.dropped.pop(new, None)
        return [f"ALTER TABLE {name} RENAME TO {new}"], after
    if kind == "change":
        return [change(rng, name, after.tables[name])], after
    changes = [change(rng, name, after.tables[name]) for _ in range(3)]
    if rng.random() < 0.25:
        return ["BEGIN", *changes, "ROLLBACK"], before
    return ["BEGIN", *changes, "COMMIT"], after
