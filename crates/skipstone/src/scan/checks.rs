//! What the rows of a scan must pass, and in which order: its conjuncts, and the keys of joins.
//!
//! The order follows what each has cost and dropped so far. The filter of a join's keys is given up
//! if it drops little, since the join tests the same again.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::keys::KeyFilter;

/// Until a check has seen rows, it is taken to pass this share of them.
const PRIOR_SHARE: f64 = 0.5;

/// A filter of keys that has passed more than this share of so many rows is not worth its cost.
const USELESS_SHARE: f64 = 0.8;
const TRIAL_ROWS: u64 = 32 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Check {
    Keys(usize),
    Conjunct(usize),
}

#[derive(Default)]
struct Record {
    rows: AtomicU64,
    passed: AtomicU64,
    /// In the work of decoding one number.
    cost: AtomicU64,
}

impl Record {
    fn share(&self) -> Option<f64> {
        let rows = self.rows.load(Relaxed);
        (rows > 0).then(|| self.passed.load(Relaxed) as f64 / rows as f64)
    }

    /// What it costs to drop one row.
    fn price(&self, prior_share: f64) -> f64 {
        let cost = self.cost.load(Relaxed) as f64 / self.rows.load(Relaxed).max(1) as f64;
        cost.max(1.0) / (1.001 - self.share().unwrap_or(prior_share).min(1.0))
    }
}

pub(super) struct Checks {
    /// On the table's columns.
    pub(super) filters: Vec<KeyFilter>,
    of_filters: Vec<Record>,
    of_conjuncts: Vec<Record>,
    /// Whether the conjuncts stay in the order in which they were written.
    is_fixed: bool,
}

impl Checks {
    pub(super) fn new(conjuncts: usize, filters: &[KeyFilter], is_fixed: bool) -> Self {
        let records = |count| (0..count).map(|_| Record::default()).collect();
        Self {
            filters: filters.to_vec(),
            of_filters: records(filters.len()),
            of_conjuncts: records(conjuncts),
            is_fixed,
        }
    }

    /// Those that are worth running, best first.
    pub(super) fn order(&self) -> Vec<Check> {
        let is_useless = |record: &Record| {
            record.rows.load(Relaxed) >= TRIAL_ROWS && record.share() > Some(USELESS_SHARE)
        };
        let mut priced = Vec::new();
        for (nth, record) in self.of_filters.iter().enumerate().filter(|(_, it)| !is_useless(it)) {
            priced.push((record.price(self.filters[nth].wanted.share(None)), Check::Keys(nth)));
        }
        for (nth, record) in self.of_conjuncts.iter().enumerate() {
            priced.push((record.price(PRIOR_SHARE), Check::Conjunct(nth)));
        }
        if !self.is_fixed {
            priced.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        priced.into_iter().map(|(_, check)| check).collect()
    }

    pub(super) fn record(&self, check: Check, rows: usize, passed: usize, cost_per_row: u64) {
        let record = match check {
            Check::Keys(nth) => &self.of_filters[nth],
            Check::Conjunct(nth) => &self.of_conjuncts[nth],
        };
        record.rows.fetch_add(rows as u64, Relaxed);
        record.passed.fetch_add(passed as u64, Relaxed);
        record.cost.fetch_add(rows as u64 * cost_per_row, Relaxed);
    }
}
