//! SQL's types: their names, their literals, and which type two values meet in.

mod canonical;
mod common;
mod compare;
mod fit;
mod literal;
mod names;
mod nested_order;

use arrow::datatypes::{DataType, IntervalUnit};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Expr;
use skipstone_exact::{Typed, cast};

pub(crate) use canonical::{canonical, has_other_forms};
pub(crate) use common::{common_type, unify};
pub(crate) use compare::{comparable, compare, in_list, not_distinct, peer_key, sort_key};
pub(crate) use literal::number;
pub(crate) use names::cast_target;
pub use names::column_field;
pub(crate) use nested_order::compare_alike;
pub(crate) use skipstone_exact::type_name;

pub(crate) const INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);

/// The type of the values, whether or not a dictionary holds them.
pub(crate) fn plain(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { values } else { data_type }
}

/// `value`, fit to be gathered from many rows, which may have more values than short keys can number.
pub(crate) fn with_wide_keys(value: Typed) -> Result<Typed> {
    match value.data_type.clone() {
        DataType::Dictionary(keys, values) if keys.primitive_width() < Some(4) => {
            cast(value, &DataType::Dictionary(DataType::Int32.into(), values))
        }
        _ => Ok(value),
    }
}

/// The type of a list's elements, if `data_type` is a list.
pub(crate) fn element_type(data_type: &DataType) -> Option<&DataType> {
    use DataType::*;
    match data_type {
        List(item)
        | LargeList(item)
        | FixedSizeList(item, _)
        | ListView(item)
        | LargeListView(item) => Some(item.data_type()),
        _ => None,
    }
}

/// Whether DataFusion's functions order the values of `data_type` otherwise than SQL does.
pub(crate) fn has_own_order(data_type: &DataType) -> bool {
    data_type.is_nested() || matches!(data_type, DataType::Interval(_))
}

/// The text of a quoted literal or a text parameter, which takes the type of whatever it meets.
pub(crate) fn untyped_text(value: &Typed) -> Option<&str> {
    match &value.expr {
        Expr::Literal(ScalarValue::Utf8(text), _) => text.as_deref(),
        _ => None,
    }
}

pub(crate) fn boolean(expr: Expr) -> Typed {
    Typed { expr, data_type: DataType::Boolean }
}

/// The NULL of conditions.
pub(crate) fn unknown() -> Expr {
    Expr::Literal(ScalarValue::Boolean(None), None)
}
