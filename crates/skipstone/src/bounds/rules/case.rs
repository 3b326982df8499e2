//! CASE, which is also how `coalesce` and `nvl` arrive.

use std::sync::Arc;

use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, CaseExpr, lit};
use datafusion::scalar::ScalarValue;
use skipstone_mask::Truth;

use crate::bounds::values::Values;
use crate::bounds::{Compiler, Node, Rule};
use crate::expr::ExprRef;

/// Its inputs are each condition and its result in turn. The last condition is TRUE.
#[derive(Debug)]
struct Case;

pub(super) fn compile(compiler: &mut Compiler, expr: &ExprRef) -> Option<Node> {
    let case = expr.downcast_ref::<CaseExpr>()?;
    let result_type = compiler.data_type(expr)?;
    let mut inputs: Vec<ExprRef> = Vec::new();
    for (when, then) in case.when_then_expr() {
        inputs.push(match case.expr() {
            // This form has its own code for equality, which need not treat the zeros as `=` does.
            Some(base) if compiler.data_type(base)?.is_floating() => return None,
            Some(base) => Arc::new(BinaryExpr::new(base.clone(), Operator::Eq, when.clone())),
            None => when.clone(),
        });
        inputs.push(then.clone());
    }
    inputs.extend([lit(true), case.else_expr().cloned().unwrap_or_else(|| lit(ScalarValue::Null))]);
    let fits =
        |result| compiler.data_type(result).is_some_and(|of| of == result_type || of.is_null());
    let all_fit = inputs.iter().skip(1).step_by(2).all(fits);
    all_fit.then(|| compiler.apply(Case, &inputs.iter().collect::<Vec<_>>()))
}

impl Rule for Case {
    fn apply(&self, inputs: &[Vec<Values>], zones: usize) -> Vec<Values> {
        let zone = |zone: usize| {
            let mut all = Values::NONE;
            for branch in inputs.chunks(2) {
                let condition = branch[0][zone].verdict();
                if condition.upper == Truth::True {
                    all.add(branch[1][zone].clone());
                }
                if condition.lower == Truth::True {
                    break;
                }
            }
            all
        };
        (0..zones).map(zone).collect()
    }
}
