//! A plan that is ready to run.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use futures::future::try_join_all;
use futures::{StreamExt, TryFutureExt};
use skipstone_mask::{IndexExprResult, RowAddrMask};
use skipstone_sql::Stack;

use crate::Result;
use crate::batches::Batches;
use crate::operator::{Empty, Plan, ScanOperator, WithSubqueries};
use crate::pipeline::{Context, in_background};
use crate::scan::Scan;

pub(crate) struct PhysicalPlan {
    pub(crate) root: Plan,
    pub(super) schema: SchemaRef,
    pub(super) context: Arc<Context>,
    pub(super) stack: Stack,
}

impl PhysicalPlan {
    fn scan_operators(&self) -> Vec<&ScanOperator> {
        self.root.all().into_iter().filter_map(|operator| operator.downcast()).collect()
    }

    pub(super) async fn open_tables(&self) -> Result<()> {
        try_join_all(Vec::from_iter(self.scan_operators().into_iter().map(ScanOperator::open)))
            .await?;
        Ok(())
    }

    /// Nothing runs until the first batch is asked for.
    pub(crate) fn execute(&self) -> Batches {
        let root = self.root.clone();
        let schema = self.schema.clone();
        let context = self.context.clone();
        let start =
            async move { Ok(root.start(&[], &context).await?.into_batches(&schema, &context)) };
        let mut batches = self.stack.run(start).try_flatten_stream().boxed();
        // For a small query, going to another thread and back would take as long as the rest.
        if !self.root.all().iter().all(|operator| operator.is_light()) {
            batches = in_background(batches, &self.context);
        }
        Batches::new(self.schema.clone(), batches).within(&self.context.budget)
    }

    /// For the plan of a filter on a table, the rows that the indexes say it gives.
    pub(crate) async fn interval(&self) -> Result<IndexExprResult> {
        let mut operator = &self.root;
        // A step above the scan may drop rows that the scan is certain of.
        let mut is_whole = true;
        loop {
            if let Some(scan) = operator.downcast::<ScanOperator>() {
                let found = scan.searched(&self.context).await?.found.interval.clone();
                return Ok(if is_whole { found } else { found & IndexExprResult::unknown() });
            }
            if operator.downcast::<Empty>().is_some() {
                return Ok(IndexExprResult::exact(RowAddrMask::allow_nothing()));
            }
            is_whole = false;
            operator = match operator.inputs()[..] {
                [input] => input,
                [.., main] if operator.downcast::<WithSubqueries>().is_some() => main,
                _ => return Ok(IndexExprResult::unknown()),
            };
        }
    }

    /// Its scans, with their notes for `explain`. Those that have not run search their indexes now.
    pub(crate) async fn scans(&self) -> Result<Vec<Arc<Scan>>> {
        let mut scans = Vec::new();
        for operator in self.root.all() {
            operator.explain(&self.context).await?;
            if let Some(scan) = operator.downcast::<ScanOperator>() {
                scans.push(scan.searched(&self.context).await?.clone());
            }
        }
        Ok(scans)
    }
}
