//! `floor`, `ceil`, `round` and `trunc`.

use datafusion::physical_expr::ScalarFunctionExpr;
use skipstone_index::key::{Key, KeyType};

use super::sign::split_at_zero;
use crate::bounds::Compiler;
use crate::bounds::call::Shape;
use crate::bounds::values::Span;
use crate::expr::{ExprRef, literal};

#[derive(Debug)]
struct Rounding(KeyType);

pub(super) fn shape(compiler: &Compiler, expr: &ExprRef) -> Option<Box<dyn Shape>> {
    let call = expr.downcast_ref::<ScalarFunctionExpr>()?;
    let (operand, digits) = call.args().split_first()?;
    let fits = matches!(call.name(), "floor" | "ceil" | "round" | "trunc")
        && digits.iter().all(|digits| literal(digits).is_some());
    let key_type = KeyType::of(&compiler.data_type(operand)?);
    fits.then(|| Box::new(Rounding(key_type)) as _)
}

impl Shape for Rounding {
    /// Rounding to very many digits multiplies by infinity, which makes NaN of a zero alone.
    fn cover(&self, _: usize, span: Span) -> Option<Vec<Span>> {
        split_at_zero(self.0, span)
    }

    fn accepts(&self, first: &Key, last: &Key) -> bool {
        first <= last
    }
}
