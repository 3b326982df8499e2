//! Aggregates, limits, top-k and joins that barely read.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Float32Array, Float64Array, Int32Array, Int64Array, RecordBatch,
    TimestampMicrosecondArray,
};
use arrow::datatypes::DataType;
use rand::prelude::*;
use skipstone::Dataset;

use crate::support::{Fixture, Reference, ids, parse, seeds, with_ids, work, written};

/// The numeric columns of `bench/events.py`.
fn events(rows: i64) -> RecordBatch {
    let rng = &mut StdRng::seed_from_u64(1);
    let late = |id| 1_767_225_600_000_000 + id * 250_000 - rng.random_range(0..60_000_000);
    let ts = TimestampMicrosecondArray::from_iter_values((0..rows).map(late));
    let device = Int32Array::from_iter_values((0..rows).map(|_| rng.random_range(0..10_000)));
    let reading =
        Float64Array::from_iter_values((0..rows).map(|id| match rng.random_range(0..10_000) {
            0 => f64::NAN,
            1 => -f64::NAN,
            _ => 50.0 + 30.0 * (id as f64 / 211_000.0).sin() + rng.random::<f64>(),
        }));
    let battery: Float32Array =
        (0..rows).map(|id| (id / 100_003 % 2 == 0).then(|| rng.random::<f32>() * 100.0)).collect();
    let columns: [(_, ArrayRef); 4] = [
        ("ts", Arc::new(ts)),
        ("device", Arc::new(device)),
        ("reading", Arc::new(reading)),
        ("battery", Arc::new(battery)),
    ];
    with_ids(0, columns)
}

async fn bytes_without_index(table: &Dataset, sql: &str) -> u64 {
    table
        .sql(sql)
        .use_scalar_index(false)
        .analyze()
        .await
        .unwrap()
        .counters()
        .unwrap()
        .data_bytes_read
}

#[tokio::test(flavor = "multi_thread")]
async fn on_two_million_events_little_is_read() {
    let batches = [events(2_000_000)];
    let (table, reference) = (written(&batches, 8192).await, Reference::new(&batches));
    let few = Reference::new(&[events(3000)]);
    for (sql, percent) in [
        ("SELECT count(*), min(id), max(battery) FROM t", 0),
        (
            "SELECT count(*), count(battery), min(reading), max(ts), sum(device) FROM t WHERE id BETWEEN 100001 AND 1900001",
            3,
        ),
        ("SELECT id FROM t ORDER BY ts DESC LIMIT 5", 3),
        ("SELECT date_trunc('day', ts), count(*) FROM t GROUP BY 1", 10),
        ("SELECT t.* FROM generate_series(700000, 700009) JOIN t ON id = value", 3),
        (
            "SELECT id, reading FROM t WHERE reading BETWEEN -1000 AND 1000 ORDER BY reading DESC LIMIT 10",
            10,
        ),
        ("SELECT max(ts), min(id) FROM t WHERE device % 100 = 7", 3),
        ("SELECT device FROM t WHERE id = (SELECT max(id) FROM t)", 3),
    ] {
        reference.check(&table, sql).await;
        few.check_indexed(&sql.replace("00001", "01").replace("7000", "7")).await;
        let (read, all) =
            (work(&table, sql).await.data_bytes_read, bytes_without_index(&table, sql).await);
        assert!(all > 0 && read * 100 <= all * percent, "{sql}: {read} of {all}");
    }
}

#[tokio::test]
async fn an_aggregate_that_statistics_cannot_serve_reads_only_its_own_column() {
    let table = written(&[events(5000)], 100).await;
    let alone = work(&table, "SELECT median(reading) FROM t").await;
    let sql = "SELECT median(reading), count(*), avg(device), max(ts), count(battery) FROM t";
    assert_eq!(work(&table, sql).await.data_bytes_read, alone.data_bytes_read);
    let text = table.sql(sql).explain().await.unwrap().to_string();
    assert!(text.contains("median(t.reading): read from every matching row"), "{text}");
    assert!(text.contains("count(t.battery): from the statistics of certain zones"), "{text}");
}

#[tokio::test]
async fn a_loose_bound_is_never_an_answer() {
    let long = ["a", "b", "c"].map(|end| "p".repeat(200) + end);
    let batches =
        [with_ids(0, [("x", parse(&long.each_ref().map(|text| Some(&**text)), &DataType::Utf8))])];
    let (table, reference) = (written(&batches, 2).await, Reference::new(&batches));
    reference.check(&table, "SELECT min(x), max(x) FROM t").await;
    reference.check(&table, "SELECT id / 2, min(x), max(x) FROM t GROUP BY 1").await;
}

/// A table with zones of two rows, and its reference. `id / 4` is constant in each zone.
async fn summands(values: &[&str], data_type: &str) -> (Fixture, Reference) {
    let cells: Vec<_> = values.iter().map(|value| Some(*value).filter(|it| *it != "_")).collect();
    let batches = [with_ids(0, [("x", parse(&cells, &data_type.parse().unwrap()))])];
    (written(&batches, 2).await, Reference::new(&batches))
}

const SUMS: [&str; 2] = ["SELECT sum(x) FROM t", "SELECT sum(x) FROM t GROUP BY id / 4"];
const AVERAGES: [&str; 2] = ["SELECT avg(x) FROM t", "SELECT avg(x) FROM t GROUP BY id / 4"];

/// Types with their greatest value, and whether zones can serve sums of such values.
fn widest_types() -> [(&'static str, String, bool); 3] {
    [
        ("Int64", i64::MAX.to_string(), true),
        ("Decimal128(38, 0)", "9".repeat(38), true),
        ("Decimal256(76, 0)", "9".repeat(76), false),
    ]
}

#[tokio::test]
async fn a_sum_that_does_not_fit_is_an_error_and_its_average_is_not() {
    let unsigned = ("UInt64", u64::MAX.to_string(), true);
    for (data_type, greatest, _) in widest_types().into_iter().chain([unsigned]) {
        let (table, reference) = summands(&[greatest.as_str(); 24], data_type).await;
        for sql in SUMS {
            for uses_index in [true, false] {
                let result = table.sql(sql).use_scalar_index(uses_index).to_table().await;
                let error = result.unwrap_err().to_string();
                assert!(error.contains("out of range"), "{data_type}: {sql}: {error}");
            }
        }
        for sql in AVERAGES {
            reference.check_alone(&table, sql).await;
        }
    }
}

#[tokio::test]
async fn a_sum_that_fits_is_exact_though_the_sums_of_its_zones_do_not() {
    for (data_type, greatest, is_served) in widest_types() {
        let least = format!("-{greatest}");
        let values = [&greatest, &greatest, &least, &least, "_", "_", "_", "7"];
        let (table, reference) = summands(&values, data_type).await;
        let sum = table.sql("SELECT sum(x)::bigint FROM t").to_table().await.unwrap();
        assert_eq!(ids(&sum), [7], "{data_type}");
        for sql in SUMS.into_iter().chain(AVERAGES) {
            reference.check_alone(&table, sql).await;
            let is_read = work(&table, sql).await.data_bytes_read > 0;
            assert_eq!(is_read, !is_served, "{data_type}: {sql}");
        }
    }
}

#[tokio::test]
async fn statistics_serve_sums_of_every_type() {
    let decimals = ["Decimal32(5, 2)", "Decimal64(12, 2)", "Decimal128(5, 2)", "Decimal256(76, 2)"];
    for data_type in ["Int8", "UInt8", "Int32", "UInt64", "Float16", "Float32", "Float64"]
        .into_iter()
        .chain(decimals)
    {
        let values = ["127", "127", "_", "1", "_", "_", "_", "_", "5"];
        let (table, reference) = summands(&values, data_type).await;
        for sql in SUMS.into_iter().chain(AVERAGES) {
            reference.check_alone(&table, sql).await;
            assert_eq!(work(&table, sql).await.data_bytes_read, 0, "{data_type}: {sql}");
        }
        // Some zones are served, and the others are read.
        reference.check(&table, "SELECT sum(x), avg(x) FROM t WHERE id > 0").await;
    }
}

#[tokio::test]
async fn random_sums_of_floats_equal_the_reference() {
    for seed in seeds("0..12") {
        let rng = &mut StdRng::seed_from_u64(seed);
        // These add up without rounding, in any order.
        let unit = 2_f64.powi(rng.random_range(-90..60));
        let value = |_| rng.random_bool(0.8).then(|| f64::from(rng.random_range(-999..999)) * unit);
        let doubles: ArrayRef = Arc::new((0..300).map(value).collect::<Float64Array>());
        let singles = arrow::compute::cast(&doubles, &DataType::Float32).unwrap();
        let batch = with_ids(0, [("x", doubles), ("y", singles)]);
        let mut table = written(&[batch.slice(0, 110), batch.slice(110, 190)], 7).await;
        table.dataset.delete(&format!("id = {}", rng.random_range(0..300))).await.unwrap();
        let reference = Reference::new(&table.sql("SELECT * FROM t").to_table().await.unwrap());
        let rows = format!("FROM t WHERE id >= {}", rng.random_range(0..100));
        for groups in ["", "GROUP BY id / 50"] {
            let sql = format!("SELECT sum(x), avg(x), sum(y), avg(y) {rows} {groups}");
            reference.check_alone(&table, &sql).await;
        }
    }
}

#[tokio::test]
async fn floats_that_have_no_exact_sum_are_read() {
    for odd in ["NaN", "inf", "1e300", "1e-300"] {
        let (table, reference) = summands(&["0.5", "-2", "_", "_", odd, "0"], "Float64").await;
        for sql in SUMS.into_iter().chain(AVERAGES) {
            reference.check_alone(&table, sql).await;
            assert!(work(&table, sql).await.data_bytes_read > 0, "{odd}: {sql}");
        }
    }
}

#[tokio::test]
async fn a_limit_takes_certain_rows_first_and_stops_early() {
    let table = written(&[events(50_000)], 100).await;
    let sql = "SELECT id FROM t WHERE id >= 50 LIMIT 3 OFFSET 40000";
    assert_eq!(ids(&table.sql(sql).to_table().await.unwrap()), [40_100, 40_101, 40_102]);
    let (done, one_page) =
        (work(&table, sql).await, work(&table, "SELECT id FROM t LIMIT 1").await);
    assert_eq!(
        (
            done.rows_certain,
            done.rows_rechecked,
            done.data_bytes_read / 2 / one_page.data_bytes_read
        ),
        (3, 0, 0)
    );
    assert!(
        work(&table, "SELECT id FROM t WHERE device % 2 = 0 LIMIT 3").await.rows_rechecked <= 2048
    );

    let sql =
        "SELECT id FROM t WHERE (id >= 40000 OR device % 20000 > 15000) AND device % 2 = 0 LIMIT 3";
    assert!(work(&table, sql).await.rows_rechecked <= 2048);

    let query = table.scanner().filter("id >= 50").offset(40_000).limit(2).query().unwrap();
    assert_eq!(ids(&query.to_table().await.unwrap()), [40_050, 40_051]);
    let done = *query.analyze().await.unwrap().counters().unwrap();
    assert_eq!((done.rows_certain, done.rows_rechecked), (2, 100));
}

#[tokio::test]
async fn top_k_fetches_other_columns_for_the_winners_only() {
    let table = written(&[events(20_000)], 100).await;
    let keys = work(&table, "SELECT device FROM t ORDER BY device % 9973 LIMIT 1").await;
    let all = work(&table, "SELECT * FROM t ORDER BY device % 9973 LIMIT 1").await;
    assert!(all.data_bytes_read < keys.data_bytes_read * 11 / 10, "{all:?} {keys:?}");
}

#[tokio::test]
async fn ties_stop_the_search_for_the_top() {
    let table =
        written(&[with_ids(0, [("x", Arc::new(Int64Array::from(vec![7; 1000])) as _)])], 10).await;
    assert_eq!(work(&table, "SELECT id FROM t ORDER BY x DESC LIMIT 5").await.rows_certain, 10);
}

#[tokio::test]
async fn a_filter_above_a_page_does_not_move_below_it() {
    let (table, other) = (written(&[events(100)], 10).await, written(&[events(3)], 10).await);
    for (sql, expected) in [
        ("SELECT id FROM (SELECT id FROM t OFFSET 95) WHERE id % 2 = 0", vec![96, 98]),
        ("SELECT page.id FROM u JOIN (SELECT id FROM t OFFSET 2) page ON u.id = page.id", vec![2]),
    ] {
        assert_eq!(
            ids(&table.sql(sql).table("u", &other).to_table().await.unwrap()),
            expected,
            "{sql}"
        );
    }
}
