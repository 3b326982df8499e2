//! The sum of one group.

use arrow::array::{Array, ArrayRef, AsArray};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Accumulator;

use super::SumCall;
use super::result::Finish;
use super::state::{read_states, write_states};
use super::total::{Summand, Tally};

#[derive(Debug)]
pub(super) struct SingleSum<S: Summand> {
    call: SumCall,
    tally: Tally<S::Total>,
}

impl<S: Summand> SingleSum<S> {
    pub(super) fn new(call: SumCall) -> Self {
        Self { call, tally: Tally::default() }
    }
}

impl<S: Summand> Accumulator for SingleSum<S> {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        let values = self.call.summands(arguments)?;
        let count = (values.len() - values.null_count()) as u64;
        self.tally = self.tally.plus(Tally { total: S::sum_array(values.as_primitive()), count });
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        read_states(states, |_, tally| self.tally = self.tally.plus(tally));
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let states = write_states(&[self.tally], self.call.is_average);
        states.iter().map(|state| ScalarValue::try_from_array(state, 0)).collect()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&S::Total::finish(&[self.tally], &self.call)?, 0)
    }

    fn size(&self) -> usize {
        size_of_val(self)
    }
}
