//! What the pipelines of one statement run with: threads and memory.

use std::sync::{Arc, OnceLock};

use datafusion::catalog::Session;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, MemoryReservation};
use skipstone_machine::parallelism;
use skipstone_table::spawn_on;
use tokio::runtime::{Builder, Runtime};

use crate::error::from_datafusion;
use crate::memory::Budget;
use crate::{Error, ErrorKind, Result};

/// Each worker's state holds some batches and buffers that cannot spill.
const WORKER_BYTES: usize = 64 << 20;

/// Fewer rows than this are not worth handing to other threads.
const PARALLEL_ROWS: usize = 32 << 10;

/// The threads that decode and compute, so that the caller's stay free to serve I/O and signals.
/// They start at once, since a process that is short of memory may later have no room for them.
#[derive(Debug)]
pub(crate) struct ComputePool(std::io::Result<Runtime>);

impl Default for ComputePool {
    fn default() -> Self {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(parallelism()).thread_name("skipstone-compute");
        Self(builder.enable_all().build())
    }
}

/// Its last user may be a task, which must not wait for threads.
impl Drop for ComputePool {
    fn drop(&mut self) {
        let stopped = Err(std::io::ErrorKind::BrokenPipe.into());
        std::mem::replace(&mut self.0, stopped).map(Runtime::shutdown_background).ok();
    }
}

impl ComputePool {
    fn runtime(&self) -> Result<&Runtime> {
        let failed =
            |error| Error::new(ErrorKind::Io, format_args!("cannot start threads: {error}"));
        self.0.as_ref().map_err(failed)
    }
}

pub(crate) struct Context {
    pool: Arc<ComputePool>,
    /// As a trait object, or the compiler would prove anew in each operator that its type is `Sync`.
    pub(crate) session: Arc<dyn Session>,
    pub(crate) budget: Arc<Budget>,
    task: OnceLock<Arc<TaskContext>>,
}

impl Context {
    pub(crate) fn new(pool: Arc<ComputePool>, session: Arc<dyn Session>, budget: Budget) -> Self {
        Self { pool, session, budget: Arc::new(budget), task: OnceLock::new() }
    }

    /// How many workers may each have a state.
    pub(crate) fn workers(&self) -> usize {
        parallelism().min((self.budget.limit / WORKER_BYTES).max(2))
    }

    /// The workers of a pipeline that has so many `rows`.
    pub(crate) fn workers_for(&self, rows: usize) -> usize {
        if rows < PARALLEL_ROWS { 0 } else { self.workers() }
    }

    /// Starts `work` on the pool. Dropping the returned future stops it.
    pub(crate) fn spawn<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        work: F,
    ) -> impl Future<Output = Result<T>> + Send + use<T, F> {
        let started = self.pool.runtime().map(|runtime| spawn_on(runtime.handle(), work));
        async { started?.await }
    }

    /// An empty reservation for a step, which is named in the error if it is refused.
    pub(crate) fn reserve(&self, step: &str, can_spill: bool) -> MemoryReservation {
        let pool: Arc<dyn MemoryPool> = self.budget.clone();
        MemoryConsumer::new(step).with_can_spill(can_spill).register(&pool)
    }

    /// As [`Self::task`], for operators that must make batches of at most so many `rows`.
    pub(crate) fn task_with_batches_of(&self, rows: usize) -> Result<Arc<TaskContext>> {
        let config = self.session.config();
        if rows >= config.batch_size() {
            return self.task();
        }
        let config = config.clone().with_batch_size(rows);
        self.budget.context(config, self.session.runtime_env()).map_err(from_datafusion)
    }

    /// For DataFusion's operators, and for spill files. Small statements need none.
    pub(crate) fn task(&self) -> Result<Arc<TaskContext>> {
        if let Some(task) = self.task.get() {
            return Ok(task.clone());
        }
        let task = self.budget.context(self.session.config().clone(), self.session.runtime_env());
        let task = task.map_err(from_datafusion)?;
        Ok(self.task.get_or_init(|| task).clone())
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").field("budget", &self.budget).finish_non_exhaustive()
    }
}
