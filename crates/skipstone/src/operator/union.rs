//! UNION ALL: the morsels of each input in turn.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;

use super::{Estimate, Input, Operator, Plan};
use crate::Result;
use crate::keys::KeyFilter;
use crate::pipeline::{Chunk, Context, Pipeline};

pub(crate) struct Union {
    pub(crate) inputs: Vec<Input>,
    pub(crate) schema: SchemaRef,
}

#[async_trait]
impl Operator for Union {
    fn describe(&self) -> Option<String> {
        Some("Union".into())
    }

    fn inputs(&self) -> Vec<&Plan> {
        self.inputs.iter().map(|input| &input.plan).collect()
    }

    async fn estimate(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Estimate> {
        let mut all = Estimate::exactly(0);
        for input in &self.inputs {
            let one = input.plan.estimate(filters, context).await?;
            all.rows += one.rows;
            all.unfiltered += one.unfiltered;
        }
        Ok(all)
    }

    async fn start(&self, filters: &[KeyFilter], context: &Arc<Context>) -> Result<Pipeline> {
        let mut pipelines = Vec::new();
        for input in &self.inputs {
            let mut rows = input.plan.start(filters, context).await?;
            // The inputs may differ in what they call the items of a list, or let be NULL.
            let mut fields = input.schema.fields().iter().zip(self.schema.fields());
            if fields.any(|(own, shared)| own.data_type() != shared.data_type()) {
                let schema = self.schema.clone();
                rows = rows.map(move |chunk| chunk.to_batch(&schema).map(Chunk::from));
            }
            pipelines.push(rows);
        }
        Ok(Pipeline::concat(pipelines))
    }
}
