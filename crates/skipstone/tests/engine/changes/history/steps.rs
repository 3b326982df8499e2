//! The operations of a history, and how each is asked of a table.

use std::num::NonZeroU32;

use arrow::datatypes::{DataType, Field};
use skipstone::{CompactOptions, Dataset, Result};

use super::model::{Row, Snapshot, batch, fixed_columns};
use crate::changes::{no_grace, reader, upsert};

/// A column's name and its identity.
pub type Column = (String, u32);

#[derive(Debug, Clone)]
pub enum Filter {
    Between(Column, i64, i64),
    IsNull(Column),
    Not(Box<Filter>),
    Or(Box<[Filter; 2]>),
}

impl Filter {
    pub fn sql(&self) -> String {
        match self {
            Self::Between((name, _), low, high) if low == high => format!("{name} = {low}"),
            Self::Between((name, _), low, high) => format!("{name} BETWEEN {low} AND {high}"),
            Self::IsNull((name, _)) => format!("{name} IS NULL"),
            Self::Not(inner) => format!("NOT ({})", inner.sql()),
            Self::Or(both) => format!("({} OR {})", both[0].sql(), both[1].sql()),
        }
    }

    pub fn test(&self, row: &Row) -> Option<bool> {
        match self {
            Self::Between((_, column), low, high) => {
                Some((*low..=*high).contains(&row.get(*column)?))
            }
            Self::IsNull((_, column)) => Some(row.get(*column).is_none()),
            Self::Not(inner) => Some(!inner.test(row)?),
            Self::Or(both) => match (both[0].test(row), both[1].test(row)) {
                (Some(true), _) | (_, Some(true)) => Some(true),
                (left, right) => left.and(right),
            },
        }
    }
}

#[derive(Debug, Clone)]
pub enum Step {
    /// To the latest version, with these of its columns in this order.
    Append {
        columns: Vec<Column>,
        rows: Vec<Row>,
    },
    /// In SQL, which starts from the writer's own version.
    Insert(Vec<Row>),
    Delete(Filter),
    /// Sets the column to `k + 7`.
    Update(Filter, Column),
    /// Of `id` and `k`.
    Upsert(Vec<Row>),
    AddColumn(Column),
    /// Adds a column that is `-k`.
    Compute(Column),
    DropColumn(String),
    Rename(String, String),
    /// To fragments of this many rows.
    Compact(u32),
    Sort,
    Cluster,
    Optimize,
    Tag(String),
    Untag(String),
    Restore,
    Vacuum,
    /// After the file was written with these rows, or removed if there are none.
    Refresh {
        file: usize,
        rows: Vec<Row>,
    },
}

impl Step {
    /// Runs the step on `table`, which holds `snapshot`.
    pub async fn run(&self, mut table: Dataset, snapshot: &Snapshot) -> Result<()> {
        let mut options = CompactOptions::default();
        options.max_rows_per_file = NonZeroU32::new(24);
        match self {
            Self::Append { columns, rows } => {
                return table.insert(reader(batch(columns, rows))).await;
            }
            Self::Insert(rows) => {
                let tuple = |row: &Row| {
                    let cell = |(_, column): &Column| {
                        row.get(*column).map_or("NULL".into(), |value| value.to_string())
                    };
                    format!(
                        "({})",
                        snapshot.columns.iter().map(cell).collect::<Vec<_>>().join(", ")
                    )
                };
                let tuples: Vec<_> = rows.iter().map(tuple).collect();
                return table
                    .sql(&format!("INSERT INTO t VALUES {}", tuples.join(", ")))
                    .execute()
                    .await
                    .map(drop);
            }
            Self::Delete(filter) => return table.delete(&filter.sql()).await.map(drop),
            Self::Update(filter, (name, _)) => {
                return table.update(&[(name, "k + 7")], Some(&filter.sql())).await.map(drop);
            }
            Self::Upsert(rows) => {
                return upsert(&mut table, batch(&fixed_columns(), rows)).await.map(drop);
            }
            Self::AddColumn((name, _)) => {
                return table.add_columns([Field::new(name, DataType::Int64, true)]).await;
            }
            Self::Compute((name, _)) => return table.add_computed_columns(&[(name, "-k")]).await,
            Self::DropColumn(name) => return table.drop_columns(&[name]).await,
            Self::Rename(old, new) => return table.rename_columns(&[(old, new)]).await,
            Self::Optimize => return table.optimize_indices(&Default::default()).await.map(drop),
            Self::Tag(name) => return table.create_tag(name).await,
            Self::Untag(name) => return table.delete_tag(name).await,
            Self::Restore => return table.restore().await,
            Self::Vacuum => return table.vacuum(&no_grace()).await.map(drop),
            Self::Refresh { .. } => return table.refresh(&Default::default()).await.map(drop),
            Self::Compact(rows) => options.max_rows_per_file = NonZeroU32::new(*rows),
            Self::Sort => options.sort_by = vec!["k".into(), "id".into()],
            Self::Cluster => options.cluster_by = vec!["k".into(), "id".into()],
        }
        options.copy_adopted = true;
        table.compact(&options).await.map(drop)
    }
}
