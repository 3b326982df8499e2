//! Values that an array stores but no row has must not fail.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, DictionaryArray, Int32Array, Int64Array, ListArray, StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field};
use datafusion::logical_expr::Operator;
use skipstone_exact::{arithmetic, cast_array, try_cast_array};

use crate::{column, printed, run};

fn second_is_null() -> Option<NullBuffer> {
    Some(vec![true, false].into())
}

fn small_and_huge() -> ArrayRef {
    Arc::new(Int64Array::from(vec![3, i64::MAX]))
}

#[test]
fn under_a_null() {
    let values: ArrayRef = Arc::new(Int64Array::new(vec![3, i64::MAX].into(), second_is_null()));
    let a = column("a", &DataType::Int64);
    let squares = run(arithmetic(a.clone(), Operator::Multiply, a).unwrap(), &[&values]).unwrap();
    assert_eq!(printed(&squares), ["9", "NULL"]);
    assert_eq!(printed(&cast_array(&values, &DataType::Int8).unwrap()), ["3", "NULL"]);
}

#[test]
fn in_a_dictionary() {
    let values = DictionaryArray::new(Int32Array::from(vec![0, 0]), small_and_huge());
    let values: ArrayRef = Arc::new(values);
    assert_eq!(printed(&cast_array(&values, &DataType::Int8).unwrap()), ["3", "3"]);
}

#[test]
fn in_a_list() {
    let lists = |nulls| -> ArrayRef {
        let item = Arc::new(Field::new_list_field(DataType::Int64, true));
        Arc::new(ListArray::new(item, OffsetBuffer::from_lengths([1, 1]), small_and_huge(), nulls))
    };
    let to = DataType::new_list(DataType::Int8, true);
    assert_eq!(printed(&cast_array(&lists(second_is_null()), &to).unwrap()), ["[3]", "NULL"]);
    assert_eq!(printed(&cast_array(&lists(None).slice(0, 1), &to).unwrap()), ["[3]"]);
    assert!(cast_array(&lists(None), &to).is_err());
    assert_eq!(printed(&try_cast_array(&lists(None), &to).unwrap()), ["[3]", "[NULL]"]);
}

#[test]
fn in_a_struct() {
    let fields = |data_type| vec![Field::new("x", data_type, true)].into();
    let structs =
        StructArray::new(fields(DataType::Int64), vec![small_and_huge()], second_is_null());
    let structs: ArrayRef = Arc::new(structs);
    let narrowed = cast_array(&structs, &DataType::Struct(fields(DataType::Int8))).unwrap();
    assert_eq!(printed(&narrowed), ["{'x': 3}", "NULL"]);
}
