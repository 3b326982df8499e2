//! Random steps, rows and filters.

use arrow::datatypes::DataType;
use rand::prelude::*;

use super::History;
use super::model::{ID, Row, Snapshot, fixed_columns};
use super::steps::{Column, Filter, How, Step};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Append,
    Insert,
    Delete,
    Update,
    Upsert,
    Alter,
    Compute,
    Retype,
    /// Enough appends for some to be gathered.
    Burst,
    Compact,
    Sort,
    Cluster,
    Optimize,
    Tag,
    Restore,
    Vacuum,
    Refresh,
}

/// Each kind, and how often it is drawn.
pub const KINDS: [(Kind, u32); 17] = {
    use Kind::*;
    [
        (Append, 3),
        (Insert, 5),
        (Delete, 8),
        (Update, 6),
        (Upsert, 6),
        (Alter, 5),
        (Compute, 5),
        (Retype, 3),
        (Burst, 1),
        (Compact, 3),
        (Sort, 1),
        (Cluster, 1),
        (Optimize, 2),
        (Tag, 2),
        (Restore, 2),
        (Vacuum, 2),
        (Refresh, 3),
    ]
};

/// Few, so that they are used again.
const NAMES: [&str; 3] = ["a", "b", "c"];

impl History {
    /// Rows with new ids. Values follow the ids loosely, so that zones decide some filters.
    pub(super) fn new_rows(&mut self, columns: &[Column], count: usize) -> Vec<Row> {
        let row = |_| {
            let (id, mut row) = (self.next_id, Row::default());
            self.next_id += 1;
            for &(_, column) in columns {
                if self.rng.random_bool(0.85) {
                    row.values.insert(column, id + self.rng.random_range(-5..5));
                }
            }
            row.values.insert(ID, id);
            row
        };
        (0..count).map(row).collect()
    }

    pub(super) fn filter(&mut self, snapshot: &Snapshot, is_wide: bool) -> Filter {
        let column = snapshot.columns.choose(&mut self.rng).unwrap().clone();
        let low =
            snapshot.rows.choose(&mut self.rng).and_then(|row| row.get(column.1)).unwrap_or(0);
        match self.rng.random_range(0..if is_wide { 10 } else { 6 }) {
            0 => Filter::Between(column, low, low),
            1 => Filter::Or([self.filter(snapshot, is_wide), self.filter(snapshot, false)].into()),
            2..6 => Filter::Between(column, low, low + self.rng.random_range(1..10)),
            6 => Filter::Between(column, low, low + 60),
            7 => Filter::IsNull(column),
            _ => Filter::Not(self.filter(snapshot, true).into()),
        }
    }

    /// A step of `kind`, and the version that its writer holds.
    pub fn draw(&mut self, kind: Kind) -> (u64, Step) {
        // An append needs none of the files of its version, so that may have been vacuumed.
        let is_usable = |version: &u64| {
            kind == Kind::Insert
                || *version >= self.oldest_usable && !self.vacuumed.contains(version)
        };
        let reach = if matches!(kind, Kind::Restore | Kind::Insert) { usize::MAX } else { 4 };
        let held: Vec<_> =
            self.versions.keys().rev().copied().filter(is_usable).take(reach).collect();
        let is_stale = !matches!(kind, Kind::Append | Kind::Burst | Kind::Refresh)
            && self.rng.random_bool(0.55);
        let version = if is_stale { *held.choose(&mut self.rng).unwrap() } else { held[0] };
        (version, self.step(kind, &self.versions[&version].0.clone()))
    }

    fn step(&mut self, kind: Kind, snapshot: &Snapshot) -> Step {
        let (count, is_wide) = (self.rng.random_range(1..20), self.rng.random_bool(0.15));
        match kind {
            Kind::Append | Kind::Burst => {
                let mut columns = snapshot.columns.clone();
                columns.retain(|(_, column)| *column == ID || self.rng.random_bool(0.8));
                columns.shuffle(&mut self.rng);
                let merges = kind == Kind::Append && self.rng.random();
                if merges {
                    columns.extend(self.new_column(snapshot));
                }
                Step::Append { rows: self.new_rows(&columns, count), columns, merges }
            }
            Kind::Insert => Step::Insert(self.new_rows(&snapshot.columns, count)),
            Kind::Delete => Step::Delete(self.filter(snapshot, is_wide)),
            Kind::Update => {
                let column = snapshot.columns[1..].choose(&mut self.rng).unwrap().clone();
                Step::Update(self.filter(snapshot, is_wide), column)
            }
            Kind::Upsert => {
                let mut rows = self.new_rows(&fixed_columns(), 3);
                // One key that the table has, one that other upserts bring too, and a new one.
                let known =
                    snapshot.rows.iter().map(Row::id).filter(|&id| id >= 0).choose(&mut self.rng);
                rows[0].values.extend(known.map(|id| (ID, id)));
                rows[1].values.insert(ID, self.rng.random_range(-4..0));
                Step::Upsert(rows)
            }
            Kind::Alter => self.alter(snapshot),
            Kind::Compute => {
                // Replacing a column that has gone meanwhile would add one, with no identity here.
                let latest = &self.versions[&self.latest()].0.columns;
                let kept = snapshot.columns[2..].iter().filter(|column| latest.contains(column));
                let old = kept.choose(&mut self.rng).cloned();
                let new = self.new_column(snapshot).filter(|_| old.is_none() || self.rng.random());
                let ways = [How::Constant, How::Sql, How::Function, How::Join];
                let how = *ways.choose(&mut self.rng).unwrap();
                new.or(old).map_or(Step::Optimize, |column| Step::Compute(column, how))
            }
            Kind::Retype => match snapshot.columns[2..].choose(&mut self.rng) {
                Some(column) => {
                    let types = [DataType::Int16, DataType::Int32, DataType::Int64];
                    Step::Retype(column.clone(), types.choose(&mut self.rng).unwrap().clone())
                }
                None => self.alter(snapshot),
            },
            Kind::Compact => Step::Compact(*[4, 16, 1000].choose(&mut self.rng).unwrap()),
            Kind::Sort => Step::Sort,
            Kind::Cluster => Step::Cluster,
            Kind::Optimize => Step::Optimize,
            Kind::Tag => match NAMES.choose(&mut self.rng).unwrap().to_string() {
                name if self.tags.contains_key(&name) => Step::Untag(name),
                name => Step::Tag(name),
            },
            Kind::Restore => Step::Restore,
            Kind::Vacuum => Step::Vacuum,
            Kind::Refresh if !self.adopts => Step::Optimize,
            Kind::Refresh => {
                let old = snapshot.rows.choose(&mut self.rng).and_then(|row| row.file);
                let (file, count) = match (old, self.rng.random_range(0..3)) {
                    (Some(old), 0) => (old, 0),
                    (Some(old), 1) => (old, count),
                    _ => (self.next_id as usize, count),
                };
                Step::Refresh { file, rows: self.write_file(file, count) }
            }
        }
    }

    fn new_column(&mut self, snapshot: &Snapshot) -> Option<Column> {
        let is_free = |name: &&str| snapshot.columns.iter().all(|(ours, _)| ours != name);
        self.next_column += 1;
        Some((NAMES.into_iter().filter(is_free).choose(&mut self.rng)?.into(), self.next_column))
    }

    fn alter(&mut self, snapshot: &Snapshot) -> Step {
        let free = self.new_column(snapshot);
        let used = snapshot.columns[2..].choose(&mut self.rng).map(|(name, _)| name.clone());
        match (free, used, self.rng.random_range(0..3)) {
            (Some((new, _)), Some(old), 0) => Step::Rename(old, new),
            (None, Some(old), _) | (_, Some(old), 1) => Step::DropColumn(old),
            (new, ..) => Step::AddColumn(new.unwrap()),
        }
    }
}
