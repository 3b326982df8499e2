"""Histories of a folder of tables, with kills and with racing writers, for any store."""

import multiprocessing
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import skipstone
from database_model import Model, contents, expected, step
from skipstone.errors import ConflictError, SkipstoneError


def run_when_told(uri, options, pipe):
    db = skipstone.connect(uri, options)
    db.sql("SELECT 1").to_table()
    while statements := pipe.recv():
        pipe.send("started")
        for sql in statements:
            db.execute(sql)
        pipe.send("acknowledged")


def with_kills(seed, uri, options=None, steps=60):
    """Gives how many steps were cut short."""
    rng = random.Random(seed)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["skipstone", __name__])
    db = skipstone.connect(uri, options)
    model, writer, seconds, cut_short = Model(), None, {}, 0
    for _ in range(steps):
        if writer is None:
            pipe, theirs = context.Pipe()
            writer = context.Process(target=run_when_told, args=(uri, options, theirs), daemon=True)
            writer.start()
            theirs.close()
        statements, after = step(rng, model)
        verb = statements[0].split()[0]
        pipe.send(statements)
        assert pipe.recv() == "started"
        start = time.monotonic()
        is_doomed = verb in seconds and rng.random() < 0.5
        if pipe.poll(rng.random() * seconds[verb] if is_doomed else 120):
            assert pipe.recv() == "acknowledged"
            seconds[verb] = time.monotonic() - start
            possible = [after]
        else:
            writer.kill()
            writer.join()
            writer, possible = None, [model, after]
            cut_short += 1
            # A request that was sent may still land.
            time.sleep(0.3 if options else 0)
        found = contents(db)
        assert found in map(expected, possible), statements
        model = next(it for it in possible if expected(it) == found)
    if writer:
        pipe.send(None)
        writer.join()
    for name in model.tables:
        assert db.table(name).verify()["problems"] == []
    return cut_short


def transfers_that_race(uri, options=None):
    skipstone.connect(uri, options).execute(
        "CREATE TABLE a AS SELECT value AS id, 0 AS n FROM range(2)"
    )

    def transfer(_):
        db = skipstone.connect(uri, options)
        for sql in [
            "BEGIN",
            "UPDATE a SET n = n - 1 WHERE id = 0",
            "UPDATE a SET n = n + 1 WHERE id = 1",
        ]:
            db.execute(sql)
        try:
            db.execute("COMMIT")
        except ConflictError:
            return 0
        finally:
            assert db.sql("SELECT sum(n) AS n FROM a").to_table()["n"].to_pylist() == [0]
        return 1

    with ThreadPoolExecutor(4) as pool:
        landed = sum(pool.map(transfer, range(24)))
    db = skipstone.connect(uri, options)
    assert contents(db) == {"a": [(0, -landed), (1, landed)]}
    assert db.table("a").version == 1 + landed > 1


def appends_that_race_with_renames(uri, options=None):
    skipstone.connect(uri, options).execute("CREATE TABLE a (id BIGINT, n BIGINT)")
    acknowledged = []

    def work(number):
        db = skipstone.connect(uri, options)
        rng = random.Random(number)
        for name in rng.sample("abc", 3):
            with suppress(SkipstoneError):
                if number % 3 == 0:
                    db.execute(
                        f"ALTER TABLE {name} RENAME TO {rng.choice('abc'.replace(name, ''))}"
                    )
                    return
                db.execute(f"INSERT INTO {name} VALUES ({number}, 1), ({number}, 2)")
                acknowledged.append(number)
                return

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(60)))
    db = skipstone.connect(uri, options)
    [(name, rows)] = contents(db).items()
    assert rows == [(id, n) for id in sorted(acknowledged) for n in (1, 2)] != []
    assert db.table(name).verify()["problems"] == []


def creations_that_race(uri, options=None):
    def create(number):
        with suppress(FileExistsError):
            sql = f"CREATE TABLE a AS SELECT value AS id, {number} AS n FROM range(3)"
            skipstone.connect(uri, options).execute(sql)
            return number

    with ThreadPoolExecutor(4) as pool:
        [winner] = [it for it in pool.map(create, range(4)) if it is not None]
    assert contents(skipstone.connect(uri, options)) == {"a": [(id, winner) for id in range(3)]}


RACES = [transfers_that_race, appends_that_race_with_renames, creations_that_race]
