//! How many morsels are under way at once, and on which threads.

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use skipstone_table::{Snapshot, parallelism, spawn};

use super::{ReadPlan, Scan};
use crate::Result;

/// Remote morsels mostly wait, so as many are under way as fit in this much memory.
const REMOTE_BYTES: u64 = 512 << 20;
const MOST_REMOTE: u64 = 64;

/// Reading this much in vain costs less than waiting for one more remote request.
const SPARE_BYTES: u64 = 4 << 20;

#[derive(Debug, Clone, Copy)]
pub(super) enum Concurrency {
    /// Handing little work to other threads would only add delay.
    Inline,
    Parallel {
        in_flight: usize,
    },
}

impl Concurrency {
    /// For the morsels of `plan`, which `is_small` if it is not worth other threads.
    pub(super) fn new(scan: &Scan, plan: &ReadPlan, is_small: impl Fn() -> bool) -> Self {
        let is_remote = scan.snapshot.is_remote();
        if !is_remote && is_small() {
            return Self::Inline;
        }
        let morsel_bytes = plan.morsel_bytes().max(1);
        let mut wanted = 2 * parallelism() as u64;
        if is_remote {
            wanted = wanted.max((REMOTE_BYTES / morsel_bytes).min(MOST_REMOTE));
        }
        let fitting = (scan.options.memory_share(2) / morsel_bytes).max(2);
        Self::Parallel { in_flight: wanted.min(fitting) as usize }
    }

    /// The results of `jobs`, in order.
    pub(super) fn run<T: Send + 'static>(
        self,
        jobs: impl Stream<Item: Future<Output = Result<Vec<T>>> + Send + 'static> + Send + 'static,
    ) -> BoxStream<'static, Result<T>> {
        let results = match self {
            Self::Inline => jobs.then(|job| job).boxed(),
            Self::Parallel { in_flight } => jobs.map(spawn).buffered(in_flight).boxed(),
        };
        results.map_ok(|results| stream::iter(results).map(Ok)).try_flatten().boxed()
    }
}

/// How many rows of a remote table may be read on the chance that they are needed; 0 if it is local.
pub(super) fn spare_rows(snapshot: &Snapshot, plan: &ReadPlan) -> u64 {
    let widest = || plan.0.iter().map(|plan| plan.shape.row_bytes).max().unwrap_or(0);
    if snapshot.is_remote() { SPARE_BYTES / widest().max(1) } else { 0 }
}
