//! A zone in which a filter may overflow is read, and any other is judged as ever.

use std::sync::Arc;

use arrow::array::Int64Array;
use arrow::datatypes::DataType;
use skipstone::Dataset;

use crate::support::{Fixture, parse, with_ids, written};

/// A column `x` in zones of three rows.
async fn table(data_type: &str, cells: &str) -> Fixture {
    let cells: Vec<_> = cells.split(' ').map(Some).collect();
    let data_type: DataType = data_type.parse().unwrap();
    written(&[with_ids(0, [("x", parse(&cells, &data_type))])], 3).await
}

async fn certain_and_candidates(table: &Dataset, filter: &str) -> (usize, usize) {
    let found = table.search(filter).await.unwrap();
    (found.certain().count(), found.candidates().count())
}

#[tokio::test]
async fn only_the_zone_that_may_fail_is_left_in_doubt() {
    // In each case, the first zone passes and a row of the second fails.
    let cases = [
        ("Int64", "1 2 3 4 5 9223372036854775807", "x + 1 > 0"),
        ("Int64", "1 2 3 4 5 4294967296", "x * x > 0"),
        ("Int8", "1 2 3 -128 4 5", "-x < 0"),
        ("Int8", "1 2 3 -1 0 1", "100 / x > 0"),
        ("UInt64", "2 3 4 0 5 6", "x - 1 > 0"),
        ("Int64", "1 2 3 4 5 300", "CAST(x AS TINYINT) > 0"),
        ("Float64", "1 2 3 4 1e300 inf", "CAST(x AS REAL) > 0"),
        ("Float64", "1 2 3 4 5 NaN", "CAST(x AS INT) > 0"),
        ("Decimal128(38, 0)", "1 2 3 4 5 60000000000000000000000000000000000000", "x * 2 > 0"),
        ("Decimal128(4, 2)", "1 2 3 -1 0 1", "1 / x > 0"),
        (
            "Timestamp(ns)",
            "2020-01-01 2020-01-02 2020-01-03 2021-01-01 2022-01-01 2262-01-01",
            "x + INTERVAL '1 year' > '2000-01-01'",
        ),
    ];
    for (data_type, cells, filter) in cases {
        let table = table(data_type, cells).await;
        let (certain, candidates) = certain_and_candidates(&table, filter).await;
        assert!((3..6).contains(&certain) && candidates == 6, "{filter}: {certain}, {candidates}");
        let negation = format!("NOT ({filter})");
        let (certain, candidates) = certain_and_candidates(&table, &negation).await;
        assert!(certain == 0 && (1..=3).contains(&candidates), "{negation}");
        for filter in [filter, &negation] {
            let error = table.count_rows(Some(filter)).await.unwrap_err().to_string();
            assert!(error.contains("out of range") || error.contains("by zero"), "{error}");
        }
        assert_eq!(table.count_rows(Some(&format!("id < 3 AND {filter}"))).await.unwrap(), 3);
    }
}

#[tokio::test]
async fn try_cast_trusts_no_zone_with_a_value_that_it_makes_null() {
    let table = table("Float64", "1 2 3 4 1e300 inf").await;
    assert_eq!(table.count_rows(Some("TRY_CAST(x AS REAL) > 0")).await.unwrap(), 5);
    assert_eq!(table.count_rows(Some("TRY_CAST(x AS INT) IS NULL")).await.unwrap(), 2);
}

#[tokio::test]
async fn checked_operators_and_casts_are_explained_as_sql() {
    let table = table("Int64", "1 2 3").await;
    let filter = "(x + 1) * id - (x - id) > 5 AND TRY_CAST(x AS TINYINT) < 3";
    let query = table.sql(&format!("SELECT id FROM t WHERE {filter}"));
    let explained = query.explain().await.unwrap().to_string();
    assert!(explained.contains(filter), "{explained}");
}

#[tokio::test]
async fn a_check_is_dropped_only_where_the_bounds_rule_out_overflow() {
    let values = Int64Array::from_iter_values((0..70_000).map(|row| row % 1000));
    let table = written(&[with_ids(0, [("x", Arc::new(values) as _)])], 4096).await;
    let explained = async |filter: &str| {
        let query = table.sql(&format!("SELECT id FROM t WHERE {filter}"));
        query.explain().await.unwrap().to_string()
    };

    let safe = "x * 3 + 1 = 31";
    let text = explained(safe).await;
    assert!(text.contains("x * 3 cannot overflow"), "{text}");
    assert!(text.contains("x * 3 + 1 cannot overflow"), "{text}");
    assert_eq!(table.count_rows(Some(safe)).await.unwrap(), 70);

    let overflows = "(x + 1) * 10000000000000000 > 31";
    let error = table.count_rows(Some(overflows)).await.unwrap_err().to_string();
    assert!(error.contains("out of range"), "{error}");

    // No row overflows here, but the bounds cannot tell.
    let text = explained("(x - x) * 10000000000000000 = 31").await;
    assert!(
        text.contains("x - x cannot overflow") && !text.contains("0 cannot overflow"),
        "{text}"
    );
}
