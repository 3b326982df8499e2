//! Functions that go through the items of each list.

use std::iter::successors;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Decimal128Array, Int64Array, LargeListArray, UInt64Array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::take;
use arrow::datatypes::DataType::{self, Decimal32, Decimal64, Decimal128, Int64, Utf8};
use arrow::datatypes::{Decimal128Type, DecimalType, Field, Int64Type};
use datafusion::common::Result;
use datafusion::functions_nested::array_sum::array_sum_udf;
use datafusion::functions_nested::dimension::{array_dims_udf, array_ndims_udf};
use datafusion::functions_nested::extract::array_slice_udf;
use datafusion::logical_expr::{ColumnarValue, ReturnFieldArgs};

use crate::function::parameter::{INTEGER, LIST_OR_NULL, Parameter, item_type, kept_if};
use crate::function::{Call, Form, Returns, Udf, convert, define, replace};

const EXACT_LIST: Parameter = Parameter::new("list", |given| {
    kept_if(item_type(given).and_then(exact_scale).is_some(), given)
});

pub(super) fn functions() -> [Udf; 6] {
    let slice = Form::new(&[LIST_OR_NULL, INTEGER, INTEGER, INTEGER], Returns::Argument(0), slice);
    let sum = Form::new(&[EXACT_LIST], Returns::Computed(sum_type), sum);
    [
        replace(array_slice_udf(), [slice.optional(1)]),
        replace(array_sum_udf(), [sum, Form::unchanged(array_sum_udf())]),
        define(&["array_dims"], [Form::new(&[LIST_OR_NULL], Utf8, dimensions)]),
        define(&["list_dims"], [Form::unchanged(array_dims_udf())]),
        define(&["array_ndims"], [Form::new(&[LIST_OR_NULL], Int64, depth)]),
        define(&["list_ndims"], [Form::unchanged(array_ndims_udf())]),
    ]
}

/// Lists of any layout in the one that can hold them all.
fn as_large(lists: &ArrayRef) -> Result<LargeListArray> {
    let item = item_type(lists.data_type()).cloned().unwrap_or(DataType::Null);
    Ok(convert(lists, &DataType::new_large_list(item, true))?.as_list().clone())
}

fn item_range(lists: &LargeListArray, row: usize) -> Range<usize> {
    lists.offsets()[row] as usize..lists.offsets()[row + 1] as usize
}

pub(super) fn has_null_item(lists: &ColumnarValue) -> Result<bool> {
    let lists = match lists {
        ColumnarValue::Array(lists) => lists.clone(),
        ColumnarValue::Scalar(list) => list.to_array()?,
    };
    Ok(as_large(&lists)?.values().logical_null_count() > 0)
}

/// The lists of `values` whose lengths are given, or NULL where none is.
pub(super) fn lists_of(values: ArrayRef, lengths: &[Option<usize>]) -> Result<ArrayRef> {
    let item = Arc::new(Field::new_list_field(values.data_type().clone(), true));
    let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|length| length.unwrap_or(0)));
    let nulls = lengths.iter().map(Option::is_some).collect();
    Ok(Arc::new(LargeListArray::try_new(item, offsets, values, Some(nulls))?))
}

/// Both ends are included, and a negative one counts from the back.
fn slice(call: &Call) -> Result<ArrayRef> {
    let lists = as_large(&call.array(0)?)?;
    let from = call.integer(1)?;
    let to = call.integer(2)?;
    let step = call.primitive::<Int64Type>(3, 1)?;
    let mut taken = Vec::new();
    let take_row = |row| {
        let items = item_range(&lists, row);
        let length = items.len() as i64;
        let position = |given: i64| if given < 0 { length + given + 1 } else { given };
        let between = |first: i64, last: i64| {
            let start = (position(first) - 1).clamp(0, length) as u64;
            let end = position(last).clamp(0, length) as u64;
            items.start as u64 + start..items.start as u64 + end
        };
        let stride = step.at(row).unsigned_abs() as usize;
        let before = taken.len();
        match step.at(row) {
            0 => return Err(call.error("the step must not be zero")),
            1.. => taken.extend(between(from.at(row), to.at(row)).step_by(stride)),
            _ => taken.extend(between(to.at(row), from.at(row)).rev().step_by(stride)),
        }
        Ok(Some(taken.len() - before))
    };
    let lengths = call.each_row(take_row).collect::<Result<Vec<_>>>()?;
    lists_of(take(lists.values(), &UInt64Array::from(taken), None)?, &lengths)
}

/// The scale of a type whose sums are exact.
fn exact_scale(item: &DataType) -> Option<i8> {
    match item {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) => Some(*scale),
        _ => item.is_integer().then_some(0),
    }
}

fn sum_type(args: ReturnFieldArgs) -> Result<DataType> {
    let item = item_type(args.arg_fields[0].data_type()).filter(|item| !item.is_integer());
    Ok(item.and_then(exact_scale).map_or(Int64, |scale| Decimal128(38, scale)))
}

fn sum(call: &Call) -> Result<ArrayRef> {
    let lists = as_large(&call.array(0)?)?;
    let wide = Decimal128(38, exact_scale(&lists.value_type()).unwrap_or(0));
    let values = convert(lists.values(), &wide)?;
    let values = values.as_primitive::<Decimal128Type>();
    let sums = call.each_row(|row| {
        let mut total = None;
        for item in item_range(&lists, row).filter(|item| values.is_valid(*item)) {
            let sum = values.value(item).checked_add(total.unwrap_or(0));
            let sum = sum.filter(|sum| Decimal128Type::is_valid_decimal_precision(*sum, 38));
            total = Some(sum.ok_or_else(|| call.out_of_range())?);
        }
        Ok(total)
    });
    let sums: ArrayRef = Arc::new(sums.collect::<Result<Decimal128Array>>()?.with_data_type(wide));
    convert(&sums, call.return_type()).map_err(|_| call.out_of_range())
}

/// An empty list has no dimensions.
fn depth(call: &Call) -> Result<ArrayRef> {
    let lists = as_large(&call.array(0)?)?;
    let depth = successors(item_type(lists.data_type()), |item| item_type(item)).count() as i64;
    let depths = call.each_row(|row| Ok((lists.value_length(row) > 0).then_some(depth)));
    Ok(Arc::new(depths.collect::<Result<Int64Array>>()?))
}

/// As PostgreSQL prints them: `[1:2][1:3]`.
fn dimensions(call: &Call) -> Result<ArrayRef> {
    let lists = as_large(&call.array(0)?)?;
    call.texts(|row| {
        let mut printed = None;
        let mut items = lists.value(row);
        while !items.is_empty() {
            printed.get_or_insert_with(String::new).push_str(&format!("[1:{}]", items.len()));
            if item_type(items.data_type()).is_none() || items.is_null(0) {
                break;
            }
            items = as_large(&items)?.value(0);
        }
        Ok(printed)
    })
}
