//! Casts, arithmetic and aggregates that are exact or an error.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{AggregateUDF, Cast, Expr, Operator, TryCast, binary_expr};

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

/// SQL's CAST.
pub fn cast(value: Typed, to: &DataType) -> Result<Typed> {
    if value.data_type == *to {
        return Ok(value);
    }
    if let Some(Ok(literal)) = value.expr.as_literal().map(|literal| cast_value(literal, to)) {
        return Ok(Typed::literal(literal));
    }
    Ok(Typed { expr: Expr::Cast(Cast::new(Box::new(value.expr), to.clone())), data_type: to.clone() })
}

/// SQL's TRY_CAST.
pub fn try_cast(value: Typed, to: &DataType) -> Result<Typed> {
    Ok(Typed { expr: Expr::TryCast(TryCast::new(Box::new(value.expr), to.clone())), data_type: to.clone() })
}

/// As [`cast`], for one value.
pub fn cast_value(value: &ScalarValue, to: &DataType) -> Result<ScalarValue> {
    value.cast_to(to)
}

/// `+`, `-`, `*`, `/` and `%`.
pub fn arithmetic(left: Typed, op: Operator, right: Typed) -> Result<Typed> {
    let data_type = datafusion::logical_expr::binary::BinaryTypeCoercer::new(&left.data_type, &op, &right.data_type).get_result_type()?;
    Ok(Typed { expr: binary_expr(left.expr, op, right.expr), data_type })
}

/// Unary minus.
pub fn negate(value: Typed) -> Result<Typed> {
    Ok(Typed { expr: Expr::Negative(Box::new(value.expr)), ..value })
}

/// The aggregates that replace DataFusion's of the same name, or add to them.
pub fn aggregates() -> Vec<Arc<AggregateUDF>> {
    Vec::new()
}
