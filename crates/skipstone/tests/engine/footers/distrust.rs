//! Statistics that are weak or wrong. Each case is a filter, the rows skipped, the rows certain.

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{Float64Type, IntervalUnit};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96, Int96Type};
use parquet::file::statistics::ValueStatistics;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use tempfile::TempDir;

use super::forged::{Forgery, Order, Page, from_footer};
use crate::support::{parse, with_ids};

fn column(cells: &str, data_type: &DataType) -> ArrayRef {
    let cells = cells.split(' ').map(|cell| (cell != "NULL").then_some(cell));
    parse(&cells.collect::<Vec<_>>(), data_type)
}

fn between<T>(min: T, max: T) -> ValueStatistics<T> {
    ValueStatistics::new(Some(min), Some(max), None, Some(0), false)
}

fn deprecated<T>(min: T, max: T) -> ValueStatistics<T> {
    ValueStatistics::new(Some(min), Some(max), None, Some(0), true)
}

fn inexact(min: &[u8], max: &[u8]) -> ValueStatistics<ByteArray> {
    between(min.to_vec().into(), max.to_vec().into())
        .with_min_is_exact(false)
        .with_max_is_exact(false)
}

#[tokio::test]
async fn a_nan_may_have_either_sign_unless_none_is_counted() {
    for order in [Order::AsWritten, Order::TypeDefined] {
        let told = |nans| Forgery::of(between(1.0_f64, 2.0).with_nan_count(nans)).ordered(order);
        for nans in [None, Some(1)] {
            for cells in ["1 NaN 2", "1 -NaN 2"] {
                let table = told(nans).adopt(&column(cells, &Float64)).await;
                let cases = [("x > 5", 0, 0), ("x < 0", 0, 0), ("x > 0", 0, 0), ("x = 5", 3, 0)];
                table.proves(&cases).await;
            }
        }
        let table = told(Some(0)).adopt(&column("1 2", &Float64)).await;
        table.proves(&[("x > 5", 2, 0), ("x > 0", 0, 2)]).await;
    }
}

#[tokio::test]
async fn a_nan_bound_spoils_both_ends() {
    let x = column("7 NaN 1 9", &Float32);
    for (min, max) in [(7.0, f32::NAN), (f32::NAN, 7.0), (-f32::NAN, 7.0)] {
        for nans in [None, Some(0)] {
            let table = Forgery::of(between(min, max).with_nan_count(nans));
            let cases = [("x = 1", 0, 0), ("x = 9", 0, 0), ("x > 100", 0, 0)];
            table.adopt(&x).await.proves(&cases).await;
        }
    }
    let hidden = Forgery::of(between(1.0_f32, 7.0)).by("parquet-cpp version 1.3.2");
    hidden.adopt(&x).await.proves(&[("x = 9", 0, 0)]).await;
}

#[tokio::test]
async fn a_zero_bound_covers_both_zeros() {
    let told = Forgery::of(between(0.0_f64, -0.0).with_nan_count(Some(0)));
    let table = told.adopt(&column("-0.0 0.0", &Float64)).await;
    table.proves(&[("x = 0", 0, 2), ("x > 1", 2, 0)]).await;
    let (min, max) = table.table.column_value_range("x").await.unwrap().unwrap();
    let ends = [min, max].map(|end| end.as_primitive::<Float64Type>().value(0).to_bits());
    assert_eq!(ends, [(-0.0_f64).to_bits(), 0]);
}

#[tokio::test]
async fn a_missing_null_count_is_zero_only_in_a_required_column() {
    let told = || Forgery::of(ValueStatistics::new(Some(1), Some(2), None, None, false));
    let table = told().adopt(&column("1 NULL 2", &Int32)).await;
    table.proves(&[("x IS NULL", 0, 0), ("x > 0", 0, 0), ("x > 2", 3, 0)]).await;

    let batch = with_ids(0, [("x", column("1 2", &Int32))]);
    let required = ["id", "x"].map(|name| (name, batch[name].clone(), false));
    let batch = RecordBatch::try_from_iter_with_nullable(required).unwrap();
    let table = told().adopt_batch(batch.clone()).await;
    table.proves(&[("x IS NULL", 2, 0), ("x > 0", 0, 2)]).await;
    let all_null = ValueStatistics::<i32>::new(None, None, None, Some(2), false);
    let table = Forgery::of(all_null).adopt_batch(batch).await;
    table.proves(&[("x = 1", 0, 0)]).await;
}

#[tokio::test]
async fn truncated_strings_are_only_bounds() {
    let x = column("aébc mébc", &Utf8);
    let rounded = Forgery::of(inexact(b"a", b"n")).adopt(&x).await;
    rounded.proves(&[("x > 'n'", 2, 0), ("x >= 'a'", 0, 2), ("x = 'a'", 0, 0)]).await;
    let split = Forgery::of(inexact(b"a\xc3", b"m\xc3")).adopt(&x).await;
    split.proves(&[("x > 'mé'", 0, 0), ("x > 'n'", 2, 0), ("x < 'a'", 2, 0)]).await;
    let prefix = Forgery::of(inexact(b"a", b"m")).by("DuckDB version v2.0.0").adopt(&x).await;
    prefix.proves(&[("x > 'm'", 0, 0), ("x > 'n'", 2, 0)]).await;
    let exact = between::<ByteArray>("aébc".into(), "mébc".into());
    let exact = Forgery::of(exact).adopt(&x).await;
    exact.proves(&[("x > 'mébc'", 2, 0)]).await;
}

#[tokio::test]
async fn deprecated_bounds_count_only_in_signed_order() {
    let signed = Forgery::of(deprecated(-1, 5)).ordered(Order::Absent);
    let table = signed.adopt(&column("-1 5", &Int32)).await;
    table.proves(&[("x > 5", 2, 0), ("x >= -1", 0, 2)]).await;

    let unsigned = column("5 4294967295", &UInt32);
    let table = Forgery::of(deprecated(-1, 5)).adopt(&unsigned).await;
    table.proves(&[("x = 7", 0, 0), ("x IS NULL", 2, 0)]).await;
    // In signed order `é` lies between these.
    let text = Forgery::of(deprecated::<ByteArray>("a".into(), "ab".into()));
    let table = text.adopt(&column("a aé ab", &Utf8)).await;
    table.proves(&[("x > 'ab'", 0, 0)]).await;
    let table = Forgery::of(deprecated(decimal(200), decimal(300)));
    let table = table.adopt(&column("200 100 300", &Decimal128(20, 0))).await;
    table.proves(&[("x = 100", 0, 0)]).await;
}

/// A value of `Decimal128(20, 0)` as it is stored.
fn decimal(value: i128) -> FixedLenByteArray {
    value.to_be_bytes()[7..].to_vec().into()
}

#[tokio::test]
async fn bounds_in_no_known_order_prove_nothing() {
    let x = column("1 9", &Int32);
    for order in [Order::Absent, Order::Unknown] {
        let table = Forgery::of(between(1, 2)).ordered(order).adopt(&x).await;
        table.proves(&[("x = 9", 0, 0), ("x IS NULL", 2, 0)]).await;
    }
}

#[tokio::test]
async fn int96_and_intervals_have_no_bounds() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("file.parquet");
    let schema = parse_message_type("message m { required int96 x; }").unwrap();
    let file = std::fs::File::create(&path).unwrap();
    let mut file = SerializedFileWriter::new(file, schema.into(), Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut x = group.next_column().unwrap().unwrap();
    // The last day wraps in nanoseconds, to before the others.
    let days = [2_440_588, 2_460_000, 2_600_000].map(|day| Int96::from(vec![0, 0, day]));
    x.typed::<Int96Type>().write_batch(&days, None, None).unwrap();
    x.close().unwrap();
    group.close().unwrap();
    file.close().unwrap();
    let table = from_footer(&path, &folder).await;
    assert!(table.column_value_range("x").await.unwrap().is_none());

    let x = parse(&[Some("1 year"), Some("2 years")], &Interval(IntervalUnit::YearMonth));
    let zeros = || FixedLenByteArray::from(vec![0; 12]);
    let table = Forgery::of(between(zeros(), zeros())).adopt(&x).await;
    table
        .proves(&[("x = arrow_cast('1 year', 'Interval(YearMonth)')", 0, 0), ("x IS NULL", 2, 0)])
        .await;
}

#[tokio::test]
async fn writers_with_known_faults_are_not_believed() {
    let x = column("a b", &Utf8);
    for (writer, skipped) in [
        ("parquet-mr version 1.7.0 (build abc)", 0),
        ("parquet-mr", 0),
        ("parquet-cpp version 1.2.0", 0),
        ("DuckDB version v1.5.2 (build abc)", 0),
        ("DuckDB version v1.5.3 (build abc)", 2),
        ("parquet-mr version 1.10.0-SNAPSHOT (build abc)", 2),
    ] {
        let table = Forgery::of(inexact(b"a", b"b")).by(writer).adopt(&x).await;
        table.proves(&[("x = 'z'", skipped, 0)]).await;
    }
    let x = column("a NULL z", &Dictionary(Box::new(Int32), Box::new(Utf8)));
    for writer in ["parquet-cpp-arrow version 11.0.0", "Arrow2 - Native Rust"] {
        let told = Forgery::of(inexact(b"a", b"b")).by(writer);
        let cases = [("x = 'z'", 0, 0), ("x IS NULL", 0, 0)];
        told.adopt(&x).await.proves(&cases).await;
    }
    let x = column("1 2", &Decimal128(20, 0));
    for (writer, skipped) in
        [("parquet-cpp version 1.5.1-SNAPSHOT", 0), ("parquet-cpp-arrow version 4.0.0", 2)]
    {
        let table = Forgery::of(between(decimal(1), decimal(2))).by(writer);
        table.adopt(&x).await.proves(&[("x = 3", skipped, 0)]).await;
    }
}

#[tokio::test]
async fn only_known_writers_are_believed_at_all() {
    let x = column("1 NULL 9", &Int32);
    for writer in [
        "Polars",
        "Polars (python) version 2.0.0 (build abc)",
        "fastparquet-python version 2024.11.0 (build 0)",
        "parquet-rs version 29.0.0",
        "DuckDB",
        "",
    ] {
        let told = Forgery { pages: vec![(false, 1, 1, 0); 2], ..Forgery::of(between(1, 1)) };
        told.by(writer).adopt(&x).await.proves(&[("x = 9", 0, 0), ("x IS NULL", 0, 0)]).await;
    }
    let known = Forgery::of(between(1, 9)).by("Polars (python) version 2.1.0 (build abc)");
    known.adopt(&column("1 9", &Int32)).await.proves(&[("x > 9", 2, 0)]).await;
}

#[tokio::test]
async fn impossible_statistics_prove_nothing() {
    let counted = |nulls| ValueStatistics::new(Some(1), Some(2), None, Some(nulls), false);
    for told in [between(9, 1), counted(3), counted(2)] {
        let table = Forgery::of(told).adopt(&column("1 9", &Int32)).await;
        table.proves(&[("x = 9", 0, 0), ("x IS NULL", 0, 0)]).await;
    }
    let nans = Forgery::of(between(1.0_f64, 2.0).with_nan_count(Some(3)));
    let table = nans.adopt(&column("1 9", &Float64)).await;
    table.proves(&[("x = 9", 0, 0)]).await;
    // As an Int8, -200 would wrap to 56.
    let table = Forgery::of(between(-200, 100)).adopt(&column("1 9", &Int8)).await;
    table.proves(&[("x = 9", 0, 0), ("x > 100", 2, 0)]).await;
    let short = Forgery::of(between(decimal(1), vec![0].into()));
    let table = short.adopt(&column("1 9", &Decimal128(20, 0))).await;
    table.proves(&[("x = 9", 0, 0), ("x < 1", 2, 0)]).await;
}

#[tokio::test]
async fn a_column_index_that_contradicts_itself_is_passed_over() {
    let x = column("1 2 8 9", &Int32);
    let second_page = async |page: &[Page]| {
        let pages = [&[(false, 1, 2, 0)], page].concat();
        Forgery { pages, ..Forgery::of(between(1, 9)) }.adopt(&x).await
    };
    let honest = second_page(&[(false, 8, 9, 0)]).await;
    honest.proves(&[("x >= 8", 2, 2)]).await;
    let uncounted = second_page(&[(false, 8, 9, -1)]).await;
    uncounted.proves(&[("x >= 8", 2, 0)]).await;
    for page in
        [&[(true, 0, 0, 0)][..], &[(true, 0, 0, -1)], &[(false, 8, 9, 2)], &[(false, 9, 8, 0)], &[]]
    {
        let table = second_page(page).await;
        table.proves(&[("x >= 8", 0, 0), ("x > 9", 4, 0)]).await;
    }
    // The row group counts no NULL, and there is no telling which of the two is right.
    let table = second_page(&[(true, 0, 0, 2)]).await;
    table.proves(&[("x >= 8", 0, 0), ("x IS NULL", 0, 0)]).await;
}
