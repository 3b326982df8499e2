//! How many morsels are under way at once, and on which threads.

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use skipstone_table::{Catalog, parallelism, spawn};

use super::ReadPlan;
use crate::Result;

/// Remote morsels mostly wait, so as many are under way as fit in this much memory.
const REMOTE_BYTES: u64 = 512 << 20;
const MOST_REMOTE: u64 = 64;

/// Reading this much in vain costs less than waiting for one more remote request.
const SPARE_BYTES: u64 = 4 << 20;

#[derive(Debug, Clone, Copy)]
pub(super) enum Pace {
    /// Handing little work to other threads would only add delay.
    OnThisThread,
    Spread {
        in_flight: usize,
    },
}

impl Pace {
    /// For the morsels of `plan`, which `is_small` if it is not worth other threads.
    pub(super) fn new(catalog: &Catalog, plan: &ReadPlan, is_small: impl Fn() -> bool) -> Self {
        let local = 2 * parallelism();
        if catalog.is_remote() {
            let fitting = (REMOTE_BYTES / plan.morsel_bytes().max(1)).min(MOST_REMOTE);
            return Self::Spread { in_flight: local.max(fitting as usize) };
        }
        if is_small() { Self::OnThisThread } else { Self::Spread { in_flight: local } }
    }

    /// The results of `jobs`, in order.
    pub(super) fn run<T: Send + 'static>(
        self,
        jobs: impl Stream<Item: Future<Output = Result<Vec<T>>> + Send + 'static> + Send + 'static,
    ) -> BoxStream<'static, Result<T>> {
        let results = match self {
            Self::OnThisThread => jobs.then(|job| job).boxed(),
            Self::Spread { in_flight } => jobs.map(spawn).buffered(in_flight).boxed(),
        };
        results.map_ok(|results| stream::iter(results).map(Ok)).try_flatten().boxed()
    }
}

/// How many rows of a remote table may be read on the chance that they are needed; 0 if it is local.
pub(super) fn spare_rows(catalog: &Catalog, plan: &ReadPlan) -> u64 {
    let widest = || plan.0.iter().map(|plan| plan.shape.row_bytes).max().unwrap_or(0);
    if catalog.is_remote() { SPARE_BYTES / widest().max(1) } else { 0 }
}
