//! An accumulator whose result is cast.

use arrow::array::{ArrayRef, BooleanArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{Accumulator, EmitTo, GroupsAccumulator};

#[derive(Debug)]
pub(super) struct Retyped<A> {
    inner: A,
    result_type: DataType,
}

impl<A> Retyped<A> {
    pub(super) fn new(inner: A, result_type: &DataType) -> Self {
        Self { inner, result_type: result_type.clone() }
    }
}

impl Accumulator for Retyped<Box<dyn Accumulator>> {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        self.inner.update_batch(arguments)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.inner.merge_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.inner.state()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.inner.evaluate()?.cast_to(&self.result_type)
    }

    fn size(&self) -> usize {
        self.inner.size()
    }
}

impl GroupsAccumulator for Retyped<Box<dyn GroupsAccumulator>> {
    fn update_batch(
        &mut self,
        arguments: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.inner.update_batch(arguments, groups, filter, group_count)
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        group_count: usize,
    ) -> Result<()> {
        self.inner.merge_batch(states, groups, group_count)
    }

    fn convert_to_state(
        &self,
        arguments: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        self.inner.convert_to_state(arguments, filter)
    }

    fn state(&mut self, groups: EmitTo) -> Result<Vec<ArrayRef>> {
        self.inner.state(groups)
    }

    fn evaluate(&mut self, groups: EmitTo) -> Result<ArrayRef> {
        Ok(cast(&self.inner.evaluate(groups)?, &self.result_type)?)
    }

    fn size(&self) -> usize {
        self.inner.size()
    }

    fn shrink_to_fit(&mut self) {
        self.inner.shrink_to_fit();
    }
}
