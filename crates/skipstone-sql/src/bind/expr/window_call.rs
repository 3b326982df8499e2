//! Calls with OVER.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::function::WindowUDFFieldArgs;
use datafusion::logical_expr::{Expr, WindowFunctionDefinition, WindowUDF, lit};
use datafusion::sql::sqlparser::ast;
use skipstone_exact::{Typed, cast};

use super::call::{coerce, fields};
use super::choice::choose;
use super::function::Call;
use super::placement::{forbid_unnest, forbid_windows};
use crate::bind::Binder;
use crate::bind::scope::Scope;
use crate::bind::window::Over;
use crate::error::refuse_any;
use crate::plan::excluding;

/// The window functions that take a row's place from the order, and have no frame.
const BY_PLACE: [&str; 4] = ["row_number", "lag", "lead", "ntile"];

/// The window functions that pick a row of the frame. Each is an aggregate too.
const FROM_FRAME: [&str; 3] = ["first_value", "last_value", "nth_value"];

impl Binder<'_> {
    pub(super) fn window_call(
        &mut self,
        call: &Call,
        over: &ast::WindowType,
        scope: &Scope,
    ) -> Result<Typed> {
        refuse_any(&[
            ("WITHIN GROUP with OVER", !call.within_group.is_empty()),
            ("ORDER BY among the arguments of a window function", !call.order_by.is_empty()),
        ])?;
        let mut over = self.over(over, scope)?;
        let Some(function) = self.plans.state.window_functions().get(&call.name) else {
            let has_nulls = call.nulls.is_some();
            refuse_any(&[("IGNORE NULLS or RESPECT NULLS on an aggregate with OVER", has_nulls)])?;
            return self.window_aggregate(call, &over, scope);
        };
        if call.filter.is_some() || call.is_distinct {
            let name = &call.name;
            return plan_err!("`{name}` is not an aggregate, so it takes no DISTINCT or FILTER");
        }
        if over.exclusion.is_some() && FROM_FRAME.contains(&function.name()) {
            return self.window_aggregate(call, &over, scope);
        }
        let takes_order_of_rows = scope.group_keys.is_none() && BY_PLACE.contains(&function.name());
        if over.order_by.is_empty() && takes_order_of_rows {
            over.order_by = scope.order.to_vec();
        }
        let arguments = self.exprs(call.in_order(function.signature())?, scope)?;
        let ("lag" | "lead", [value, distance, default]) = (function.name(), &arguments[..]) else {
            return self.window_function(function, arguments, call, &over);
        };

        // DataFusion takes only a constant default.
        let default = cast(default.clone(), &value.data_type)?;
        let of_other_row = |value: Typed| {
            self.window_function(function, vec![value, distance.clone()], call, &over)
        };
        let value = of_other_row(value.clone())?;
        let probe =
            if ignores_nulls(call) { value.clone() } else { of_other_row(Typed::literal(true))? };
        choose(vec![probe.expr.is_null()], vec![default, value], "a value and its default")
    }

    fn window_aggregate(&mut self, call: &Call, over: &Over, scope: &Scope) -> Result<Typed> {
        let mut filter = call.filter.map(|sql| self.condition(sql, scope, "FILTER")).transpose()?;
        let (function, arguments, _) = self.plain_aggregate(call, scope)?;
        let arguments = coerce(&call.name, &*function, arguments)?;
        let data_type = function.return_field(&fields(&arguments))?.data_type().clone();
        let mut params = params(arguments, over);
        let Some(exclusion) = over.exclusion else {
            params.filter = filter.map(Box::new);
            params.distinct = call.is_distinct;
            return window_value(function, params, data_type);
        };
        if ignores_nulls(call) {
            filter = params.args.first().cloned().map(Expr::is_not_null);
        }
        params.args.push(filter.unwrap_or(lit(true)));
        window_value(excluding(function, call.is_distinct, exclusion), params, data_type)
    }

    fn window_function(
        &self,
        function: &Arc<WindowUDF>,
        mut arguments: Vec<Typed>,
        call: &Call,
        over: &Over,
    ) -> Result<Typed> {
        let place_of_count = usize::from(function.name() != "ntile");
        if let Some(count) = arguments.get_mut(place_of_count) {
            *count = self.fold(cast(count.clone(), &DataType::Int64)?);
            let may_be_negative = matches!(function.name(), "lag" | "lead");
            match count.expr.as_literal() {
                Some(ScalarValue::Int64(Some(count))) if *count > 0 || may_be_negative => {}
                _ => {
                    let name = &call.name;
                    return plan_err!(
                        "the number in `{name}` must be a constant, and count from 1"
                    );
                }
            }
        }
        let arguments = coerce(&call.name, &**function, arguments)?;
        let result = function.field(WindowUDFFieldArgs::new(&fields(&arguments), ""))?;
        let is_rank = place_of_count == 0 || arguments.is_empty();
        let params = WindowFunctionParams { null_treatment: call.nulls, ..params(arguments, over) };
        let value = window_value(function.clone(), params, result.data_type().clone())?;
        // A difference of two ranks may be negative.
        if is_rank && value.data_type == DataType::UInt64 {
            return cast(value, &DataType::Int64);
        }
        Ok(value)
    }
}

fn ignores_nulls(call: &Call) -> bool {
    call.nulls == Some(NullTreatment::IgnoreNulls)
}

fn params(arguments: Vec<Typed>, over: &Over) -> WindowFunctionParams {
    WindowFunctionParams {
        args: arguments.into_iter().map(|argument| argument.expr).collect(),
        partition_by: over.partition_by.clone(),
        order_by: over.order_by.clone(),
        window_frame: over.frame.clone(),
        filter: None,
        null_treatment: None,
        distinct: false,
    }
}

fn window_value(
    function: impl Into<WindowFunctionDefinition>,
    params: WindowFunctionParams,
    data_type: DataType,
) -> Result<Typed> {
    let keys = params.order_by.iter().map(|key| &key.expr).chain(&params.partition_by);
    for part in params.args.iter().chain(params.filter.as_deref()).chain(keys) {
        forbid_windows(part, "another window function")?;
        forbid_unnest(part, "a window function")?;
    }
    Ok(Typed { expr: WindowFunction { fun: function.into(), params }.into(), data_type })
}
