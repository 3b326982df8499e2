//! LIMIT and OFFSET on rows that have no way of their own to keep to them.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{TryStreamExt, stream};

use super::{Estimate, Operator, Plan};
use crate::Result;
use crate::keys::KeyFilter;
use crate::pipeline::{Context, Pipeline};
use crate::scan::RowLimit;

pub(crate) fn limited(mut input: Plan, limit: RowLimit) -> Plan {
    if limit.is_all() || Arc::get_mut(&mut input).is_some_and(|input| input.take_limit(limit)) {
        return input;
    }
    Arc::new(Limit { input, limit })
}

/// Those of `rows` that are within `limit`. The rest is not made.
pub(super) fn within(rows: Pipeline, limit: RowLimit, context: &Arc<Context>) -> Pipeline {
    let workers = rows.workers;
    let chunks = rows.into_first_chunks(limit.end().unwrap_or(usize::MAX), context);
    let inside = stream::try_unfold((chunks, limit), async |(mut chunks, mut limit)| {
        if limit.limit == Some(0) {
            return Ok(None);
        }
        let Some(chunk) = chunks.try_next().await? else { return Ok(None) };
        let (passed, taken) = limit.advance(chunk.rows as u64);
        Ok(Some((chunk.slice(passed as usize, taken as usize), (chunks, limit))))
    });
    Pipeline::of_chunks(inside, workers)
}

struct Limit {
    input: Plan,
    limit: RowLimit,
}

#[async_trait]
impl Operator for Limit {
    fn describe(&self) -> Option<String> {
        Some(format!("Limit: {}", self.limit))
    }

    fn inputs(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    async fn estimate(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        let all = self.input.estimate(&[], context).await?;
        Ok(Estimate { rows: self.limit.estimate(all.rows), ..all })
    }

    async fn start(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        Ok(within(self.input.start(&[], context).await?, self.limit, context))
    }

    fn take_limit(&mut self, limit: RowLimit) -> bool {
        self.limit = self.limit.then(limit);
        true
    }

    fn is_light(&self) -> bool {
        true
    }
}
