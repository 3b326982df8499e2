//! The grace hash join, for a build side that does not fit in memory.
//!
//! Both sides go to disk in buckets by their keys' hashes, and each pair of buckets is joined alone.

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, stream};

use super::build::build_cost;
use super::{BuildSide, HashJoin, Keep, Side, probe};
use crate::pipeline::{
    BUCKETS, BatchStream, BucketWriter, Buffer, Chunk, Context, LEVELS, Morsel, Pipeline, Spilled,
    Stored,
};
use crate::{Error, ErrorKind, Result};

const STEP: &str = "the rows of one key in a join";

/// Splitting a smaller bucket would cost more than it frees.
const SMALL_BYTES: usize = 1 << 20;

#[derive(Clone)]
struct Grace {
    join: Arc<HashJoin>,
    context: Arc<Context>,
}

pub(super) async fn run(
    join: HashJoin,
    build: Stored,
    probe: Pipeline,
    context: &Arc<Context>,
) -> Result<Pipeline> {
    let grace = Grace { join: Arc::new(join), context: context.clone() };
    let columns = grace.join.probe.columns.clone();
    let probe = probe.map(move |chunk| Ok(chunk.pick(&columns)));
    let builds = grace.split(Arc::new(build).read(context), &grace.join.build, 0).await?;
    let probes = grace.split(probe, &grace.join.probe, 0).await?;
    Ok(grace.join_buckets(builds, probes, 1))
}

fn read(rows: &Spilled) -> Pipeline {
    Pipeline::of_chunks(rows.read().map_ok(Chunk::from), 0)
}

fn cost(rows: &Spilled) -> usize {
    build_cost(rows.bytes, rows.rows)
}

impl Grace {
    /// `rows` have the columns of `side` alone.
    async fn split(&self, rows: Pipeline, side: &Side, level: u32) -> Result<Vec<Spilled>> {
        let schema = self.join.schema_of(side)?;
        let writer = Arc::new(BucketWriter::new(BUCKETS, &schema, &self.context)?);
        let keys = side.own_keys();
        let shared = writer.clone();
        rows.drain(&self.context, move |_, chunk| shared.deal(&chunk, &keys, level)).await?;
        writer.finish()
    }

    fn join_buckets(&self, builds: Vec<Spilled>, probes: Vec<Spilled>, level: u32) -> Pipeline {
        let grace = self.clone();
        let join_pair = move |(build, probe)| {
            Ok(grace.clone().join_pair(build, probe, level).try_flatten_stream().boxed())
        };
        let morsels = builds.into_iter().zip(probes).map(join_pair);
        Pipeline::new(stream::iter(morsels), self.context.workers())
    }

    fn swapped(self) -> Self {
        let mut join = Arc::unwrap_or_clone(self.join);
        std::mem::swap(&mut join.build, &mut join.probe);
        Self { join: Arc::new(join), context: self.context }
    }

    fn join_pair(
        self,
        build: Spilled,
        probe: Spilled,
        level: u32,
    ) -> BoxFuture<'static, Result<Morsel>> {
        if cost(&probe) < cost(&build) {
            return self.swapped().join_pair(probe, build, level);
        }
        async move {
            let reservation = self.context.reserve(STEP, true);
            let share = self.context.budget.limit / 2 / self.context.workers();
            let needed = cost(&build);
            if needed <= share && reservation.try_grow(needed).is_ok() || needed <= SMALL_BYTES {
                let buffer = Buffer { batches: build.read().try_collect().await?, reservation };
                if let Ok(side) = BuildSide::new(buffer, &self.join.schema_of(&self.join.build)?) {
                    return self.in_memory(side, &probe);
                }
            }
            if level < LEVELS {
                let builds = self.split(read(&build), &self.join.build, level).await?;
                // Rows with one key stay together, however often they are split.
                if builds.iter().all(|part| part.rows < build.rows) {
                    let probes = self.split(read(&probe), &self.join.probe, level).await?;
                    return Ok(self.join_buckets(builds, probes, level + 1).into_morsel());
                }
            }
            // What a row of the probe side gives must not hang on all pieces of the build side.
            if self.join.probe.keep != Keep::None && self.join.build.keep == Keep::None {
                return Ok(self.swapped().in_pieces(&probe, build));
            }
            Ok(self.in_pieces(&build, probe))
        }
        .boxed()
    }

    /// Joins as much of `build` as fits with all of `probe`, and then the next.
    fn in_pieces(self, build: &Spilled, probe: Spilled) -> Morsel {
        let next = move |rest| self.clone().next_piece(rest, probe.clone());
        stream::try_unfold(Some(build.read()), next).try_flatten().boxed()
    }

    /// The result for one piece of `build`, and what is left of that.
    async fn next_piece(
        self,
        build: Option<BatchStream>,
        probe: Spilled,
    ) -> Result<Option<(Morsel, Option<BatchStream>)>> {
        let Some(build) = build else { return Ok(None) };
        let reservation = self.context.reserve(STEP, true);
        let (piece, overflow) = Buffer::fill(build, reservation, build_cost).await?;
        let rest = match overflow {
            Some(overflow) if self.join.probe.keep != Keep::None => return Err(overflow.refusal),
            overflow => overflow.map(|overflow| overflow.rest),
        };
        let too_large = |_| Error::new(ErrorKind::TooLarge, format_args!("{STEP} are too large"));
        let side = BuildSide::new(piece, &self.join.schema_of(&self.join.build)?);
        Ok(Some((self.in_memory(side.map_err(too_large)?, &probe)?, rest)))
    }

    fn in_memory(&self, build: Arc<BuildSide>, rows: &Spilled) -> Result<Morsel> {
        let join = self.join.clone();
        let rows = read(rows).map(move |chunk| Ok(chunk.placed(&join.probe.columns, join.width())));
        Ok(probe::run(self.join.clone(), build, rows, &self.context)?.into_morsel())
    }
}
