//! How many morsels of a scan are under way at once.

use skipstone_machine::parallelism;
use skipstone_table::Snapshot;

use super::{ReadPlan, Scan};

/// Remote morsels mostly wait, so as many are under way as fit in this much memory.
const REMOTE_BYTES: u64 = 512 << 20;
const MOST_REMOTE: u64 = 64;

/// Reading this much in vain costs less than waiting for one more remote request.
const SPARE_BYTES: u64 = 4 << 20;

/// For the morsels of `plan`, which `is_small` if handing it to other threads would only add delay.
pub(super) fn workers(scan: &Scan, plan: &ReadPlan, is_small: impl Fn() -> bool) -> usize {
    let is_remote = scan.snapshot.is_remote();
    if !is_remote && is_small() {
        return 0;
    }
    let morsel_bytes = plan.morsel_bytes().max(1);
    let mut wanted = parallelism() as u64;
    if is_remote {
        wanted = (2 * wanted).max((REMOTE_BYTES / morsel_bytes).min(MOST_REMOTE));
    }
    let fitting = (scan.memory_share(4) / morsel_bytes).max(2);
    wanted.min(fitting) as usize
}

/// How many rows of a remote table may be read on the chance that they are needed; 0 if it is local.
pub(super) fn spare_rows(snapshot: &Snapshot, plan: &ReadPlan) -> u64 {
    let widest = || plan.0.iter().map(|plan| plan.shape.row_bytes).max().unwrap_or(0);
    if snapshot.is_remote() { SPARE_BYTES / widest().max(1) } else { 0 }
}
