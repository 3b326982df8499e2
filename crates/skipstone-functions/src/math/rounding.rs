//! `round`, `trunc`, `floor` and `ceil`. All keep order, which the zone rules rely on.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowNativeTypeOp, AsArray, PrimitiveArray};
use arrow::datatypes::DataType::{self, Decimal128, Decimal256, Float64};
use arrow::datatypes::{
    ArrowNativeType, ArrowPrimitiveType, Decimal128Type, Decimal256Type, DecimalType, Float32Type,
    Float64Type,
};
use datafusion::common::{Result, ScalarValue};
use datafusion::functions::math;
use datafusion::logical_expr::ReturnFieldArgs;
use skipstone_machine::cpu::fast;

use crate::function::parameter::{DECIMAL, FLOAT, INTEGER, SIZED_INTEGER};
use crate::function::{Call, Form, Returns, Udf, convert, replace, with_aliases};

#[derive(Clone, Copy)]
enum Direction {
    /// A half goes away from zero.
    Nearest,
    TowardZero,
    Down,
    Up,
}

pub(super) fn functions() -> [Udf; 4] {
    [
        to_digits(math::round(), Direction::Nearest),
        to_digits(math::trunc(), Direction::TowardZero),
        to_whole(math::floor(), Direction::Down),
        with_aliases(to_whole(math::ceil(), Direction::Up), &["ceiling"]),
    ]
}

fn to_digits(original: Udf, direction: Direction) -> Udf {
    let forms = [
        Form::new(&[SIZED_INTEGER, INTEGER], Returns::Argument(0), move |call| {
            integers(call, direction)
        }),
        Form::new(&[DECIMAL, INTEGER], Returns::Computed(decimal_type), move |call| {
            decimals(call, direction)
        }),
        Form::new(&[FLOAT, INTEGER], Returns::Argument(0), move |call| floats(call, direction)),
    ];
    replace(original, forms.map(|form| form.optional(1)))
}

/// An integer becomes a double, as in DuckDB and PostgreSQL: `floor(5) / 2` is 2.5.
fn to_whole(original: Udf, direction: Direction) -> Udf {
    let decimal = Form::new(&[DECIMAL], Returns::Computed(decimal_type), move |call| {
        decimals(call, direction)
    });
    let float = Form::new(&[FLOAT], Returns::Argument(0), move |call| {
        let values = call.array(0)?;
        Ok(match (values.data_type(), direction) {
            (Float64, Direction::Down) => each_float::<Float64Type>(&values, f64::floor),
            (Float64, _) => each_float::<Float64Type>(&values, f64::ceil),
            (_, Direction::Down) => each_float::<Float32Type>(&values, f32::floor),
            _ => each_float::<Float32Type>(&values, f32::ceil),
        })
    });
    replace(original.clone(), [decimal, float.rewritten_like(original)])
}

/// The oldest x86 processors have no instruction that rounds, so by default each value is a call.
fn each_float<T: ArrowPrimitiveType>(
    values: &ArrayRef,
    round: impl Fn(T::Native) -> T::Native,
) -> ArrayRef {
    let values = values.as_primitive::<T>();
    let mut rounded = values.values().to_vec();
    fast(
        #[inline(always)]
        |_| {
            for value in &mut rounded {
                *value = round(*value);
            }
        },
    );
    Arc::new(PrimitiveArray::<T>::new(rounded.into(), values.nulls().cloned()))
}

/// Constant digits set the scale. A carry, as from 99 to 100, needs a digit unless one is freed.
fn decimal_type(args: ReturnFieldArgs) -> Result<DataType> {
    let digits = match args.scalar_arguments.get(1) {
        None => 0,
        Some(Some(ScalarValue::Int64(Some(digits)))) => (*digits).clamp(0, i8::MAX.into()) as i8,
        Some(_) => i8::MAX,
    };
    let precision = |precision: u8, scale: i8| precision + u8::from(digits >= scale);
    Ok(match *args.arg_fields[0].data_type() {
        Decimal128(given, scale) => Decimal128(
            precision(given, scale).min(Decimal128Type::MAX_PRECISION),
            scale.min(digits),
        ),
        Decimal256(given, scale) => Decimal256(
            precision(given, scale).min(Decimal256Type::MAX_PRECISION),
            scale.min(digits),
        ),
        ref other => other.clone(),
    })
}

fn integers(call: &Call, direction: Direction) -> Result<ArrayRef> {
    let values = call.array(0)?;
    let keeps_all = matches!(call.constant(1), Some(ScalarValue::Int64(Some(0..))));
    if call.len() == 1 || keeps_all {
        return Ok(values);
    }
    let wide = convert(&values, &Decimal128(38, 0))?;
    let rounded = round_decimals::<Decimal128Type>(call, wide.as_primitive(), (38, 0), direction)?;
    convert(&rounded, call.return_type()).map_err(|_| call.out_of_range())
}

fn decimals(call: &Call, direction: Direction) -> Result<ArrayRef> {
    let values = call.array(0)?;
    match *call.return_type() {
        Decimal128(precision, scale) => round_decimals::<Decimal128Type>(
            call,
            values.as_primitive(),
            (precision, scale),
            direction,
        ),
        Decimal256(precision, scale) => round_decimals::<Decimal256Type>(
            call,
            values.as_primitive(),
            (precision, scale),
            direction,
        ),
        _ => Err(call.error("expected a decimal")),
    }
}

fn round_decimals<T: DecimalType>(
    call: &Call,
    values: &PrimitiveArray<T>,
    (precision, scale): (u8, i8),
    direction: Direction,
) -> Result<ArrayRef> {
    let digits = call.integer(1)?;
    let given_scale = i64::from(values.scale());
    let powers: Vec<_> =
        (0..).map_while(|power| T::Native::usize_as(10).pow_checked(power).ok()).collect();
    let power = |exponent: i64| powers.get(usize::try_from(exponent).ok()?).copied();
    let round = |row: usize| {
        let digits = digits.at(row).clamp(-1000, given_scale);
        let Some(divisor) = power(given_scale - digits) else {
            return Some(T::Native::ZERO);
        };
        let quotient = divide(values.value(row), divisor, direction);
        let rounded = quotient.mul_checked(power(i64::from(scale) - digits)?).ok()?;
        T::is_valid_decimal_precision(rounded, precision).then_some(rounded)
    };
    let rounded = call.primitives::<T>(|row| round(row).ok_or_else(|| call.out_of_range()))?;
    Ok(Arc::new(rounded.as_primitive::<T>().clone().with_precision_and_scale(precision, scale)?))
}

fn divide<N: ArrowNativeTypeOp>(value: N, divisor: N, direction: Direction) -> N {
    let quotient = value.div_wrapping(divisor);
    let remainder = value.sub_wrapping(quotient.mul_wrapping(divisor));
    let negative = value.is_lt(N::ZERO);
    let dropped = if negative { remainder.neg_wrapping() } else { remainder };
    let away_from_zero = match direction {
        Direction::Nearest => dropped.is_ge(divisor.sub_wrapping(dropped)),
        Direction::TowardZero => false,
        Direction::Down => negative && !dropped.is_zero(),
        Direction::Up => !negative && !dropped.is_zero(),
    };
    if !away_from_zero {
        return quotient;
    }
    if negative { quotient.sub_wrapping(N::ONE) } else { quotient.add_wrapping(N::ONE) }
}

fn floats(call: &Call, direction: Direction) -> Result<ArrayRef> {
    let values = convert(&call.array(0)?, &Float64)?;
    let values = values.as_primitive::<Float64Type>();
    let digits = call.integer(1)?;
    if call.len() == 1 || call.constant(1).is_some() {
        let place = Place::new(digits.at(0));
        return Ok(Arc::new(values.unary::<_, Float64Type>(|value| place.round(value, direction))));
    }
    call.primitives::<Float64Type>(|row| {
        Ok(Place::new(digits.at(row)).round(values.value(row), direction))
    })
}

/// The last decimal place that a float keeps.
struct Place {
    power_of_ten: f64,
    after_point: bool,
}

impl Place {
    fn new(digits: i64) -> Self {
        Self { power_of_ten: 10_f64.powf(digits.unsigned_abs() as f64), after_point: digits >= 0 }
    }

    fn round(&self, value: f64, direction: Direction) -> f64 {
        let power = self.power_of_ten;
        let scaled = if self.after_point { value * power } else { value / power };
        if !scaled.is_finite() {
            return value;
        }
        let whole = match direction {
            Direction::Nearest if !self.is_false_half(value, scaled) => scaled.round(),
            _ => scaled.trunc(),
        };
        if self.after_point || whole == 0.0 { whole / power } else { whole * power }
    }

    /// The double nearest 2.675 is less than that, but a hundred times it is rounded to 267.5.
    fn is_false_half(&self, value: f64, scaled: f64) -> bool {
        if scaled.fract().abs() != 0.5 {
            return false;
        }
        if self.after_point {
            value.abs().mul_add(self.power_of_ten, -scaled.abs()) < 0.0
        } else {
            scaled.abs().mul_add(self.power_of_ten, -value.abs()) > 0.0
        }
    }
}
