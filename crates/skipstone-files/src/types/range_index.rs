//! The index that pandas stores as a range in a file's metadata, and in no column.

use arrow::array::Int64Array;
use arrow::datatypes::Schema;
use serde::Deserialize;

/// One that has a name. An unnamed one only numbers the rows.
#[derive(Debug, Deserialize)]
pub struct RangeIndex {
    /// What pandas calls it.
    pub name: String,
    start: i64,
    stop: i64,
    step: i64,
}

impl RangeIndex {
    /// That of a file with this `schema`, if it has one value for each of the file's `rows`.
    pub fn of(schema: &Schema, rows: i64) -> Option<Self> {
        let described = schema.metadata().get("pandas")?;
        let described: serde_json::Value = serde_json::from_str(described).ok()?;
        let index = Self::deserialize(described.get("index_columns")?.get(0)?).ok()?;
        let span = i128::from(index.stop) - i128::from(index.start);
        let step = i128::from(index.step);
        let count = (span + step - step.signum()).checked_div(step)?.max(0);
        (count == rows.into() && schema.fields().find(&index.name).is_none()).then_some(index)
    }

    /// Its values for `count` rows, from the `first` on.
    pub fn values(&self, first: usize, count: usize) -> Int64Array {
        let value = |row| self.start.wrapping_add(self.step.wrapping_mul(row as i64));
        Int64Array::from_iter_values((first..first + count).map(value))
    }
}
