//! Subqueries that stand for one value. They run first, so that a scan can skip by them.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::physical_planning_context::{ScalarSubqueryResults, SubqueryIndex};
use futures::TryStreamExt;
use tokio::sync::OnceCell;

use super::{Estimate, Input, Operator, Plan};
use crate::error::from_datafusion;
use crate::keys::KeyFilter;
use crate::pipeline::{Context, Pipeline};
use crate::{Error, ErrorKind, Result};

pub(crate) struct Subquery {
    /// It has one column.
    pub(crate) rows: Input,
    /// Where the expressions that use it look for its value.
    pub(crate) slots: Vec<(ScalarSubqueryResults, SubqueryIndex)>,
}

impl Subquery {
    async fn run(&self, context: &Arc<Context>) -> Result<()> {
        let mut value = None;
        let mut batches = self.rows.batches(context).await?;
        while let Some(batch) = batches.try_next().await? {
            if value.is_some() || batch.num_rows() > 1 {
                let message = "a subquery that stands for one value gave more than one row";
                return Err(Error::new(ErrorKind::InvalidInput, message));
            }
            value = Some(ScalarValue::try_from_array(batch.column(0), 0));
        }
        let null = || ScalarValue::try_from(self.rows.schema.field(0).data_type());
        let value = value.unwrap_or_else(null).map_err(from_datafusion)?;
        let mut slots = self.slots.iter();
        slots
            .try_for_each(|(results, nth)| results.set(*nth, value.clone()))
            .map_err(from_datafusion)
    }
}

/// Its rows are those of `main`.
pub(crate) struct WithSubqueries {
    subqueries: Vec<Subquery>,
    main: Plan,
    have_run: OnceCell<()>,
}

impl WithSubqueries {
    pub(crate) fn new(subqueries: Vec<Subquery>, main: Plan) -> Self {
        Self { subqueries, main, have_run: OnceCell::new() }
    }

    async fn main(&self, context: &Arc<Context>) -> Result<&Plan> {
        let run = async || {
            for subquery in &self.subqueries {
                subquery.run(context).await?;
            }
            Result::<_>::Ok(())
        };
        self.have_run.get_or_try_init(run).await?;
        Ok(&self.main)
    }
}

#[async_trait]
impl Operator for WithSubqueries {
    fn describe(&self) -> Option<String> {
        Some(format!("With the values of {} subqueries", self.subqueries.len()))
    }

    fn inputs(&self) -> Vec<&Plan> {
        self.subqueries.iter().map(|subquery| &subquery.rows.plan).chain([&self.main]).collect()
    }

    async fn estimate(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        self.main(context).await?.estimate(filters, context).await
    }

    async fn start(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        self.main(context).await?.start(filters, context).await
    }

    fn is_light(&self) -> bool {
        true
    }
}
