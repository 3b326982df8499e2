//! `IS NULL` and `IS NOT NULL` of an expression.

use datafusion::physical_expr::expressions::{IsNotNullExpr, IsNullExpr};
use skipstone_index::key::KeyType;

use crate::bounds::values::Values;
use crate::bounds::{Compiler, Node, Rule};
use crate::expr::ExprRef;

#[derive(Debug)]
struct NullTest {
    wants_null: bool,
}

pub(super) fn compile(compiler: &mut Compiler, expr: &ExprRef) -> Option<Node> {
    let (operand, wants_null) = match expr.downcast_ref::<IsNullExpr>() {
        Some(test) => (test.arg(), true),
        None => (expr.downcast_ref::<IsNotNullExpr>()?.arg(), false),
    };
    let is_ordered = KeyType::of(&compiler.data_type(operand)?) != KeyType::Unordered;
    is_ordered.then(|| compiler.apply(NullTest { wants_null }, &[operand]))
}

impl Rule for NullTest {
    fn apply(&self, inputs: &[Vec<Values>], _: usize) -> Vec<Values> {
        let zone = |values: &Values| {
            let answers = values.choices()?.map(|choice| Some(choice.is_none() == self.wants_null));
            answers.reduce(|first, next| first.filter(|_| first == next))?
        };
        inputs[0].iter().map(zone).map(Values::boolean).collect()
    }
}
