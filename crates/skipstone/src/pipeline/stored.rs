//! Rows that are kept: in memory for as long as the limit allows, and else on disk.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::execution::memory_pool::MemoryReservation;
use futures::TryStreamExt;

use super::{BatchStream, BucketWriter, Chunk, Context, Pipeline, Spilled};
use crate::error::from_datafusion;
use crate::{Error, Result};

/// The memory that a step will need for rows of so many bytes, and so many in number.
pub(crate) type Cost = fn(usize, usize) -> usize;

/// The first batches of a stream.
#[derive(Debug)]
pub(crate) struct Buffer {
    pub(crate) batches: Vec<RecordBatch>,
    pub(crate) reservation: MemoryReservation,
}

/// What did not fit.
pub(crate) struct Overflow {
    pub(crate) refusal: Error,
    pub(crate) rest: BatchStream,
}

impl Buffer {
    /// Reads `rows` up to the batch for which `reservation` is refused.
    pub(crate) async fn fill(
        mut rows: BatchStream,
        reservation: MemoryReservation,
        cost: Cost,
    ) -> Result<(Self, Option<Overflow>)> {
        let mut buffer = Self { batches: Vec::new(), reservation };
        let mut counter = RecordBatchMemoryCounter::new();
        while let Some(batch) = rows.try_next().await? {
            let needed = cost(counter.count_batch(&batch), batch.num_rows());
            buffer.batches.push(batch);
            if let Err(refusal) = buffer.reservation.try_grow(needed) {
                let refusal = from_datafusion(refusal);
                return Ok((buffer, Some(Overflow { refusal, rest: rows })));
            }
        }
        Ok((buffer, None))
    }
}

/// Rows that can be read any number of times, in the order in which they came.
#[derive(Debug)]
pub(crate) enum Stored {
    Memory(Buffer),
    Disk(Spilled),
}

impl Stored {
    pub(crate) async fn collect(
        rows: BatchStream,
        schema: &SchemaRef,
        cost: Cost,
        context: &Context,
    ) -> Result<Self> {
        let (buffer, overflow) = Buffer::fill(rows, context.reserve("rows", true), cost).await?;
        let Some(mut overflow) = overflow else { return Ok(Self::Memory(buffer)) };
        let writer = BucketWriter::new(1, schema, context)?;
        for batch in buffer.batches {
            writer.write(0, &batch)?;
        }
        drop(buffer.reservation);
        while let Some(batch) = overflow.rest.try_next().await? {
            writer.write(0, &batch)?;
        }
        Ok(Self::Disk(writer.finish()?.swap_remove(0)))
    }

    /// As [`Self::collect`], for rows that later steps will work on, and so must leave room to.
    pub(crate) async fn keep(
        rows: BatchStream,
        schema: &SchemaRef,
        context: &Context,
    ) -> Result<Arc<Self>> {
        let stored = Self::collect(rows, schema, |bytes, _| 2 * bytes, context).await?;
        if let Self::Memory(Buffer { reservation, .. }) = &stored {
            reservation.shrink(reservation.size() / 2);
        }
        Ok(Arc::new(stored))
    }

    pub(crate) fn rows(&self) -> usize {
        match self {
            Self::Memory(buffer) => buffer.batches.iter().map(RecordBatch::num_rows).sum(),
            Self::Disk(spilled) => spilled.rows,
        }
    }

    pub(crate) fn read(self: &Arc<Self>, context: &Context) -> Pipeline {
        let rows = match &**self {
            Self::Memory(buffer) => {
                let chunks = buffer.batches.iter().cloned().map(Chunk::from);
                Pipeline::of_ready(chunks.collect(), context)
            }
            Self::Disk(spilled) => {
                Pipeline::of_chunks(spilled.read().map_ok(Chunk::from), context.workers())
            }
        };
        rows.holding(self.clone())
    }
}
