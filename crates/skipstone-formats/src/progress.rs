//! Counts the bytes read for the caller's progress bar.

use std::io::{self, Read, Seek};
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) struct Progress {
    total: u64,
    /// Held during the callback, so that reports never go backwards.
    done: Mutex<u64>,
    on_bytes: Arc<dyn Fn(u64, u64) + Send + Sync>,
}

impl Progress {
    pub(crate) fn new(total: u64, on_bytes: Arc<dyn Fn(u64, u64) + Send + Sync>) -> Arc<Self> {
        on_bytes(0, total);
        Arc::new(Self { total, done: Mutex::new(0), on_bytes })
    }

    /// A meter for one pass over a file of `size` bytes.
    pub(crate) fn meter(self: &Arc<Self>, size: u64) -> Meter {
        Meter { progress: Arc::clone(self), left: Arc::new(Mutex::new(size)) }
    }
}

/// Reports no more than its share, even if a file grows or a pass starts again.
#[derive(Clone)]
pub(crate) struct Meter {
    progress: Arc<Progress>,
    left: Arc<Mutex<u64>>,
}

impl Meter {
    pub(crate) fn add(&self, bytes: u64) {
        let mut left = self.left.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = bytes.min(*left);
        if bytes > 0 {
            *left -= bytes;
            let progress = &self.progress;
            let mut done = progress.done.lock().unwrap_or_else(PoisonError::into_inner);
            *done += bytes;
            (progress.on_bytes)(*done, progress.total);
        }
    }

    /// Reports whatever is left of the share.
    pub(crate) fn finish(&self) {
        self.add(u64::MAX);
    }
}

/// A reader that reports what passes through it.
pub(crate) struct Metered<R>(pub(crate) R, pub(crate) Option<Meter>);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        if let Some(meter) = &self.1 {
            meter.add(read as u64);
        }
        Ok(read)
    }
}

impl<R: Seek> Seek for Metered<R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
