//! The aggregates, on edge values and against a model.

#![allow(clippy::unwrap_used)]

mod answers;
mod frames;
mod model;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::concat_batches;
use datafusion::common::Result;
use datafusion::prelude::{SessionConfig, SessionContext};

/// Tiny batches and several partitions, so that states are merged and partial groups are skipped.
fn context() -> SessionContext {
    let config = SessionConfig::new()
        .with_batch_size(7)
        .with_target_partitions(3)
        .set_bool("datafusion.sql_parser.parse_float_as_decimal", true)
        .set_usize("datafusion.execution.skip_partial_aggregation_probe_rows_threshold", 5);
    let context = SessionContext::new_with_config(config);
    for function in skipstone_exact::aggregates() {
        context.register_udaf(function.as_ref().clone());
    }
    context
}

async fn columns(context: &SessionContext, sql: &str) -> Result<Vec<ArrayRef>> {
    let batches = context.sql(sql).await?.collect().await?;
    let all: RecordBatch = concat_batches(&batches[0].schema(), &batches)?;
    Ok(all.columns().to_vec())
}
