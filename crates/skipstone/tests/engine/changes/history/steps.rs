//! The operations of a history, and how each is asked of a table.

use std::num::NonZeroU32;
use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch};
use arrow::compute::kernels::numeric::neg;
use arrow::datatypes::{DataType, Field, Schema};
use skipstone::{
    AdoptOptions, ColumnAlteration, ColumnValues, CompactOptions, Dataset, FillOptions, Result,
    SchemaMode, WriteMode, WriteOptions, write_dataset,
};

use super::model::{K, Row, Snapshot, batch, fixed_columns};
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

    fn names(&self, column: &Column) -> bool {
        match self {
            Self::Between(own, ..) | Self::IsNull(own) => own == column,
            Self::Not(inner) => inner.names(column),
            Self::Or(both) => both.iter().any(|one| one.names(column)),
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
        /// Whether it may add a column, and widens the others to Int64.
        merges: bool,
    },
    /// In SQL, which starts from the writer's own version.
    Insert(Vec<Row>),
    Delete(Filter),
    /// Sets the column to `k + 7`.
    Update(Filter, Column),
    /// Of `id` and `k`.
    Upsert(Vec<Row>),
    AddColumn(Column),
    /// Adds the column, or replaces its values.
    Compute(Column, How),
    Retype(Column, DataType),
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

/// Where a column's values come from.
#[derive(Debug, Clone, Copy)]
pub enum How {
    Constant,
    Sql,
    Function,
    /// On `id`, with a source that has the even ones.
    Join,
}

impl How {
    pub fn value(self, row: &Row) -> Option<i64> {
        match self {
            Self::Constant => Some(7),
            Self::Sql | Self::Function => row.get(K).map(|k| -k),
            Self::Join => Some(row.id() / 2).filter(|_| row.id() % 2 == 0),
        }
    }

    fn values(self, name: &str) -> ColumnValues {
        let schema = Arc::new(Schema::new(vec![Field::new(name, DataType::Int64, true)]));
        match self {
            Self::Constant => ColumnValues::sql(&[(name, "7")]),
            Self::Sql => ColumnValues::sql(&[(name, "-k")]),
            Self::Function => ColumnValues::function(Some(&["k"]), schema.clone(), move |batch| {
                Ok(RecordBatch::try_new(schema.clone(), vec![neg(batch.column(0))?])?)
            }),
            Self::Join => {
                let halves = Int64Array::from_iter_values((-2..1500).rev());
                let ids = Int64Array::from_iter_values(halves.values().iter().map(|half| half * 2));
                let columns = [("id", Arc::new(ids) as _), (name, Arc::new(halves) as _)];
                ColumnValues::join(reader(RecordBatch::try_from_iter(columns).unwrap()), "id", "id")
            }
        }
    }
}

impl Step {
    /// The columns of `snapshot` that it names.
    pub fn columns(&self, snapshot: &Snapshot) -> Vec<Column> {
        let mut named = snapshot.columns.clone();
        named.retain(|column| match self {
            Self::Insert(_) => true,
            Self::Delete(filter) => filter.names(column),
            Self::Update(filter, set) => filter.names(column) || set == column,
            Self::Compute(set, _) | Self::Retype(set, _) => set == column,
            Self::DropColumn(name) | Self::Rename(name, _) => *name == column.0,
            _ => false,
        });
        named
    }

    /// The name that it needs to be free.
    pub fn new_column(&self, snapshot: &Snapshot) -> Option<Column> {
        match self {
            Self::AddColumn(new) | Self::Compute(new, _) if !snapshot.columns.contains(new) => {
                Some(new.clone())
            }
            Self::Rename(_, name) => Some((name.clone(), 0)),
            _ => None,
        }
    }

    /// Whether rows that it does not change may get other addresses.
    pub fn may_move_rows(&self) -> bool {
        self.compacts()
            || matches!(
                self,
                Self::Append { .. } | Self::Insert(_) | Self::Update(..) | Self::Upsert(_)
            )
    }

    pub fn compacts(&self) -> bool {
        matches!(self, Self::Compact(_) | Self::Sort | Self::Cluster)
    }

    /// Runs the step on `table`, which holds `snapshot`.
    pub async fn run(&self, mut table: Dataset, snapshot: &Snapshot) -> Result<()> {
        let mut options = CompactOptions::default();
        options.max_rows_per_file = NonZeroU32::new(24);
        match self {
            Self::Append { columns, rows, merges: false } => {
                return table.insert(reader(batch(columns, rows))).await;
            }
            Self::Append { columns, rows, merges: true } => {
                let mut options = WriteOptions::default();
                (options.mode, options.schema_mode) = (WriteMode::Append, SchemaMode::Merge);
                let uri = table.info().await?.uri;
                return write_dataset(reader(batch(columns, rows)), uri, &options).await.map(drop);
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
                let names = Vec::from_iter(snapshot.columns.iter().map(|(name, _)| name.as_str()));
                let tuples: Vec<_> = rows.iter().map(tuple).collect();
                return table
                    .sql(&format!(
                        "INSERT INTO t ({}) VALUES {}",
                        names.join(", "),
                        tuples.join(", ")
                    ))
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
            Self::Compute(column, how) => {
                let mut options = FillOptions::default();
                options.replace = snapshot.columns.contains(column);
                return table.fill_columns(how.values(&column.0), &options).await;
            }
            Self::Retype((name, _), data_type) => {
                let mut alteration = ColumnAlteration::new(name);
                alteration.data_type = Some(data_type.clone());
                return table.alter_columns(&[alteration]).await;
            }
            Self::DropColumn(name) => return table.drop_columns(&[name]).await,
            Self::Rename(old, new) => return table.rename_columns(&[(old, new)]).await,
            Self::Optimize => return table.optimize_indices(&Default::default()).await.map(drop),
            Self::Tag(name) => return table.create_tag(name).await,
            Self::Untag(name) => return table.delete_tag(name).await,
            Self::Restore => return table.restore().await,
            Self::Vacuum => return table.vacuum(&no_grace()).await.map(drop),
            Self::Refresh { .. } => {
                let mut options = AdoptOptions::default();
                // The table may have changed rows of the file.
                options.accept = table.info().await?.outside;
                return table.refresh(&options).await.map(drop);
            }
            Self::Compact(rows) => options.max_rows_per_file = NonZeroU32::new(*rows),
            Self::Sort => options.sort_by = vec!["k".into(), "id".into()],
            Self::Cluster => options.cluster_by = vec!["k".into(), "id".into()],
        }
        options.copy_adopted = true;
        table.compact(&options).await.map(drop)
    }
}
