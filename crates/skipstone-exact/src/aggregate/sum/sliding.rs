//! The sum of a window frame that rows both enter and leave.

use arrow::array::{ArrayRef, AsArray};
use datafusion::common::{Result, ScalarValue, internal_err};
use datafusion::logical_expr::Accumulator;

use super::SumCall;
use super::result::Finish;
use super::total::{Summand, Tally};

/// A queue made of two stacks. Nothing is ever subtracted, so a row that has left the frame
/// leaves no rounding error, NaN or infinity behind.
#[derive(Debug)]
pub(super) struct SlidingSum<S: Summand> {
    call: SumCall,
    /// The older rows, oldest last, each summed with the rows below it.
    older: Vec<Tally<S::Total>>,
    /// The newer rows, newest last, each by itself.
    newer: Vec<Tally<S::Total>>,
    newer_sum: Tally<S::Total>,
}

impl<S: Summand> SlidingSum<S> {
    pub(super) fn new(call: SumCall) -> Self {
        Self { call, older: Vec::new(), newer: Vec::new(), newer_sum: Tally::default() }
    }

    fn move_newer_to_older(&mut self) {
        let mut sum = Tally::default();
        for row in self.newer.drain(..).rev() {
            sum = row.plus(sum);
            self.older.push(sum);
        }
        self.newer_sum = Tally::default();
    }
}

impl<S: Summand> Accumulator for SlidingSum<S> {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        for value in self.call.summands(arguments)?.as_primitive::<S>() {
            let row = value.map_or_else(Tally::default, |value| Tally::of(S::widen(value)));
            self.newer.push(row);
            self.newer_sum = self.newer_sum.plus(row);
        }
        Ok(())
    }

    fn retract_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        for _ in 0..arguments[0].len() {
            if self.older.is_empty() {
                self.move_newer_to_older();
            }
            self.older.pop();
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let sum = self.older.last().copied().unwrap_or_default().plus(self.newer_sum);
        ScalarValue::try_from_array(&S::Total::finish(&[sum], &self.call)?, 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a window frame has no partial state")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a window frame has no partial state")
    }

    fn size(&self) -> usize {
        let rows = self.older.capacity() + self.newer.capacity();
        size_of_val(self) + rows * size_of::<Tally<S::Total>>()
    }
}
