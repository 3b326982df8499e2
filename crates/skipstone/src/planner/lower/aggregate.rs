//! Groups and their calls.

use std::sync::Arc;

use arrow::compute::SortOptions;
use datafusion::common::{Result, internal_err, not_impl_err};
use datafusion::logical_expr::utils::grouping_set_to_exprlist;
use datafusion::logical_expr::{self as logical, Aggregate, Expr, LogicalPlan, Values, lit};
use datafusion::physical_expr::aggregate::LoweredAggregateBuilder;

use super::expr::{Columns, Needed};
use super::{Lowering, leaf, nullable, pick};
use crate::error::to_datafusion;
use crate::expr::TableExpr;
use crate::operator::{AggregateOperator, Input, Plan, Sort};
use crate::planner::Session;
use crate::planner::source::{Named, TableSlot};
use crate::scan::RowLimit;
use crate::sink::aggregate::{Aggregation, Call, GroupingSet};

/// A set's id has a bit for each key that it lacks. Above those is how often it has come before.
fn grouping_sets(node: &Aggregate, keys: &[&Expr]) -> Result<Vec<GroupingSet>> {
    let listed = match &node.group_expr[..] {
        [Expr::GroupingSet(logical::GroupingSet::GroupingSets(listed))] => listed,
        [Expr::GroupingSet(_)] => return internal_err!("the binder spells out all grouping sets"),
        _ => return Ok(Vec::new()),
    };
    let mut sets: Vec<GroupingSet> = Vec::new();
    for set in listed {
        let has_key: Vec<_> = keys.iter().map(|key| set.contains(key)).collect();
        let repeats = sets.iter().filter(|other| other.has_key == has_key).count() as u64;
        let append = |id: u64, has_key: &bool| id.checked_mul(2).map(|id| id + u64::from(!has_key));
        let Some(id) = has_key.iter().try_fold(repeats, append).filter(|_| keys.len() <= 64) else {
            return not_impl_err!("grouping sets with more than 64 keys are not supported");
        };
        sets.push(GroupingSet { has_key, id });
    }
    Ok(sets)
}

/// The order in which some of `calls` must be given their rows.
fn required_order(calls: &[Call]) -> Result<Vec<(TableExpr, SortOptions)>> {
    let order = |call: &Call| {
        let order_by = call.function.order_bys();
        let keys = &call.arguments[call.arguments.len() - order_by.len()..];
        Vec::from_iter(keys.iter().cloned().zip(order_by.iter().map(|key| key.options)))
    };
    let ordered = calls.iter().filter(|call| call.function.order_sensitivity().hard_requires());
    let mut orders: Vec<_> = ordered.map(order).collect();
    orders.sort_by_key(Vec::len);
    let longest = orders.pop().unwrap_or_default();
    let is_same = |(a, b): (&(TableExpr, SortOptions), &(TableExpr, SortOptions))| {
        a.1 == b.1 && a.0.columns == b.0.columns && *a.0.expr == *b.0.expr
    };
    if !orders.iter().all(|order| order.iter().zip(&longest).all(is_same)) {
        return not_impl_err!("these aggregates cannot have different orders in one query");
    }
    Ok(longest)
}

impl Lowering<'_> {
    pub(super) fn aggregate(&mut self, node: &Aggregate, needed: &[usize]) -> Result<Plan> {
        if let Some(rows) = self.known_count(node) {
            let values = vec![vec![lit(rows as i64); node.aggr_expr.len()]];
            let schema = node.schema.clone();
            return Ok(leaf(&LogicalPlan::Values(Values { schema, values }), needed));
        }
        let columns = Columns::of(node.input.schema());
        let key_count = node.schema.fields().len() - node.aggr_expr.len();
        let outputs = Needed::new((0..key_count).chain(needed.iter().copied()).collect());
        let key_exprs = grouping_set_to_exprlist(&node.group_expr)?;
        let keys = self.compile_all(key_exprs.iter().copied(), &columns)?;
        let mut calls = Vec::new();
        for output in &outputs[key_count..] {
            calls.push(self.call(&node.aggr_expr[output - key_count], &columns)?);
        }

        let read = Needed::with(&Vec::from_iter(calls.iter().flat_map(Call::columns)), &keys);
        let keys = keys.iter().map(|key| read.moved(key)).collect();
        let exprs =
            calls.iter_mut().flat_map(|call| call.arguments.iter_mut().chain(&mut call.filter));
        exprs.for_each(|expr| *expr = read.moved(expr));
        let mut input = self.lower(&node.input, &read)?;
        let order = required_order(&calls)?;
        if !order.is_empty() {
            input = Arc::new(Sort {
                input: Input { plan: input, schema: nullable(node.input.schema(), &read) },
                keys: order,
                outputs: (0..read.len()).collect(),
                limit: RowLimit::default(),
            });
        }

        let sets = grouping_sets(node, &key_exprs)?;
        let aggregation = Aggregation::new(keys, sets, calls, &node.schema.fields()[..key_count]);
        let aggregation = Arc::new(aggregation.map_err(to_datafusion)?);
        let plan =
            AggregateOperator { input, aggregation, schema: nullable(&node.schema, &outputs) };
        Ok(pick(Arc::new(plan), outputs.len(), outputs.places(needed)))
    }

    /// If it only counts the rows of a large table, whose list of fragments is slow to load.
    fn known_count(&self, node: &Aggregate) -> Option<u64> {
        let counts_rows = |expr: &Expr| {
            let Expr::AggregateFunction(call) = expr.clone().unalias_nested().data else {
                return false;
            };
            let is_plain = !call.params.distinct && call.params.filter.is_none();
            let is_on_a_value =
                matches!(&call.params.args[..], [Expr::Literal(value, _)] if !value.is_null());
            call.func.name() == "count" && is_plain && is_on_a_value
        };
        let mut input = &*node.input;
        while let LogicalPlan::SubqueryAlias(alias) = input {
            input = &alias.input;
        }
        let LogicalPlan::TableScan(scan) = input else { return None };
        let Session { tables, options, .. } = &self.planner.session;
        let slot = scan.source.downcast_ref::<TableSlot>()?.slot;
        let Named::Table(table) = &tables[slot].1 else { return None };
        let is_whole =
            scan.filters.is_empty() && scan.fetch.is_none() && options.interval.is_none();
        let may_skip = table.is_pruned() && is_whole && !options.ignore_indexes;
        (may_skip && node.group_expr.is_empty() && node.aggr_expr.iter().all(counts_rows))
            .then(|| table.rows())
    }

    fn call(&mut self, named: &Expr, columns: &Columns) -> Result<Call> {
        let mut expr = named;
        while let Expr::Alias(alias) = expr {
            expr = &alias.expr;
        }
        let Expr::AggregateFunction(call) = expr else { return internal_err!("{expr} is no call") };
        let schema = columns.narrowed(&columns.read_by([expr])?)?;
        let subqueries = self.subqueries_of(expr)?;
        let builder = LoweredAggregateBuilder::new(
            named,
            &schema,
            schema.as_arrow(),
            self.props(),
            &subqueries,
        );
        let function = builder.build()?.aggregate;
        let order_by = call.params.order_by.iter().take(function.order_bys().len());
        let arguments = call.params.args.iter().chain(order_by.map(|key| &key.expr));
        Ok(Call {
            arguments: self.compile_all(arguments, columns)?,
            filter: call.params.filter.as_ref().map(|it| self.compile(it, columns)).transpose()?,
            function,
        })
    }
}
