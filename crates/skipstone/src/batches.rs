//! The result of a query, as a stream.

use std::num::NonZeroUsize;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use skipstone_table::Rows;

use crate::Result;
use crate::error::{from_datafusion, to_datafusion};
use crate::memory::Budget;

/// The result of a query, batch by batch.
pub struct Batches {
    schema: SchemaRef,
    stream: BoxStream<'static, Result<RecordBatch>>,
    budget: Option<Arc<Budget>>,
}

impl Batches {
    pub(crate) fn new(
        schema: SchemaRef,
        stream: impl Stream<Item = Result<RecordBatch>> + Send + 'static,
    ) -> Self {
        Self { schema, stream: stream.fuse().boxed(), budget: None }
    }

    /// For `rows` whose `next` blocks.
    pub(crate) fn from_blocking(schema: SchemaRef, rows: Rows) -> Self {
        let mut batches = RecordBatchReceiverStream::builder(schema.clone(), 2);
        let sender = batches.tx();
        batches.spawn_blocking(move || {
            for batch in rows {
                if sender.blocking_send(Ok(batch.map_err(to_datafusion)?)).is_err() {
                    break;
                }
            }
            Ok(())
        });
        Self::new(schema, batches.build().map_err(from_datafusion))
    }

    /// The same rows, with the names of the columns of `schema`.
    pub(crate) fn named_as(self, schema: SchemaRef) -> Self {
        let named = schema.clone();
        let rename = move |batch: Result<RecordBatch>| {
            let (_, columns, rows) = batch?.into_parts();
            let options =
                RecordBatchOptions::new().with_row_count(Some(rows)).with_match_field_names(false);
            Ok(RecordBatch::try_new_with_options(named.clone(), columns, &options)?)
        };
        Self { schema, stream: self.stream.map(rename).boxed(), ..self }
    }

    /// The same rows in batches that all have so many `rows`, but for the last.
    #[must_use]
    pub fn of_exactly(self, rows: NonZeroUsize) -> Self {
        let Self { schema, stream, budget } = self;
        let next = move |(mut stream, mut rest): (BoxStream<'static, _>, Option<RecordBatch>)| async move {
            let mut parts = Vec::new();
            let mut lacking = rows.get();
            while lacking > 0 {
                let batch = match rest.take() {
                    Some(batch) => batch,
                    None if let Some(batch) = stream.try_next().await? => batch,
                    None => break,
                };
                let taken = lacking.min(batch.num_rows());
                if taken < batch.num_rows() {
                    rest = Some(batch.slice(taken, batch.num_rows() - taken));
                }
                parts.extend((taken > 0).then(|| batch.slice(0, taken)));
                lacking -= taken;
            }
            let Some(first) = parts.first() else { return Result::<_>::Ok(None) };
            Ok(Some((concat_batches(first.schema_ref(), &parts)?, (stream, rest))))
        };
        Self { budget, ..Self::new(schema, futures::stream::try_unfold((stream, None), next)) }
    }

    /// For rows that may be too many to hold at once.
    pub(crate) fn within(self, budget: &Arc<Budget>) -> Self {
        Self { budget: Some(budget.clone()), ..self }
    }

    /// The columns of the result.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// For a thread that may block.
    pub(crate) fn blocking(mut self) -> impl Iterator<Item = Result<RecordBatch>> + Send {
        let runtime = tokio::runtime::Handle::current();
        std::iter::from_fn(move || runtime.block_on(self.next()))
    }

    /// All that is left of the result. It fails if that would take the memory that the process has.
    pub async fn to_table(mut self) -> Result<Vec<RecordBatch>> {
        let mut batches = Vec::new();
        let mut counter = RecordBatchMemoryCounter::new();
        while let Some(batch) = self.try_next().await? {
            let more = counter.count_batch(&batch);
            if let Some(budget) = &self.budget {
                budget
                    .require_room_for_result(more, counter.memory_usage())
                    .map_err(from_datafusion)?;
            }
            batches.push(batch);
        }
        Ok(batches)
    }
}

impl Stream for Batches {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.stream.poll_next_unpin(context)
    }
}

impl std::fmt::Debug for Batches {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Batches").field("schema", &self.schema).finish_non_exhaustive()
    }
}

impl From<RecordBatch> for Batches {
    fn from(batch: RecordBatch) -> Self {
        Self::new(batch.schema(), futures::stream::iter([Ok(batch)]))
    }
}
