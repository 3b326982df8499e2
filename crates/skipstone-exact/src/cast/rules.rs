//! Which casts exist, and which of them Arrow does as SQL would.

use arrow::compute::can_cast_types;
use arrow::datatypes::DataType::{self, *};
use datafusion::common::{Result, plan_err};

use super::nested::field_sources;
use crate::types::{Digits, holds, integer_range, list_item, plain, type_name};

pub(super) fn check(from: &DataType, to: &DataType) -> Result<()> {
    if exists(from, to) {
        return Ok(());
    }
    plan_err!("cannot cast {} to {}", type_name(from), type_name(to))
}

fn exists(from: &DataType, to: &DataType) -> bool {
    let from = plain(from);
    let to = plain(to);
    if let (Some(from), Some(to)) = (list_item(from), list_item(to)) {
        return exists(from.data_type(), to.data_type());
    }
    let is_number = |data_type: &DataType| data_type.is_numeric() || *data_type == Boolean;
    match (from, to) {
        _ if from == to => true,
        (Null, _) => true,
        (_, Null) | (Union(..), _) => false,
        (_, Utf8 | LargeUtf8 | Utf8View) => true,
        (Utf8 | LargeUtf8 | Utf8View, _) => !to.is_nested(),
        (Date32 | Date64 | Timestamp(..), Date32 | Date64 | Timestamp(..))
        | (Timestamp(..) | Time32(_) | Time64(_), Time32(_) | Time64(_))
        | (Time32(_) | Time64(_) | Duration(_) | Interval(_), Duration(_) | Interval(_)) => true,
        (Struct(from), Struct(to)) => field_sources(from, to).is_some_and(|sources| {
            sources.iter().zip(to).all(|(source, field)| {
                source.is_none_or(|nth| exists(from[nth].data_type(), field.data_type()))
            })
        }),
        (Map(from, _), Map(to, _)) => exists(from.data_type(), to.data_type()),
        _ => is_number(from) && is_number(to) || is_bytes(from) && is_bytes(to),
    }
}

pub(super) fn is_bytes(data_type: &DataType) -> bool {
    matches!(data_type, Binary | LargeBinary | BinaryView | FixedSizeBinary(_))
}

/// Whether Arrow's cast gives SQL's result for every value.
///
/// None that can fail or round an exact value is left to it, because DataFusion removes such casts
/// from comparisons as though they changed nothing.
pub(super) fn is_left_to_arrow(from: &DataType, to: &DataType) -> bool {
    keeps_value(plain(from), plain(to)) && can_cast_types(from, to)
}

fn keeps_value(from: &DataType, to: &DataType) -> bool {
    if let (Some(from), Some(to)) = (integer_range(from), integer_range(to)) {
        return holds(&to, &from);
    }
    match (from, to) {
        _ if from == to => true,
        (Null, _) | (Float16, Float32 | Float64) | (Float32, Float64) => true,
        (Boolean, _) => to.is_integer() || to.is_floating() || to.is_string(),
        (_, Float32 | Float64) => from.is_integer(),
        (_, Utf8 | LargeUtf8 | Utf8View) => from.is_string() || from.is_integer(),
        (_, Binary | LargeBinary | BinaryView) => is_bytes(from),
        (Timestamp(from, Some(_)), Timestamp(to, Some(_))) => from == to,
        _ => match (Digits::of(from), Digits::of(to)) {
            (Some(old), Some(new)) => {
                to.is_decimal() && new.whole >= old.whole && new.scale >= old.scale
            }
            _ => false,
        },
    }
}
