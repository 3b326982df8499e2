//! Casts an array, and reports the first value that fails.

use arrow::array::{Array, ArrayRef, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use datafusion::common::{Result, exec_err};

use super::rules::{is_bytes, is_left_to_arrow};
use super::{nested, number, text, time};
use crate::print::{print, quote};
use crate::types::{plain, type_name};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum OnFailure {
    Error,
    Null,
}

/// The cast must be one that exists.
pub(super) fn convert(array: &ArrayRef, to: &DataType, on_failure: OnFailure) -> Result<ArrayRef> {
    let from = array.data_type();
    if from == to {
        return Ok(array.clone());
    }
    if from.is_null() {
        return Ok(new_null_array(to, array.len()));
    }
    if is_left_to_arrow(from, to) {
        return Ok(cast(array, to)?);
    }
    // A dictionary may have values that no row uses, and those must not fail.
    if plain(from) != from {
        return convert(&cast(array, plain(from))?, to, on_failure);
    }
    if plain(to) != to {
        return Ok(cast(&convert(array, plain(to), on_failure)?, to)?);
    }

    let converted = convert_or_null(array, to, on_failure)?;
    if on_failure == OnFailure::Error
        && let Some(row) = first_new_null(array, &converted)
    {
        let reason = if from.is_string() { "" } else { ": it is out of range" };
        return exec_err!("cannot cast {} to {}{reason}", quote(array, row), type_name(to));
    }
    Ok(converted)
}

/// `on_failure` applies only to values inside others.
fn convert_or_null(array: &ArrayRef, to: &DataType, on_failure: OnFailure) -> Result<ArrayRef> {
    let from = array.data_type();
    if to.is_string() {
        Ok(cast(&print(array)?, to)?)
    } else if from.is_string() {
        text::parse(array, to)
    } else if to.is_nested() {
        nested::convert_members(array, to, on_failure)
    } else if to.is_temporal() {
        time::convert(array, to)
    } else if is_bytes(to) {
        Ok(cast(&cast(array, &DataType::LargeBinary)?, to)?)
    } else {
        number::convert(array, to)
    }
}

fn first_new_null(before: &ArrayRef, after: &ArrayRef) -> Option<usize> {
    if after.null_count() == before.null_count() {
        return None;
    }
    (0..before.len()).find(|&row| before.is_valid(row) && after.is_null(row))
}
