"""Scanners, SQL and the interval."""

import datetime
import decimal

import pyarrow as pa
import pytest
import skipstone
from skipstone import ColumnOrdering, errors


def ids(table):
    return table["id"].to_pylist()


def test_a_scanner_filters_orders_and_pages(numbers):
    assert ids(numbers.to_table(filter="rest = 3", offset=40, limit=3)) == [318, 325, 332]
    order = [ColumnOrdering("rest", ascending=False, nulls_first=True)]
    assert ids(numbers.to_table(order_by=order, offset=98, limit=4)) == [980, 990, 6, 13]
    assert numbers.head(2, columns={"twice": "id * 2"}).to_pydict() == {"twice": [0, 2]}
    assert numbers.count_rows("rest IS NULL") == 100
    assert numbers.to_pandas(["id"], "id < 2").to_dict("list") == {"id": [0, 1]}
    assert numbers.to_table(filter="id < 0").schema == numbers.schema


def test_batches_come_in_table_order_within_their_size(numbers):
    batches = list(numbers.to_batches(columns={"id": "id + 0"}, batch_size=100))
    assert max(batch.num_rows for batch in batches) == 100
    assert ids(pa.Table.from_batches(batches)) == list(range(1000))
    assert pa.table(numbers) == numbers.to_table()


def test_rows_by_position_and_address(numbers):
    assert ids(numbers.take([999, 0, 999], ["id"])) == [999, 0, 999]
    assert numbers.take([]).num_rows == 0
    assert len(set(ids(numbers.sample(20)))) == 20
    found = numbers.to_table([], "id IN (3, 251)", with_row_address=True)
    assert found.to_pydict() == {"_rowaddr": [3, 1 << 32 | 1]}
    assert ids(numbers.take_rows(found["_rowaddr"])) == [3, 251]
    for position in (1000, -1):
        with pytest.raises(IndexError):
            numbers.take([position])


def test_a_search_can_be_sent_to_a_scan(numbers):
    found = numbers.search("id < 60")
    assert (len(found.certain()), len(found.candidates())) == (50, 100)
    assert numbers.count_rows("id < 60", interval=found.to_arrow()) == 60


def test_analyze_counts_the_work(numbers):
    def work(**options):
        done = numbers.sql("SELECT name FROM t WHERE id < 60", **options).analyze()
        return done["rows_skipped"], done["rows_certain"], done["rows_rechecked"]

    assert (work(), work(use_scalar_index=False)) == ((900, 50, 50), (0, 0, 1000))
    assert "zonemap" in numbers.sql("SELECT * FROM t WHERE id < 60").explain()


def test_parameters_are_values_and_still_skip(numbers):
    query = numbers.sql("SELECT id FROM t WHERE id BETWEEN ? AND ? ORDER BY id LIMIT ?", [5, 9, 2])
    assert ids(query.to_table()) == [5, 6]
    assert query.analyze()["rows_skipped"] == 950
    assert numbers.count_rows("name = $x", parameters={"x": "' OR '' = '"}) == 0
    values = [None, 2**64 - 1, b"\0", decimal.Decimal("1.50"), datetime.date(2026, 1, 2), [1]]
    row = numbers.sql("SELECT $1, $2, $3, $4, $5, $6", values).to_table()
    assert [column[0].as_py() for column in row.columns] == values
    for parameters, message in [([1], r"\$2"), ([1, 2, 3], r"\$3"), ([1, object()], r"\$2")]:
        with pytest.raises(errors.InvalidInputError, match=message):
            numbers.sql("SELECT $1, $2", parameters).to_table()


@pytest.mark.parametrize("name", ["Caps", "two words", "a.b", 'say "hi"', "it's", "é", "select"])
def test_odd_names_work_wherever_a_name_is_taken(name, tmp_path):
    ds = skipstone.write_dataset({name: [2, 1], "a": [{"b": 7}, {"b": 8}]}, tmp_path / "t")
    quoted = '"' + name.replace('"', '""') + '"'
    assert ds.to_table([name], order_by=[name]).to_pydict() == {name: [1, 2]}
    assert ds.take([1], [name]).to_pydict() == {name: [1]}
    assert ds.count_rows(f"{quoted} = 1") == 1
    assert ds.column_value_range(name) == (1, 2)
    assert ds.zone_statistics(name, legacy=True)["max"].to_pylist() == [2]


def test_names_without_quotes_match_in_any_case(tmp_path):
    ds = skipstone.write_dataset({"Cost": [1, 2], "At": [{"X": 5}, {"X": 6}]}, tmp_path / "t")
    assert ds.to_table(["At.X"], "cost = 2 AND at.x > 0").to_pydict() == {"At.X": [6]}
    by_alias = ds.sql("SELECT -Cost AS cost FROM t ORDER BY cost").to_table()
    assert by_alias.column(0).to_pylist() == [-2, -1]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda ds: ds.to_table(["nmae"]), errors.InvalidInputError, "did you mean `name`"),
        (lambda ds: ds.to_table(filter="id > 1 id"), errors.InvalidInputError, "end"),
        (lambda ds: ds.to_table(filter="1 / rest > 0"), errors.InvalidInputError, "zero"),
        (lambda ds: list(ds.to_batches(filter="1 / rest > 0")), errors.InvalidInputError, "zero"),
        (lambda ds: ds.to_table(limit=-1), errors.InvalidInputError, "limit"),
        (lambda ds: ds.to_table(nearset={}), TypeError, "nearset"),
        (lambda ds: ds.checkout_version(9), errors.NotFoundError, "version 9"),
        (lambda ds: ds.sort_by("id"), errors.UnsupportedError, "order_by"),
    ],
)
def test_errors_name_their_cause(call, error, message, numbers):
    with pytest.raises(error, match=message):
        call(numbers)


def test_repr_says_what_it_is(numbers):
    assert "version 1, 1,000 rows; 'id': int64, 'name': string" in repr(numbers)


def test_sql_joins_more_tables(numbers, tmp_path):
    keys = skipstone.write_dataset({"key": [420, 425]}, tmp_path / "keys")
    query = numbers.sql("SELECT id FROM t JOIN k ON id = key ORDER BY id", tables={"k": keys})
    assert (ids(query.to_table()), query.analyze()["rows_skipped"]) == ([420, 425], 950)
