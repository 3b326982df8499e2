//! A duration against an interval, such as `now() - ts < INTERVAL '1 hour'`.

use arrow::datatypes::DataType::{Duration, Interval};
use datafusion::logical_expr::Operator::{Gt, GtEq, Lt, LtEq};
use datafusion::physical_expr::expressions::{BinaryExpr, CastExpr};

use crate::bounds::Compiler;
use crate::bounds::call::Shape;
use crate::table_expr::{ExprRef, literal};

/// Coercion casts the duration to an interval of nanoseconds alone, which keeps its order.
#[derive(Debug)]
struct AgainstInterval;

pub(super) fn shape(compiler: &Compiler, expr: &ExprRef) -> Option<Box<dyn Shape>> {
    let binary = expr.downcast_ref::<BinaryExpr>()?;
    let operand = match (literal(binary.left()), literal(binary.right())) {
        (None, Some(_)) => binary.left(),
        (Some(_), None) => binary.right(),
        _ => return None,
    };
    let from = compiler.data_type(operand.downcast_ref::<CastExpr>()?.expr())?;
    let parts = (binary.op(), from, compiler.data_type(operand)?);
    matches!(parts, (Lt | LtEq | Gt | GtEq, Duration(_), Interval(_)))
        .then(|| Box::new(AgainstInterval) as _)
}

impl Shape for AgainstInterval {
    fn spans_subtree(&self) -> bool {
        true
    }
}
