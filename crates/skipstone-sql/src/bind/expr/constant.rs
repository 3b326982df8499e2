//! Works out, while binding, the expressions that need no row.

use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::sql::sqlparser::ast;
use skipstone_exact::{Typed, cast_value};

use crate::bind::Binder;
use crate::bind::scope::Scope;
use crate::plan::{contains, subquery_of};

impl Binder<'_> {
    /// `value` as a literal, if it is constant and does not fail.
    pub fn fold(&self, value: Typed) -> Typed {
        match self.evaluate(&value) {
            Ok(Some(literal)) => Typed::literal(literal),
            _ => value,
        }
    }

    /// The value of `sql`, which is `what` and must be constant.
    pub(in crate::bind) fn constant(
        &mut self,
        sql: &ast::Expr,
        data_type: &DataType,
        what: &str,
    ) -> Result<ScalarValue> {
        let value = self.expr(sql, &Scope::default())?;
        match self.evaluate(&value)? {
            Some(literal) => cast_value(&literal, data_type),
            None => plan_err!("{what} must be a constant"),
        }
    }

    fn evaluate(&self, value: &Typed) -> Result<Option<ScalarValue>> {
        if let Some(literal) = value.expr.as_literal() {
            return Ok(Some(literal.clone()));
        }
        if contains(&value.expr, varies) {
            return Ok(None);
        }
        let state = self.plans.state;
        let context = SimplifyContext::builder()
            .with_config_options(state.config_options().clone())
            .with_query_execution_start_time(state.execution_props().query_execution_start_time);
        let simplified = ExprSimplifier::new(context.build()).simplify(value.expr.clone())?;
        let literal = simplified.unalias().as_literal().cloned();
        Ok(literal.filter(|literal| literal.data_type() == value.data_type))
    }
}

fn varies(part: &Expr) -> bool {
    use Expr::*;
    let needs_rows = matches!(
        part,
        Column(_)
            | OuterReferenceColumn(..)
            | AggregateFunction(_)
            | WindowFunction(_)
            | Unnest(_)
            | LambdaVariable(_)
    );
    needs_rows || part.is_volatile_node() || subquery_of(part).is_some()
}
