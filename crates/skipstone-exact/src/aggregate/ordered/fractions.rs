//! The second argument of a quantile: a constant fraction, or a list of them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, LargeListArray, ListArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, Float64Type};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Literal;

#[derive(Debug)]
pub(super) struct Fractions {
    /// Each is from -1 to 1. A negative one counts from the greatest value.
    values: Vec<f64>,
    is_list: bool,
}

impl Fractions {
    pub(super) fn half() -> Self {
        Self { values: vec![0.5], is_list: false }
    }

    pub(super) fn coerce(data_type: &DataType) -> Option<DataType> {
        match data_type {
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
                item.data_type().is_numeric().then(|| DataType::new_list(DataType::Float64, true))
            }
            _ => data_type.is_numeric().then_some(DataType::Float64),
        }
    }

    pub(super) fn of(argument: &Arc<dyn PhysicalExpr>) -> Result<Self> {
        let (values, is_list) = match argument.downcast_ref::<Literal>().map(Literal::value) {
            Some(ScalarValue::Float64(value)) => (value.map(|value| vec![value]), false),
            Some(ScalarValue::List(list)) if list.is_valid(0) => (
                list.value(0)
                    .as_primitive_opt::<Float64Type>()
                    .and_then(|all| all.iter().collect()),
                true,
            ),
            _ => (None, false),
        };
        let Some(values) = values else {
            return plan_err!("the fraction of a quantile must be a constant, and not NULL");
        };
        if let Some(value) = values.iter().find(|value| !(-1.0..=1.0).contains(*value)) {
            return plan_err!("the fraction of a quantile must be from -1 to 1, not {value}");
        }
        Ok(Self { values, is_list })
    }

    pub(super) fn values(&self) -> &[f64] {
        &self.values
    }

    /// The results, given a value for each fraction of each of `groups`.
    pub(super) fn shape(&self, quantiles: ArrayRef, groups: &LargeListArray) -> Result<ArrayRef> {
        if !self.is_list {
            return Ok(quantiles);
        }
        let item = Arc::new(Field::new_list_field(quantiles.data_type().clone(), true));
        let offsets = OffsetBuffer::from_repeated_length(self.values.len(), groups.len());
        let has_values: NullBuffer = groups.offsets().lengths().map(|length| length > 0).collect();
        Ok(Arc::new(ListArray::try_new(item, offsets, quantiles, Some(has_values))?))
    }
}
