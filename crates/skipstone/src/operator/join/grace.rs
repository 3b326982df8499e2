//! Joins two sides bucket by bucket, from disk.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::{JoinType, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::{HashJoinExec, HashJoinExecBuilder, PartitionMode};
use datafusion::physical_plan::limit::LocalLimitExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryFutureExt, TryStreamExt};

use super::buckets::{BUCKETS, split};
use super::{STEP, Streams, build_cost, in_parallel};
use crate::memory::{Buffer, Spilled, holding, limit_of, reserve, with_no_limit};
use crate::operator::feed::{FeedExec, replay};

/// A bucket that is too large is split again, to a million buckets at most.
const LEVELS: u32 = 4;

/// Splitting a smaller bucket would cost more than it frees.
const SMALL_BYTES: usize = 1 << 20;

type Batches = BoxStream<'static, Result<RecordBatch>>;

/// The rows of both sides whose keys have some hashes.
struct Pair {
    build: Spilled,
    probe: Spilled,
}

struct GraceJoin {
    join: Arc<HashJoinExec>,
    context: Arc<TaskContext>,
    /// What the hash table of each partition may take.
    share: usize,
}

/// The output of each partition of `join`, given the partitions of its sides.
pub(super) async fn join(
    join: Arc<HashJoinExec>,
    build: Streams,
    probe: Streams,
    context: Arc<TaskContext>,
) -> Result<Streams> {
    let (build_keys, probe_keys): (Vec<_>, Vec<_>) = join.on().iter().cloned().unzip();
    let split_all = |streams: Streams, keys: Vec<_>| {
        let split_one = |rows| split(rows, keys.clone(), 0, context.clone());
        in_parallel(Vec::from_iter(streams.into_iter().map(split_one)))
    };
    let build = split_all(build, build_keys).await?;
    let probe = split_all(probe, probe_keys).await?;
    let share = limit_of(&context) / 2 / probe.len();
    let grace = Arc::new(GraceJoin { join, context, share });
    let partitions = 0..probe.len();
    partitions.map(|partition| grace.output(grace.pairs(partition, &build, &probe))).collect()
}

impl GraceJoin {
    /// Whether what a row of the build side gives hangs on all rows of the probe side.
    fn keeps_build_rows(&self) -> bool {
        use JoinType::{Full, Left, LeftAnti, LeftMark, LeftSemi};
        matches!(self.join.join_type, Left | Full | LeftSemi | LeftAnti | LeftMark)
    }

    /// As [`Self::keeps_build_rows`], with the sides swapped.
    fn keeps_probe_rows(&self) -> bool {
        use JoinType::{Full, Right, RightAnti, RightMark, RightSemi};
        matches!(self.join.join_type, Right | Full | RightSemi | RightAnti | RightMark)
    }

    /// What one `partition` joins, given the buckets of each partition of each side. Its rows stay
    /// in it wherever the plan may rely on that.
    fn pairs(&self, partition: usize, build: &[Vec<Spilled>], probe: &[Vec<Spilled>]) -> Vec<Pair> {
        let is_build_shared = self.join.mode == PartitionMode::CollectLeft;
        let build = &build[if is_build_shared { 0 } else { partition }];
        let own =
            |nth: usize| Pair { build: build[nth].clone(), probe: probe[partition][nth].clone() };
        if !is_build_shared || !self.keeps_build_rows() {
            return (0..BUCKETS).map(own).collect();
        }
        let of_all = |nth: usize| {
            let mut all = probe[0][nth].clone();
            probe[1..].iter().for_each(|buckets| all.extend(&buckets[nth]));
            Pair { build: build[nth].clone(), probe: all }
        };
        (partition..BUCKETS).step_by(probe.len()).map(of_all).collect()
    }

    /// Joins `pairs`, in the order and up to the limit that the plan promised.
    fn output(self: &Arc<Self>, pairs: Vec<Pair>) -> Result<SendableRecordBatchStream> {
        let rows =
            RecordBatchStreamAdapter::new(self.join.schema(), self.clone().join_all(pairs, 1));
        let mut plan = FeedExec::of(Box::pin(rows));
        if let Some(order) = self.join.properties().output_ordering() {
            plan = Arc::new(SortExec::new(order.clone(), plan));
        }
        if let Some(rows) = self.join.fetch() {
            plan = Arc::new(LocalLimitExec::new(plan, rows));
        }
        plan.execute(0, self.context.clone())
    }

    fn join_all(self: Arc<Self>, pairs: Vec<Pair>, level: u32) -> Batches {
        let join_one = move |pair| self.clone().join_pair(pair, level).try_flatten_stream();
        stream::iter(pairs).flat_map(join_one).boxed()
    }

    async fn join_pair(
        self: Arc<Self>,
        Pair { build, probe }: Pair,
        level: u32,
    ) -> Result<Batches> {
        let needed = build_cost(build.bytes, build.rows);
        let reservation = reserve(STEP, &self.context);
        if needed <= self.share && reservation.try_grow(needed).is_ok() || needed <= SMALL_BYTES {
            return Ok(holding(self.in_memory(build.read(), probe.read())?, reservation).boxed());
        }
        if level < LEVELS {
            let (build_keys, probe_keys) = self.join.on().iter().cloned().unzip();
            let builds = split(build.read(), build_keys, level, self.context.clone()).await?;
            // Rows with one key stay together, however often they are split.
            if builds.iter().all(|part| part.rows < build.rows) {
                let probes = split(probe.read(), probe_keys, level, self.context.clone()).await?;
                let pairs =
                    builds.into_iter().zip(probes).map(|(build, probe)| Pair { build, probe });
                return Ok(self.join_all(pairs.collect(), level + 1));
            }
        }
        Ok(self.in_chunks(&build, probe))
    }

    /// Joins as much of `build` as fits with all of `probe`, and then the next.
    fn in_chunks(self: Arc<Self>, build: &Spilled, probe: Spilled) -> Batches {
        let chunks = stream::try_unfold(Some(build.read()), move |rest| {
            self.clone().next_chunk(rest, probe.clone())
        });
        chunks.try_flatten().boxed()
    }

    /// The output for one chunk of `build`, and what is left of that.
    async fn next_chunk(
        self: Arc<Self>,
        build: Option<SendableRecordBatchStream>,
        probe: Spilled,
    ) -> Result<Option<(SendableRecordBatchStream, Option<SendableRecordBatchStream>)>> {
        let Some(build) = build else { return Ok(None) };
        let chunk = Buffer::fill(build, reserve(STEP, &self.context), build_cost).await?;
        let rest = match chunk.overflow {
            Some(overflow) if self.keeps_probe_rows() => return Err(overflow.refusal),
            overflow => overflow.map(|overflow| overflow.rest),
        };
        let rows = self.in_memory(replay(chunk.schema, chunk.batches), probe.read())?;
        Ok(Some((holding(rows, chunk.reservation), rest)))
    }

    fn in_memory(
        &self,
        build: SendableRecordBatchStream,
        probe: SendableRecordBatchStream,
    ) -> Result<SendableRecordBatchStream> {
        let join = &self.join;
        HashJoinExecBuilder::new(
            FeedExec::of(build),
            FeedExec::of(probe),
            join.on.clone(),
            join.join_type,
        )
        .with_filter(join.filter.clone())
        .with_projection_ref(join.projection.clone())
        .with_null_equality(join.null_equality)
        .with_partition_mode(PartitionMode::CollectLeft)
        .build()?
        .execute(0, with_no_limit(&self.context))
    }
}
