//! DISTINCT for any aggregate of one value.

use std::collections::HashSet;

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::compute::{cast, filter};
use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Accumulator;

use crate::aggregate::value_type;

/// Passes each value on the first time that it comes. The partial state is the list of them.
#[derive(Debug)]
pub(super) struct Distinct {
    inner: Box<dyn Accumulator>,
    item_type: DataType,
    seen: HashSet<ScalarValue>,
}

impl Distinct {
    pub(super) fn new(inner: Box<dyn Accumulator>, item_type: DataType) -> Self {
        Self { inner, item_type, seen: HashSet::new() }
    }

    /// The type of the values in the state.
    pub(super) fn item_type(arguments: &[FieldRef]) -> DataType {
        arguments.first().map_or(DataType::Null, |field| value_type(field.data_type()).clone())
    }
}

impl Accumulator for Distinct {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        let values = cast(&arguments[0], &self.item_type)?;
        let mut is_new = Vec::with_capacity(values.len());
        for row in 0..values.len() {
            let value = ScalarValue::try_from_array(&values, row)?;
            is_new.push(!value.is_null() && self.seen.insert(value));
        }
        self.inner.update_batch(&[filter(&values, &BooleanArray::from(is_new))?])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let mut lists = states[0].as_list::<i32>().iter().flatten();
        lists.try_for_each(|values| self.update_batch(&[values]))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let mut values: Vec<_> = self.seen.iter().cloned().collect();
        // A sum of floats depends on their order, and a hash set's differs from run to run.
        values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        Ok(vec![ScalarValue::List(ScalarValue::new_list_nullable(&values, &self.item_type))])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.inner.evaluate()
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.inner.size() + self.seen.capacity() * size_of::<ScalarValue>()
    }
}
