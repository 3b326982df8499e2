//! Keys compare in an index as they do in the reference.

use std::sync::Arc;

use arrow::array::{ArrayRef, StructArray};
use arrow::datatypes::{DataType, Field, TimeUnit};

use super::{Indexed, cycled};
use crate::support::parse;

/// Compares `column` with each of `literals` under each kind. The exact kinds may recheck nothing.
async fn compare(values: &ArrayRef, column: &str, literals: &[String]) {
    for kind in ["btree", "bitmap", "bloom"] {
        let it = Indexed::new(&cycled(values), column, &[kind]).await;
        let tests = literals.iter().flat_map(|to| ["=", "<", "<="].map(|op| format!("{op} {to}")));
        for test in tests.chain(["IS NULL".into()]) {
            let rechecked = it.rechecked(&format!("{column} {test}")).await;
            let data_type = values.data_type();
            assert!(kind == "bloom" || rechecked == [0, 0], "{kind}, {data_type}: {test}");
        }
        it.rechecked(&format!("{column} IN ({})", literals.join(", "))).await;
        if kind == "bitmap" {
            let sql = format!("SELECT {column}, count(*) FROM t GROUP BY 1");
            it.reference.check(&it.table, &sql).await;
        }
    }
}

async fn compare_cells(data_type: DataType, cells: &[&str]) {
    let values: Vec<_> = cells.iter().copied().map(Some).chain([None]).collect();
    let literal = |cell: &&str| match cell.strip_prefix('-').filter(|_| data_type.is_floating()) {
        Some(cell) => format!("-arrow_cast('{cell}', '{data_type}')"),
        None => format!("arrow_cast('{cell}', '{data_type}')"),
    };
    compare(&parse(&values, &data_type), "x", &Vec::from_iter(cells.iter().map(literal))).await;
}

#[tokio::test]
async fn both_zeros_and_nan_of_each_sign() {
    for data_type in [DataType::Float32, DataType::Float64] {
        compare_cells(data_type, &["-NaN", "-inf", "-0.0", "0.0", "1.5", "NaN"]).await;
    }
}

#[tokio::test]
async fn wide_decimals() {
    let (wide, wider) = ("9".repeat(36), "9".repeat(70));
    compare_cells(DataType::Decimal128(38, 2), &[&format!("-{wide}"), "-0.01", "0", &wide]).await;
    compare_cells(DataType::Decimal256(76, 2), &[&format!("-{wider}"), "-0.01", &wide, &wider])
        .await;
}

#[tokio::test]
async fn integers_at_their_ends_and_times() {
    compare_cells(DataType::UInt64, &["0", "9223372036854775808", "18446744073709551615"]).await;
    compare_cells(DataType::Int8, &["-128", "-1", "127"]).await;
    let zoned = DataType::Timestamp(TimeUnit::Microsecond, Some("+02:00".into()));
    compare_cells(zoned, &["1969-12-31T23:59:59.999999Z", "2026-01-01T00:00:00Z"]).await;
}

#[tokio::test]
async fn text_and_dictionaries_by_value() {
    let dictionary = DataType::Dictionary(DataType::Int8.into(), DataType::Utf8.into());
    for data_type in [DataType::Utf8View, dictionary] {
        compare_cells(data_type, &["😀", "z", "", "é", "\u{ffff}", "zz"]).await;
    }
}

#[tokio::test]
async fn a_field_of_a_null_struct_is_null() {
    let fields = ["other", "n"].map(|name| Arc::new(Field::new(name, DataType::Int64, true)));
    let children = [[Some("5"); 4], [Some("1"), None, Some("5"), Some("5")]]
        .map(|cells| parse(&cells, &DataType::Int64));
    let nulls = Some(vec![true, true, false, true].into());
    let values: ArrayRef = Arc::new(StructArray::new(fields.into(), children.into(), nulls));
    compare(&values, "x.n", &["1".into(), "5".into()]).await;
}
