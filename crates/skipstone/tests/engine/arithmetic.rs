//! Arithmetic in 64 bits, against the checked operators: the same values, and the same failures.

use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array, Int32Array, Int64Array};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::joins::one_of;
use crate::support::{Reference, rows, seeds, with_ids, written};

fn expression(rng: &mut StdRng, depth: u32) -> String {
    let leaves = ["price", "price", "rate", "rate", "large", "long", "n", "i", "1", "-0.5", "7"];
    if depth == 0 {
        return one_of(rng, &leaves).into();
    }
    let left = expression(rng, depth - 1);
    match one_of(rng, &["+", "-", "*", "*", "/", "%", "CAST"]) {
        "CAST" => {
            let to = ["DECIMAL(9, 3)", "DECIMAL(30, 4)", "DECIMAL(18, 0)", "BIGINT", "INT"];
            format!("CAST({left} AS {})", one_of(rng, &to))
        }
        op @ ("/" | "%") => {
            let dividend = one_of(rng, &["n", "i", "(n - i)", "(i * 3)"]);
            format!("({dividend} {op} {})", one_of(rng, &["1", "7", "1000", "-3", "0"]))
        }
        op => {
            let depth = rng.random_range(0..depth);
            format!("({left} {op} {})", expression(rng, depth))
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn random_arithmetic_equals_the_reference() {
    let rng = &mut StdRng::seed_from_u64(0);
    let mut draw = |most: i64, nulls: f64| -> Vec<_> {
        let one = |_| (!rng.random_bool(nulls)).then(|| rng.random_range(-most..=most));
        (0..3000).map(one).collect()
    };
    let decimals = |values: Vec<Option<i64>>, factor: i128, precision| -> ArrayRef {
        let values = values.into_iter().map(|value| Some(i128::from(value?) * factor));
        Arc::new(Decimal128Array::from_iter(values).with_precision_and_scale(precision, 2).unwrap())
    };
    let small = draw(i32::MAX.into(), 0.0).into_iter().map(|value| Some(value? as i32));
    let columns: [(_, ArrayRef); 6] = [
        ("price", decimals(draw(9_999_999, 0.1), 1, 7)),
        ("rate", decimals(draw(9, 0.1), 1, 15)),
        ("large", decimals(draw(999_999_999_999_999_999, 0.0), 1, 18)),
        ("long", decimals(draw(9, 0.0), 1 << 62, 30)),
        ("n", Arc::new(Int64Array::from(draw(1 << 40, 0.1)))),
        ("i", Arc::new(Int32Array::from_iter(small))),
    ];
    let batches = [with_ids(0, columns)];
    let table = written(&batches, 1024).await;
    let reference = Reference::new(&batches);
    for seed in seeds("0..150") {
        let rng = &mut StdRng::seed_from_u64(seed);
        let value = expression(rng, 1 + seed as u32 % 3);
        let sql = match one_of(rng, &["rows", "sums", "total", "filter"]) {
            "rows" => format!("SELECT id, {value} FROM t"),
            "sums" => format!("SELECT id % 3, sum({value}), avg({value}) FROM t GROUP BY 1"),
            "total" => format!("SELECT sum({value}), max({value}) FROM t WHERE price > -50000"),
            _ => {
                let bound = one_of(rng, &["3", "-0.07", "99999999999999999999.5"]);
                format!("SELECT id FROM t WHERE {value} < {bound} AND large < {bound}")
            }
        };
        match (table.sql(&sql).to_table().await, reference.run(&sql).await) {
            (Ok(ours), Ok(theirs)) => assert!(rows(&ours) == rows(&theirs), "{seed}: {sql}"),
            (ours, theirs) => assert_eq!(ours.is_ok(), theirs.is_ok(), "{seed}: {sql}"),
        }
    }
}
