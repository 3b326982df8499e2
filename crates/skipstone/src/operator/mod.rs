//! The physical plan. Each operator starts its inputs, and gives a pipeline of its own rows.

mod aggregate;
mod delegate;
mod feed;
mod join;
mod leaf;
mod limit;
mod recursive;
mod scan;
mod shared;
mod sort;
mod steps;
mod subquery;
mod union;
mod window;

use std::any::Any;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;

use crate::Result;
use crate::keys::KeyFilter;
use crate::pipeline::{BatchStream, Context, Pipeline};
use crate::scan::RowLimit;
pub(crate) use aggregate::AggregateOperator;
pub(crate) use delegate::{AsOfJoin, Unnest};
pub(crate) use join::{Condition, Equality, InnerJoin, Joined, OuterJoin, Relation};
pub(crate) use leaf::{Empty, Leaf, StoredScan};
pub(crate) use limit::limited;
pub(crate) use recursive::{Recursive, WorkTable, WorkTableScan};
pub(crate) use scan::ScanOperator;
pub(crate) use shared::{Shared, SharedScan, With};
pub(crate) use sort::Sort;
pub(crate) use steps::{Conform, FilterOperator, projected};
pub(crate) use subquery::{Subquery, WithSubqueries};
pub(crate) use union::Union;
pub(crate) use window::{Frame, Function, Kernel, Window, WindowCall};

pub(crate) type Plan = Arc<dyn Operator>;

/// `filters` come from joins above. They are on the operator's own columns, and it may ignore them.
#[async_trait]
pub(crate) trait Operator: Any + Send + Sync {
    /// Its line in a plan, unless it does nothing that a reader should know of.
    fn describe(&self) -> Option<String>;

    fn inputs(&self) -> Vec<&Plan>;

    /// It may search indexes, and run what will be kept anyway.
    async fn estimate(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate>;

    /// Runs what must finish before its first row. A recursive query starts it in each round.
    async fn start(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline>;

    /// Notes for `explain` how it would save work, without running.
    async fn explain(&self, _context: &Arc<Context>) -> Result<()> {
        Ok(())
    }

    /// Gives only the rows within `limit` from now on, if it has its own way to. Says if it has.
    fn take_limit(&mut self, _limit: RowLimit) -> bool {
        false
    }

    /// Whether it hands all long work to the pool by itself, and so may start on any thread.
    fn is_light(&self) -> bool {
        false
    }
}

impl dyn Operator {
    pub(crate) fn downcast<T: Operator>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    /// Itself and all below it, from the top down.
    pub(crate) fn all(&self) -> Vec<&dyn Operator> {
        let mut all = Vec::new();
        let mut pending = vec![self];
        while let Some(operator) = pending.pop() {
            all.push(operator);
            pending.extend(operator.inputs().into_iter().rev().map(|input| &**input));
        }
        all
    }
}

/// `plan` as a scan, while it is still being put together.
pub(crate) fn scan_mut(plan: &mut Plan) -> Option<&mut ScanOperator> {
    (Arc::get_mut(plan)? as &mut dyn Any).downcast_mut()
}

/// A guess at how many rows an operator gives.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Estimate {
    pub(crate) rows: f64,
    /// How many it would give if no filter below it dropped any.
    pub(crate) unfiltered: f64,
}

impl Estimate {
    fn exactly(rows: usize) -> Self {
        Self { rows: rows as f64, unfiltered: rows as f64 }
    }

    fn filtered(self, share: f64) -> Self {
        Self { rows: self.rows * share, ..self }
    }

    /// For rows of which nothing is known but their number.
    fn under(self, filters: &[KeyFilter]) -> Self {
        self.filtered(filters.iter().map(|filter| filter.wanted.share(None)).product())
    }

    fn share(self) -> f64 {
        (self.rows / self.unfiltered.max(1.0)).min(1.0)
    }
}

/// An input whose rows become batches.
#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) plan: Plan,
    pub(crate) schema: SchemaRef,
}

impl Input {
    /// Its rows, in order.
    async fn batches(&self, context: &Arc<Context>) -> Result<BatchStream> {
        Ok(self.plan.start(&[], context).await?.into_batches(&self.schema, context))
    }
}
