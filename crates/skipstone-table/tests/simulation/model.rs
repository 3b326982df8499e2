//! What a version should hold, and what one does hold.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use arrow::datatypes::Int64Type;
use skipstone_mask::RowSet;
use skipstone_table::{FragmentReader, Io, Result, Selection, Table};

/// The values that are not NULL, by column. No value is used twice in a history.
pub type Row = BTreeMap<String, i64>;

#[derive(Debug, Clone, PartialEq)]
pub struct Contents {
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

impl Contents {
    pub fn batch(&self) -> RecordBatch {
        let column = |name: &String| {
            let values: Int64Array = self.rows.iter().map(|row| row.get(name).copied()).collect();
            (name.clone(), Arc::new(values) as ArrayRef, true)
        };
        RecordBatch::try_from_iter_with_nullable(self.columns.iter().map(column)).unwrap()
    }

    pub async fn of(table: &Table) -> Result<Self> {
        let io = Io::default();
        let snapshot = table.snapshot(&io).await?;
        let columns = Vec::from_iter(table.schema().fields().iter().map(|it| it.name().clone()));
        let mut rows = Vec::new();
        for (place, fragment) in snapshot.fragments().iter().enumerate() {
            let all = (0..columns.len()).collect();
            let reader = FragmentReader::new(snapshot.clone(), place, all, io.clone());
            let span = 0..fragment.rows();
            let selection = Selection::new(std::slice::from_ref(&span), &RowSet::full());
            let mut stored = vec![Row::new(); span.len()];
            for (column, name) in columns.iter().enumerate() {
                let values = reader.read(column, &selection).await?;
                for (row, value) in stored.iter_mut().zip(values.as_primitive::<Int64Type>()) {
                    row.extend(value.map(|value| (name.clone(), value)));
                }
            }
            let deleted = snapshot.deleted(place, &io).await?;
            let live = span.zip(stored).filter(|(offset, _)| !deleted.contains(*offset));
            rows.extend(live.map(|(_, row)| row));
        }
        Ok(Self { columns, rows })
    }
}
