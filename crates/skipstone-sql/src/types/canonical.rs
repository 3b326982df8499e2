//! One form for all the values that SQL calls equal, since Arrow compares bits and parts.

use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, make_array};
use arrow::compute::kernels::numeric::add;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{DurationMicrosecondType, FieldRef, IntervalMonthDayNano};
use arrow::datatypes::{IntervalMonthDayNanoType, TimeUnit};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use skipstone_exact::{Typed, cast_array};

use super::{INTERVAL, element_type};

const MICROS_IN_A_DAY: i64 = 86_400_000_000;

/// `value` with, at any depth, 0.0 for -0.0, intervals in days and time, and lists for maps.
pub(crate) fn canonical(value: Typed) -> Typed {
    if !has_other_forms(&value.data_type) {
        return value;
    }
    let function = ScalarUDF::from(Canonical(Signature::any(1, Volatility::Immutable)));
    Typed { expr: function.call(vec![value.expr]), data_type: canonical_type(&value.data_type) }
}

/// Whether Arrow cannot be left to compare values of `data_type`.
pub(crate) fn has_other_forms(data_type: &DataType) -> bool {
    match data_type {
        Float16 | Float32 | Float64 | Interval(_) | Map(..) => true,
        Struct(fields) => fields.iter().any(|field| has_other_forms(field.data_type())),
        other => element_type(other).is_some_and(has_other_forms),
    }
}

fn canonical_type(data_type: &DataType) -> DataType {
    let field = |old: &FieldRef| {
        Arc::new(old.as_ref().clone().with_data_type(canonical_type(old.data_type())))
    };
    match data_type {
        Interval(_) => INTERVAL,
        List(item) | Map(item, _) => List(field(item)),
        LargeList(item) => LargeList(field(item)),
        ListView(item) => ListView(field(item)),
        LargeListView(item) => LargeListView(field(item)),
        FixedSizeList(item, length) => FixedSizeList(field(item), *length),
        Struct(fields) => Struct(fields.iter().map(field).collect()),
        other => other.clone(),
    }
}

fn canonical_array(array: ArrayRef) -> Result<ArrayRef> {
    let data_type = array.data_type();
    match data_type {
        _ if !has_other_forms(data_type) => Ok(array),
        Float16 | Float32 | Float64 => {
            Ok(add(&array, &ScalarValue::new_zero(data_type)?.to_scalar()?)?)
        }
        Interval(_) => {
            let lengths = cast_array(&array, &Duration(TimeUnit::Microsecond))?;
            let lengths = lengths.as_primitive::<DurationMicrosecondType>();
            Ok(Arc::new(lengths.unary::<_, IntervalMonthDayNanoType>(days_and_time)))
        }
        _ => {
            let data = array.to_data();
            let child = |old: &ArrayData| Ok(canonical_array(make_array(old.clone()))?.to_data());
            let children = data.child_data().iter().map(child).collect::<Result<_>>()?;
            let builder = data.into_builder().data_type(canonical_type(data_type));
            Ok(make_array(builder.child_data(children).build()?))
        }
    }
}

fn days_and_time(micros: i64) -> IntervalMonthDayNano {
    let days = micros.div_euclid(MICROS_IN_A_DAY) as i32;
    IntervalMonthDayNano::new(0, days, micros.rem_euclid(MICROS_IN_A_DAY) * 1000)
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Canonical(Signature);

impl ScalarUDFImpl for Canonical {
    fn name(&self) -> &str {
        "canonical"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(canonical_type(&arguments[0]))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        canonical_array(call.args[0].to_array(call.number_rows)?).map(ColumnarValue::Array)
    }
}
