//! Rows that come from no table.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use futures::TryStreamExt;
use tokio::sync::OnceCell;

use super::feed::{execute, morsels};
use super::{Estimate, Operator, Plan};
use crate::Result;
use crate::error::from_datafusion;
use crate::keys::KeyFilter;
use crate::pipeline::{BatchStream, Chunk, Context, Pipeline, Stored};

/// A series is counted up to here. A longer one is taken to be too long to hold.
const COUNTED_ROWS: usize = 1 << 20;
const ENDLESS_ROWS: usize = usize::MAX >> 16;

/// No row, or one row of no column.
pub(crate) struct Empty {
    pub(crate) rows: usize,
}

#[async_trait]
impl Operator for Empty {
    fn describe(&self) -> Option<String> {
        Some(if self.rows == 0 { "No row" } else { "One row" }.into())
    }

    fn inputs(&self) -> Vec<&Plan> {
        Vec::new()
    }

    async fn estimate(&self, _: &[KeyFilter], _: &Arc<Context>) -> Result<Estimate> {
        Ok(Estimate::exactly(self.rows))
    }

    async fn start(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        Ok(Pipeline::of_ready(vec![Chunk { columns: Vec::new(), rows: self.rows }], context))
    }

    fn is_light(&self) -> bool {
        true
    }
}

/// VALUES, a series or a description, which DataFusion makes.
pub(crate) struct Leaf {
    plan: LogicalPlan,
    rows: OnceCell<usize>,
}

impl Leaf {
    pub(crate) fn new(plan: LogicalPlan) -> Self {
        Self { plan, rows: OnceCell::new() }
    }

    async fn batches(&self, context: &Context) -> Result<BatchStream> {
        let planner = DefaultPhysicalPlanner::default();
        let exec = planner.create_physical_plan(&self.plan, &*context.session).await;
        execute(&exec.map_err(from_datafusion)?, 0, context)
    }

    async fn count(&self, context: &Context) -> Result<usize> {
        if let LogicalPlan::Values(values) = &self.plan {
            return Ok(values.values.len());
        }
        let mut batches = self.batches(context).await?;
        let mut rows = 0;
        while let Some(batch) = batches.try_next().await? {
            rows += batch.num_rows();
            if rows > COUNTED_ROWS {
                return Ok(ENDLESS_ROWS);
            }
        }
        Ok(rows)
    }

    async fn rows(&self, context: &Context) -> Result<usize> {
        self.rows.get_or_try_init(|| self.count(context)).await.copied()
    }
}

#[async_trait]
impl Operator for Leaf {
    fn describe(&self) -> Option<String> {
        Some(
            if matches!(self.plan, LogicalPlan::TableScan(_)) { "Series" } else { "Values" }.into(),
        )
    }

    fn inputs(&self) -> Vec<&Plan> {
        Vec::new()
    }

    async fn estimate(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        self.rows(context).await.map(Estimate::exactly)
    }

    async fn start(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        let workers = context.workers_for(self.rows(context).await?);
        Ok(morsels(self.batches(context).await?, workers))
    }
}

/// Rows that the statement was given.
pub(crate) struct StoredScan(pub(crate) Arc<Stored>);

#[async_trait]
impl Operator for StoredScan {
    fn describe(&self) -> Option<String> {
        Some("Given rows".into())
    }

    fn inputs(&self) -> Vec<&Plan> {
        Vec::new()
    }

    async fn estimate(&self, _: &[KeyFilter], _: &Arc<Context>) -> Result<Estimate> {
        Ok(Estimate::exactly(self.0.rows()))
    }

    async fn start(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        Ok(self.0.read(context))
    }
}
