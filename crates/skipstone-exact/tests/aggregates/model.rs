//! Sums and averages of random integers and decimals, against 256-bit arithmetic.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal256Array, Int64Array, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal256Type, Float64Type, i256};
use datafusion::datasource::MemTable;
use datafusion::prelude::SessionContext;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const ROWS: usize = 40;
const GROUPS: usize = 9;
const WIDEST: DataType = DataType::Decimal256(76, 0);

struct Family {
    data_type: DataType,
    values: RangeInclusive<i256>,
    sums: RangeInclusive<i256>,
}

fn families() -> Vec<Family> {
    let range = |low: i128, high: i128| i256::from_i128(low)..=i256::from_i128(high);
    let digits = |count| {
        let largest = i256::from_i128(10).wrapping_pow(count) - i256::ONE;
        -largest..=largest
    };
    let signed = range(i64::MIN.into(), i64::MAX.into());
    let unsigned = range(0, u64::MAX.into());
    let family = |data_type, values, sums| Family { data_type, values, sums };
    vec![
        family(DataType::Int32, range(i32::MIN.into(), i32::MAX.into()), signed.clone()),
        family(DataType::Int64, signed.clone(), signed),
        family(DataType::UInt8, range(0, 255), unsigned.clone()),
        family(DataType::UInt64, unsigned.clone(), unsigned),
        family(DataType::Decimal128(38, 0), digits(38), digits(38)),
        family(DataType::Decimal256(70, 0), digits(70), digits(76)),
    ]
}

/// Mostly small values, among which a few extremes may or may not cancel.
fn draw(random: &mut StdRng, family: &Family, extremes: f64) -> Option<i256> {
    let small = i256::from_i128(random.random_range(0..20));
    match (random.random_bool(extremes), random.random_range(0..4)) {
        (true, 0 | 1) => Some(*family.values.start() + small),
        (true, _) => Some(*family.values.end() - small),
        (false, 0) => None,
        (false, _) => Some(small),
    }
}

fn table(values: &[Option<i256>], data_type: &DataType) -> SessionContext {
    let wide = Decimal256Array::from(values.to_vec()).with_data_type(WIDEST);
    let places: ArrayRef = Arc::new(Int64Array::from_iter_values(0..ROWS as i64));
    let all = RecordBatch::try_from_iter([("n", places), ("x", cast(&wide, data_type).unwrap())])
        .unwrap();
    let partitions = (0..4).map(|part| vec![all.slice(part * ROWS / 4, ROWS / 4)]).collect();
    let context = crate::context();
    context
        .register_table("t", Arc::new(MemTable::try_new(all.schema(), partitions).unwrap()))
        .unwrap();
    context
}

/// The end of a statement that starts with a call, and the rows that each of its results covers.
fn shapes() -> Vec<(String, Vec<Vec<usize>>)> {
    let group = |group: usize| (group..ROWS).step_by(GROUPS);
    let frames = |before: usize, after: usize| {
        (0..ROWS)
            .map(|row| (row.saturating_sub(before)..ROWS.min(row + after + 1)).collect())
            .collect()
    };
    let grouped = format!("FROM t GROUP BY n % {GROUPS} ORDER BY n % {GROUPS}");
    let window = |frame| format!("OVER (ORDER BY n ROWS BETWEEN {frame}) FROM t ORDER BY n");
    vec![
        ("FROM t".to_owned(), vec![(0..ROWS).collect()]),
        (grouped.clone(), (0..GROUPS).map(|key| group(key).collect()).collect()),
        (
            format!("FILTER (WHERE nullif(n % 3, 1) = 0) {grouped}"),
            (0..GROUPS).map(|key| group(key).filter(|row| row % 3 == 0).collect()).collect(),
        ),
        (window("2 PRECEDING AND 1 FOLLOWING"), frames(2, 1)),
        (window("UNBOUNDED PRECEDING AND CURRENT ROW"), frames(ROWS, 0)),
        (window("CURRENT ROW AND UNBOUNDED FOLLOWING"), frames(0, ROWS)),
    ]
}

fn sum(values: &[i256]) -> Option<i256> {
    values.iter().copied().reduce(|a, b| a + b)
}

async fn check_sums(context: &SessionContext, sql: &str, groups: &[Vec<i256>], family: &Family) {
    let expected: Vec<_> = groups.iter().map(|values| sum(values)).collect();
    let found = crate::columns(context, sql).await;
    if expected.iter().flatten().all(|sum| family.sums.contains(sum)) {
        let found = cast(&found.unwrap()[0], &WIDEST).unwrap();
        assert_eq!(
            found.as_primitive::<Decimal256Type>().iter().collect::<Vec<_>>(),
            expected,
            "{sql}"
        );
    } else {
        assert!(found.unwrap_err().to_string().contains("out of range"), "{sql}");
    }
}

async fn check_averages(context: &SessionContext, sql: &str, groups: &[Vec<i256>]) {
    let found = crate::columns(context, sql).await.unwrap().remove(0);
    assert_eq!(found.len(), groups.len(), "{sql}");
    for (found, values) in found.as_primitive::<Float64Type>().iter().zip(groups) {
        let mean =
            sum(values).map(|sum| sum.to_string().parse::<f64>().unwrap() / values.len() as f64);
        match (found, mean) {
            (Some(found), Some(mean)) => {
                assert!((found - mean).abs() <= mean.abs() * 1e-15, "{sql}: {found} for {mean}")
            }
            _ => assert_eq!(found, mean, "{sql}"),
        }
    }
}

#[tokio::test]
async fn sums_and_averages_match_wide_arithmetic() {
    let mut random = StdRng::seed_from_u64(1);
    for family in families() {
        for extremes in [0.0, 0.03, 0.06, 0.1, 0.5] {
            let values: Vec<_> = (0..ROWS).map(|_| draw(&mut random, &family, extremes)).collect();
            let context = table(&values, &family.data_type);
            for (rest, rows) in shapes() {
                let present =
                    |rows: &Vec<usize>| rows.iter().filter_map(|row| values[*row]).collect();
                let mut groups: Vec<Vec<_>> = rows.iter().map(present).collect();
                check_sums(&context, &format!("SELECT sum(x) {rest}"), &groups, &family).await;
                check_averages(&context, &format!("SELECT avg(x) {rest}"), &groups).await;

                for values in &mut groups {
                    values.sort();
                    values.dedup();
                }
                check_sums(&context, &format!("SELECT sum(DISTINCT x) {rest}"), &groups, &family)
                    .await;
                check_averages(&context, &format!("SELECT avg(DISTINCT x) {rest}"), &groups).await;
            }
        }
    }
}
