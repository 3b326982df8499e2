//! Values for placeholders.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::DataType::Timestamp;
use datafusion::common::{Result, ScalarValue, plan_err};
use skipstone_exact::Typed;

use super::Binder;

/// Each has a name, which may be a number.
#[derive(Debug, Clone, Default)]
pub struct Parameters(Vec<(String, ScalarValue)>);

impl Parameters {
    /// `row` has a column named for each placeholder.
    pub fn new(row: &RecordBatch) -> Result<Self> {
        if row.num_rows() != 1 {
            return plan_err!("parameters need one row, not {}", row.num_rows());
        }
        let mut all = Vec::new();
        for (field, column) in row.schema_ref().fields().iter().zip(row.columns()) {
            all.push((field.name().clone(), ScalarValue::try_from_array(&in_utc(column)?, 0)?));
        }
        all.sort_by_key(|(name, _)| name.parse().unwrap_or(usize::MAX));
        for (nth, (name, _)) in (1_usize..).zip(&all) {
            if name.parse().is_ok_and(|number: usize| number != nth) {
                return plan_err!("the parameter ${nth} is missing or repeated");
            }
        }
        Ok(Self(all))
    }

    fn place(&self, name: &str) -> Option<usize> {
        match name.parse::<usize>() {
            Ok(number) => number.checked_sub(1).filter(|&place| place < self.0.len()),
            Err(_) => self.0.iter().position(|(own, _)| own == name),
        }
    }
}

/// A parameter with a zone is an instant, as a literal with an offset is. Only a column keeps a zone.
fn in_utc(value: &ArrayRef) -> Result<ArrayRef> {
    match value.data_type() {
        Timestamp(unit, Some(_)) => Ok(cast(value, &Timestamp(*unit, Some("UTC".into())))?),
        _ => Ok(value.clone()),
    }
}

impl Binder<'_> {
    /// A parameter is a literal, so its text takes the type of what it meets, and is never SQL.
    pub(super) fn parameter(&mut self, placeholder: &str) -> Result<Typed> {
        if !self.views.is_empty() {
            return plan_err!("a view cannot have the placeholder `{placeholder}`");
        }
        let name = placeholder.strip_prefix('$');
        let Some(place) = name.and_then(|name| self.parameters.place(name)) else {
            return plan_err!("the placeholder `{placeholder}` has no value");
        };
        self.used_parameters.insert(place);
        Ok(Typed::literal(self.parameters.0[place].1.clone()))
    }

    /// Fails if what has been bound has no placeholder for one of the parameters.
    pub fn require_all_parameters(&self) -> Result<()> {
        let mut all = self.parameters.0.iter().enumerate();
        match all.find(|(place, _)| !self.used_parameters.contains(place)) {
            Some((_, (name, _))) => plan_err!("the query has no placeholder `${name}`"),
            None => Ok(()),
        }
    }
}
