//! Groups, whose keys are equal when SQL's `=` says so.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::functions_aggregate::first_last::first_value_udaf;
use datafusion::logical_expr::{Aggregate, Expr, ExprSchemable, LogicalPlan};
use skipstone_exact::Typed;

use super::{MADE_UP, columns_of, limit, project};
use crate::types::sort_key;

pub(crate) fn distinct(input: LogicalPlan) -> Result<LogicalPlan> {
    let keys = columns_of(&input);
    if keys.is_empty() { limit(input, 0, Some(1)) } else { aggregate(input, keys, Vec::new()) }
}

/// `keys` are columns, or one list of grouping sets.
pub(crate) fn aggregate(
    input: LogicalPlan,
    keys: Vec<Expr>,
    calls: Vec<Expr>,
) -> Result<LogicalPlan> {
    let node = Aggregate::try_new(Arc::new(input), keys, calls)?;
    let Aggregate { input, group_expr: mut keys, aggr_expr: mut calls, .. } = node.clone();
    let plain = LogicalPlan::Aggregate(node);
    let mut outputs = columns_of(&plain);

    // 1 day equals 24 hours. Such values are grouped by their sort key, and one stands for all.
    let own_calls = calls.len();
    for (key, output) in keys.iter_mut().zip(&mut outputs) {
        let Expr::Column(column) = key.clone() else { continue };
        let data_type = key.get_type(input.schema())?;
        let stand_in = sort_key(Typed { expr: key.clone(), data_type })?.expr;
        if stand_in == *key {
            continue;
        }
        let name = format!("{}{MADE_UP}", column.flat_name());
        calls.push(first_value_udaf().call(vec![key.clone()]).alias(&name));
        *key = stand_in.alias(format!("{name}key"));
        *output =
            datafusion::logical_expr::ident(name).alias_qualified(column.relation, column.name);
    }
    if calls.len() == own_calls {
        return Ok(plain);
    }
    project(LogicalPlan::Aggregate(Aggregate::try_new(input, keys, calls)?), outputs)
}
