//! `<<` and `>>`, which lose no bit at the top and do not take their distance modulo the width.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray};
use arrow::compute::try_binary;
use arrow::datatypes::{DataType, Int64Type, UInt64Type};
use arrow::error::ArrowError;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{
    ColumnarValue, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use skipstone_exact::{Typed, cast};

use crate::types::{plain, type_name};

pub(super) fn shift(value: Typed, op: Operator, distance: Typed) -> Result<Typed> {
    for operand in [plain(&value.data_type), plain(&distance.data_type)] {
        if !operand.is_integer() && !operand.is_null() {
            return plan_err!("`{op}` needs integers, not {}", type_name(operand));
        }
    }
    let is_wide_unsigned = *plain(&value.data_type) == DataType::UInt64;
    let data_type = if is_wide_unsigned { DataType::UInt64 } else { DataType::Int64 };
    let signature = Signature::any(2, Volatility::Immutable);
    let function = ScalarUDF::from(Shift { is_left: op == Operator::BitwiseShiftLeft, signature });
    let arguments = vec![cast(value, &data_type)?.expr, cast(distance, &DataType::Int64)?.expr];
    Ok(Typed { expr: function.call(arguments), data_type })
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Shift {
    is_left: bool,
    signature: Signature,
}

impl Shift {
    fn shift_all<T>(&self, arguments: &[ArrayRef]) -> Result<ArrayRef>
    where
        T: ArrowPrimitiveType<Native: Into<i128> + TryFrom<i128>>,
    {
        let shift = |value: T::Native, distance: i64| {
            let value: i128 = value.into();
            // Every bit is gone after 64 places.
            let shifted = match distance.min(64) {
                ..0 => None,
                places if self.is_left => value.checked_mul(1 << places),
                places => Some(value >> places),
            };
            shifted.and_then(|shifted| shifted.try_into().ok()).ok_or_else(|| {
                ArrowError::ArithmeticOverflow(format!("{value} cannot be shifted by {distance}"))
            })
        };
        let distances = arguments[1].as_primitive::<Int64Type>();
        let shifted: PrimitiveArray<T> =
            try_binary(arguments[0].as_primitive::<T>(), distances, shift)?;
        Ok(Arc::new(shifted))
    }
}

impl ScalarUDFImpl for Shift {
    fn name(&self) -> &str {
        if self.is_left { "shift_left" } else { "shift_right" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments[0].clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let arguments: Vec<_> = call
            .args
            .iter()
            .map(|argument| argument.to_array(call.number_rows))
            .collect::<Result<_>>()?;
        Ok(ColumnarValue::Array(match arguments[0].data_type() {
            DataType::UInt64 => self.shift_all::<UInt64Type>(&arguments)?,
            _ => self.shift_all::<Int64Type>(&arguments)?,
        }))
    }
}
