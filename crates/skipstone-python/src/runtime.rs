//! Waiting for the engine: without the GIL, open to Ctrl-C, and with no panic let through.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pyo3::prelude::*;
use skipstone::{Error, ErrorKind, Progress, Result};
use skipstone_table::PerProcess;
use tokio::runtime::Runtime;

/// How often a waiting call looks for signals and reports progress.
const TICK: Duration = Duration::from_millis(100);

fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: PerProcess<std::io::Result<Runtime>> = PerProcess::new();
    let failed = |error| Error::new(ErrorKind::Io, format_args!("cannot start threads: {error}"));
    RUNTIME.get(Runtime::new).as_ref().map_err(failed)
}

/// The exception that `skipstone.errors` has for the error's kind.
pub(crate) fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    Python::attach(|py| {
        let details = (format!("{:?}", error.kind()), error.to_string());
        let made = py
            .import("skipstone.errors")
            .and_then(|errors| errors.call_method1("_from_kind", details));
        made.map_or_else(|other| other, PyErr::from_value)
    })
}

fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        let text = cause
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(cause.downcast_ref::<&str>().copied());
        Err(Error::new(
            ErrorKind::Internal,
            format_args!("internal error: {}", text.unwrap_or("a panic")),
        ))
    })
}

/// Runs `work` on a thread that need not know Python.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    without_panic(|| runtime()?.block_on(work))
}

/// Runs `work` on this thread. A signal that raises drops it, which stops it.
pub(crate) fn wait<T: Send>(
    py: Python,
    work: impl Future<Output = Result<T>> + Send,
) -> PyResult<T> {
    Watch::default().wait(py, work)
}

/// Keeps the exception of a user's function, which crosses the engine only as text.
#[derive(Clone, Default)]
pub(crate) struct Callbacks(Arc<OnceLock<PyErr>>);

impl Callbacks {
    pub(crate) fn call<T>(&self, function: impl FnOnce(Python) -> PyResult<T>) -> Result<T> {
        Python::attach(function).map_err(|error| {
            self.0.set(error).ok();
            Error::new(ErrorKind::InvalidInput, "a function has raised an exception")
        })
    }

    /// `outcome`, with that exception in place of the engine's error.
    pub(crate) fn explain<T>(&self, outcome: PyResult<T>) -> PyResult<T> {
        let own = |error: &PyErr| Python::attach(|py| error.clone_ref(py));
        outcome.map_err(|error| self.0.get().map_or(error, own))
    }
}

/// Passes progress from the engine's threads to a callback, on the thread that waits.
#[derive(Default)]
pub(crate) struct Watch {
    callback: Option<Py<PyAny>>,
    counts: Arc<[AtomicU64; 2]>,
}

impl Watch {
    pub(crate) fn new(callback: Option<Py<PyAny>>) -> Self {
        Self { callback, counts: Arc::default() }
    }

    pub(crate) fn progress(&self) -> Progress {
        let counts = self.counts.clone();
        Progress::new(move |done, total| {
            counts[0].store(done, Relaxed);
            counts[1].store(total, Relaxed);
        })
    }

    pub(crate) fn wait<T: Send>(
        &self,
        py: Python,
        work: impl Future<Output = Result<T>> + Send,
    ) -> PyResult<T> {
        let mut work = Box::pin(work);
        let interruption = loop {
            let slice = async { Ok(tokio::time::timeout(TICK, &mut work).await.ok()) };
            if let Some(done) = py.detach(|| block_on(slice)).map_err(raise)? {
                return done.map_err(raise).and_then(|done| self.report(py).map(|()| done));
            }
            if let Err(interruption) = py.check_signals().and_then(|()| self.report(py)) {
                break interruption;
            }
        };
        // Dropping it on the runtime aborts its uploads.
        let stop = async move {
            drop(work);
            skipstone::uploads_aborted().await;
            Ok(())
        };
        py.detach(|| block_on(stop)).ok();
        Err(interruption)
    }

    fn report(&self, py: Python) -> PyResult<()> {
        let [done, total] = self.counts.each_ref().map(|count| count.load(Relaxed));
        let report = |callback: &Py<PyAny>| {
            callback.call1(py, (done, (total > 0).then_some(total))).map(drop)
        };
        self.callback.as_ref().map_or(Ok(()), report)
    }
}
