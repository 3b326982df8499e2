//! The memory limit, and who gets how much of it.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::common::{Result, resources_datafusion_err};
use datafusion::execution::TaskContext;
use datafusion::execution::context::SessionConfig;
use datafusion::execution::disk_manager::DiskManager;
use datafusion::execution::memory_pool::{
    MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};
use datafusion::execution::runtime_env::RuntimeEnv;
use skipstone_machine::{available_memory, can_allocate, parallelism};

use super::temp_file::TempFiles;

/// What is left to the program, the cache, and the batches on their way between operators.
const UNCOUNTED_BYTES: usize = 768 << 20;

/// The allocator is asked for room each time that this much more is held.
const PROBE_STEP: usize = 8 << 20;

/// It must then have this much to spare.
const SPARE_BYTES: usize = 64 << 20;

/// Operators hold a few batches that cannot spill, so a small limit gets short ones.
const LIMIT_PER_BATCH_ROW: usize = 8 << 10;
const LEAST_BATCH_ROWS: usize = 256;

/// So many batches of a sort fit in the limit.
const SORTED_BATCHES: usize = 128;

/// What the statements under one limit hold.
#[derive(Debug, Default)]
pub(crate) struct Usage {
    bytes: AtomicUsize,
    /// How many of their operators can spill.
    spillers: AtomicUsize,
}

#[derive(Debug, Clone)]
pub(crate) struct Budget {
    pub(crate) limit: usize,
    /// What all work and results together may hold.
    usable: usize,
    usage: Arc<Usage>,
}

impl Budget {
    /// A statement that has no `limit` of its own shares the default one, and its `shared` usage.
    pub(crate) fn new(limit: Option<u64>, shared: &Arc<Usage>) -> Self {
        let to_size = |bytes| usize::try_from(bytes).unwrap_or(usize::MAX);
        let available = to_size(available_memory());
        let usable = available.saturating_sub(UNCOUNTED_BYTES).max(available / 4);
        match limit {
            Some(limit) => Self { limit: to_size(limit), usable, usage: Arc::default() },
            None => Self { limit: usable / 2, usable, usage: shared.clone() },
        }
    }

    /// Fails if a result that has grown to `total` bytes, by `more`, leaves the process too little.
    pub(crate) fn require_room_for_result(&self, more: usize, total: usize) -> Result<()> {
        // Each core may have a few batches on their way.
        let upcoming = more.saturating_mul(4 * parallelism());
        if total + self.reserved() <= self.usable && has_room(more, total, upcoming) {
            return Ok(());
        }
        Err(resources_datafusion_err!(
            "the result is over {}, and the process's memory limit leaves no room for more: read \
             it in batches",
            size_text(total)
        ))
    }

    /// The most rows that a step should make at once.
    pub(crate) fn batch_rows(&self) -> usize {
        (self.limit / LIMIT_PER_BATCH_ROW).max(LEAST_BATCH_ROWS)
    }

    /// The most rows of `row_bytes` each in a batch of a sort, whose merge holds many batches.
    pub(crate) fn sorted_rows(&self, row_bytes: usize) -> usize {
        (self.limit / SORTED_BATCHES / row_bytes.max(1)).max(1)
    }

    /// What a statement runs in. Its spill files are its own.
    pub(crate) fn context(
        &self,
        mut config: SessionConfig,
        runtime: &RuntimeEnv,
    ) -> Result<Arc<TaskContext>> {
        let for_merging = self.limit / 32;
        if for_merging < config.options().execution.sort_spill_reservation_bytes {
            config = config.with_sort_spill_reservation_bytes(for_merging);
        }
        if self.batch_rows() < config.batch_size() {
            config = config.with_batch_size(self.batch_rows());
        }
        let files = DiskManager::builder().with_temp_file_factory(Arc::new(TempFiles::default()));
        let runtime = RuntimeEnv {
            memory_pool: Arc::new(self.clone()),
            disk_manager: Arc::new(files.build()?),
            ..runtime.clone()
        };
        Ok(context(config, runtime))
    }

    /// An operator that can spill takes what it likes of the first half, and a fair share up to
    /// three quarters. The last eighth is for small needs, since a merge takes all that it can.
    fn allows(&self, reservation: &MemoryReservation, more: usize, total: usize) -> bool {
        let eighth = self.limit / 8;
        let own = reservation.size() + more;
        // A hash table doubles before it says so.
        if own > PROBE_STEP && !has_room(more, total, more + total) {
            return false;
        }
        if !reservation.consumer().can_spill() || reservation.size() == 0 {
            return total <= 7 * eighth || total <= self.limit && own <= eighth;
        }
        let share = 6 * eighth / self.usage.spillers.load(Relaxed).max(1);
        total <= 4 * eighth || total <= 6 * eighth && own <= share
    }
}

/// Whether the process could take `upcoming` bytes, after growing by `more` to a `total`.
fn has_room(more: usize, total: usize, upcoming: usize) -> bool {
    let is_due = (total - more) / PROBE_STEP != total / PROBE_STEP;
    !is_due || can_allocate(upcoming.saturating_add(SPARE_BYTES))
}

/// DataFusion's operators go by the names of their types.
fn step_name(consumer: &str) -> &str {
    if consumer.contains("Sort") { "merging the runs of a sort" } else { consumer }
}

fn size_text(bytes: usize) -> String {
    if bytes < 1 << 20 { format!("{bytes} bytes") } else { format!("{} MiB", bytes >> 20) }
}

/// A plan holds its functions, so its context needs none.
fn context(config: SessionConfig, runtime: RuntimeEnv) -> Arc<TaskContext> {
    Arc::new(TaskContext::new(
        None,
        String::new(),
        config,
        HashMap::new(),
        HashMap::new(),
        HashMap::new(),
        HashMap::new(),
        Arc::new(runtime),
    ))
}

impl MemoryPool for Budget {
    fn name(&self) -> &str {
        "skipstone"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.usage.spillers.fetch_add(consumer.can_spill().into(), Relaxed);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.usage.spillers.fetch_sub(consumer.can_spill().into(), Relaxed);
    }

    fn grow(&self, _: &MemoryReservation, more: usize) {
        self.usage.bytes.fetch_add(more, Relaxed);
    }

    fn shrink(&self, _: &MemoryReservation, less: usize) {
        self.usage.bytes.fetch_sub(less, Relaxed);
    }

    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        let grown = |held: usize| {
            held.checked_add(more)
                .filter(|&total| more == 0 || self.allows(reservation, more, total))
        };
        self.usage.bytes.try_update(Relaxed, Relaxed, grown).map(drop).map_err(|_| {
            resources_datafusion_err!(
                "the statement needs more memory than its limit of {self} or the process's own \
                 allows, in a step that cannot spill ({}): --memory-limit sets it",
                step_name(reservation.consumer().name())
            )
        })
    }

    fn reserved(&self) -> usize {
        self.usage.bytes.load(Relaxed)
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&size_text(self.limit))
    }
}
