//! UNNEST and ASOF JOIN, which are DataFusion's.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::common::UnnestOptions;
use datafusion::physical_plan::joins::utils::JoinOn;
use datafusion::physical_plan::joins::{AsOfJoinExec, AsOfMatchExpr};
use datafusion::physical_plan::unnest::{ListUnnest, UnnestExec};
use futures::{StreamExt, TryStreamExt};

use super::feed::{Exec, FeedExec, execute, morsels, sorted};
use super::{Estimate, Input, Operator, Plan};
use crate::Result;
use crate::error::from_datafusion;
use crate::keys::KeyFilter;
use crate::pipeline::{Chunk, Context, Pipeline, to_batches};

/// A guess at the length of a list.
const ELEMENTS: f64 = 8.0;

#[derive(Clone)]
pub(crate) struct Unnest {
    pub(crate) input: Input,
    pub(crate) lists: Vec<ListUnnest>,
    pub(crate) options: UnnestOptions,
    pub(crate) schema: SchemaRef,
}

#[async_trait]
impl Operator for Unnest {
    fn describe(&self) -> Option<String> {
        Some("Unnest".into())
    }

    fn inputs(&self) -> Vec<&Plan> {
        vec![&self.input.plan]
    }

    async fn estimate(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        let lists = self.input.plan.estimate(&[], context).await?;
        Ok(Estimate { rows: lists.rows * ELEMENTS, unfiltered: lists.unfiltered * ELEMENTS })
    }

    async fn start(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        let rows = self.input.plan.start(&[], context).await?.sliced(context.budget.batch_rows());
        let Self { input, lists, options, schema } = self.clone();
        let context = context.clone();
        Ok(rows.map_morsels(move |morsel| {
            let feed = FeedExec::of(vec![to_batches(morsel, &input.schema)], &input.schema);
            let unnest =
                UnnestExec::new(feed, lists.clone(), Vec::new(), schema.clone(), options.clone());
            let unnest: Exec = Arc::new(unnest.map_err(from_datafusion)?);
            Ok(execute(&unnest, 0, &context)?.map_ok(Chunk::from).boxed())
        }))
    }
}

/// It gives the columns of both sides.
pub(crate) struct AsOfJoin {
    pub(crate) sides: [Input; 2],
    pub(crate) keys: JoinOn,
    pub(crate) nearest: AsOfMatchExpr,
}

impl AsOfJoin {
    fn exec(&self, [left, right]: [Exec; 2]) -> Result<Exec> {
        let join =
            AsOfJoinExec::try_new(left, right, self.keys.clone(), self.nearest.clone(), None);
        Ok(Arc::new(join.map_err(from_datafusion)?))
    }
}

#[async_trait]
impl Operator for AsOfJoin {
    fn describe(&self) -> Option<String> {
        Some("As-of join".into())
    }

    fn inputs(&self) -> Vec<&Plan> {
        self.sides.iter().map(|side| &side.plan).collect()
    }

    async fn estimate(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        self.sides[0].plan.estimate(&[], context).await
    }

    async fn start(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        let feed = async |side: &Input| {
            let rows = side.plan.start(&[], context).await?;
            Result::<_>::Ok(FeedExec::unordered(rows, &side.schema, context))
        };
        let mut sides = [feed(&self.sides[0]).await?, feed(&self.sides[1]).await?];
        let orders = self.exec(sides.clone())?.required_input_ordering();
        for (side, order) in sides.iter_mut().zip(orders.into_iter().flatten()) {
            *side = sorted(side.clone(), order.into_single().into(), None);
        }
        Ok(morsels(execute(&self.exec(sides)?, 0, context)?, context.workers()))
    }
}
