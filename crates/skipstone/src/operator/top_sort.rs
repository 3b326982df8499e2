//! A sort with a large LIMIT. DataFusion's heap of the best rows cannot spill, but its sort can.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::limit::LocalLimitExec;
use datafusion::physical_plan::sorts::sort::SortExec;

use super::bounded::Strategy;
use crate::memory::limit_of;

/// What a row is taken to cost in the heap, which keeps the batches that its rows came in.
const ROW_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct SpillingTopSort;

impl Strategy for SpillingTopSort {
    type Node = SortExec;

    fn suits(sort: &SortExec) -> bool {
        sort.fetch().is_some()
    }

    fn execute(
        &self,
        sort: Arc<SortExec>,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        match sort.fetch().filter(|&rows| rows > limit_of(&context) / ROW_BYTES) {
            Some(rows) => {
                let whole = Arc::new(SortExec::with_fetch(&sort, None));
                LocalLimitExec::new(whole, rows).execute(partition, context)
            }
            None => sort.execute(partition, context),
        }
    }
}
