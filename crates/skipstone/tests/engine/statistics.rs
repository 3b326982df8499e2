//! The zones and value ranges that users are shown.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StructArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Float64Type};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use skipstone::{Dataset, ErrorKind};

use crate::support::{Fixture, adopted, optimized, parse, with_ids, written};

pub const FLOATS: [DataType; 3] = [DataType::Float16, DataType::Float32, DataType::Float64];

/// Values apart by spaces, of which `_` is NULL.
pub fn column(cells: &str, data_type: &DataType) -> ArrayRef {
    let cells = cells.split_whitespace();
    let cells: Vec<_> = cells.map(|cell| (cell != "_").then_some(cell)).collect();
    parse(&cells, data_type)
}

/// A column of a batch, in the form that [`column`] reads.
pub fn cells(batch: &RecordBatch, name: &str) -> String {
    text(&batch[name])
}

fn text(values: &dyn Array) -> String {
    let cells = ArrayFormatter::try_new(values, &FormatOptions::new().with_null("_")).unwrap();
    let cells = (0..values.len()).map(|row| cells.value(row).to_string());
    cells.collect::<Vec<_>>().join(" ")
}

fn batch(cells: &str, data_type: &DataType) -> RecordBatch {
    with_ids(0, [("x", column(cells, data_type))])
}

async fn range(table: &Dataset, name: &str) -> Option<String> {
    // Spawned, so that the future is held to be `Send`.
    let (table, name) = (table.clone(), name.to_owned());
    let range = tokio::spawn(async move { table.column_value_range(&name).await });
    let (low, high) = range.await.unwrap().unwrap()?;
    Some(format!("{} {}", text(&low), text(&high)))
}

/// Adopted from footers that have no statistics.
async fn unbounded(batch: RecordBatch) -> Fixture {
    let bare = WriterProperties::builder().set_statistics_enabled(EnabledStatistics::None);
    adopted(&[batch], 2, &bare.build(), true).await
}

/// The range that a released reader of the legacy shape finds: only `max` tells it of a NaN.
async fn legacy_fold(table: &Dataset) -> Option<(f64, f64)> {
    let zones = table.zone_statistics("x", true).await.unwrap();
    let names: Vec<_> = zones.schema_ref().fields().iter().map(|f| f.name()).collect();
    assert_eq!(names, ["min", "max", "null_count", "nan_count"]);
    let [min, max] = ["min", "max"].map(|name| {
        let bounds = cast(&zones[name], &DataType::Float64).unwrap();
        let bounds = bounds.as_primitive::<Float64Type>().iter();
        bounds.flatten().collect::<Vec<_>>()
    });
    assert!(!min.iter().any(|min| min.is_nan()));
    if let Some(nan) = max.iter().find(|max| max.is_nan()) {
        assert!(nan.is_sign_positive());
        return None;
    }
    (min.into_iter().reduce(f64::min)).zip(max.into_iter().reduce(f64::max))
}

#[tokio::test]
async fn every_zone_is_listed_with_its_place_bounds_and_counts() {
    let batches = ["3 -1 _ _ 7", "127 127"].map(|cells| batch(cells, &DataType::Int8));
    let seeded = written(&batches, 2).await;
    let scanned = adopted(&batches, 2, &Default::default(), false).await;
    for table in [&*seeded, &optimized(&seeded).await, &scanned] {
        let zones = table.zone_statistics("x", false).await.unwrap();
        for (name, expected) in [
            ("fragment_id", "0 0 0 1"),
            ("first_row", "0 2 4 0"),
            ("rows", "2 2 1 2"),
            ("min", "-1 _ 7 127"),
            ("max", "3 _ 7 127"),
            ("min_attained", "true _ true true"),
            ("max_attained", "true _ true true"),
            ("null_count", "0 2 0 0"),
            ("nan_count", "0 0 0 0"),
            ("negative_nan_count", "0 0 0 0"),
            ("sum", "2 0 7 254"),
        ] {
            assert_eq!(cells(&zones, name), expected, "{name}");
        }
        assert_eq!(zones["min"].data_type(), &DataType::Int8);
        assert_eq!(range(table, "x").await.unwrap(), "-1 127");
    }
}

#[tokio::test]
async fn a_sum_is_exact_or_absent() {
    let huge = vec!["9".repeat(76); 12].join(" ");
    for (data_type, values, sum) in [
        ("UInt64", "18446744073709551615 1", "18446744073709551616"),
        ("Decimal32(3, 2)", "9.99 9.99", "19.98"),
        ("Decimal128(38, 2)", "-1.25 0.05", "-1.20"),
        ("Decimal256(76, 0)", &huge, "_"),
        ("Float64", "1 2", "_"),
    ] {
        let table = written(&[batch(values, &data_type.parse().unwrap())], 16).await;
        let zones = table.zone_statistics("x", false).await.unwrap();
        assert_eq!(cells(&zones, "sum"), sum, "{data_type}");
    }
}

#[tokio::test]
async fn a_nan_of_either_sign_leaves_no_range_for_old_readers_or_new() {
    for data_type in &FLOATS {
        for values in ["1 -NaN", "1 NaN", "1 2 -NaN -NaN", "1 2 _ NaN", "_ _"] {
            let batches = [batch(values, data_type)];
            let seeded = written(&batches, 2).await;
            let footers = adopted(&batches, 2, &Default::default(), true).await;
            for table in [&*seeded, &optimized(&seeded).await, &footers] {
                assert_eq!(range(table, "x").await, None, "{data_type} {values}");
                assert_eq!(legacy_fold(table).await, None, "{data_type} {values}");
            }
        }
        let table = written(&[batch("1.5 _ _ _ -inf 0.5", data_type)], 2).await;
        assert_eq!(range(&table, "x").await.unwrap(), "-inf 1.5");
        assert_eq!(legacy_fold(&table).await, Some((f64::NEG_INFINITY, 1.5)));
    }
}

#[tokio::test]
async fn unknown_statistics_are_null_and_prove_nothing_until_a_scan() {
    for data_type in &FLOATS {
        let table = unbounded(batch("1.5 2.5", data_type)).await;
        let zones = table.zone_statistics("x", false).await.unwrap();
        for name in ["min", "max", "max_attained", "nan_count", "negative_nan_count"] {
            assert_eq!(cells(&zones, name), "_", "{name}");
        }
        assert_eq!(range(&table, "x").await, None);
        assert_eq!(legacy_fold(&table).await, None);
        assert_eq!(legacy_fold(&optimized(&table).await).await, Some((1.5, 2.5)));
    }
}

#[tokio::test]
async fn an_unknown_legacy_bound_is_the_end_of_its_type() {
    for (data_type, values, min, max) in [
        ("Float32", "1 2", "-inf", "NaN"),
        ("Int8", "1 2", "-128", "127"),
        ("Boolean", "true", "false", "true"),
        ("Decimal32(3, 1)", "1", "-99.9", "99.9"),
        ("Decimal128(3, 1)", "1", "-99.9", "99.9"),
        ("FixedSizeBinary(2)", "ab", "0000", "ffff"),
    ] {
        let table = unbounded(batch(values, &data_type.parse().unwrap())).await;
        let zones = table.zone_statistics("x", true).await.unwrap();
        assert_eq!([cells(&zones, "min"), cells(&zones, "max")], [min, max]);
        assert_eq!(range(&table, "x").await, None);
    }
    let text = unbounded(batch("a b", &DataType::Utf8)).await;
    let error = text.zone_statistics("x", true).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

#[tokio::test]
async fn long_values_get_short_loose_bounds_that_enclose_them() {
    let values = ["m".repeat(100), "n".repeat(100)];
    for data_type in [DataType::Utf8, DataType::FixedSizeBinary(100)] {
        let table = written(&[batch(&values.join(" "), &data_type)], 2).await;
        let zones = table.zone_statistics("x", false).await.unwrap();
        assert_eq!(cells(&zones, "min_attained"), "false");
        assert_eq!(cells(&zones, "max_attained"), "false");
        let (low, high) = table.column_value_range("x").await.unwrap().unwrap();
        let [low, high] = [low, high].map(|end| cast(&end, &DataType::Binary).unwrap());
        let [low, high] = [&low, &high].map(|end| end.as_binary::<i32>().value(0));
        assert!(low < values[0].as_bytes() && values[1].as_bytes() < high);
        assert!(low.starts_with(&[b'm'; 64]) && high.starts_with(&[b'n'; 63]));
    }
}

#[tokio::test]
async fn one_zone_without_a_bound_leaves_no_range() {
    let values = format!("a b {}", "\u{10ffff}".repeat(17));
    let table = written(&[batch(&values, &DataType::Utf8)], 2).await;
    assert_eq!(range(&table, "x").await, None);
}

#[tokio::test]
async fn a_name_is_a_column_before_it_is_a_field() {
    let field = |name, cells| {
        let field = Arc::new(Field::new(name, DataType::Int32, true));
        (field, column(cells, &DataType::Int32))
    };
    let parent = StructArray::from(vec![field("a", "1 2"), field("lat", "3 4")]);
    let dotted = column("x y", &"Dictionary(Int8, Utf8)".parse().unwrap());
    let batch = with_ids(0, [("p", Arc::new(parent) as _), ("p.a", dotted)]);
    let table = written(&[batch], 2).await;
    assert_eq!(range(&table, "p.a").await.unwrap(), "x y");
    assert_eq!(range(&table, "p.lat").await.unwrap(), "3 4");
    assert_eq!(range(&table, "p").await, None);
    for legacy in [false, true] {
        let zones = table.zone_statistics("p.a", legacy).await.unwrap();
        assert_eq!(zones["max"].data_type(), &DataType::Utf8);
        let zones = table.zone_statistics("p", legacy).await.unwrap();
        assert_eq!([cells(&zones, "max"), cells(&zones, "null_count")], ["_", "0"]);
    }
    let error = table.column_value_range("P.Lat").await.unwrap_err();
    assert_eq!(error.to_string(), "there is no column `P.Lat`; did you mean `p.lat`?");
}

#[tokio::test]
async fn an_empty_table_has_no_zone_and_no_range() {
    let table = written(&[batch("", &DataType::Float64)], 2).await;
    assert_eq!(table.zone_statistics("x", false).await.unwrap().num_rows(), 0);
    assert_eq!(legacy_fold(&table).await, None);
    assert_eq!(range(&table, "x").await, None);
}
