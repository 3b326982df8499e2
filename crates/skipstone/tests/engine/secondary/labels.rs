//! A label list answers the tests of a list's items.

use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, ListBuilder, StringBuilder};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Int32Type};

use super::{Indexed, ROWS, cycled, trace};
use crate::support::with_ids;

#[tokio::test]
async fn a_rare_label_is_found_without_reading_the_lists() {
    let mut lists = ListBuilder::new(StringBuilder::new());
    (0..ROWS).for_each(|id| lists.append_value([Some(trace(id)), Some(format!("é{}", id % 3))]));
    let batch = with_ids(0, [("x", Arc::new(lists.finish()) as _)]);
    let (it, rare) = (Indexed::new(&batch, "x", &["label-list"]).await, trace(12_345));
    for filter in [
        format!("array_has(x, '{rare}')"),
        format!("array_has_any(x, ['{rare}', 'absent'])"),
        format!("array_has_all(x, ['é0', '{rare}'])"),
    ] {
        let done = it.assert_saves(&format!("SELECT id FROM t WHERE {filter}")).await;
        assert_eq!((done.rows_certain, done.rows_rechecked), (1, 0), "{filter}");
    }
}

#[tokio::test]
async fn null_lists_null_items_and_empty_lists() {
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>([
        None,
        Some(vec![]),
        Some(vec![None]),
        Some(vec![Some(1), None]),
        Some(vec![Some(1), Some(1)]),
        Some(vec![Some(2), Some(1)]),
        Some(vec![Some(-3)]),
    ]);
    let large = DataType::new_large_list(DataType::Int64, true);
    for lists in [cast(&lists, &large).unwrap(), Arc::new(lists)] {
        let it = Indexed::new(&cycled(&lists), "x", &["label-list"]).await;
        it.assert_exact(&[
            "array_has(x, 1)",
            "array_has(x, 9)",
            "array_has_any(x, [2, -3])",
            "array_has_any([2, 9], x)",
            "array_has_all(x, [1, 2])",
            "array_has_all(x, [1, 1])",
            "x @> [1] AND NOT array_has(x, 2)",
        ])
        .await;
        for filter in [
            "array_has(x, NULL)",
            "array_has(x, 1.5)",
            "array_has_any(x, [2, NULL])",
            "array_has_all(x, [1, NULL])",
            "array_has_any(x, [])",
            "array_has_all(x, [])",
            "array_has_all([1, 2], x)",
            "array_has(x, 2) IS NULL",
        ] {
            it.rechecked(filter).await;
        }
    }
}

#[tokio::test]
async fn float_labels_follow_the_reference() {
    let lists = [0.0, -0.0, f64::NAN, -f64::NAN, 1.5].map(|item| Some([Some(item)]));
    let lists: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(lists));
    let it = Indexed::new(&cycled(&lists), "x", &["label-list"]).await;
    it.assert_exact(&["array_has(x, 1.5)"]).await;
    for item in ["0.0", "-0.0", "'NaN'::double", "-('NaN'::double)"] {
        it.rechecked(&format!("array_has(x, {item})")).await;
        it.rechecked(&format!("array_has_any(x, [{item}, 1.5])")).await;
    }
}
