//! What each version must hold, and what a change from an older version may do.

use std::collections::{BTreeMap, BTreeSet};

use arrow::array::{Int64Array, RecordBatch};
use arrow::datatypes::DataType;

use super::steps::{Column, Filter, Step};

/// The columns `id` and `k` are never altered. An `id` is in at most one row.
pub const ID: u32 = 0;
pub const K: u32 = 1;

#[derive(Debug, Clone, Default)]
pub struct Row {
    /// By the column's identity, which its name is not. Those that are absent are NULL.
    pub values: BTreeMap<u32, i64>,
    /// Learnt from the table. It stays the same until the row is written again or moved.
    pub address: Option<i64>,
    /// The version that wrote it. With its id, this tells it from a row that has replaced it.
    pub born: Option<u64>,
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

    fn is(&self, other: &Self) -> bool {
        (self.id(), self.born) == (other.id(), other.born)
    }

    fn set(&mut self, column: u32, value: Option<i64>) {
        self.values = self.with(column, value).values;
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
    /// The types of those columns that are not Int64.
    pub types: BTreeMap<u32, DataType>,
    /// Whether it remembers an order, so that upkeep may change that of its rows.
    pub has_order: bool,
    /// How many restores came before, and how many changes that gave old rows new values.
    pub restores: u32,
    pub fills: u32,
}

impl Snapshot {
    pub fn batch(&self, rows: &[Row]) -> RecordBatch {
        typed_batch(&self.columns, &self.types, rows)
    }

    pub fn matching<'a>(&'a self, filter: &'a Filter) -> impl Iterator<Item = &'a Row> {
        self.rows.iter().filter(|row| filter.test(row) == Some(true))
    }

    fn has(&self, row: &Row) -> bool {
        self.rows.iter().any(|ours| ours.is(row))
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

    /// Whether what `step` does to this version can be done to `latest` as it is.
    pub fn carries_over(&self, step: &Step, latest: &Self) -> bool {
        let (removed, added) = self.difference(step);
        let is_restored = self.restores != latest.restores;
        let are_there = !is_restored && removed.iter().all(|row| latest.has(row));
        let keeps_values = are_there && self.fills == latest.fills;
        let mut gained = latest.rows.iter().filter(|row| !self.has(row));
        match step {
            Step::Delete(_) => removed.is_empty() || are_there,
            Step::Update(..) => removed.is_empty() || keeps_values,
            Step::Upsert(_) => {
                let has_same_key = gained.any(|row| added.iter().any(|new| new.id() == row.id()));
                !has_same_key && (removed.is_empty() || keeps_values)
            }
            Step::AddColumn(_) | Step::DropColumn(_) | Step::Rename(..) | Step::Retype(..) => {
                !is_restored && self.columns == latest.columns
            }
            Step::Compute(..) => !is_restored && self.columns == latest.columns,
            _ => true,
        }
    }

    /// Whether `step`, made for this version, can be run again on `latest`.
    pub fn can_run_again(&self, step: &Step, latest: &Self) -> bool {
        let is_reused = |(name, column): &Column| {
            latest.columns.iter().any(|(theirs, other)| theirs == name && other != column)
        };
        let is_free = |(name, _): &Column| latest.columns.iter().all(|(theirs, _)| theirs != name);
        self.restores == latest.restores
            && !self.columns.iter().any(is_reused)
            && step.columns(self).iter().all(|column| latest.columns.contains(column))
            && step.new_column(self).iter().all(is_free)
    }

    /// What `step`, made for this version, makes of `latest`. `files` are those to adopt.
    pub fn apply(&self, step: &Step, latest: &Self, files: &BTreeMap<usize, Vec<Row>>) -> Self {
        let (mut next, (removed, added)) = (latest.clone(), self.difference(step));
        next.rows.retain(|row| removed.iter().all(|old| !old.is(row)));
        next.rows.extend(added);
        match step {
            Step::AddColumn(new) => next.columns.push(new.clone()),
            Step::Append { columns, merges: true, .. } => {
                for column in columns {
                    next.types.remove(&column.1);
                    next.columns.extend((!latest.columns.contains(column)).then(|| column.clone()));
                }
            }
            Step::Compute(column, how) => {
                next.columns.extend((!latest.columns.contains(column)).then(|| column.clone()));
                next.rows.iter_mut().for_each(|row| row.set(column.1, how.value(row)));
                next.fills += 1;
            }
            Step::Retype((_, column), data_type) => {
                drop(next.types.insert(*column, data_type.clone()))
            }
            Step::DropColumn(name) => next.columns.retain(|(ours, _)| ours != name),
            Step::Rename(old, new) => {
                next.columns.iter_mut().find(|(name, _)| name == old).unwrap().0 = new.clone();
            }
            Step::Sort | Step::Cluster => next.has_order = true,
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
        next
    }
}

pub fn batch(columns: &[Column], rows: &[Row]) -> RecordBatch {
    typed_batch(columns, &BTreeMap::new(), rows)
}

fn typed_batch(columns: &[Column], types: &BTreeMap<u32, DataType>, rows: &[Row]) -> RecordBatch {
    let columns = columns.iter().map(|(name, column)| {
        let values: Int64Array = rows.iter().map(|row| row.get(*column)).collect();
        let data_type = types.get(column).unwrap_or(&DataType::Int64);
        (name, arrow::compute::cast(&values, data_type).unwrap(), true)
    });
    RecordBatch::try_from_iter_with_nullable(columns).unwrap()
}

pub fn fixed_columns() -> Vec<(String, u32)> {
    vec![("id".into(), ID), ("k".into(), K)]
}
