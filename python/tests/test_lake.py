"""The rows of Delta and Iceberg tables, loaded and adopted."""

import gzip
import json
import os
import random
import shutil
import struct
import subprocess
import tarfile
import zlib
from datetime import date, datetime
from decimal import Decimal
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
FILE = {"path": "a.parquet", "partitionValues": {}, "size": 1, "modificationTime": 1}
FILE |= {"dataChange": True}


def rows(table):
    return sorted(map(str, table.to_pylist()))


def load(source):
    """Its rows, which must be the same loaded, adopted by a scan and adopted from footers."""
    loaded = skipstone.write_dataset(str(source), "memory://").to_table()
    for from_footers in [False, True]:
        ds = skipstone.adopt(source, "memory://", from_footers=from_footers, zone_rows=7)
        assert repr(ds.to_table().to_pylist()) == repr(loaded.to_pylist())
        assert ds.verify()["problems"] == []
    return loaded


class Follower:
    """A table that has adopted a source, with indexes, and is refreshed now and then."""

    def __init__(self, source, uri, rng):
        self.uri, self.rng = uri, rng
        ds = skipstone.adopt(source, uri, zone_rows=7, from_footers=rng.random() < 0.3)
        ds.create_scalar_index("id", "BTREE")
        ds.create_scalar_index(ds.schema.names[1], "BITMAP")
        ds.create_scalar_index(f"point.{ds.schema.field('point').type[0].name}", "BTREE")

    def check(self, expected):
        ds = skipstone.dataset(self.uri)
        self.compare(ds, expected)
        if self.rng.random() < 0.5:
            ds.refresh(from_footers=self.rng.random() < 0.3)
            self.compare(skipstone.dataset(self.uri, version=ds.version), expected)
            assert ds.verify()["problems"] == []

    def compare(self, ds, expected):
        assert rows(ds.to_table()) == rows(expected)
        assert ds.count_rows() == expected.num_rows
        for row in self.rng.sample(expected.to_pylist(), min(3, expected.num_rows)):
            fields = [(f'"{name}"', value) for name, value in row.items() if name != "point"]
            fields += [(f'point."{name}"', it) for name, it in (row["point"] or {}).items()]
            for name, value in fields:
                if isinstance(value, list):
                    continue
                test = f"{name} IS NULL" if value is None else f"{name} = '{value}'"
                found = ds.to_table(filter=test)
                assert row in found.to_pylist(), test
                assert found == ds.to_table(filter=test, use_scalar_index=False), test
                assert ds.count_rows(test) == found.num_rows, test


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
    follower = Follower(path, tmp_path / "ours", rng)
    oldest = 0
    for step in range(1, 13):
        table = deltalake.DeltaTable(path)
        some = f"id % {rng.randint(2, 5)} = 1"
        new = draw_rows(rng, rng.randint(0, step))
        actions = "append column delete merge compact checkpoint overwrite vacuum restore"
        match rng.choice(actions.split()):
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
            case "overwrite":
                how = {"schema_mode": "overwrite", "partition_by": keys}
                deltalake.write_deltalake(path, pa.table(new), mode="overwrite", **how)
            case "vacuum":
                table.vacuum(0, dry_run=False, enforce_retention_duration=False)
                oldest = table.version()
            case _ if table.version() > oldest:
                table.restore(rng.randrange(oldest, table.version()))
        latest = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path))
        expected = pa.table(latest.execute("SELECT * FROM t"))
        assert rows(load(path)) == rows(expected), step
        follower.check(expected)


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
    follower = Follower(table.metadata_location, tmp_path / "ours", rng)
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
        expected = table.scan().to_arrow()
        assert rows(load(tmp_path / "n/t")) == rows(expected), (step, action)
        follower.check(expected)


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


def test_deletes_come_and_go_without_indexing(iceberg, tmp_path):
    """The metadata file is touched, so that the table sees a new version."""
    ds = skipstone.adopt(iceberg, tmp_path / "ours")
    ds.create_scalar_index("id", "BTREE")
    segments = sorted((tmp_path / "ours/_indices").iterdir())
    keys = iceberg.parent / "keys.parquet"
    pq.write_table(pa.table({"id": range(1, 10)}), keys)
    equality = {"content": 2, "file_path": str(keys), "equality_ids": [1]}
    for change, expected in [
        ({"later_by": -1}, list(range(10))),
        ({"later_by": 2, **equality}, [0]),
        ({"later_by": -2}, list(range(10))),
    ]:
        replace_deletes(iceberg, **change)
        iceberg.touch()
        for _ in range(2):
            ds = skipstone.dataset(ds.uri)
            assert ds.to_table()["id"].to_pylist() == expected
            assert ds.count_rows("id = 1") == expected.count(1)
            assert ds.refresh()["added"] == []
    assert sorted((tmp_path / "ours/_indices").iterdir()) == segments


def test_defaults_that_come_later_reach_the_old_rows(iceberg, tmp_path):
    uri = skipstone.adopt(iceberg, tmp_path / "ours").uri

    def add(fields, name, id, of, default):
        field = {"id": id, "name": name, "required": False, "type": of}
        fields.append(field | {"initial-default": default})

    def top(table):
        add(table["schemas"][0]["fields"], "tag", 50, "binary", "00ff")

    def nested(table):
        add(table["schemas"][0]["fields"][1]["type"]["fields"], "y", 51, "double", 0.1)

    for change, filter, count, scanned in [
        (top, "tag = X'00ff'", 8, 0),
        (nested, "point.y = 0.1", 6, 1),
    ]:
        edit(iceberg, change)
        ds = skipstone.dataset(uri)
        assert ds.count_rows(filter) == count
        assert len(ds.refresh()["changed"]) == scanned
        assert ds.count_rows(filter) == ds.to_table(filter=filter).num_rows == count
        assert ds.verify()["problems"] == []


def test_a_dropped_column_that_is_restored_has_its_values(iceberg, tmp_path):
    whole = iceberg.read_text()
    expected = load(iceberg)
    for nth, drop in enumerate(
        [lambda fields: fields.pop(0), lambda fields: fields[1]["type"]["fields"][0].update(id=70)]
    ):
        edit(iceberg, lambda table, drop=drop: drop(table["schemas"][0]["fields"]))
        ds = skipstone.adopt(iceberg, tmp_path / f"ours{nth}")
        assert ds.to_table() != expected
        iceberg.write_text(whole)
        assert skipstone.dataset(ds.uri).to_table() == expected
        ds.refresh()
        assert ds.to_table() == expected


def test_which_metadata_is_the_latest(iceberg):
    folder = iceberg.parents[1]
    hint = iceberg.parent / "version-hint.text"
    shutil.copy(iceberg, iceberg.parent / "00009-a.metadata.json")
    edit(iceberg, lambda table: table.update({"current-snapshot-id": -1}))
    assert len(ids(folder)) == 8
    for stale in [iceberg.name.split(".")[0], "1", ""]:
        hint.write_text(stale)
        assert len(ids(folder)) == 8
    (iceberg.parent / "00009-b.gz.metadata.json").write_bytes(gzip.compress(iceberg.read_bytes()))
    with pytest.raises(InvalidInputError, match="may be its latest metadata"):
        load(folder)
    assert ids(iceberg.parent / "00009-b.gz.metadata.json") == []
    hint.write_text("00009-b\n")
    assert ids(folder) == []


def test_nested_defaults(iceberg, tmp_path):
    uri = skipstone.adopt(iceberg, tmp_path / "ours").uri

    def field(id, name, of, default):
        return {"id": id, "name": name, "required": False, "type": of, "initial-default": default}

    inner = [field(51, "a", "int", 7), field(52, "b", "date", None), field(53, "c", "string", "x")]
    items = {"type": "list", "element-id": 55, "element": "long"}
    pairs = {"type": "map", "key-id": 57, "key": "string", "value-id": 58, "value": "double"}
    added = [
        field(50, "s", {"type": "struct", "fields": inner}, {"53": "y"}),
        field(54, "l", items, [1, None]),
        field(56, "m", pairs, {"keys": ["k"], "values": [0.5]}),
    ]
    edit(iceberg, lambda table: table["schemas"][0]["fields"].extend(added))
    row = {"s": {"a": 7, "b": None, "c": "y"}, "l": [1, None], "m": [("k", 0.5)]}
    assert load(iceberg).select(row).to_pylist() == [row] * 8
    for ds in [skipstone.dataset(uri), skipstone.adopt(iceberg, tmp_path / "new")]:
        for _ in range(2):
            assert ds.count_rows("s.a = 7 AND s.b IS NULL AND s IS NOT NULL AND l[1] = 1") == 8
            assert ds.count_rows("s.c = 'x' OR m IS NULL") == 0
            ds.refresh()
        assert ds.verify()["problems"] == []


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
    commit(delta, {"add": FILE | {"deletionVector": vector | {"cardinality": 1}}})
    shutil.copy(next(delta.glob("*.parquet")), delta / "a.parquet")
    with pytest.raises(InvalidInputError, match="a file at http://"):
        load(delta)


def test_a_deletion_vector_outside_the_folder(delta, tmp_path):
    vector = struct.pack("<IQI", 1681511377, 1, 0) + BitMap([1, 3]).serialize()
    path = tmp_path / "a vector.bin"
    crc = struct.pack(">I", zlib.crc32(vector))
    path.write_bytes(b"\1" + struct.pack(">I", len(vector)) + vector + crc)
    shutil.copy(next(delta.glob("*.parquet")), delta / "a.parquet")
    where = {"pathOrInlineDv": path.as_uri(), "offset": 1, "sizeInBytes": len(vector)}
    deletes = {"deletionVector": {"storageType": "p", "cardinality": 2} | where}
    commit(delta, {"add": FILE | deletes})
    assert ids(delta) == [0, 0, 1, 2, 2, 3, 4, 4]


def struct_of(**types):
    common = {"nullable": True, "metadata": {}}
    fields = [{"name": name, "type": of} | common for name, of in types.items()]
    return {"type": "struct", "fields": fields}


def delta_of(folder, stored, logged, **partition):
    """A table of one file, which has the `stored` rows, and whose log has the `logged` schema."""
    (folder / "_delta_log").mkdir(parents=True)
    pq.write_table(pa.table(stored), folder / "a.parquet")
    table = {"id": "a", "format": {"provider": "parquet", "options": {}}, "configuration": {}}
    table |= {"schemaString": json.dumps(logged), "partitionColumns": list(partition)}
    features = {"readerFeatures": ["timestampNtz"], "writerFeatures": ["timestampNtz"]}
    actions = [
        {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}},
        {"metaData": table},
        {"add": FILE | {"partitionValues": partition}},
    ]
    (folder / f"_delta_log/{0:020}.json").write_text("\n".join(map(json.dumps, actions)))
    return folder


@pytest.mark.parametrize(
    ("stored", "logged"),
    [(1.5, "integer"), (5, "string"), ("5", "long"), (0.1, "float"), (Decimal("1.25"), "long")],
)
def test_a_file_whose_values_would_change_is_refused(tmp_path, stored, logged):
    with pytest.raises(InvalidInputError, match=r"`x` is .*, not "):
        load(delta_of(tmp_path / "delta", {"x": [stored]}, struct_of(x=logged)))


def test_delta_takes_names_in_any_case(tmp_path):
    delta = delta_of(tmp_path / "delta", {"é": [1], "a": [2]}, struct_of(É="long", A="long"))
    assert load(delta).to_pylist() == [{"É": 1, "A": 2}]


@pytest.mark.parametrize(
    ("text", "logged", "wanted"),
    [
        ("1", "decimal(12,2)", 1),
        ("1.25", "decimal(20,5)", Decimal("1.25")),
        ("2026-01-02", "timestamp_ntz", datetime(2026, 1, 2)),
        ("1.256", "decimal(12,2)", None),
        ("soon", "date", None),
    ],
)
def test_a_partition_value_of_a_narrower_type(tmp_path, text, logged, wanted):
    delta = delta_of(tmp_path / "delta", {"x": [1]}, struct_of(x="long", p=logged), p=text)
    if wanted is None:
        with pytest.raises(InvalidInputError, match=f"has `{text}` for `p`"):
            load(delta)
    else:
        assert load(delta)["p"].to_pylist() == [wanted]


@pytest.mark.parametrize(
    ("stored", "logged", "wanted"),
    [
        (pa.array([date(2026, 1, 2)]), "timestamp_ntz", datetime(2026, 1, 2)),
        (pa.array([10**9], pa.timestamp("ns")), "timestamp_ntz", datetime(1970, 1, 1, 0, 0, 1)),
        (pa.array([1000], pa.timestamp("ms")), "timestamp_ntz", datetime(1970, 1, 1, 0, 0, 1)),
        (pa.array([7], pa.int32()), "decimal(12,2)", 7),
        (pa.array([7], pa.int8()), "double", 7),
    ],
)
def test_a_file_of_another_type_gives_its_values(tmp_path, stored, logged, wanted):
    columns = {"x": stored, "s": pa.StructArray.from_arrays([stored], ["x"])}
    delta_of(tmp_path / "delta", columns, struct_of(x=logged, s=struct_of(x=logged)))
    assert load(tmp_path / "delta").to_pylist() == [{"x": wanted, "s": {"x": wanted}}]
    ds = skipstone.adopt(tmp_path / "delta", "memory://", from_footers=True)
    assert ds.count_rows(f"x = '{wanted}' AND s.x = '{wanted}'") == 1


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
    assert "read Delta version 0 of" in run("load", tmp_path / "copy", delta).stderr
    sql = "SELECT count(*) AS n FROM t JOIN u USING (id)"
    done = run("sql", delta, sql, f"--table=u={iceberg}", "--format=json")
    assert json.loads(done.stdout) == {"n": 3}
    assert "files outside its folder" in done.stderr
    assert "adopt this one" in run("sql", delta, "SELECT 1", "--at=1").stderr
    assert "only read" in run("sql", delta, "DELETE FROM t").stderr
    assert "do not apply" in run("load", tmp_path / "other", delta, "--column-type=id=text").stderr
    assert "that folder by itself" in run("load", tmp_path / "other", delta, delta).stderr
    assert "lies in its source" in run("load", delta / "copy", delta).stderr
    assert sorted(delta.rglob("*")) == before
