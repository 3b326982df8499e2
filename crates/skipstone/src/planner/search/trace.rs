//! Follows the text of each search down through aliases, subqueries and joins to its table.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, Result, TableReference};
use datafusion::logical_expr::{Expr, LogicalPlan, MaterializedCteId, MaterializedCtePlan};
use skipstone_functions::{SearchFunction, SearchedText};

use super::{call_of, search_call};
use crate::planner::source::TableSlot;
use crate::scan::is_address;

/// Writing out shared parts can make an expression grow without bound.
const MOST_STEPS: usize = 4096;

/// `plan`, where each search knows its text if that is one table's.
pub(in crate::planner) fn trace_searches(plan: LogicalPlan) -> Result<LogicalPlan> {
    let mut shared = HashMap::new();
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::MaterializedCte(MaterializedCtePlan::Cte(cte)) = node {
            shared.insert(cte.id, cte.cte.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    let trace_node = |node: LogicalPlan| {
        let below = node.clone();
        let trace_call = |part: Expr| {
            let Some((function, arguments @ [text, ..])) = search_call(&part) else {
                return Ok(Transformed::no(part));
            };
            let mut tracer = Tracer { shared: &shared, scan: None, steps: 0 };
            let expr = tracer.expr(text, &below.inputs());
            let text = expr.zip(tracer.scan).map(|(expr, (_, slot))| SearchedText { slot, expr });
            Ok(Transformed::yes(call_of(SearchFunction { text, ..function.clone() }, arguments)))
        };
        node.map_expressions(|expr| expr.transform_up(trace_call))
    };
    Ok(plan.transform_up_with_subqueries(trace_node)?.data)
}

struct Tracer<'a> {
    /// The plans of the WITH queries that run once for several readers.
    shared: &'a HashMap<MaterializedCteId, Arc<LogicalPlan>>,
    /// The name and the slot of the scan that the columns so far come from.
    scan: Option<(TableReference, usize)>,
    steps: usize,
}

impl Tracer<'_> {
    /// `expr`, which is on the columns of `inputs`, on those of the scan.
    fn expr(&mut self, expr: &Expr, inputs: &[&LogicalPlan]) -> Option<Expr> {
        let mut is_traced = !expr.is_volatile();
        let replace = |part: Expr| match part {
            Expr::Column(column) => {
                let origin = self.column(&column, inputs);
                is_traced &= origin.is_some();
                Ok(Transformed::yes(origin.unwrap_or(Expr::Column(column))))
            }
            Expr::Alias(alias) => Ok(Transformed::yes(*alias.expr)),
            part => {
                is_traced &= !matches!(part, Expr::ScalarSubquery(_));
                Ok(Transformed::no(part))
            }
        };
        let traced = expr.clone().transform_up(replace).ok()?.data;
        is_traced.then_some(traced)
    }

    fn nth_column(&mut self, plan: &LogicalPlan, place: usize) -> Option<Expr> {
        self.column(&plan.schema().qualified_field(place).into(), &[plan])
    }

    fn column(&mut self, column: &Column, inputs: &[&LogicalPlan]) -> Option<Expr> {
        self.steps += 1;
        (self.steps < MOST_STEPS).then_some(())?;
        let mut inputs = inputs.iter().copied();
        let (node, place) =
            inputs.find_map(|it| Some((it, it.schema().maybe_index_of_column(column)?)))?;
        match node {
            LogicalPlan::TableScan(scan) => {
                let found =
                    (scan.table_name.clone(), scan.source.downcast_ref::<TableSlot>()?.slot);
                let is_same_scan = *self.scan.get_or_insert_with(|| found.clone()) == found;
                (is_same_scan && !is_address(&column.name))
                    .then(|| Column::new_unqualified(&column.name).into())
            }
            LogicalPlan::Projection(node) => self.expr(&node.expr[place], &[&node.input]),
            LogicalPlan::Aggregate(node)
                if !matches!(node.group_expr[..], [Expr::GroupingSet(_)]) =>
            {
                self.expr(node.group_expr.get(place)?, &[&node.input])
            }
            LogicalPlan::SubqueryAlias(node) => self.nth_column(&node.input, place),
            LogicalPlan::MaterializedCte(MaterializedCtePlan::Scan(reader)) => {
                self.nth_column(self.shared.get(&reader.id)?, place)
            }
            LogicalPlan::MaterializedCte(MaterializedCtePlan::Cte(cte)) => {
                self.nth_column(&cte.continuation, place)
            }
            LogicalPlan::Unnest(unnest) if unnest.exec_columns.contains(column) => None,
            LogicalPlan::Union(_) | LogicalPlan::RecursiveQuery(_) => None,
            _ => self.column(column, &node.inputs()),
        }
    }
}
