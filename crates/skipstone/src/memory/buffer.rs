//! Rows that are held in memory for as long as the limit allows.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::catalog::{MemTable, TableProvider};
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, stream};

use super::Spilled;

/// An empty reservation for a step that spills if it is refused.
pub(crate) fn reserve(step: &str, context: &TaskContext) -> MemoryReservation {
    MemoryConsumer::new(step).with_can_spill(true).register(context.memory_pool())
}

/// `rows`, which keep `held` until they end.
pub(crate) fn holding(
    rows: SendableRecordBatchStream,
    held: impl Send + 'static,
) -> SendableRecordBatchStream {
    let release = stream::once(async move { drop(held) }).flat_map(|()| stream::empty());
    Box::pin(RecordBatchStreamAdapter::new(rows.schema(), rows.chain(release)))
}

/// The first batches of a stream.
pub(crate) struct Buffer {
    pub(crate) schema: SchemaRef,
    pub(crate) batches: Vec<RecordBatch>,
    pub(crate) reservation: MemoryReservation,
    /// Present if the stream did not fit.
    pub(crate) overflow: Option<Overflow>,
}

pub(crate) struct Overflow {
    pub(crate) refusal: DataFusionError,
    pub(crate) rest: SendableRecordBatchStream,
}

impl Buffer {
    /// Reads `rows` up to the batch for which `reservation` is refused. `cost` gives the memory
    /// that will be needed for so many bytes and rows.
    pub(crate) async fn fill(
        mut rows: SendableRecordBatchStream,
        reservation: MemoryReservation,
        cost: fn(usize, usize) -> usize,
    ) -> Result<Self> {
        let mut buffer =
            Self { schema: rows.schema(), batches: Vec::new(), reservation, overflow: None };
        let mut counter = RecordBatchMemoryCounter::new();
        while let Some(batch) = rows.try_next().await? {
            let needed = cost(counter.count_batch(&batch), batch.num_rows());
            buffer.batches.push(batch);
            if let Err(refusal) = buffer.reservation.try_grow(needed) {
                buffer.overflow = Some(Overflow { refusal, rest: rows });
                break;
            }
        }
        Ok(buffer)
    }

    /// The whole stream again.
    pub(crate) fn into_stream(self) -> SendableRecordBatchStream {
        let first =
            RecordBatchStreamAdapter::new(self.schema.clone(), stream::iter(self.batches).map(Ok));
        let rest = stream::iter(self.overflow).flat_map(|overflow| overflow.rest);
        let all = holding(Box::pin(first), self.reservation).chain(rest);
        Box::pin(RecordBatchStreamAdapter::new(self.schema, all))
    }

    /// `rows` as a table in memory, with its reservation, or else on disk.
    pub(crate) async fn table(
        rows: SendableRecordBatchStream,
        context: &TaskContext,
    ) -> Result<(Arc<dyn TableProvider>, Option<MemoryReservation>)> {
        // Asking for twice as much leaves room for the joins that read it.
        let buffer = Self::fill(rows, reserve("the source", context), |bytes, _| 2 * bytes).await?;
        let schema = buffer.schema.clone();
        if buffer.overflow.is_none() {
            buffer.reservation.shrink(buffer.reservation.size() / 2);
            let table = MemTable::try_new(schema, vec![buffer.batches])?;
            return Ok((Arc::new(table), Some(buffer.reservation)));
        }
        let batches = buffer.into_stream().map_ok(|batch| (0, batch));
        let spilled = Spilled::write(1, schema.clone(), batches, context).await?;
        let partitions = spilled.into_iter().map(|rows| Arc::new(rows) as _).collect();
        Ok((Arc::new(StreamingTable::try_new(schema, partitions)?), None))
    }
}
