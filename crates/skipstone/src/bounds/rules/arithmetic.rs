//! `+`, `-`, `*` and `/`.

use std::sync::Arc;

use datafusion::logical_expr::Operator::{Divide, Minus, Multiply, Plus};
use datafusion::physical_expr::expressions::BinaryExpr;
use skipstone_index::key::KeyType;

use super::sign::{split_at_zero, zero};
use crate::bounds::call::Shape;
use crate::bounds::values::Span;
use crate::bounds::{Compiler, Operation};
use crate::expr::{ExprRef, literal};

#[derive(Debug)]
struct Arithmetic {
    /// For each input, its key type and whether it is a divisor.
    inputs: Vec<(KeyType, bool)>,
}

pub(super) fn shape(compiler: &Compiler, expr: &ExprRef) -> Option<Box<dyn Shape>> {
    let Operation { left, op, right } = Operation::of(expr)?;
    let mut inputs = Vec::new();
    for (operand, is_divisor) in [(left, false), (right, op == Divide)] {
        // Intervals have no order, and a rule of their own.
        let key_type = Some(KeyType::of(&compiler.data_type(operand)?))
            .filter(|&key| key != KeyType::Unordered)?;
        inputs.extend(literal(operand).is_none().then_some((key_type, is_divisor)));
    }
    let result = compiler.data_type(expr)?;
    let wraps_at_midnight = matches!(
        result,
        arrow::datatypes::DataType::Time32(_) | arrow::datatypes::DataType::Time64(_)
    );
    (matches!(op, Plus | Minus | Multiply | Divide) && !wraps_at_midnight)
        .then(|| Box::new(Arithmetic { inputs }) as _)
}

impl Shape for Arithmetic {
    fn cover(&self, input: usize, span: Span) -> Option<Vec<Span>> {
        let (key_type, is_divisor) = *self.inputs.get(input)?;
        if key_type.is_float() {
            // NaN comes only of zeros and infinities, which become points of their own.
            return split_at_zero(key_type, span);
        }
        let holds_zero = (&span.min..=&span.max).contains(&&zero(key_type)?);
        (!(is_divisor && holds_zero)).then(|| vec![span])
    }

    /// A plain operator is planned only where no row overflows, but a loose bound might.
    fn at_corners(&self, expr: &ExprRef) -> ExprRef {
        match expr.downcast_ref::<BinaryExpr>() {
            Some(binary) => Arc::new(binary.clone().with_fail_on_overflow(true)),
            None => expr.clone(),
        }
    }
}
