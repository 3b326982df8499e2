//! Window functions that need whole partitions.
//!
//! DataFusion holds all their input, and reserves nothing for it. The input is sorted by
//! PARTITION BY, so here it is cut between partitions and run a chunk at a time.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::{SortColumn, concat};
use datafusion::common::Result;
use datafusion::common::utils::evaluate_partition_ranges;
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::WindowAggExec;
use futures::{TryStreamExt, stream};

use super::bounded::Strategy;
use super::feed::{FeedExec, replay};
use crate::memory::holding;

/// The input, its copy in one batch, and the results.
const COPIES: usize = 3;

#[derive(Default)]
pub(super) struct ChunkedWindow;

impl Strategy for ChunkedWindow {
    type Node = WindowAggExec;

    fn suits(_: &WindowAggExec) -> bool {
        true
    }

    fn execute(
        &self,
        window: Arc<WindowAggExec>,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let consumer = MemoryConsumer::new("one partition of a window");
        let chunks = Chunks {
            input: Some(window.input().execute(partition, context.clone())?),
            keys: window.partition_by_sort_keys()?,
            carried: None,
            reservation: consumer.register(context.memory_pool()),
        };
        let schema = window.schema();
        let run = move |chunk: Chunk| {
            let input = window.input();
            let earlier = std::iter::repeat_with(|| None).take(partition);
            let feed =
                FeedExec::like(input, earlier.chain([Some(replay(input.schema(), chunk.batches))]));
            let window = replace_children_if_necessary(window.clone(), vec![feed])?;
            Result::<_>::Ok(holding(window.execute(partition, context.clone())?, chunk.reservation))
        };
        let chunks = stream::try_unfold(chunks, async |mut chunks| {
            Ok(chunks.next().await?.map(|chunk| (chunk, chunks)))
        });
        let batches = chunks.and_then(move |chunk| std::future::ready(run(chunk))).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, batches)))
    }
}

/// Some whole partitions.
struct Chunk {
    batches: Vec<RecordBatch>,
    reservation: MemoryReservation,
}

struct Chunks {
    /// Absent once it has ended.
    input: Option<SendableRecordBatchStream>,
    keys: Vec<PhysicalSortExpr>,
    /// The first rows of the next chunk.
    carried: Option<RecordBatch>,
    reservation: MemoryReservation,
}

impl Chunks {
    async fn next(&mut self) -> Result<Option<Chunk>> {
        let mut batches = Vec::from_iter(self.carried.take());
        let mut counter = RecordBatchMemoryCounter::new();
        while let Some(input) = &mut self.input {
            let Some(batch) = input.try_next().await? else {
                self.input = None;
                break;
            };
            if batch.num_rows() == 0 {
                continue;
            }
            self.reservation.try_grow(COPIES * counter.count_batch(&batch))?;
            if let Some(previous) = batches.last()
                && let Some(start) = self.last_start(previous, &batch)?
            {
                self.carried = Some(batch.slice(start, batch.num_rows() - start));
                batches.push(batch.slice(0, start));
                break;
            }
            batches.push(batch);
        }
        Ok((!batches.is_empty()).then(|| Chunk { batches, reservation: self.reservation.take() }))
    }

    /// The last row of `batch` at which a partition starts.
    fn last_start(&self, previous: &RecordBatch, batch: &RecordBatch) -> Result<Option<usize>> {
        let row_before = previous.slice(previous.num_rows() - 1, 1);
        let mut keys = Vec::new();
        for key in &self.keys {
            let before = key.evaluate_to_sort_column(&row_before)?.values;
            let SortColumn { values, options } = key.evaluate_to_sort_column(batch)?;
            // Two dictionaries may have more values than their keys can number.
            let Ok(values) = concat(&[&before, &values]) else { return Ok(None) };
            keys.push(SortColumn { values, options });
        }
        let partitions = evaluate_partition_ranges(1 + batch.num_rows(), &keys)?;
        Ok(partitions.last().and_then(|last| last.start.checked_sub(1)))
    }
}
