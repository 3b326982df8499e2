//! Runs the morsels of a pipeline: into a sink in any order, or to a stream in their own.

use std::future::ready;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::future::try_join_all;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use skipstone_machine::parallelism;
use tokio::sync::{Mutex, mpsc};

use super::{Chunk, Context, Morsel, Pipeline};
use crate::Result;

pub(crate) type BatchStream = BoxStream<'static, Result<RecordBatch>>;

/// A worker gives way this often, so that it can be stopped and other statements get their turn.
const TURN: Duration = Duration::from_millis(2);

/// The most that is made of one morsel before its reader asks for more.
const READ_AHEAD_BYTES: usize = 8 << 20;

/// When a worker last gave way.
struct Turn(Instant);

impl Turn {
    fn new() -> Self {
        Self(Instant::now())
    }

    /// The next chunk of `morsel` that has rows.
    async fn next_rows(&mut self, morsel: &mut Morsel) -> Option<Result<Chunk>> {
        loop {
            if self.0.elapsed() > TURN {
                tokio::task::yield_now().await;
                *self = Self::new();
            }
            match morsel.next().await? {
                Ok(chunk) if chunk.rows == 0 => {}
                chunk => return Some(chunk),
            }
        }
    }
}

/// The chunks of `morsel` that have rows.
fn taking_turns(morsel: Morsel) -> Morsel {
    let next = |(mut morsel, mut turn): (Morsel, Turn)| async move {
        let chunk = turn.next_rows(&mut morsel).await?;
        Some((chunk, (morsel, turn)))
    };
    stream::unfold((morsel, Turn::new()), next).boxed()
}

pub(crate) fn to_batches(morsel: Morsel, schema: &SchemaRef) -> BatchStream {
    let schema = schema.clone();
    taking_turns(morsel).and_then(move |chunk| ready(chunk.to_batch(&schema))).boxed()
}

/// How much of a morsel a worker makes before it hands that over.
#[derive(Clone, Copy)]
struct ReadAhead {
    bytes: usize,
    rows: usize,
}

impl ReadAhead {
    /// The first chunks of `morsel`, and the rest unless there is none.
    async fn read(self, mut morsel: Morsel) -> Result<(Vec<Chunk>, Option<Morsel>)> {
        let mut first = Vec::new();
        let mut bytes = 0;
        let mut rows = 0;
        while let Some(chunk) = morsel.try_next().await? {
            // Rows of no column take no memory, and could go on for ever.
            bytes += chunk.bytes().max(chunk.rows);
            rows += chunk.rows;
            first.push(chunk);
            if bytes >= self.bytes || rows >= self.rows {
                return Ok((first, Some(morsel)));
            }
        }
        Ok((first, None))
    }

    fn rest(self, rest: Option<Morsel>, context: Arc<Context>) -> Morsel {
        let next = move |rest: Option<Morsel>| {
            let read = rest.map(|rest| context.spawn(self.read(rest)));
            async move {
                match read {
                    Some(read) => read.await.map(Some),
                    None => Ok(None),
                }
            }
        };
        let chunks = stream::try_unfold(rest, next);
        chunks.map_ok(|chunks| stream::iter(chunks).map(Ok)).try_flatten().boxed()
    }
}

impl Pipeline {
    /// Gives each chunk to `consume`, in any order, with the number of the worker that made it.
    pub(crate) async fn drain(
        self,
        context: &Context,
        consume: impl Fn(usize, Chunk) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        Self::drain_all(vec![self], context, move |worker, _, chunk| consume(worker, chunk)).await
    }

    /// As [`Self::drain`]. After the worker's number comes the place of the chunk's pipeline.
    pub(crate) async fn drain_all(
        pipelines: Vec<Self>,
        context: &Context,
        consume: impl Fn(usize, usize, Chunk) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let workers = pipelines.iter().map(|pipeline| pipeline.workers).max().unwrap_or(0);
        let placed =
            |(place, pipeline): (usize, Self)| pipeline.morsels.map_ok(move |it| (place, it));
        let morsels = stream::iter(Vec::from_iter(pipelines.into_iter().enumerate().map(placed)));
        let queue = Arc::new(Mutex::new(morsels.flatten().boxed().fuse()));
        let consume = Arc::new(consume);
        let work = |worker| {
            let queue = queue.clone();
            let consume = consume.clone();
            async move {
                let mut turn = Turn::new();
                loop {
                    let next = queue.lock().await.try_next().await?;
                    let Some((place, mut morsel)) = next else { return Ok(()) };
                    while let Some(chunk) = turn.next_rows(&mut morsel).await {
                        consume(worker, place, chunk?)?;
                    }
                }
            }
        };
        if workers == 0 {
            return work(0).await;
        }
        let jobs: Vec<_> = (0..workers).map(|worker| context.spawn(work(worker))).collect();
        try_join_all(jobs).await.map(drop)
    }

    /// The rows in `count` streams, in any order. Each must be polled by a task of its own.
    pub(crate) fn into_partitions(self, count: usize, schema: &SchemaRef) -> Vec<BatchStream> {
        self.sliced(usize::MAX)
            .into_shares(count)
            .into_iter()
            .map(|share| to_batches(share, schema))
            .collect()
    }

    /// `count` streams, each of which takes the next morsel when it has finished one.
    fn into_shares(self, count: usize) -> Vec<Morsel> {
        if count == 1 {
            return vec![self.into_morsel()];
        }
        let queue = Arc::new(Mutex::new(self.morsels.fuse()));
        let share = |_| {
            let taken = stream::unfold(queue.clone(), async |queue| {
                let morsel = queue.lock().await.next().await?;
                Some((morsel, queue))
            });
            taken.try_flatten().boxed()
        };
        (0..count).map(share).collect()
    }

    /// The rows in their order. Dropping the stream stops the work.
    pub(crate) fn into_batches(self, schema: &SchemaRef, context: &Arc<Context>) -> BatchStream {
        // The workers copy the values, so that the reader has only to name them.
        let rows = self.sliced(usize::MAX);
        let flat = if rows.workers == 0 { rows } else { rows.map(Chunk::flattened) };
        to_batches(flat.into_first_chunks(usize::MAX, context), schema)
    }

    /// The chunks in their order, for a reader that will stop after so many `rows`.
    pub(crate) fn into_first_chunks(self, rows: usize, context: &Arc<Context>) -> Morsel {
        if self.workers == 0 {
            return taking_turns(self.into_morsel());
        }
        // A core should not wait while the reader is busy with the morsel before.
        let in_flight = if self.workers > parallelism() { self.workers } else { 2 * self.workers };
        let bytes = READ_AHEAD_BYTES.min(context.budget.limit / 8 / in_flight);
        let ahead = ReadAhead { bytes, rows };
        let starter = context.clone();
        let start = move |morsel| starter.spawn(ahead.read(taking_turns(morsel)));
        let started =
            self.morsels.map_ok(start).map(|job| async { job?.await }).buffered(in_flight);
        let context = context.clone();
        let finish = move |(first, rest)| {
            stream::iter::<Vec<_>>(first).map(Ok).chain(ahead.rest(rest, context.clone()))
        };
        started.map_ok(finish).try_flatten().boxed()
    }
}

/// `batches`, made on the pool from when the first is asked for.
pub(crate) fn in_background(mut batches: BatchStream, context: &Arc<Context>) -> BatchStream {
    let context = context.clone();
    let start = async move {
        let (sender, mut receiver) = mpsc::channel(2);
        let done = context.spawn(async move {
            while let Some(batch) = batches.try_next().await?
                && sender.send(batch).await.is_ok()
            {}
            Ok(())
        });
        let made = stream::poll_fn(move |context| receiver.poll_recv(context)).map(Ok);
        made.chain(done.map_ok(|()| stream::empty()).try_flatten_stream())
    };
    stream::once(start).flatten().boxed()
}
