//! `regr_r2`, which is 1 where only the dependent value is constant. DataFusion's is NULL there.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::{Result, ScalarValue};
use datafusion::functions_aggregate::regr::{regr_r2_udaf, regr_slope_udaf};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, DistinctHandling, Signature,
};

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct RSquared {
    inner: Arc<AggregateUDF>,
}

impl RSquared {
    pub(super) fn new() -> Self {
        Self { inner: regr_r2_udaf() }
    }
}

impl AggregateUDFImpl for RSquared {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn signature(&self) -> &Signature {
        self.inner.signature()
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        self.inner.state_fields(args)
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let slope = regr_slope_udaf().accumulator(args.clone())?;
        Ok(Box::new(Fit { r_squared: self.inner.accumulator(args)?, slope }))
    }

    fn distinct_handling(&self) -> DistinctHandling {
        self.inner.distinct_handling()
    }
}

/// The two accumulators have the same state.
#[derive(Debug)]
struct Fit {
    r_squared: Box<dyn Accumulator>,
    slope: Box<dyn Accumulator>,
}

impl Accumulator for Fit {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        self.slope.update_batch(arguments)?;
        self.r_squared.update_batch(arguments)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.slope.merge_batch(states)?;
        self.r_squared.merge_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.r_squared.state()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let r_squared = self.r_squared.evaluate()?;
        let is_flat_line = r_squared.is_null() && !self.slope.evaluate()?.is_null();
        Ok(if is_flat_line { ScalarValue::from(1.0_f64) } else { r_squared })
    }

    fn size(&self) -> usize {
        self.r_squared.size() + self.slope.size()
    }
}
