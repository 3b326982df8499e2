//! Recognises arithmetic and casts, whether DataFusion's own nodes or our functions do them.

use arrow::datatypes::DataType;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::{BinaryExpr, CastExpr, TryCastExpr};
use skipstone_exact::{CheckedArithmetic, ExactCast};

use super::ExprRef;

/// `left op right`, where `op` is one of `+`, `-`, `*`, `/` and `%`.
pub(crate) struct Operation<'a> {
    pub(crate) left: &'a ExprRef,
    pub(crate) op: Operator,
    pub(crate) right: &'a ExprRef,
}

impl<'a> Operation<'a> {
    pub(crate) fn of(expr: &'a ExprRef) -> Option<Self> {
        if let Some(binary) = expr.downcast_ref::<BinaryExpr>() {
            let operation = Self { left: binary.left(), op: *binary.op(), right: binary.right() };
            return operation.op.is_numerical_operators().then_some(operation);
        }
        let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
        let op = CheckedArithmetic::of(call.fun())?.operator();
        let [left, right] = call.args() else { return None };
        Some(Self { left, op, right })
    }
}

/// The cast and its operand, if `expr` is a cast that is not left to Arrow.
pub(crate) fn exact_cast(expr: &ExprRef) -> Option<(&ExactCast, &ExprRef)> {
    let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
    ExactCast::of(call.fun()).zip(call.args().first())
}

/// `CAST(operand AS target)`, or `TRY_CAST`.
pub(crate) struct Cast<'a> {
    pub(crate) operand: &'a ExprRef,
    pub(crate) target: &'a DataType,
    pub(crate) is_try: bool,
}

impl<'a> Cast<'a> {
    pub(crate) fn of(expr: &'a ExprRef) -> Option<Self> {
        if let Some((cast, operand)) = exact_cast(expr) {
            return Some(Self { operand, target: cast.target(), is_try: cast.is_try() });
        }
        if let Some(cast) = expr.downcast_ref::<CastExpr>() {
            return Some(Self { operand: cast.expr(), target: cast.cast_type(), is_try: false });
        }
        let cast = expr.downcast_ref::<TryCastExpr>()?;
        Some(Self { operand: cast.expr(), target: cast.cast_type(), is_try: true })
    }
}
