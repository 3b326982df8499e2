//! Casts, arithmetic and aggregates that are exact or an error.

mod aggregate;
mod arithmetic;
mod cast;
mod divisor;
mod interval;
mod parse;
mod print;
mod ticks;
mod types;
mod zone;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;

pub use aggregate::{KnownSum, aggregates, states_of_float_sums, states_of_sums, sums_of_frames};
pub use arithmetic::{CheckedArithmetic, arithmetic, integers_cannot_fail, negate};
pub use cast::{ExactCast, cast, cast_array, cast_value, try_cast, try_cast_array};
pub use divisor::Divisor;
pub use types::type_name;

/// An expression with its type, which DataFusion would work out anew from the leaves each time.
#[derive(Debug, Clone, PartialEq)]
pub struct Typed {
    /// It needs no further coercion.
    pub expr: Expr,
    /// The type of its values.
    pub data_type: DataType,
}

impl Typed {
    /// A literal.
    pub fn literal(value: impl Into<ScalarValue>) -> Self {
        let value = value.into();
        Self { data_type: value.data_type(), expr: Expr::Literal(value, None) }
    }
}
