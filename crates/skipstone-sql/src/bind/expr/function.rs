//! The syntax of a call: its arguments, and all the clauses that may stand in and after them.

use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::arguments::{ArgumentName, resolve_function_arguments};
use datafusion::logical_expr::expr::NullTreatment;
use datafusion::logical_expr::{Signature, lit};
use datafusion::sql::sqlparser::ast::{
    self, DuplicateTreatment, FunctionArg, FunctionArgExpr, FunctionArgumentClause,
    FunctionArgumentList, FunctionArguments, Ident, OrderByExpr,
};
use skipstone_exact::Typed;

use crate::bind::scope::{Scope, simple_name};
use crate::bind::{Binder, Output, identifier};
use crate::error::{quote, refuse, refuse_any};

/// A call, with the forms that mean the same made one.
#[derive(Default)]
pub(super) struct Call<'a> {
    pub(super) name: String,
    pub(super) arguments: Vec<&'a ast::Expr>,
    names: Vec<Option<&'a Ident>>,
    pub(super) is_distinct: bool,
    pub(super) order_by: &'a [OrderByExpr],
    pub(super) within_group: &'a [OrderByExpr],
    pub(super) filter: Option<&'a ast::Expr>,
    pub(super) nulls: Option<NullTreatment>,
}

impl<'a> Call<'a> {
    fn read_list(&mut self, list: &'a FunctionArgumentList) -> Result<()> {
        let FunctionArgumentList { duplicate_treatment, args, clauses } = list;
        self.is_distinct = match duplicate_treatment {
            Some(DuplicateTreatment::Distinct) => true,
            Some(DuplicateTreatment::All) | None => false,
        };
        for arg in args {
            let (name, value) = match arg {
                FunctionArg::Unnamed(value) => (None, value),
                FunctionArg::Named { name, arg, operator: _ } => (Some(name), arg),
                FunctionArg::ExprNamed { .. } => {
                    return refuse(format_args!("the argument {}", quote(arg)));
                }
            };
            match value {
                FunctionArgExpr::Expr(value) => {
                    self.arguments.push(value);
                    self.names.push(name);
                }
                FunctionArgExpr::Wildcard
                    if self.name == "count" && args.len() == 1 && !self.is_distinct => {}
                FunctionArgExpr::Wildcard
                | FunctionArgExpr::QualifiedWildcard(_)
                | FunctionArgExpr::WildcardWithOptions(_) => {
                    return refuse(format_args!(
                        "{} as an argument of `{}`",
                        quote(value),
                        self.name
                    ));
                }
            }
        }
        for clause in clauses {
            use FunctionArgumentClause::*;
            match clause {
                OrderBy(keys) if self.order_by.is_empty() => self.order_by = keys,
                IgnoreOrRespectNulls(nulls) if self.nulls.is_none() => {
                    self.nulls = Some((*nulls).into())
                }
                OrderBy(_)
                | IgnoreOrRespectNulls(_)
                | Where(_)
                | Limit(_)
                | OnOverflow(_)
                | Having(_)
                | Separator(_)
                | JsonNullClause(_)
                | JsonReturningClause(_) => {
                    return refuse(format_args!("{} in a call", quote(clause)));
                }
            }
        }
        Ok(())
    }

    /// The arguments in the order of the function's parameters.
    pub(super) fn in_order(&self, signature: &Signature) -> Result<Vec<&'a ast::Expr>> {
        if self.names.iter().all(Option::is_none) {
            return Ok(self.arguments.clone());
        }
        let Some(parameters) = &signature.parameter_names else {
            return plan_err!("the arguments of `{}` have no names", self.name);
        };
        let name = |name: &Ident| ArgumentName {
            value: name.value.clone(),
            is_quoted: name.quote_style.is_some(),
        };
        let names = self.names.iter().map(|ident| ident.map(name)).collect();
        let places = (0..self.arguments.len() as u64).map(lit).collect();
        let places = resolve_function_arguments(parameters, places, names)?;
        let argument =
            |place: &_| self.arguments.iter().zip(0_u64..).find(|(_, own)| lit(*own) == *place);
        Ok(places.iter().filter_map(argument).map(|(argument, _)| *argument).collect())
    }
}

impl Binder<'_> {
    pub(super) fn function(&mut self, sql: &ast::Function, scope: &Scope) -> Result<Typed> {
        let ast::Function {
            name,
            uses_odbc_syntax: _,
            parameters,
            args,
            within_group,
            filter,
            null_treatment,
            over,
        } = sql;
        refuse_any(&[(
            "a call with two lists of arguments",
            *parameters != FunctionArguments::None,
        )])?;
        let ident = simple_name(name, "a function")?;
        let mut call = Call {
            name: ident.value.to_lowercase(),
            within_group,
            filter: filter.as_deref(),
            nulls: null_treatment.map(Into::into),
            ..Call::default()
        };
        let state = self.plans.state;
        match args {
            FunctionArguments::List(list) => call.read_list(list)?,
            // The parser takes a column called `user` for a call.
            FunctionArguments::None if !state.scalar_functions().contains_key(&call.name) => {
                return self.path(&[ident], scope);
            }
            FunctionArguments::None => {}
            FunctionArguments::Subquery(query) if call.name == "array" => {
                return self.list_subquery(query, scope);
            }
            FunctionArguments::Subquery(_) => {
                return plan_err!("a subquery as an argument needs brackets of its own");
            }
        }
        if let Some(value) = self.macro_call(&call, sql, scope)? {
            return Ok(value);
        }
        if let Some(over) = over {
            return self.window_call(&call, over, scope);
        }
        let is_scalar = state.scalar_functions().contains_key(&call.name);
        if !is_scalar
            && (state.aggregate_functions().contains_key(&call.name) || !within_group.is_empty())
        {
            return self.aggregate_call(&call, scope);
        }
        if !is_scalar && state.window_functions().contains_key(&call.name) {
            return plan_err!("`{}` needs OVER", call.name);
        }
        self.scalar_call(&call, scope)
    }

    fn scalar_call(&mut self, call: &Call, scope: &Scope) -> Result<Typed> {
        let Call { name, arguments, names, is_distinct, order_by, within_group, filter, nulls } =
            call;
        let state = self.plans.state;
        let value = if let ("list_first" | "array_first", [list]) = (name.as_str(), &arguments[..])
        {
            let list = self.expr(list, scope)?;
            self.call("array_element", vec![list, Typed::literal(1_i64)])?
        } else if let Some(function) = state.higher_order_functions().get(name) {
            refuse_any(&[(
                "a name for an argument beside a lambda",
                names.iter().any(Option::is_some),
            )])?;
            self.lambda_call(function, arguments, scope)?
        } else if name == "struct_pack"
            && let Some(names) = names.iter().copied().collect::<Option<Vec<_>>>()
        {
            let values = self.exprs(arguments.iter().copied(), scope)?;
            let fields = names
                .into_iter()
                .zip(values)
                .map(|(name, value)| Output { name: identifier(name), value });
            self.named_struct(fields.collect())?
        } else {
            let no_names = Signature::nullary(datafusion::logical_expr::Volatility::Immutable);
            let signature = state
                .scalar_functions()
                .get(name)
                .map_or(&no_names, |function| function.signature());
            self.call_with(name, call.in_order(signature)?, scope)?
        };
        if *is_distinct
            || !order_by.is_empty()
            || !within_group.is_empty()
            || filter.is_some()
            || nulls.is_some()
        {
            return plan_err!(
                "`{name}` is not an aggregate, so it takes no DISTINCT, ORDER BY, FILTER or NULLS"
            );
        }
        Ok(value)
    }
}
