//! What each version must hold, and which changes must conflict.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};

use super::steps::{Filter, Step};

/// The columns `id` and `k` are never altered. An `id` is in at most one row.
pub const ID: u32 = 0;
pub const K: u32 = 1;

#[derive(Debug, Clone, Default)]
pub struct Row {
    /// By the column's identity, which its name is not. Those that are absent are NULL.
    pub values: BTreeMap<u32, i64>,
    /// Learnt from the table. It stays the same until the row is written again.
    pub address: Option<i64>,
    /// The adopted file that it is read from.
    pub file: Option<usize>,
}

impl Row {
    pub fn id(&self) -> i64 {
        self.values[&ID]
    }

    pub fn get(&self, column: u32) -> Option<i64> {
        self.values.get(&column).copied()
    }

    fn with(&self, column: u32, value: Option<i64>) -> Self {
        let mut values = self.values.clone();
        values.remove(&column);
        values.extend(value.map(|value| (column, value)));
        Self { values, ..Self::default() }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    pub columns: Vec<(String, u32)>,
    pub rows: Vec<Row>,
    /// The files that were ever adopted.
    pub files: BTreeSet<usize>,
    /// How many restores and how many changes to the columns came before.
    pub restores: u32,
    pub alters: u32,
}

#[derive(Debug, PartialEq)]
pub enum Conflict {
    Never,
    /// The model does not know which rows the step writes again.
    Maybe,
    Always,
}

impl Snapshot {
    pub fn batch(&self, rows: &[Row]) -> RecordBatch {
        batch(&self.columns, rows)
    }

    pub fn matching<'a>(&'a self, filter: &'a Filter) -> impl Iterator<Item = &'a Row> {
        self.rows.iter().filter(|row| filter.test(row) == Some(true))
    }

    fn has(&self, row: &Row) -> bool {
        self.rows.iter().any(|ours| ours.address == row.address)
    }

    /// The rows that `step` removes from this version, and those that it adds.
    fn difference(&self, step: &Step) -> (Vec<Row>, Vec<Row>) {
        match step {
            Step::Append { rows, .. } | Step::Insert(rows) => (Vec::new(), rows.clone()),
            Step::Delete(filter) => (self.matching(filter).cloned().collect(), Vec::new()),
            Step::Update(filter, (_, column)) => {
                let new = |row: &Row| row.with(*column, row.get(K).map(|k| k + 7));
                self.matching(filter).map(|row| (row.clone(), new(row))).unzip()
            }
            Step::Upsert(source) => {
                let old = |new: &Row| self.rows.iter().find(|row| row.id() == new.id()).cloned();
                let merged = |new: &Row| old(new).unwrap_or(new.clone()).with(K, new.get(K));
                (source.iter().filter_map(old).collect(), source.iter().map(merged).collect())
            }
            _ => Default::default(),
        }
    }

    /// Whether `step`, made for this version, fails on `latest`.
    pub fn conflict(&self, step: &Step, latest: &Self) -> Conflict {
        let (removed, added) = self.difference(step);
        let (restored, altered) = (self.restores != latest.restores, self.alters != latest.alters);
        let touched = restored || !removed.iter().all(|row| latest.has(row));
        let lost_rows = restored || !self.rows.iter().all(|row| latest.has(row));
        let mut gained = latest.rows.iter().filter(|row| !self.has(row));
        let (always, maybe) = match step {
            Step::Delete(_) | Step::Update(..) => (touched && !removed.is_empty(), false),
            Step::Upsert(_) => {
                let same_key = gained.any(|row| added.iter().any(|new| new.id() == row.id()));
                let is_reused = |(name, column): &(String, u32)| {
                    latest.columns.iter().any(|(theirs, other)| theirs == name && other != column)
                };
                (touched || same_key, self.columns.iter().any(is_reused))
            }
            Step::AddColumn(_) | Step::DropColumn(_) | Step::Rename(..) => {
                (restored || altered, false)
            }
            Step::Compute(_) => (lost_rows || altered, gained.next().is_some()),
            Step::Compact(_) | Step::Sort | Step::Cluster => (false, lost_rows),
            Step::Optimize => (false, restored),
            Step::Insert(_) => {
                (false, restored && !self.columns.iter().all(|ours| latest.columns.contains(ours)))
            }
            _ => (false, false),
        };
        match (always, maybe) {
            (true, _) => Conflict::Always,
            (_, true) => Conflict::Maybe,
            _ => Conflict::Never,
        }
    }

    /// What `step`, made for this version, makes of `latest`. `files` are those to adopt.
    pub fn apply(&self, step: &Step, latest: &Self, files: &BTreeMap<usize, Vec<Row>>) -> Self {
        let (mut next, (removed, added)) = (latest.clone(), self.difference(step));
        next.rows.retain(|row| removed.iter().all(|old| old.address != row.address));
        next.rows.extend(added);
        match step {
            Step::AddColumn(new) => next.columns.push(new.clone()),
            Step::Compute(new) => {
                next.columns.push(new.clone());
                for row in next.rows.iter_mut().filter(|row| self.has(row)) {
                    *row = row.with(new.1, row.get(K).map(|k| -k));
                }
            }
            Step::DropColumn(name) => next.columns.retain(|(ours, _)| ours != name),
            Step::Rename(old, new) => {
                next.columns.iter_mut().find(|(name, _)| name == old).unwrap().0 = new.clone();
            }
            Step::Sort if !self.rows.is_empty() => {
                next.rows[..self.rows.len()]
                    .sort_by_key(|row| (row.get(K).is_none(), row.get(K), row.id()));
            }
            Step::Restore => next = Self { restores: latest.restores + 1, ..self.clone() },
            Step::Refresh { file, rows } => {
                if let Some(first) = next.rows.iter().position(|row| row.file == Some(*file)) {
                    next.rows.retain(|row| row.file != Some(*file));
                    next.rows.splice(first..first, rows.iter().cloned());
                }
                for (file, rows) in files {
                    if next.files.insert(*file) {
                        next.rows.extend(rows.iter().cloned());
                    }
                }
            }
            _ => {}
        }
        next.alters = latest.alters + u32::from(next.columns != latest.columns);
        next
    }
}

pub fn batch(columns: &[(String, u32)], rows: &[Row]) -> RecordBatch {
    let columns = columns.iter().map(|(name, column)| {
        let values: Int64Array = rows.iter().map(|row| row.get(*column)).collect();
        (name, Arc::new(values) as ArrayRef, true)
    });
    RecordBatch::try_from_iter_with_nullable(columns).unwrap()
}

pub fn fixed_columns() -> Vec<(String, u32)> {
    vec![("id".into(), ID), ("k".into(), K)]
}
