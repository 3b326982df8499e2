//! `sum`, `avg` and `count_if`.
//!
//! Totals are kept in a type too wide for any number of rows to overflow, so only the final
//! result can be out of range, whatever the order of the rows.

mod few_groups;
mod frames;
mod groups;
mod result;
mod single;
mod sliding;
mod state;
mod total;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{
    DataType, Decimal64Type, Decimal128Type, Decimal256Type, Field, FieldRef, Float64Type,
    Int8Type, Int16Type, Int32Type, Int64Type, IntervalMonthDayNanoType, IntervalUnit, TimeUnit,
    UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use datafusion::common::{Result, exec_datafusion_err, internal_err, plan_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion::logical_expr::{
    Accumulator, AggregateUDFImpl, GroupsAccumulator, ReversedUDAF, Signature, Volatility,
};

use self::groups::GroupSums;
use self::single::SingleSum;
use self::sliding::SlidingSum;
use self::state::State;
pub use self::state::{KnownSum, states_of_float_sums, states_of_sums};
use self::total::Summand;
use super::value_type;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum SumKind {
    Sum,
    Average,
    CountIf,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Sum {
    kind: SumKind,
    signature: Signature,
}

/// One call, with its types settled.
#[derive(Debug, Clone)]
struct SumCall {
    is_average: bool,
    /// The type of the argument, without a dictionary.
    argument: DataType,
    /// The type that the argument is widened to before it is added.
    summand: DataType,
    result: DataType,
}

/// Evaluates `$body` with `$summand` as the Arrow type of `$data_type`.
macro_rules! with_summand {
    ($data_type:expr, $summand:ident => $body:expr) => {
        with_summand!(@arms $data_type, $summand, $body,
            DataType::Int8 => Int8Type, DataType::Int16 => Int16Type,
            DataType::Int32 => Int32Type, DataType::Int64 => Int64Type,
            DataType::UInt8 => UInt8Type, DataType::UInt16 => UInt16Type,
            DataType::UInt32 => UInt32Type, DataType::UInt64 => UInt64Type,
            DataType::Float64 => Float64Type, DataType::Interval(_) => IntervalMonthDayNanoType,
            DataType::Decimal64(..) => Decimal64Type,
            DataType::Decimal128(..) => Decimal128Type, DataType::Decimal256(..) => Decimal256Type)
    };
    (@arms $data_type:expr, $summand:ident, $body:expr, $($pattern:pat => $arrow:ty),*) => {
        match $data_type {
            $($pattern => {
                type $summand = $arrow;
                Ok($body)
            })*
            other => internal_err!("{other} cannot be summed"),
        }
    };
}

impl Sum {
    pub(super) fn new(kind: SumKind) -> Self {
        Self { kind, signature: Signature::user_defined(Volatility::Immutable) }
    }

    fn call(&self, arguments: &[DataType]) -> Result<SumCall> {
        let [argument] = arguments else {
            return plan_err!("`{}` takes one argument", self.name());
        };
        let argument = value_type(argument).clone();
        let is_taken = match self.kind {
            SumKind::Sum => true,
            SumKind::Average => argument != DataType::Boolean,
            SumKind::CountIf => matches!(argument, DataType::Boolean | DataType::Null),
        };
        let (Some(summand), true) = (summand_type(&argument), is_taken) else {
            return plan_err!("`{}` does not take {argument}", self.name());
        };
        let is_average = self.kind == SumKind::Average;
        let result = match (&argument, &summand) {
            (DataType::Duration(TimeUnit::Second | TimeUnit::Millisecond), _) if is_average => {
                DataType::Duration(TimeUnit::Microsecond)
            }
            (DataType::Duration(_), _) => argument.clone(),
            (_, DataType::Interval(_) | DataType::Float64) => summand.clone(),
            _ if is_average => DataType::Float64,
            (_, DataType::Decimal64(_, scale) | DataType::Decimal128(_, scale)) => {
                DataType::Decimal128(38, *scale)
            }
            (_, DataType::Decimal256(_, scale)) => DataType::Decimal256(76, *scale),
            _ if summand.is_unsigned_integer() => DataType::UInt64,
            _ => DataType::Int64,
        };
        Ok(SumCall { is_average, argument, summand, result })
    }

    fn call_of_fields(&self, arguments: &[FieldRef]) -> Result<SumCall> {
        self.call(&arguments.iter().map(|field| field.data_type().clone()).collect::<Vec<_>>())
    }
}

/// The sum or the average of `values` in each of `frames`, whose starts and ends never fall.
pub fn sums_of_frames(
    values: &ArrayRef,
    frames: &[Range<usize>],
    is_average: bool,
) -> Result<ArrayRef> {
    let kind = if is_average { SumKind::Average } else { SumKind::Sum };
    let call = Sum::new(kind).call(std::slice::from_ref(values.data_type()))?;
    with_summand!(&call.summand, S => frames::sums::<S>(&call, values, frames)?)
}

fn summand_type(argument: &DataType) -> Option<DataType> {
    Some(match argument {
        DataType::Boolean => DataType::Int8,
        DataType::Null | DataType::Duration(_) => DataType::Int64,
        DataType::Decimal32(precision, scale) | DataType::Decimal128(precision @ ..=18, scale) => {
            DataType::Decimal64(*precision, *scale)
        }
        DataType::Interval(_) => DataType::Interval(IntervalUnit::MonthDayNano),
        _ if argument.is_floating() => DataType::Float64,
        _ if argument.is_numeric() => argument.clone(),
        _ => return None,
    })
}

impl SumCall {
    /// Decimals of 128 bits may come as their unscaled values, in 64.
    fn summands(&self, arguments: &[ArrayRef]) -> Result<ArrayRef> {
        let values = &arguments[0];
        let summand = self.summand.clone();
        Ok(match (values.data_type(), &self.summand) {
            (given, wanted) if given == wanted => values.clone(),
            (DataType::Int64, DataType::Decimal64(..)) => {
                let unscaled = values.as_primitive::<Int64Type>();
                Arc::new(unscaled.reinterpret_cast::<Decimal64Type>().with_data_type(summand))
            }
            (DataType::Int64, DataType::Decimal128(..)) => {
                let unscaled = values.as_primitive::<Int64Type>();
                Arc::new(unscaled.unary::<_, Decimal128Type>(i128::from).with_data_type(summand))
            }
            (DataType::Decimal128(..), DataType::Decimal64(..)) => {
                let too_long = |_| exec_datafusion_err!("a decimal has more digits than its type");
                let decimals = values.as_primitive::<Decimal128Type>();
                let short = decimals.try_unary::<_, Decimal64Type, _>(i64::try_from);
                Arc::new(short.map_err(too_long)?.with_data_type(summand))
            }
            _ => cast(&cast(values, &self.argument)?, &summand)?,
        })
    }
}

impl AggregateUDFImpl for Sum {
    fn name(&self) -> &str {
        match self.kind {
            SumKind::Sum => "sum",
            SumKind::Average => "avg",
            SumKind::CountIf => "count_if",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The argument is left uncast, so that a table's statistics can be matched to its column.
    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        self.call(arguments).map(|_| arguments.to_vec())
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(self.call(arguments)?.result)
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let call = self.call_of_fields(args.input_fields)?;
        let field = |name, data_type| {
            Arc::new(Field::new(format_state_name(args.name, name), data_type, true))
        };
        let total = with_summand!(&call.summand, S => <S as Summand>::Total::state_type())?;
        let mut fields = vec![field("total", total)];
        if call.is_average {
            fields.push(field("count", DataType::UInt64));
        }
        Ok(fields)
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let call = self.call_of_fields(args.expr_fields)?;
        with_summand!(&call.summand, S => Box::new(SingleSum::<S>::new(call)))
    }

    fn create_sliding_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let call = self.call_of_fields(args.expr_fields)?;
        with_summand!(&call.summand, S => Box::new(SlidingSum::<S>::new(call)))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(
        &self,
        args: AccumulatorArgs,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        let call = self.call_of_fields(args.expr_fields)?;
        with_summand!(&call.summand, S => Box::new(GroupSums::<S>::new(call)))
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }
}
