//! Projections and filters above a scan: steps in the pipeline of their input.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;

use super::{Estimate, Operator, Plan, limited, scan_mut};
use crate::Result;
use crate::filter::Filter;
use crate::keys::KeyFilter;
use crate::pipeline::{Chunk, Context, Pipeline, Projection};
use crate::scan::RowLimit;

/// A scan takes `projection` in, so that a sink above can still choose the rows to read.
pub(crate) fn projected(mut input: Plan, projection: Projection) -> Plan {
    let projection = Arc::new(projection);
    let Some(scan) = scan_mut(&mut input) else { return Arc::new(Project { input, projection }) };
    scan.output.projections.push(projection);
    input
}

struct Project {
    input: Plan,
    projection: Arc<Projection>,
}

impl Project {
    fn on_input(&self, filters: &[KeyFilter]) -> Vec<KeyFilter> {
        KeyFilter::through(filters, |column| self.projection.source(column))
    }
}

#[async_trait]
impl Operator for Project {
    fn describe(&self) -> Option<String> {
        let computed = self.projection.computed();
        (!computed.is_empty()).then(|| format!("Compute: {}", computed.join(", ")))
    }

    fn inputs(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    async fn estimate(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        self.input.estimate(&self.on_input(filters), context).await
    }

    async fn start(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        Ok(self.projection.clone().run(self.input.start(&self.on_input(filters), context).await?))
    }

    /// Nothing is computed for the rows outside it.
    fn take_limit(&mut self, limit: RowLimit) -> bool {
        Arc::get_mut(&mut self.input).is_some_and(|input| input.take_limit(limit)) || {
            self.input = limited(self.input.clone(), limit);
            true
        }
    }

    fn is_light(&self) -> bool {
        true
    }
}

pub(crate) struct FilterOperator {
    pub(crate) input: Plan,
    pub(crate) filter: Arc<Filter>,
}

#[async_trait]
impl Operator for FilterOperator {
    fn describe(&self) -> Option<String> {
        Some(format!("Filter: {}", self.filter.text()?))
    }

    fn inputs(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    async fn estimate(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        Ok(self.input.estimate(filters, context).await?.filtered(self.filter.selectivity()))
    }

    async fn start(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        let filter = self.filter.clone();
        let rows = self.input.start(filters, context).await?;
        Ok(rows.map(move |chunk| chunk.filter(&filter.conjuncts)))
    }

    fn is_light(&self) -> bool {
        true
    }
}

/// Gives back to columns the dictionaries that an operator did without.
pub(crate) struct Conform {
    pub(crate) input: Plan,
    pub(crate) schema: SchemaRef,
}

#[async_trait]
impl Operator for Conform {
    fn describe(&self) -> Option<String> {
        None
    }

    fn inputs(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    async fn estimate(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        self.input.estimate(&[], context).await
    }

    async fn start(&self, _: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        let rows = self.input.start(&[], context).await?.with_dictionaries(&self.schema);
        let schema = self.schema.clone();
        Ok(rows.map(move |chunk| chunk.to_batch(&schema).map(Chunk::from)))
    }
}
