"""Loading Delta and Iceberg tables."""

import gzip
import json
import os
import random
import shutil
import struct
import subprocess
import tarfile
import zlib
from datetime import date
from pathlib import Path

import deltalake
import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skipstone
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import IntegerType, LongType, StringType
from pyroaring import BitMap
from skipstone.errors import InvalidInputError, UnsupportedError

SEEDS = range(*map(int, os.environ.get("SKIPSTONE_SEEDS", "0..3").split("..")))
SHARED = Path(__file__).parents[3] / "shared/lake"


def rows(table):
    return sorted(map(str, table.to_pylist()))


def load(source):
    return skipstone.write_dataset(str(source), "memory://").to_table()


def ids(source):
    return sorted(load(source)["id"].to_pylist())


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_the_tables_of_other_writers(tmp_path, kind):
    if not SHARED.exists():
        pytest.skip("there is no ../shared/lake")
    with tarfile.open(SHARED / f"{kind}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    cases = [table.parent for table in tmp_path.glob("**/table") if table.is_dir()]
    assert len(cases) > 20
    for case in cases:
        # The archive lacks the only data file of that one.
        if not (case / "expected").exists() or case.name == "column_mapping":
            with pytest.raises(skipstone.SkipstoneError, match="as a table of"):
                load(case / "table")
            continue
        found = load(case / "table")
        expected = pa.concat_tables(map(pq.read_table, case.glob("expected/*.parquet")))
        # DuckDB, which gave some, renames one of two columns whose names differ only in case.
        renamed = {"uSeR_Id_1": "uSeR_Id"}
        assert found.column_names == [renamed.get(it, it) for it in expected.column_names], (
            case.name
        )
        expected = expected.rename_columns(found.column_names).cast(found.schema)
        assert rows(found) == rows(expected), case.name


def draw_rows(rng, step):
    ids = range(100 * step, 100 * step + rng.randint(1, 40))
    return {
        "id": pa.array(ids, pa.int64()),
        "place": pa.array([rng.choice(["a b", "c/d%", "é", None]) for _ in ids], pa.string()),
        "day": pa.array([date(1969 + id % 2, 1, 1) for id in ids]),
        "point": pa.array(
            [{"x": id, "tags": ["t"]} if id % 5 else None for id in ids] + [{"x": 0, "tags": ["t"]}]
        )[:-1],
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_histories_of_deltalake(tmp_path, seed):
    rng = random.Random(seed)
    path = tmp_path / "a table"
    keys = rng.choice([None, ["place"], ["day", "place"]])
    deltalake.write_deltalake(path, pa.table(draw_rows(rng, 0)), partition_by=keys)
    for step in range(1, 13):
        table = deltalake.DeltaTable(path)
        some = f"id % {rng.randint(2, 5)} = 1"
        new = draw_rows(rng, rng.randint(0, step))
        match rng.choice(
            ["append", "column", "delete", "merge", "compact", "checkpoint", "restore"]
        ):
            case "append":
                deltalake.write_deltalake(path, pa.table(new), mode="append", schema_mode="merge")
            case "column":
                wider = pa.table(new | {f"c{step}": new["id"]})
                deltalake.write_deltalake(path, wider, mode="append", schema_mode="merge")
            case "delete":
                table.delete(some)
            case "merge":
                merge = table.merge(pa.table(new), "s.id = t.id", "s", "t")
                merge.when_matched_update({"place": "s.place"}).execute()
            case "compact":
                table.optimize.compact()
            case "checkpoint":
                table.create_checkpoint()
            case _ if table.version() > 0:
                table.restore(rng.randrange(table.version()))
        expected = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path))
        assert rows(load(path)) == rows(pa.table(expected.execute("SELECT * FROM t"))), step


@pytest.mark.filterwarnings("ignore:Delete operation did not match")
@pytest.mark.parametrize("seed", SEEDS)
def test_histories_of_pyiceberg(tmp_path, seed):
    rng = random.Random(seed)
    catalog = SqlCatalog("c", uri="sqlite:///:memory:", warehouse=tmp_path.as_uri())
    catalog.create_namespace("n")
    table = catalog.create_table("n.t", pa.table(draw_rows(rng, 0)).schema)

    def append(step):
        schema = table.schema().as_arrow()
        given = list(draw_rows(rng, step).values())
        given += [pa.array([step] * len(given[0]))] * (len(schema) - len(given))
        point = given[3]
        fields = list(schema.field(3).type)
        within = [it.cast(field.type) for it, field in zip(point.flatten(), fields, strict=True)]
        given[3] = pa.StructArray.from_arrays(within, fields=fields, mask=point.is_null())
        table.append(pa.table(given, schema.names).cast(schema))

    assert load(table.metadata_location).num_rows == 0
    append(0)
    for step in range(1, 13):
        columns = table.schema().columns
        last = columns[-1]
        action = rng.choice(
            ["append", "append", "delete", "add", "drop", "rename", "widen", "spec"]
        )
        if action == "append":
            append(step)
        elif action == "delete":
            table.delete(f"id < {rng.randrange(30 * step)}")
        elif action == "spec" and not table.spec().fields:
            with table.update_spec() as update:
                update.add_field(columns[rng.choice([1, 2])].name, IdentityTransform(), "part")
        with table.update_schema() as update:
            if action == "add":
                update.add_column(f"c{len(columns)}", rng.choice([IntegerType(), StringType()]))
            elif action == "drop" and len(columns) > 4:
                update.delete_column(last.name)
            elif action == "rename":
                inner = columns[3].field_type.fields[0]
                update.rename_column((columns[3].name, inner.name), f"x{step}")
                update.rename_column(columns[1].name, f"place{step}")
            elif action == "widen" and last.field_type == IntegerType():
                update.update_column(last.name, LongType())
        assert rows(load(tmp_path / "n/t")) == rows(table.scan().to_arrow()), (step, action)


@pytest.fixture
def iceberg(tmp_path):
    """The metadata file of a table of the ids 0 to 9, with position deletes for the first two."""
    points = [{"x": id % 3} if id % 4 else None for id in range(10)]
    ds = skipstone.write_dataset({"id": range(10), "point": points}, tmp_path / "t")
    ds.delete("id < 2")
    return Path(ds.publish())


def edit(metadata, change):
    content = json.loads(metadata.read_text())
    change(content)
    metadata.write_text(json.dumps(content))


def replace_deletes(metadata, later_by=0, **fields):
    """Gives the only entry of deletes these `fields`, and a later sequence number."""
    types = {"content_offset": "long", "content_size_in_bytes": "long", "key_metadata": "bytes"}
    types["equality_ids"] = {"type": "array", "items": "int"}
    for path in metadata.parent.glob("*.avro"):
        with path.open("rb") as file:
            reader = fastavro.reader(file)
            entries = list(reader)
        if reader.metadata.get("content") == "deletes":
            schema = reader.writer_schema
            own = schema["fields"][-1]["type"]["fields"]
            known = {field["name"] for field in own}
            own += [{"name": it, "type": types[it]} for it in fields if it not in known]
            entries[0]["data_file"].update(fields)
            entries[0]["sequence_number"] += later_by
            with path.open("wb") as file:
                fastavro.writer(file, schema, entries, metadata={"content": "deletes"})


def test_position_deletes_go_only_to_earlier_rows(iceberg):
    assert ids(iceberg) == ids(iceberg.parents[1]) == list(range(2, 10))
    replace_deletes(iceberg, later_by=-1)
    assert ids(iceberg) == list(range(10))


def test_a_deletion_vector(iceberg):
    vector = bytes.fromhex("d1d33964") + struct.pack("<QI", 1, 0) + BitMap([3, 9]).serialize()
    blob = struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    path = iceberg.parent / "vectors.puffin"
    path.write_bytes(b"PFA1" + blob)
    where = {"content_offset": 4, "content_size_in_bytes": len(blob)}
    replace_deletes(iceberg, file_path=str(path), file_format="puffin", **where)
    assert ids(iceberg) == [0, 1, 2, 4, 5, 6, 7, 8]
    path.write_bytes(b"PFA1" + blob[:-5] + b"x" + blob[-4:])
    with pytest.raises(InvalidInputError, match="damaged vector"):
        load(iceberg)


def test_equality_deletes_match_null_and_go_only_to_earlier_rows(iceberg):
    path = iceberg.parent / "keys.parquet"
    pq.write_table(pa.table({"point": [{"x": 1}, {"x": None}]}), path)
    replace_deletes(iceberg, content=2, file_path=str(path), equality_ids=[3])
    assert ids(iceberg) == list(range(10))
    replace_deletes(iceberg, later_by=1)
    assert ids(iceberg) == [2, 3, 5, 6, 9]


def test_which_metadata_is_the_latest(iceberg):
    folder = iceberg.parents[1]
    hint = iceberg.parent / "version-hint.text"
    shutil.copy(iceberg, iceberg.parent / "00009-a.metadata.json")
    edit(iceberg, lambda table: table.update({"current-snapshot-id": -1}))
    assert len(ids(folder)) == 8
    hint.write_text(iceberg.name.split(".")[0] + "\n")
    assert ids(folder) == []
    hint.unlink()
    (iceberg.parent / "00009-b.gz.metadata.json").write_bytes(gzip.compress(iceberg.read_bytes()))
    with pytest.raises(InvalidInputError, match="may be its latest metadata"):
        load(folder)
    assert ids(iceberg.parent / "00009-b.gz.metadata.json") == []


def test_what_iceberg_has_and_we_lack_is_refused_by_name(iceberg):
    def retype(table):
        table["schemas"][0]["fields"][0]["type"] = "variant"

    original = iceberg.read_text()
    for change, name in [
        (lambda table: table.update({"format-version": 4}), "format version 4"),
        (retype, "`id` is of type variant"),
        (lambda table: table["properties"].clear(), "no name mapping"),
    ]:
        edit(iceberg, change)
        with pytest.raises(skipstone.SkipstoneError, match=name):
            load(iceberg)
        iceberg.write_text(original)
    replace_deletes(iceberg, file_format="orc")
    with pytest.raises(UnsupportedError, match="a file in ORC"):
        load(iceberg)
    replace_deletes(iceberg, key_metadata=b"key")
    with pytest.raises(UnsupportedError, match="encrypted"):
        load(iceberg)


@pytest.fixture
def delta(tmp_path):
    deltalake.write_deltalake(tmp_path / "delta", pa.table({"id": range(5)}))
    return tmp_path / "delta"


def commit(delta, action):
    (delta / f"_delta_log/{1:020}.json").write_text(json.dumps(action))


def test_what_delta_has_and_we_lack_is_refused_by_name(delta):
    features = {"readerFeatures": ["teleport"], "writerFeatures": ["teleport"]}
    commit(delta, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    with pytest.raises(InvalidInputError, match="teleport"):
        load(delta)


def test_a_log_cannot_send_a_request_elsewhere(delta):
    url = "http://127.0.0.1:1/vector?X-Amz-Signature=1"
    vector = {"storageType": "p", "pathOrInlineDv": url, "offset": 1, "sizeInBytes": 9}
    file = {"path": "a.parquet", "partitionValues": {}, "size": 1, "modificationTime": 1}
    deletes = {"dataChange": True, "deletionVector": vector | {"cardinality": 1}}
    commit(delta, {"add": file | deletes})
    with pytest.raises(InvalidInputError, match="by a whole URL"):
        load(delta)


def test_a_missing_file_loads_nothing(delta, tmp_path):
    deltalake.write_deltalake(delta, pa.table({"id": [9]}), mode="append")
    ds = skipstone.write_dataset(delta, tmp_path / "t")
    max(delta.glob("*.parquet"), key=os.path.getmtime).unlink()
    with pytest.raises(FileNotFoundError, match=r"delta/part-.*parquet"):
        ds.insert(delta)
    assert skipstone.dataset(ds.uri).count_rows() == 6


def test_the_command_loads_and_queries_them(delta, iceberg, command, tmp_path):
    def run(*arguments):
        return subprocess.run([command, *arguments], capture_output=True, text=True, check=False)

    before = sorted(delta.rglob("*"))
    assert "read version 0 of" in run("load", tmp_path / "copy", delta).stderr
    sql = "SELECT count(*) AS n FROM t JOIN u USING (id)"
    done = run("sql", delta, sql, f"--table=u={iceberg}", "--format=json")
    assert json.loads(done.stdout) == {"n": 3}
    assert "files outside its folder" in done.stderr
    assert "only read" in run("sql", delta, "DELETE FROM t").stderr
    assert "do not apply" in run("load", tmp_path / "other", delta, "--column-type=id=text").stderr
    assert "that folder by itself" in run("load", tmp_path / "other", delta, delta).stderr
    assert sorted(delta.rglob("*")) == before
