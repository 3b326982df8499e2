//! Filters that are known only while a query runs, such as the keys of a join's other side.
//!
//! The node that made one still applies it, so here it only shrinks `upper`.

use std::sync::Arc;

use datafusion::physical_expr::split_conjunction;
use datafusion::physical_expr_common::physical_expr::{
    snapshot_generation, snapshot_physical_expr,
};
use skipstone_mask::RowAddrMask;
use tokio::sync::Mutex;

use super::Scan;
use crate::Result;
use crate::expr::{ExprRef, TableExpr};
use crate::filter::Filter;

pub(crate) struct DynamicFilter {
    scan: Arc<Scan>,
    /// Over the scan's output.
    filters: Vec<ExprRef>,
    /// The filters' generations when they were last searched for, and what was found.
    last: Mutex<Option<(Vec<u64>, RowAddrMask)>>,
}

impl DynamicFilter {
    pub(crate) fn new(scan: &Arc<Scan>, filters: &[ExprRef]) -> Option<Arc<Self>> {
        let new = || Self { scan: scan.clone(), filters: filters.to_vec(), last: Mutex::default() };
        (!filters.is_empty()).then(new).map(Arc::new)
    }

    /// The rows that may pass the filters as they now are.
    pub(super) async fn upper(&self) -> Result<RowAddrMask> {
        let (mut last, scan) = (self.last.lock().await, &self.scan);
        let generations: Vec<_> = self.filters.iter().map(snapshot_generation).collect();
        if let Some((_, upper)) = last.as_ref().filter(|(searched, _)| *searched == generations) {
            return Ok(upper.clone());
        }
        let now: Vec<_> = self
            .filters
            .iter()
            .filter_map(|one| snapshot_physical_expr(one.clone()).ok())
            .collect();
        let conjuncts = now.iter().flat_map(split_conjunction);
        let conjuncts =
            conjuncts.filter_map(|expr| TableExpr::new(expr, &scan.schema, &scan.columns));
        let filter = Filter { conjuncts: conjuncts.collect() };
        let found = filter
            .search(
                scan.table.schema(),
                &scan.snapshot,
                scan.found.interval.upper().clone(),
                &scan.metrics.io,
            )
            .await?;
        let upper = found.interval.upper().clone();
        if last.is_none() {
            let left =
                scan.plan.only(|plan| upper.rows_in(plan.shape.id, plan.shape.rows)).candidates();
            let (text, gone) = (filter.text().unwrap_or_default(), scan.candidates - left);
            scan.metrics.note(format!(
                "when the scan began, that was {text}, and ruled out {gone} more row(s)"
            ));
        }
        Ok(last.insert((generations, upper)).1.clone())
    }
}
