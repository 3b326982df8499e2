//! Builds logical plans from bound expressions, and turns their subqueries into joins.
//!
//! No two columns in a statement share a name, so a column means the same wherever it is moved.
//! A column of an enclosing query is an `OuterReferenceColumn` until that query's plan is joined.

mod correlation;
mod domain;
mod exclusion;
mod failure;
mod groups;
mod join;
mod nodes;
mod properties;
mod pull_up;
mod shared;
mod single_row;
mod subquery;
mod terms;
mod totals;

use datafusion::common::{Column, Result, plan_datafusion_err};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{
    Expr, ExprSchemable, LogicalPlan, MaterializedCteId, SortExpr, lit,
};
use skipstone_exact::Typed;

use crate::types::peer_key;
pub(crate) use correlation::{as_outer, is_correlated, localize, references, refers_to};
pub(crate) use exclusion::{Exclusion, excluding};
pub(crate) use failure::can_fail;
pub use failure::needs_guard;
pub(crate) use groups::{aggregate, distinct};
pub(crate) use nodes::*;
pub(crate) use properties::{contains, is_repeatable, reads_work_table};
pub(crate) use subquery::subquery_of;
pub(crate) use terms::{GROUP, MOST_VISIBLE, chain, group_function};
pub use terms::{by_halves, ungrouped};

/// In the name of every column that the planner makes up.
pub(crate) const MADE_UP: char = '#';

/// What the plans of one statement share.
pub(crate) struct PlanBuilder<'a> {
    pub(crate) state: &'a SessionState,
    names_made: usize,
    /// Plans that run once, however often they are read. One may read those before it.
    shared: Vec<(MaterializedCteId, LogicalPlan)>,
}

impl<'a> PlanBuilder<'a> {
    pub(crate) fn new(state: &'a SessionState) -> Self {
        Self { state, names_made: 0, shared: Vec::new() }
    }

    /// A name that nothing else has. `hint` is for the reader of a plan.
    pub(crate) fn new_name(&mut self, hint: &str) -> String {
        self.names_made += 1;
        let hint: String = hint.chars().take_while(|&letter| letter != MADE_UP).take(24).collect();
        format!("{hint}{MADE_UP}{}", self.names_made)
    }

    /// `expr` under a new name, and the column of that name.
    pub(crate) fn named(&mut self, expr: Expr, hint: &str) -> (Expr, Column) {
        let name = self.new_name(hint);
        (expr.alias(&name), Column::new_unqualified(name))
    }

    /// `plan` with a column for each of `exprs` beside its own.
    pub(crate) fn extend(
        &mut self,
        plan: LogicalPlan,
        mut exprs: Vec<Expr>,
        hint: &str,
    ) -> Result<(LogicalPlan, Vec<Column>)> {
        let mut outputs = columns_of(&plan);
        let plan = self.join_subqueries(plan, &mut exprs)?;
        let mut columns = Vec::new();
        for expr in exprs {
            let (output, column) = self.named(expr, hint);
            outputs.push(output);
            columns.push(column);
        }
        Ok((project(plan, outputs)?, columns))
    }

    /// Numbers the rows of each partition from 1.
    pub(crate) fn number_rows(
        &mut self,
        plan: LogicalPlan,
        partition_by: Vec<Expr>,
        order_by: Vec<SortExpr>,
    ) -> Result<(LogicalPlan, Expr)> {
        let key = |expr: Expr| {
            Ok(peer_key(Typed { data_type: expr.get_type(plan.schema())?, expr })?.expr)
        };
        let partition_by = partition_by.into_iter().map(key).collect::<Result<_>>()?;
        let (call, number) = self.named(row_number(partition_by, order_by), "row");
        Ok((window(plan, vec![call])?, number.into()))
    }

    pub(crate) fn aggregate_call(&self, name: &str, argument: Expr) -> Result<Expr> {
        let function = self.state.aggregate_functions().get(name);
        let function =
            function.ok_or_else(|| plan_datafusion_err!("`{name}` is not registered"))?;
        Ok(function.call(vec![argument]))
    }

    pub(crate) fn count_rows(&self) -> Result<Expr> {
        self.aggregate_call("count", lit(1_i64))
    }
}
