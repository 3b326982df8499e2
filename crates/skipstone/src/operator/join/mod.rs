//! A hash join that spills.
//!
//! The build side is read first. If all of it fits, DataFusion's join runs as it was planned.
//! Otherwise both sides go to disk in buckets by their keys' hashes, and each pair of buckets is
//! joined alone: a grace hash join. All partitions must choose alike, since they share one dynamic
//! filter, which a spilled join leaves at TRUE.

mod buckets;
mod grace;

use std::sync::{Arc, Mutex, PoisonError};

use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{DataFusionError, Result, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::channel::oneshot;
use futures::future::try_join_all;
use futures::{FutureExt, TryFutureExt};

use super::Plan;
use super::bounded::Strategy;
use super::feed::{FeedExec, replay};
use crate::memory::{Buffer, holding, reserve, with_no_limit};

type Streams = Vec<SendableRecordBatchStream>;

const STEP: &str = "the rows of one key in a join";

/// The memory for a build side: its batches, their copy in one, and the hash table.
fn build_cost(bytes: usize, rows: usize) -> usize {
    2 * bytes + 32 * rows
}

/// The output of each partition, until it is taken.
#[derive(Default)]
pub(super) struct SpillingJoin(Mutex<Vec<Option<SendableRecordBatchStream>>>);

impl Strategy for SpillingJoin {
    type Node = HashJoinExec;

    /// For NOT IN, a NULL in one bucket would decide the rows of all.
    fn suits(join: &HashJoinExec) -> bool {
        let has_columns = |side: &&Plan| !side.schema().fields().is_empty();
        !join.null_aware && join.children().iter().all(has_columns)
    }

    fn execute(
        &self,
        join: Arc<HashJoinExec>,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let mut outputs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if outputs.get(partition).is_none_or(Option::is_none) {
            *outputs = lazy_outputs(&join, context).into_iter().map(Some).collect();
        }
        let output = outputs.get_mut(partition).and_then(Option::take);
        output.ok_or_else(|| internal_datafusion_err!("a join has no partition {partition}"))
    }
}

/// Whichever is polled first starts the join. One that was dropped drops its part of it, which
/// tells the dynamic filter not to wait for that part.
fn lazy_outputs(join: &Arc<HashJoinExec>, context: Arc<TaskContext>) -> Streams {
    let count = join.properties().output_partitioning().partition_count();
    let (senders, receivers): (Vec<_>, Vec<_>) = (0..count).map(|_| oneshot::channel()).unzip();
    let hand_out = move |outputs: Streams| {
        for (sender, output) in senders.into_iter().zip(outputs) {
            sender.send(output).ok();
        }
    };
    let started = start(join.clone(), context).map_ok(hand_out).map_err(Arc::new).boxed().shared();
    let output = |receiver: oneshot::Receiver<SendableRecordBatchStream>| {
        let started = started.clone();
        let output = async move {
            started.await.map_err(DataFusionError::Shared)?;
            receiver.await.map_err(|_| internal_datafusion_err!("a join lost a partition"))
        };
        Box::pin(RecordBatchStreamAdapter::new(join.schema(), output.try_flatten_stream())) as _
    };
    receivers.into_iter().map(output).collect()
}

fn execute_all(plan: &Plan, context: &Arc<TaskContext>) -> Result<Streams> {
    let partitions = 0..plan.output_partitioning().partition_count();
    partitions.map(|partition| plan.execute(partition, context.clone())).collect()
}

/// Runs each of `jobs` as a task of its own.
async fn in_parallel<T: Send + 'static>(
    jobs: impl IntoIterator<Item: Future<Output = Result<T>> + Send + 'static>,
) -> Result<Vec<T>> {
    let failed = |error| DataFusionError::ExecutionJoin(Box::new(error));
    let run = |job| SpawnedTask::spawn(job).join_unwind().map(move |done| done.map_err(failed)?);
    try_join_all(jobs.into_iter().map(run)).await
}

async fn start(join: Arc<HashJoinExec>, context: Arc<TaskContext>) -> Result<Streams> {
    let mut fills = Vec::new();
    for rows in execute_all(join.left(), &context)? {
        fills.push(Buffer::fill(rows, reserve(STEP, &context), build_cost));
    }
    let build = in_parallel(fills).await?;
    let probe = execute_all(join.right(), &context)?;
    if build.iter().any(|buffer| buffer.overflow.is_some()) {
        let build = build.into_iter().map(Buffer::into_stream).collect();
        return grace::join(join, build, probe, context).await;
    }

    let mut reservations = Vec::new();
    let mut replays = Vec::new();
    for buffer in build {
        reservations.push(buffer.reservation);
        replays.push(Some(replay(buffer.schema, buffer.batches)));
    }
    let left = FeedExec::like(join.left(), replays);
    let right = FeedExec::like(join.right(), probe.into_iter().map(Some));
    let fed = join.builder().with_new_children(vec![left, right])?.reset_state().build_exec()?;
    let reservations = Arc::new(reservations);
    let outputs = execute_all(&fed, &with_no_limit(&context))?;
    Ok(outputs.into_iter().map(|rows| holding(rows, reservations.clone())).collect())
}
