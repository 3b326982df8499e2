//! Pipelines: rows in morsels, which workers take in turn and push through steps into a sink.

mod arithmetic;
mod chunk;
mod context;
mod evaluate;
mod pace;
mod projection;
mod spill;
mod stored;
mod vector;
mod workers;

use std::sync::Arc;

use arrow::datatypes::{DataType, SchemaRef};
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use tokio::sync::mpsc;

use crate::Result;
pub(crate) use chunk::{Chunk, conform};
pub(crate) use context::{ComputePool, Context};
pub(crate) use projection::{Output, Projection};
pub(crate) use spill::{BUCKETS, BucketWriter, LEVELS, Spilled, deal};
pub(crate) use stored::{Buffer, Stored};
pub(crate) use vector::{Indices, Vector, gather, offsets, true_rows};
pub(crate) use workers::{BatchStream, in_background, to_batches};

/// Steps work on so many rows at a time, so that what they make stays in the processor's cache.
pub(crate) const CHUNK_ROWS: usize = 16 << 10;

/// A piece of work for one worker. Nothing is done until it is polled.
pub(crate) type Morsel = BoxStream<'static, Result<Chunk>>;

pub(crate) struct Pipeline {
    /// In the order of the rows, if they have one.
    morsels: BoxStream<'static, Result<Morsel>>,
    /// How many morsels may be under way at once. With 0, the thread that asks does the work.
    pub(crate) workers: usize,
}

impl Pipeline {
    pub(crate) fn new(
        morsels: impl Stream<Item = Result<Morsel>> + Send + 'static,
        workers: usize,
    ) -> Self {
        Self { morsels: morsels.boxed(), workers }
    }

    pub(crate) fn empty() -> Self {
        Self::new(stream::empty(), 0)
    }

    pub(crate) fn of_morsel(morsel: Morsel) -> Self {
        Self::new(stream::iter([Ok(morsel)]), 0)
    }

    /// Each of `chunks` is a morsel.
    pub(crate) fn of_chunks(
        chunks: impl Stream<Item = Result<Chunk>> + Send + 'static,
        workers: usize,
    ) -> Self {
        // Workers read ahead, and DataFusion's streams must not be polled after an error.
        let up_to_error = stream::try_unfold(chunks.boxed(), async |mut chunks| {
            Ok(chunks.try_next().await?.map(|chunk| (chunk, chunks)))
        });
        Self::new(up_to_error.map_ok(|chunk| stream::iter([Ok(chunk)]).boxed()), workers)
    }

    /// Rows that are in memory already.
    pub(crate) fn of_ready(chunks: Vec<Chunk>, context: &Context) -> Self {
        let rows: usize = chunks.iter().map(|chunk| chunk.rows).sum();
        let workers = context.workers_for(rows);
        let slices = chunks.into_iter().flat_map(|chunk| chunk.slices(CHUNK_ROWS));
        Self::of_chunks(stream::iter(slices).map(Ok), workers)
    }

    /// The morsels of each of `pipelines` in turn.
    pub(crate) fn flatten(
        pipelines: impl Stream<Item = Result<Self>> + Send + 'static,
        workers: usize,
    ) -> Self {
        Self::new(pipelines.map_ok(|pipeline| pipeline.morsels).try_flatten(), workers)
    }

    pub(crate) fn concat(pipelines: Vec<Self>) -> Self {
        let workers = pipelines.iter().map(|pipeline| pipeline.workers).max();
        Self::flatten(stream::iter(pipelines).map(Ok), workers.unwrap_or(0))
    }

    pub(crate) fn map(self, step: impl Fn(Chunk) -> Result<Chunk> + Send + Sync + 'static) -> Self {
        self.flat_map(move |chunk| Ok([step(chunk)]))
    }

    /// For a step that gives any number of chunks for one, as they are asked for. A chunk without
    /// rows may lack its columns, so it goes past the step.
    pub(crate) fn flat_map<I>(
        self,
        step: impl Fn(Chunk) -> Result<I> + Send + Sync + 'static,
    ) -> Self
    where
        I: IntoIterator<Item = Result<Chunk>, IntoIter: Send + 'static>,
    {
        let step = Arc::new(step);
        self.map_morsels(move |morsel| {
            let step = step.clone();
            let stepped = morsel.map(move |chunk| -> Result<_> {
                let chunk = chunk?;
                if chunk.rows == 0 {
                    return Ok(stream::iter([Ok(chunk)]).left_stream());
                }
                Ok(stream::iter(step(chunk)?).right_stream())
            });
            Ok(stepped.try_flatten().boxed())
        })
    }

    pub(crate) fn map_morsels(
        self,
        step: impl Fn(Morsel) -> Result<Morsel> + Send + 'static,
    ) -> Self {
        Self::new(self.morsels.map(move |morsel| step(morsel?)), self.workers)
    }

    pub(crate) fn sliced(self, most_rows: usize) -> Self {
        self.flat_map(move |chunk| Ok(chunk.slices(most_rows).map(Ok)))
    }

    /// The same rows with the dictionaries of `schema`, whose keys must number those of a chunk.
    pub(crate) fn with_dictionaries(self, schema: &SchemaRef) -> Self {
        let most_entries = schema.fields().iter().filter_map(|field| match field.data_type() {
            DataType::Dictionary(keys, _) => {
                Some(if keys.primitive_width()? == 1 { 127 } else { 8192 })
            }
            _ => None,
        });
        let Some(most_rows) = most_entries.min() else { return self };
        let schema = schema.clone();
        self.sliced(most_rows).map(move |chunk| chunk.to_batch(&schema).map(Chunk::from))
    }

    /// The same rows, with `held` kept until the last of them is done with.
    pub(crate) fn holding(self, held: impl Send + Sync + 'static) -> Self {
        self.map(move |chunk| {
            let _ = &held;
            Ok(chunk)
        })
    }

    /// These rows, and then those of `last`, which is called when every morsel of these is done.
    pub(crate) fn then(self, last: impl FnOnce() -> Self + Send + 'static) -> Self {
        let (under_way, mut done) = mpsc::channel::<()>(1);
        let first = self.holding(under_way);
        let rest = stream::once(async move {
            done.recv().await;
            last().morsels
        });
        Self::new(first.morsels.chain(rest.flatten()), first.workers)
    }

    /// All of it as the work of one worker.
    pub(crate) fn into_morsel(self) -> Morsel {
        self.morsels.try_flatten().boxed()
    }
}
