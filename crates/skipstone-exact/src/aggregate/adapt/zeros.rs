//! DISTINCT takes the two zeros of a float for one value, as `=` and GROUP BY do.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Accumulator;

/// Makes each negative zero in the first argument positive.
#[derive(Debug)]
pub(super) struct OneZero(pub(super) Box<dyn Accumulator>);

impl Accumulator for OneZero {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        let doubles = cast(&arguments[0], &DataType::Float64)?;
        let unsigned = |value: f64| if value == 0.0 { 0.0 } else { value };
        let doubles: ArrayRef =
            Arc::new(doubles.as_primitive::<Float64Type>().unary::<_, Float64Type>(unsigned));
        let mut arguments = arguments.to_vec();
        arguments[0] = cast(&doubles, arguments[0].data_type())?;
        self.0.update_batch(&arguments)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.0.merge_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.0.state()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.0.evaluate()
    }

    fn size(&self) -> usize {
        self.0.size()
    }
}
