//! Calls that take a lambda, as in `list_transform(prices, lambda price: price * 2)`.

use std::sync::Arc;

use datafusion::common::{DFSchema, Result, plan_err};
use datafusion::logical_expr::expr::{HigherOrderFunction, Lambda};
use datafusion::logical_expr::{
    Expr, ExprSchemable, HigherOrderUDF, LambdaParametersProgress, ValueOrLambda, lit,
};
use datafusion::sql::sqlparser::ast::{
    self, LambdaFunction, LambdaFunctionParameter, LambdaSyntax,
};
use skipstone_exact::Typed;

use super::call::fields;
use super::placement::forbid_calls;
use crate::bind::scope::Scope;
use crate::bind::table_function::as_list;
use crate::bind::{Binder, identifier};
use crate::error::{refuse, refuse_any};
use crate::plan::{contains, subquery_of};

impl Binder<'_> {
    pub(super) fn lambda_call(
        &mut self,
        function: &Arc<HigherOrderUDF>,
        arguments: &[&ast::Expr],
        scope: &Scope,
    ) -> Result<Typed> {
        let [list, ast::Expr::Lambda(LambdaFunction { params, body, syntax })] = arguments else {
            return plan_err!(
                "`{}` takes a list and a lambda, such as `lambda x: x + 1`",
                function.name()
            );
        };
        if *syntax == LambdaSyntax::Arrow {
            return refuse("`x -> ...` in place of `lambda x: ...`");
        }
        let list = as_list(self.expr(list, scope)?)?;
        let list_field = fields(std::slice::from_ref(&list)).remove(0);
        let known = [ValueOrLambda::Value(list_field), ValueOrLambda::Lambda(None)];
        let LambdaParametersProgress::Complete(offered) = function.lambda_parameters(0, &known)?
        else {
            return refuse(format_args!("`{}`", function.name()));
        };
        let offered = offered.concat();
        if params.len() > offered.len() {
            return plan_err!(
                "the lambda of `{}` has at most {} parameter(s)",
                function.name(),
                offered.len()
            );
        }

        let mut names = Vec::new();
        let mut variables = scope.lambda_variables.to_vec();
        for (LambdaFunctionParameter { name, data_type }, field) in params.iter().zip(offered) {
            refuse_any(&[("a type on a lambda's parameter", data_type.is_some())])?;
            names.push(identifier(name));
            variables.push(Arc::new(field.as_ref().clone().with_name(identifier(name))));
        }
        let body = self.expr(body, &Scope { lambda_variables: &variables, ..*scope })?;
        forbid_calls(&body.expr, "a lambda")?;
        refuse_any(&[(
            "a subquery in a lambda",
            contains(&body.expr, |part| subquery_of(part).is_some()),
        )])?;

        let call = |list: Expr, body: Expr| {
            let lambda = Expr::Lambda(Lambda { params: names.clone(), body: Box::new(body) });
            Expr::HigherOrderFunction(HigherOrderFunction::new(
                function.clone(),
                vec![list, lambda],
            ))
        };
        // NULLs of the same types give the result's type with no table at hand.
        let null =
            |value: &Typed| datafusion::common::ScalarValue::try_from(&value.data_type).map(lit);
        let data_type = call(null(&list)?, null(&body)?).get_type(&DFSchema::empty())?;
        Ok(Typed { expr: call(list.expr, body.expr), data_type })
    }
}
