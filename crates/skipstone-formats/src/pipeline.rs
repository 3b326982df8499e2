//! Runs jobs on all cores and yields their output in order, with a bounded read-ahead.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use rayon::{ScopeFifo, ThreadPoolBuilder};

use crate::error::{Error, ErrorKind, Result};

/// The summed weight of the jobs that have started and whose output is not yet taken.
pub(crate) const BUDGET: usize = 48 << 20;

/// How many items a job may produce before it waits for the consumer.
pub(crate) const ITEMS_AHEAD: usize = 8;

/// Takes a job's next item, and returns false once nobody wants more.
pub(crate) type Emit<'a, T> = &'a mut dyn FnMut(T) -> bool;

/// Jobs in the order of their output. Pulling one is the sequential part of the work.
pub(crate) type Jobs<T> = Box<dyn Iterator<Item = Job<T>> + Send>;

type Work<T> = Box<dyn FnOnce(Emit<T>) -> Result<()> + Send>;

/// `None` marks the end, so that a worker that died is not taken for one that finished.
type Output<T> = Receiver<Result<Option<T>>>;

pub(crate) struct Job<T> {
    weight: usize,
    work: Work<T>,
}

impl<T: 'static> Job<T> {
    /// `weight` estimates the bytes that the job and its waiting output hold.
    pub(crate) fn new(
        weight: usize,
        work: impl FnOnce(Emit<T>) -> Result<()> + Send + 'static,
    ) -> Self {
        Self { weight: weight.clamp(BUDGET / 256, BUDGET), work: Box::new(work) }
    }

    pub(crate) fn single(weight: usize, work: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        Self::new(weight, |emit| work().map(emit).map(drop))
    }

    /// The same job, with `label` beside each of its items.
    pub(crate) fn with<L: Clone + Send + 'static>(self, label: L) -> Job<(T, L)> {
        Job::new(self.weight, move |emit| (self.work)(&mut |item| emit((item, label.clone()))))
    }

    pub(crate) fn failed(error: Error) -> Self {
        Self::new(0, |_| Err(error))
    }
}

/// Starts `jobs` in order, each once the budget has room for it. It ends early if nobody listens.
fn dispatch<T: Send + 'static>(
    jobs: Jobs<T>,
    pool: &ScopeFifo,
    started: &Sender<Option<(Output<T>, usize)>>,
    released: &Receiver<usize>,
) -> Option<()> {
    let mut in_flight = 0;
    for Job { weight, work } in jobs {
        while in_flight + weight > BUDGET {
            in_flight -= released.recv().ok()?;
        }
        in_flight += weight;
        let (sender, output) = mpsc::sync_channel(ITEMS_AHEAD + 1);
        started.send(Some((output, weight))).ok()?;
        pool.spawn_fifo(move |_| {
            let outcome = work(&mut |item| sender.send(Ok(Some(item))).is_ok());
            sender.send(outcome.map(|()| None)).ok();
        });
    }
    started.send(None).ok()
}

struct Consumer<T> {
    started: Receiver<Option<(Output<T>, usize)>>,
    current: Option<(Output<T>, usize)>,
    released: Sender<usize>,
}

impl<T> Consumer<T> {
    fn next(&mut self) -> Result<Option<T>> {
        let died = |_| Error::new(ErrorKind::Io, "a thread that reads the input stopped early");
        loop {
            if let Some((output, weight)) = &self.current {
                if let Some(item) = output.recv().map_err(died)?? {
                    return Ok(Some(item));
                }
                // The dispatcher stops listening once the last job has started.
                self.released.send(*weight).ok();
            }
            self.current = self.started.recv().map_err(died)?;
            if self.current.is_none() {
                return Ok(None);
            }
        }
    }
}

/// The output of the jobs. It ends after the first error; dropping it stops the threads.
pub(crate) struct Ordered<T> {
    consumer: Option<Consumer<T>>,
    dispatcher: Option<JoinHandle<Option<()>>>,
}

impl<T: Send + 'static> Ordered<T> {
    pub(crate) fn start(jobs: Jobs<T>, threads: usize) -> Result<Self> {
        let (start, started) = mpsc::channel();
        let (release, released) = mpsc::channel();
        let failed = |error: &dyn std::error::Error| {
            Error::new(ErrorKind::Io, format!("cannot start a thread: {error}"))
        };
        let pool = ThreadPoolBuilder::new().num_threads(threads.max(1));
        let pool = pool.thread_name(|_| "skipstone-read".into()).build();
        let pool = pool.map_err(|error| failed(&error))?;
        let run = move || pool.in_place_scope_fifo(|pool| dispatch(jobs, pool, &start, &released));
        Ok(Self {
            consumer: Some(Consumer { started, current: None, released: release }),
            dispatcher: Some(thread::Builder::new().spawn(run).map_err(|error| failed(&error))?),
        })
    }
}

impl<T> Iterator for Ordered<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        let next = self.consumer.as_mut()?.next().transpose();
        if !matches!(next, Some(Ok(_))) {
            self.consumer = None;
        }
        next
    }
}

impl<T> Drop for Ordered<T> {
    fn drop(&mut self) {
        // Closing the channels wakes every worker that waits.
        self.consumer = None;
        self.dispatcher.take().map(JoinHandle::join);
    }
}
