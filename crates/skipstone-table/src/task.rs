//! Running work on other threads, and hearing how it goes.

use std::sync::{Arc, OnceLock};

use tokio::runtime::Handle;
use tokio::task::{AbortHandle, JoinError, JoinHandle};

use crate::{Error, Result};

/// Hears how much of a long job is done, and how much there is in all. Any thread may call it.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<dyn Fn(u64, u64) + Send + Sync>>);

impl Progress {
    /// Calls `listener` with the work done and the work in all.
    pub fn new(listener: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(listener)))
    }

    /// For a step that starts when `before` of `total` is done.
    pub(crate) fn step(&self, before: u64, total: u64) -> Self {
        let whole = self.clone();
        Self::new(move |done, _| whole.report((before + done).min(total), total))
    }

    /// Tells the listener, if there is one.
    #[doc(hidden)]
    pub fn report(&self, done: u64, total: u64) {
        if let Some(listener) = &self.0 {
            listener(done, total);
        }
    }
}

impl std::fmt::Debug for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Progress")
    }
}

/// A value of which each process has its own. After a fork, the parent's may be locked by threads
/// that the child lacks.
#[derive(Debug)]
pub struct PerProcess<T>(OnceLock<(u32, T, Box<PerProcess<T>>)>);

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> PerProcess<T> {
    /// One with no value yet.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// This process's value, which `make` gives the first time.
    pub fn get(&self, make: impl Fn() -> T) -> &T {
        let ours = std::process::id();
        let (owner, value, of_child) = self.0.get_or_init(|| (ours, make(), Box::new(Self::new())));
        if *owner == ours { value } else { of_child.get(make) }
    }
}

/// Starts `work` on the runtime. Dropping the returned future stops it.
pub fn spawn<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
    work: F,
) -> impl Future<Output = Result<T>> + use<T, F> {
    joined(tokio::spawn(work))
}

/// As [`spawn`], on the runtime of `handle`.
pub fn spawn_on<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
    handle: &Handle,
    work: F,
) -> impl Future<Output = Result<T>> + use<T, F> {
    joined(handle.spawn(work))
}

/// Starts `work` on a thread that may block.
pub fn blocking<T: Send + 'static, F: FnOnce() -> Result<T> + Send + 'static>(
    work: F,
) -> impl Future<Output = Result<T>> + use<T, F> {
    joined(tokio::task::spawn_blocking(work))
}

fn failure(panic: JoinError) -> Error {
    // Arrow panics if it cannot have a buffer.
    if panic.to_string().contains("failed to allocate") {
        Error::out_of_memory()
    } else {
        Error::internal(panic)
    }
}

fn joined<T>(task: JoinHandle<Result<T>>) -> impl Future<Output = Result<T>> {
    struct AbortOnDrop(AbortHandle);
    impl Drop for AbortOnDrop {
        fn drop(&mut self) {
            self.0.abort();
        }
    }
    let guard = AbortOnDrop(task.abort_handle());
    async move {
        let _guard = guard;
        task.await.map_err(failure)?
    }
}
