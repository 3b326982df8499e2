//! Files whose schemas differ by added columns, wider numbers, order or letter case.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Float32Array, Float64Array, ListArray, RecordBatch, RecordBatchIterator, StructArray,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::Field;
use skipstone::{Dataset, ErrorKind, WriteMode, WriteOptions};
use skipstone_table::{Job, Store};

use super::{Lake, assert_has, check, column};
use crate::support::{append, indexed, optimized, uri, with_ids, work};

/// Two types, each with values, and the type that they share. Only the second has 100.
const PAIRS: [[&str; 5]; 12] = [
    ["Int32", "-2147483648 _ 5 7", "Int64", "100 5000000000", "Int64"],
    ["UInt32", "0 5 _ 7", "Int8", "100 -128", "Int64"],
    ["UInt8", "0 5 _ 7", "UInt64", "100 18446744073709551615", "UInt64"],
    ["UInt64", "0 5 _ 7", "Int16", "100 -3", "Decimal128(20, 0)"],
    ["Float32", "-0.0 NaN 5 -NaN -inf _", "Float64", "100 0.1", "Float64"],
    ["Float16", "0.0 NaN 5 -7.5", "Float32", "100 -NaN", "Float32"],
    ["Int32", "-16777217 0 5 _", "Float32", "100 NaN", "Float64"],
    ["Decimal128(5, 1)", "-1.5 5 _ 7.1", "Decimal128(6, 3)", "100 0.005", "Decimal128(7, 3)"],
    ["Decimal64(4, 2)", "-1.5 5 _ 7.1", "Decimal256(50, 2)", "100 0.05", "Decimal256(50, 2)"],
    ["Int16", "-32768 5 _ 7", "Decimal128(5, 2)", "100 0.05", "Decimal128(7, 2)"],
    ["Dictionary(Int32, Float32)", "1.5 5 _ 5", "Float64", "100 0.1", "Float64"],
    ["Null", "_ _ _", "Int32", "100 5", "Int32"],
];

const QUERIES: [&str; 7] = [
    "SELECT id FROM t WHERE x = 5",
    "SELECT id FROM t WHERE x NOT IN (0, 100)",
    "SELECT id FROM t WHERE x > 6 OR x IS NULL",
    "SELECT id FROM t WHERE x < 1",
    "SELECT min(x), max(x), count(x) FROM t",
    "SELECT x, count(*) FROM t GROUP BY x",
    "SELECT id, x FROM t ORDER BY x DESC NULLS LAST, id LIMIT 3",
];

fn xs(first_id: i64, values: ArrayRef) -> RecordBatch {
    with_ids(first_id, [("x", values)])
}

#[tokio::test]
async fn numbers_widen_whichever_file_comes_first_and_whenever_it_comes() {
    for ([narrow, few, wide, more, both], from_footers) in
        PAIRS.into_iter().flat_map(|pair| [(pair, false), (pair, true)])
    {
        let files = [xs(0, column(narrow, few)), xs(10, column(wide, more))];
        let rows = [xs(0, column(both, few)), xs(10, column(both, more))];
        let mut queries = QUERIES.to_vec();
        queries.extend((!both.starts_with("Float")).then_some("SELECT avg(x) FROM t"));
        for (first, at_once) in [(0, true), (0, false), (1, false)] {
            let lake = Lake::new(from_footers);
            lake.put("a.parquet", &files[first]);
            let mut old = None;
            if !at_once {
                let table = indexed(&lake.adopt("").await, &["btree", "bitmap", "bloom"]).await;
                check(&table, &files[first..=first], &QUERIES[5..6]).await;
                old = Some(table);
            }
            lake.put("b.parquet", &files[1 - first]);
            let table = lake.adopt("").await;
            check(&table, &rows, &queries).await;
            let done = work(&table, "SELECT id FROM t WHERE x = 100").await;
            assert!(done.rows_skipped >= files[0].num_rows() as u64, "{narrow}: {done:?}");
            let indexes = table.list_indices().await.unwrap();
            assert!(indexes.iter().all(|index| index.covered == 1.0), "{narrow}");
            if let Some(old) = old {
                check(&old, &files[first..=first], &QUERIES[5..6]).await;
            }
        }
    }
}

#[tokio::test]
async fn our_own_fragments_and_deletions_are_carried_over() {
    let (lake, narrow, wide) = (Lake::new(false), "Decimal128(5, 1)", "Decimal128(7, 3)");
    lake.put("a.parquet", &xs(0, column(narrow, "1.5 5 7")));
    lake.adopt("").await;
    let mut table = append(&uri(&lake.table), &xs(3, column(narrow, "5 _ -2.5")), 2).await;
    table.delete("id = 0").await.unwrap();
    lake.put("b.parquet", &xs(6, column(wide, "100 0.005")));
    let notes = table.refresh(&lake.options).await.unwrap().notes;
    assert_has(&notes.join("\n"), &["widened column `x` from Decimal128(5, 1) to"]);
    let rows = [xs(1, column(wide, "5 7 5 _ -2.5 100 0.005"))];
    check(&table, &rows, &QUERIES).await;
    assert_eq!(work(&table, "SELECT sum(x), max(x) FROM t WHERE id > 2").await.data_bytes_read, 0);
    // The seed of the appended fragment still has the old scale.
    let store = Store::at(uri(&lake.table)).unwrap();
    let stored = skipstone_table::Table::open(&store).await.unwrap();
    skipstone_table::rebuild_indexes(&stored).await.unwrap();
    let mut table = table.latest().await.unwrap();
    check(&table, &rows, &QUERIES).await;
    table.compact(&Default::default()).await.unwrap();
    check(&table, &rows, &QUERIES).await;
}

#[tokio::test]
async fn nans_keep_their_bits_and_codes_their_values() {
    let singles = [0x7fbf_ffff, 0x7fc0_0000, 0xff80_0001, 0x40a0_0000];
    let doubles = [0x7ff7_ffff_e000_0000, 0x7ff8 << 48, 0xfff0_0000_2000_0000, 0x4014 << 48];
    let singles = Float32Array::from(singles.map(f32::from_bits).repeat(16));
    let doubles = Float64Array::from(doubles.map(f64::from_bits).repeat(16));
    let (lake, later) = (Lake::new(false), xs(100, column("Float64", "0.1")));
    lake.put("a.parquet", &xs(0, Arc::new(singles)));
    lake.adopt("").await;
    lake.put("b.parquet", &later);
    check(&lake.adopt("").await, &[xs(0, Arc::new(doubles)), later], &QUERIES).await;
}

#[tokio::test]
async fn numbers_widen_inside_structs_and_lists() {
    let nested = |first_id, of, cells, nullable| {
        let values = column(of, cells);
        let field = |name| Arc::new(Field::new(name, values.data_type().clone(), nullable));
        let offsets = OffsetBuffer::from_lengths([1, 1]);
        let list = ListArray::new(field("item"), offsets, values.clone(), None);
        let parent = StructArray::from(vec![(field("x"), values.clone())]);
        with_ids(first_id, [("s", Arc::new(parent) as _), ("l", Arc::new(list) as _)])
    };
    for from_footers in [false, true] {
        let lake = Lake::new(from_footers);
        lake.put("a.parquet", &nested(0, "Int16", "5 -7", false));
        indexed(&lake.adopt("").await, &["btree", "label-list"]).await;
        lake.put("b.parquet", &nested(2, "Float64", "0.5 _", true));
        let rows = [nested(0, "Float64", "5 -7", true), nested(2, "Float64", "0.5 _", true)];
        let queries =
            ["SELECT id FROM t WHERE s.x = 5", "SELECT id FROM t WHERE array_has(l, 5.0)"];
        check(&lake.adopt("").await, &rows, &queries).await;
    }
}

#[tokio::test]
async fn columns_are_a_union_matched_in_any_order_and_letter_case() {
    let (x, y, null) = (column("Int64", "1 2"), column("Utf8", "a b"), column("Utf8", "_ _"));
    let second = with_ids(2, [("y", y.clone()), ("X", x.clone())]).project(&[1, 2, 0]).unwrap();
    let rows =
        [with_ids(0, [("x", x.clone()), ("y", null)]), with_ids(2, [("x", x.clone()), ("y", y)])];
    let queries = ["SELECT id FROM t WHERE y IS NULL", "SELECT count(y), min(y), sum(x) FROM t"];
    for at_once in [true, false] {
        let lake = Lake::new(true);
        lake.put("a.parquet", &xs(0, x.clone()));
        if !at_once {
            lake.adopt("").await;
        }
        lake.put("b.parquet", &second);
        let table = lake.adopt("").await;
        check(&table, &rows, &queries).await;
        check(&optimized(&table).await, &rows, &queries).await;
        assert_eq!(work(&table, "SELECT id FROM t WHERE y = 'a'").await.rows_skipped, 2);
    }

    let (lake, mut options) = (Lake::new(false), WriteOptions::default());
    options.mode = WriteMode::Append;
    let (paths, copy) = ([lake.path("b.parquet").into()], uri(&lake.table) + "-copy");
    lake.put("b.parquet", &second);
    append(&copy, &rows[0], 2).await;
    let loaded = skipstone::load(&paths, &copy, &Default::default(), &options).await;
    check(&loaded.unwrap().dataset, &rows, &queries).await;
    append(&uri(&lake.table), &rows[0], 2).await;
    check(&append(&uri(&lake.table), &second, 2).await, &rows, &queries).await;
}

#[tokio::test]
async fn a_name_that_could_be_two_columns_is_refused() {
    let (lake, x) = (Lake::new(false), column("Int64", "1"));
    lake.put("a.parquet", &with_ids(0, [("aB", x.clone()), ("Ab", x.clone())]));
    let (mut table, vague) = (lake.adopt("").await, with_ids(1, [("ab", x)]));
    lake.put("b.parquet", &vague);
    lake.refuses("", &["b.parquet", "`ab` could be `aB` or `Ab`"]).await;
    let error = table.insert(RecordBatchIterator::new([Ok(vague.clone())], vague.schema())).await;
    assert_has(&error.unwrap_err().to_string(), &["`ab` could be `aB` or `Ab`"]);
}

#[tokio::test]
async fn types_that_would_lose_values_are_refused_with_both_files() {
    for (a, b) in [("Int64", "Float64"), ("Decimal128(5, 1)", "Float32"), ("Int32", "Utf8")] {
        let lake = Lake::new(false);
        lake.put("a.parquet", &xs(0, column(a, "1")));
        lake.put("b.parquet", &xs(1, column(b, "1")));
        lake.refuses("", &["column `x`", a, b, "a.parquet", "b.parquet"]).await;
        lake.adopt("a.parquet").await;
        lake.refuses("", &["column `x`", &format!("{a} in the table"), "b.parquet"]).await;
    }
}

#[tokio::test]
async fn a_change_of_keys_conflicts_with_other_writers_either_way() {
    let lake = Lake::new(false);
    lake.put("a.parquet", &xs(0, column("Decimal128(5, 1)", "5")));
    let mut slow = lake.adopt("").await;
    let mut indexer = indexed(&slow, &["btree"]).await;
    lake.put("b.parquet", &xs(1, column("Decimal128(5, 2)", "5")));
    let mut options = lake.options.clone();
    options.commit.conflict_retries = 0;
    assert_eq!(slow.refresh(&options).await.unwrap_err().kind(), ErrorKind::Conflict);
    let store = Store::at(uri(&lake.table)).unwrap();
    let mut jobs =
        Job::index(&store, &["x".into()], "bitmap", &Default::default(), 1).await.unwrap();
    let job = jobs.remove(0).run(&store, None).await.unwrap();
    indexer.refresh(&lake.options).await.unwrap();
    assert_eq!(job.commit(Vec::new(), &store).await.unwrap_err().kind(), ErrorKind::Conflict);
}

#[tokio::test]
async fn planned_jobs_widen_and_take_keys_as_one_process_does() {
    let lake = Lake::new(false);
    lake.put("k=1/a.parquet", &xs(0, column("Float32", "5 NaN")));
    indexed(&lake.adopt("").await, &["btree"]).await;
    lake.put("k=2/a.parquet", &xs(2, column("Float64", "0.1")));
    lake.put("k=3/a.parquet", &xs(3, column("Int16", "5")));
    let store = Store::at(uri(&lake.table)).unwrap();
    let sources = [store.beside(&lake.path("*/*.parquet")).unwrap().into()];
    let mut done = Vec::new();
    for job in Job::adopt(&store, &sources, &lake.options, 2).await.unwrap().0 {
        let job = Job::from_bytes(&job.to_bytes().unwrap()).unwrap();
        done.push(job.run(&store, None).await.unwrap());
    }
    assert_eq!(done.len(), 2);
    done.remove(0).commit(done, &store).await.unwrap();
    let table = Dataset::open(&uri(&lake.table)).await.unwrap();
    let rows =
        with_ids(0, [("x", column("Float64", "5 NaN 0.1 5")), ("k", column("Int64", "1 1 2 3"))]);
    check(&table, &[rows], &QUERIES).await;
    assert!(table.list_indices().await.unwrap().iter().all(|index| index.covered == 1.0));
}
