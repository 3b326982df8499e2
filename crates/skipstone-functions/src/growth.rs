//! DataFusion's functions whose result can be as large as the product of two arguments. Each is
//! asked for its size first, so that it fails and does not end the process.

use arrow::array::ArrayRef;
use datafusion::common::Result;
use datafusion::functions::string;
use datafusion::functions_nested::repeat::array_repeat_udf;
use datafusion::functions_nested::replace::{array_replace_all_udf, array_replace_n_udf};
use datafusion::functions_nested::resize::array_resize_udf;
use datafusion::logical_expr::ColumnarValue;

use crate::function::{Call, Form, Udf, replace};

/// What an item of a list takes at least, and so does its place in the work of making one.
const ITEM_BYTES: usize = 8;

/// Up to this size, a text's bound is as good as its true size.
const SHORT_BYTES: usize = 4096;

pub(crate) fn functions() -> Vec<Udf> {
    let whole = |original: Udf, size| replace(original.clone(), [bounded(original, size)]);
    vec![
        whole(array_repeat_udf(), |call| copies(call, value_bytes(call, 0).max(ITEM_BYTES))),
        whole(array_resize_udf(), |call| copies(call, value_bytes(call, 2).max(ITEM_BYTES))),
        whole(array_replace_all_udf(), one_for_each_item),
        whole(array_replace_n_udf(), one_for_each_item),
        whole(string::replace(), replaced),
    ]
}

/// `original`, unless its result would have too large a `size`.
pub(crate) fn bounded(original: Udf, size: fn(&Call) -> Result<usize>) -> Form {
    let delegate = original.clone();
    let kernel = move |call: &Call| {
        call.check_size(size(call)?)?;
        call.delegate(&delegate)
    };
    Form::unchanged(original).with_kernel(kernel)
}

/// The average size of an argument's values; 0 if it is left out.
fn value_bytes(call: &Call, position: usize) -> usize {
    let values = match call.values().get(position) {
        Some(ColumnarValue::Array(values)) => Some(values.clone()),
        Some(ColumnarValue::Scalar(value)) => value.to_array().ok(),
        None => None,
    };
    let average = |values: ArrayRef| {
        Some(values.to_data().get_slice_memory_size().ok()? / values.len().max(1))
    };
    values.and_then(average).unwrap_or(0)
}

/// For as many values of so many `bytes` as the second argument says.
fn copies(call: &Call, bytes: usize) -> Result<usize> {
    let count = call.integer(1)?;
    let counts = (0..call.rows).filter_map(|row| usize::try_from(count.get(row)?).ok());
    Ok(counts.fold(0, usize::saturating_add).saturating_mul(bytes))
}

/// For the later arguments in place of, or beside, each item of the list that is the first.
pub(crate) fn one_for_each_item(call: &Call) -> Result<usize> {
    let items = call.rows * value_bytes(call, 0) / ITEM_BYTES;
    Ok(items.saturating_mul(value_bytes(call, 1).max(value_bytes(call, 2))))
}

fn replaced(call: &Call) -> Result<usize> {
    let text = call.text(0)?;
    let from = call.text(1)?;
    let to = call.text(2)?;
    let added = |row| {
        let growth = to.at(row).len().saturating_sub(from.at(row).len());
        let bound = text.at(row).len().saturating_mul(growth);
        if bound <= SHORT_BYTES {
            bound
        } else {
            text.at(row).matches(from.at(row)).count() * growth
        }
    };
    Ok((0..call.rows).map(added).fold(0, usize::saturating_add))
}
