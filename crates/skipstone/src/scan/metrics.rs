//! What a scan has done, for `explain`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

use skipstone_table::Io;

use crate::filter::Server;

#[derive(Debug, Default)]
pub(crate) struct ScanMetrics {
    pub(crate) io: Io,
    /// For `advise`: an index that would spare an aggregate the reading of a column.
    pub(crate) lacking_supplier: OnceLock<Server>,
    /// A recursive query runs one scan many times.
    runs: AtomicU64,
    certain: AtomicU64,
    rechecked: AtomicU64,
    read: AtomicU64,
    notes: Mutex<Vec<String>>,
}

impl ScanMetrics {
    pub(super) fn new(io: Io) -> Self {
        Self { io, ..Self::default() }
    }

    pub(crate) fn start(&self) {
        self.runs.fetch_add(1, Relaxed);
    }

    /// Counts certain rows that were returned or aggregated.
    pub(crate) fn trust(&self, rows: u64) {
        self.certain.fetch_add(rows, Relaxed);
    }

    /// Counts the rows of a morsel, and says how many have been so far.
    pub(super) fn count_read(&self, rows: u64, rechecked: u64) -> u64 {
        self.rechecked.fetch_add(rechecked, Relaxed);
        self.read.fetch_add(rows, Relaxed) + rows
    }

    /// Records, in plain words, a way in which work is saved.
    pub(crate) fn note(&self, note: String) {
        let mut notes = self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The rows that were not skipped.
    pub(crate) fn rows_read(&self) -> u64 {
        self.certain.load(Relaxed) + self.rechecked.load(Relaxed)
    }

    pub(crate) fn rows_certain(&self) -> u64 {
        self.certain.load(Relaxed)
    }

    pub(crate) fn rows_rechecked(&self) -> u64 {
        self.rechecked.load(Relaxed)
    }

    pub(crate) fn runs(&self) -> u64 {
        self.runs.load(Relaxed)
    }
}
