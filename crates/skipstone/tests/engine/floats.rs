//! Floats of each width: NaNs of both signs, their payloads, and the two zeros.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float16Array, Float32Array, Float64Array, RecordBatch};
use arrow::datatypes::{DataType, Float16Type, Float32Type, Float64Type};
use half::f16;
use skipstone::Dataset;

use crate::statistics::{FLOATS, cells, column};
use crate::support::{Reference, ids, optimized, parse, with_ids, work, written};

/// Zones of three rows: each sign beside numbers, each alone, both, NULLs, and the zeros.
const ZONES: &str = "-NaN 5 8   5 NaN 8   NaN NaN NaN   -NaN -NaN -NaN   -NaN _ NaN   _ _ _ \
                     1 2 3   -0 -0 _   0 0 0   -inf -1 inf";

fn batch(values: ArrayRef) -> [RecordBatch; 1] {
    [with_ids(0, [("x", values)])]
}

fn bits(values: &ArrayRef) -> u64 {
    match values.data_type() {
        DataType::Float16 => values.as_primitive::<Float16Type>().value(0).to_bits().into(),
        DataType::Float32 => values.as_primitive::<Float32Type>().value(0).to_bits().into(),
        _ => values.as_primitive::<Float64Type>().value(0).to_bits(),
    }
}

fn from_bits(bits: &[u64], data_type: &DataType) -> ArrayRef {
    let bits = bits.iter().copied();
    match data_type {
        DataType::Float16 => {
            Arc::new(Float16Array::from_iter_values(bits.map(|bits| f16::from_bits(bits as u16))))
        }
        DataType::Float32 => {
            Arc::new(Float32Array::from_iter_values(bits.map(|bits| f32::from_bits(bits as u32))))
        }
        _ => Arc::new(Float64Array::from_iter_values(bits.map(f64::from_bits))),
    }
}

/// The sign bit, and the bits of the quiet NaN.
fn sign_and_nan(data_type: &DataType) -> (u64, u64) {
    match data_type {
        DataType::Float16 => (1 << 15, 0x7e00),
        DataType::Float32 => (1 << 31, 0x7fc0_0000),
        _ => (1 << 63, 0x7ff8_0000_0000_0000),
    }
}

/// `sql` with each `{value}` as a literal of `data_type`, so that the column is not cast.
pub fn typed(sql: &str, data_type: &DataType) -> String {
    sql.replace('{', "arrow_cast('").replace('}', &format!("', '{data_type}')"))
}

/// The rows that `filter` finds, once the zone map has answered and all ways of asking agree.
async fn matches(table: &Dataset, reference: &Reference, filter: &str) -> Vec<i64> {
    let sql = format!("SELECT id, x FROM t WHERE {filter}");
    let query = table.sql(&sql);
    let explained = serde_json::to_value(query.explain().await.unwrap()).unwrap();
    let predicates = explained["scans"][0]["predicates"].as_array().unwrap();
    assert!(
        !predicates.is_empty() && predicates.iter().all(|leaf| leaf["index"] == "zonemap"),
        "{sql}: {explained}"
    );
    let found = query.to_table().await.unwrap();
    let scanned = query.use_scalar_index(false).to_table().await.unwrap();
    assert_eq!(ids(&found), ids(&scanned), "{sql}");
    reference.check(table, &sql).await;
    ids(&found)
}

/// Checks the rows that each filter finds, in seeds and in a segment.
async fn check(values: ArrayRef, filters: &[(&str, &[i64])]) {
    let (data_type, batches) = (values.data_type().clone(), batch(values));
    let (seeded, reference) = (written(&batches, 3).await, Reference::new(&batches));
    for table in [&*seeded, &optimized(&seeded).await] {
        for (filter, expected) in filters {
            let filter = typed(filter, &data_type);
            assert_eq!(matches(table, &reference, &filter).await, *expected, "{filter}");
        }
    }
}

#[tokio::test]
async fn literals_and_test_data_have_their_type_and_sign() {
    for data_type in &FLOATS {
        let table = written(&batch(column("1", data_type)), 3).await;
        let (sign, nan) = sign_and_nan(data_type);
        for (text, expected) in [("NaN", nan), ("-NaN", sign | nan), ("0", 0), ("-0", sign)] {
            let sql = typed(&format!("SELECT {{{text}}}"), data_type);
            let selected = table.sql(&sql).to_table().await.unwrap();
            for value in [selected[0].column(0), &column(text, data_type)] {
                assert_eq!((value.data_type(), bits(value)), (data_type, expected), "{sql}");
            }
        }
    }
}

#[tokio::test]
async fn bounds_hold_ordinary_values_only_and_nans_are_counted_by_sign() {
    for data_type in &FLOATS {
        let seeded = written(&batch(column(ZONES, data_type)), 3).await;
        let harvested = optimized(&seeded).await;
        for (table, unharvested) in [(&*seeded, 1), (&harvested, 0)] {
            assert_eq!(table.info().await.unwrap().unharvested_fragments, unharvested);
            let zones = table.zone_statistics("x", false).await.unwrap();
            assert_eq!(&zones["min"], &column("5 5 _ _ _ _ 1 -0 0 -inf", data_type));
            assert_eq!(&zones["max"], &column("8 8 _ _ _ _ 3 -0 0 inf", data_type));
            assert_eq!(cells(&zones, "null_count"), "0 0 0 0 1 3 0 1 0 0");
            assert_eq!(cells(&zones, "nan_count"), "1 1 3 3 2 0 0 0 0 0");
            assert_eq!(cells(&zones, "negative_nan_count"), "1 0 0 3 1 0 0 0 0 0");
            let legacy = table.zone_statistics("x", true).await.unwrap();
            assert_eq!(&legacy["min"], &zones["min"]);
            assert_eq!(&legacy["max"], &column("NaN NaN NaN NaN NaN _ 3 -0 0 inf", data_type));
        }
    }
}

#[tokio::test]
async fn numbers_find_the_nans_beyond_them() {
    let filters: &[(_, &[_])] = &[
        ("x < {0}", &[0, 9, 10, 11, 12, 27, 28]),
        ("x > {100}", &[4, 6, 7, 8, 14, 29]),
        ("x < {-inf}", &[0, 9, 10, 11, 12]),
        ("x > {inf}", &[4, 6, 7, 8, 14]),
        ("NOT (x <= {8})", &[4, 6, 7, 8, 14, 29]),
        ("x BETWEEN {2} AND {5}", &[1, 3, 19, 20]),
        ("x NOT BETWEEN {-inf} AND {inf}", &[0, 4, 6, 7, 8, 9, 10, 11, 12, 14]),
        ("x IS NULL", &[13, 15, 16, 17, 23]),
    ];
    for data_type in &FLOATS {
        check(column(ZONES, data_type), filters).await;
    }
}

#[tokio::test]
async fn a_nan_literal_has_a_sign() {
    let values = "-NaN 5 8   5 NaN _   NaN NaN NaN   -NaN -NaN -NaN   1 2 3";
    let filters: &[(_, &[_])] = &[
        ("x = {NaN}", &[4, 6, 7, 8]),
        ("x = {-NaN}", &[0, 9, 10, 11]),
        ("x <> {NaN}", &[0, 1, 2, 3, 9, 10, 11, 12, 13, 14]),
        ("x > {-NaN}", &[1, 2, 3, 4, 6, 7, 8, 12, 13, 14]),
        ("x < {NaN}", &[0, 1, 2, 3, 9, 10, 11, 12, 13, 14]),
        ("x > {NaN}", &[]),
        ("x IN ({NaN}, {2})", &[4, 6, 7, 8, 13]),
        ("x IN ({-NaN}, {2}, {6}, {7}, {9})", &[0, 9, 10, 11, 13]),
        ("x NOT IN ({NaN}, {1}, {2}, {3}, {5})", &[0, 2, 9, 10, 11]),
        ("x BETWEEN {-NaN} AND {1}", &[0, 9, 10, 11, 12]),
        ("x BETWEEN {8} AND {NaN}", &[2, 4, 6, 7, 8]),
        ("x IS NOT DISTINCT FROM {-NaN}", &[0, 9, 10, 11]),
    ];
    for data_type in &FLOATS {
        check(column(values, data_type), filters).await;
    }
}

#[tokio::test]
async fn the_zeros_compare_equal() {
    let filters: &[(_, &[_])] = &[
        ("x = {0}", &[0, 1, 2, 3, 4, 5, 7, 9]),
        ("x = {-0}", &[0, 1, 2, 3, 4, 5, 7, 9]),
        ("x <> {0}", &[6, 10]),
        ("x < {0}", &[6]),
        ("x > {-0}", &[10]),
        ("x >= {0}", &[0, 1, 2, 3, 4, 5, 7, 9, 10]),
        ("x <= {-0}", &[0, 1, 2, 3, 4, 5, 6, 7, 9]),
        ("x IN ({-0}, {5}, {6}, {7})", &[0, 1, 2, 3, 4, 5, 7, 9]),
    ];
    for data_type in &FLOATS {
        check(column("-0 -0 -0   0 0 0   -1 -0 _   0 1 _", data_type), filters).await;
    }
}

#[tokio::test]
async fn nans_with_other_payloads_are_other_values() {
    let filters: &[(_, &[_])] = &[
        ("x = {NaN}", &[1]),
        ("x > {NaN}", &[2, 6, 7, 8]),
        ("x < {NaN} AND x > {inf}", &[0]),
        ("x = {-NaN}", &[4]),
        ("x < {-NaN}", &[5]),
        ("x NOT IN ({NaN}, {-NaN}, {1}, {2})", &[0, 2, 3, 5, 6, 7, 8]),
    ];
    for data_type in &FLOATS {
        let (sign, quiet) = sign_and_nan(data_type);
        let (signalling, greatest) = (quiet - 1, sign - 1);
        let positive = [signalling, quiet, quiet + 1];
        let bits = [positive, positive.map(|nan| nan | sign), [greatest; 3]].concat();
        check(from_bits(&bits, data_type), filters).await;
    }
}

#[tokio::test]
async fn a_zone_is_kept_only_for_nans_of_the_sign_that_can_match() {
    for data_type in &FLOATS {
        let values = column("5 NaN 8   5 -NaN 8   NaN NaN NaN   _ _ _", data_type);
        let seeded = written(&batch(values), 3).await;
        for table in [&*seeded, &optimized(&seeded).await] {
            for (filter, certain) in [("x < {0}", 1), ("x > {100}", 4), ("x >= {5}", 8)] {
                let sql = typed(&format!("SELECT id FROM t WHERE {filter}"), data_type);
                let done = work(table, &sql).await;
                assert_eq!((done.rows_certain, done.rows_rechecked), (certain, 0), "{sql}");
            }
        }
    }
}

#[tokio::test]
async fn a_stray_in_every_zone_costs_its_page_and_a_count_reads_none() {
    // Four zones of four pages. The strays are in the first three pages of each.
    let numbers: Vec<_> = (0..97).map(|number| number.to_string()).collect();
    let cell = |row: usize| match row % 8192 {
        100 => Some("NaN"),
        3000 => Some("-NaN"),
        5000 => None,
        _ => Some(numbers[row * row % 97].as_str()),
    };
    let values: Vec<_> = (0..4 * 8192).map(cell).collect();
    for data_type in &FLOATS {
        let seeded = written(&batch(parse(&values, data_type)), 8192).await;
        for table in [&*seeded, &optimized(&seeded).await] {
            for (filter, row) in [("x > {100}", 100), ("x < {0}", 3000), ("x IS NULL", 5000)] {
                let filter = typed(filter, data_type);
                let count = format!("SELECT count(*) FROM t WHERE {filter}");
                let done = work(table, &count).await;
                assert_eq!(
                    (done.rows_certain, done.rows_rechecked, done.data_bytes_read),
                    (4, 0, 0),
                    "{count}"
                );
                assert_eq!(ids(&table.sql(&count).to_table().await.unwrap()), [4]);

                let fetch = format!("SELECT id FROM t WHERE {filter}");
                let found = ids(&table.sql(&fetch).to_table().await.unwrap());
                assert_eq!(found, [0, 1, 2, 3].map(|zone| zone * 8192 + row));
                let all = work(table, "SELECT x FROM t").await.data_bytes_read;
                let read =
                    work(table, &format!("SELECT x FROM t WHERE {filter}")).await.data_bytes_read;
                // A quarter of the pages, and perhaps a dictionary of a hundred values.
                assert!(read <= all * 26 / 100 + 1000, "{filter}: {read} of {all}");
            }
        }
    }
}
