//! The second half of an aggregation without groups.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use futures::TryStreamExt;

use super::Aggregation;
use crate::Result;
use crate::error::from_datafusion;

#[derive(Debug)]
pub(crate) struct Totals {
    pub(crate) partial: Arc<Aggregation>,
    /// Which of its calls each column of the result is.
    pub(crate) calls: Vec<usize>,
}

impl Totals {
    pub(crate) fn schema(&self) -> SchemaRef {
        let fields = self.calls.iter().map(|&nth| self.partial.calls[nth].function.field());
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    /// The one row of the result.
    pub(crate) async fn run(self: Arc<Self>) -> Result<RecordBatch> {
        let (mut totals, mut states) = (Vec::new(), self.partial.clone().run());
        for call in self.calls.iter().map(|&nth| &self.partial.calls[nth]) {
            totals
                .push((call.function.create_accumulator().map_err(from_datafusion)?, &call.state));
        }
        while let Some(batch) = states.try_next().await? {
            for (total, state) in &mut totals {
                total.merge_batch(&batch.columns()[state.clone()]).map_err(from_datafusion)?;
            }
        }
        let columns = totals.iter_mut().map(|(total, _)| total.evaluate()?.to_array());
        let columns = columns.collect::<Result<_, _>>().map_err(from_datafusion)?;
        Ok(RecordBatch::try_new(self.schema(), columns)?)
    }
}
