//! Scans, with every conjunct that they can run.

use std::sync::Arc;

use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{self as logical, Expr, LogicalPlan, TableScan};
use skipstone_sql::needs_guard;
use skipstone_table::Io;

use super::expr::Columns;
use super::{Lowering, leaf, pick};
use crate::filter::Filter;
use crate::operator::{Plan, ScanOperator, StoredScan, limited};
use crate::planner::source::{Named, StoredRows, TableSlot};
use crate::scan::{RowLimit, ScanOutput, ScanRequest};

/// The conjuncts of `filter` that the scan below it can run, and the others.
///
/// DataFusion hands a scan none that has a subquery, though its value is known when the scan starts.
pub(super) fn split_filter(filter: &logical::Filter) -> (Vec<&Expr>, Vec<&Expr>) {
    let conjuncts = split_conjunction(&filter.predicate);
    let is_on_table = matches!(&*filter.input, LogicalPlan::TableScan(scan)
        if scan.fetch.is_none() && scan.source.is::<TableSlot>());
    let mut for_scan = Vec::new();
    let mut above = Vec::new();
    for conjunct in conjuncts {
        // What stays may be the guard of what follows it.
        let is_guarded = !above.is_empty() && needs_guard(conjunct);
        if is_on_table && !conjunct.is_volatile() && !is_guarded {
            for_scan.push(conjunct);
        } else {
            above.push(conjunct);
        }
    }
    (for_scan, above)
}

impl Lowering<'_> {
    /// `more` are conjuncts beside the node's own.
    pub(super) fn scan(
        &mut self,
        node: &TableScan,
        more: &[&Expr],
        needed: &[usize],
    ) -> Result<Plan> {
        if node.projection.is_some() || node.skip.is_some() {
            return internal_err!("a rule has narrowed a scan");
        }
        let limit = RowLimit { offset: 0, limit: node.fetch.map(|rows| rows as u64) };
        if let Some(source) = node.source.downcast_ref::<TableSlot>() {
            return Ok(limited(self.table(source, node, more, needed)?, limit));
        }
        let rows: Plan = match node.source.downcast_ref::<StoredRows>() {
            Some(stored) => Arc::new(StoredScan(stored.rows.clone())),
            None => match self.ctes.work_table(node) {
                Some(work_table) => work_table,
                None => return Ok(leaf(&LogicalPlan::TableScan(node.clone()), needed)),
            },
        };
        Ok(pick(rows, node.projected_schema.fields().len(), needed.to_vec()))
    }

    fn table(
        &mut self,
        source: &TableSlot,
        node: &TableScan,
        more: &[&Expr],
        needed: &[usize],
    ) -> Result<Plan> {
        let Named::Table(table) = &self.planner.session.tables[source.slot].1 else {
            return internal_err!("a scan names no table");
        };
        let filters: Vec<_> = node.filters.iter().chain(more.iter().copied()).collect();
        let mut options = self.planner.session.options.clone();
        options.interval.take_if(|_| !source.takes_interval);
        let request = ScanRequest {
            table: table.clone(),
            filter: Filter {
                conjuncts: self.conjuncts(&filters, &Columns::of(&node.projected_schema))?,
            },
            row_limit: RowLimit::default(),
            order: None,
            options,
            io: self.io.take().unwrap_or_else(Io::served_here),
        };
        let schema = Arc::new(source.schema.project(needed)?);
        let output = ScanOutput { columns: needed.to_vec(), schema, projections: Vec::new() };
        Ok(Arc::new(ScanOperator::new(request, output)))
    }
}
