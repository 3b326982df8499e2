//! Arithmetic on decimals, and division by a constant, in 64 bits and with no check on any row.
//!
//! The least and greatest value of each column give those of each result. If one could be out of
//! range, the expression is left to DataFusion and the checked operators.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, Int64Array};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{DataType, Decimal128Type, Int32Type, Int64Type};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{CastExpr, Column};
use skipstone_exact::Divisor;
use skipstone_machine::cpu::{look_up, map, map_pairs, range};

use super::{Chunk, Indices, Vector};
use crate::expr::{ExprRef, Operation, TableExpr, exact_cast, literal};

/// A deeper expression is rare, and would take long to find the types of.
const MOST_DEPTH: usize = 16;

/// Integers, or the unscaled values of decimals.
struct Operand {
    /// One for each row, or for each code. A constant has one, and no codes.
    values: ScalarBuffer<i64>,
    codes: Option<Indices>,
    /// For each row.
    nulls: Option<NullBuffer>,
    /// No value is outside these, not even under a NULL.
    low: i64,
    high: i64,
    scale: i8,
}

/// The digits after the point, and the least and greatest unscaled value.
fn limits(data_type: &DataType) -> Option<(i8, i64, i64)> {
    Some(match *data_type {
        DataType::Int32 => (0, i32::MIN.into(), i32::MAX.into()),
        DataType::Int64 => (0, i64::MIN, i64::MAX),
        DataType::Decimal128(precision, scale) => {
            let greatest = 10_i64.checked_pow(precision.into()).map_or(i64::MAX, |end| end - 1);
            (scale, -greatest, greatest)
        }
        _ => return None,
    })
}

impl Operand {
    fn of_array(array: &ArrayRef, scale: i8) -> Option<Self> {
        let values = match array.data_type() {
            DataType::Int64 => array.as_primitive::<Int64Type>().values().clone(),
            DataType::Int32 => map(array.as_primitive::<Int32Type>().values(), i64::from).into(),
            _ => {
                let decimals = array.as_primitive_opt::<Decimal128Type>()?.values();
                let fits = |decimal: i128| decimal == i128::from(decimal as i64);
                let all_fit = decimals.iter().fold(true, |all, &decimal| all & fits(decimal));
                all_fit.then(|| map(decimals, |decimal| decimal as i64).into())?
            }
        };
        let (low, high) = range(&values)?;
        Some(Self { values, codes: None, nulls: array.nulls().cloned(), low, high, scale })
    }

    fn of_vector(vector: &Vector, scale: i8) -> Option<Self> {
        if let Vector::Short { values, .. } = vector {
            return Self::of_array(values, scale);
        }
        let Some((entries, codes)) = vector.few_entries() else {
            return Self::of_array(&vector.flat().ok()?, scale);
        };
        let entries = Self::of_array(entries, scale)?;
        let nulls = entries.nulls.as_ref().map(|nulls| {
            BooleanBuffer::collect_bool(codes.len(), |row| nulls.is_valid(codes[row] as usize))
                .into()
        });
        Some(Self { codes: Some(codes.clone()), nulls, ..entries })
    }

    fn constant(&self) -> Option<i64> {
        (self.values.len() == 1 && self.codes.is_none()).then(|| self.values[0])
    }

    fn into_rows(self) -> Self {
        let Some(codes) = &self.codes else { return self };
        let values = look_up(&self.values, codes, |value| value).into();
        Self { values, codes: None, ..self }
    }

    /// `apply` must keep values within `low` and `high`.
    #[inline(always)]
    fn map(self, low: i64, high: i64, apply: impl Fn(i64) -> i64) -> Self {
        Self { values: map(&self.values, apply).into(), low, high, ..self }
    }

    /// `quick` is `exact` without the check. Its extremes must be at those of its operands.
    #[inline(always)]
    fn combine(
        self,
        other: Self,
        exact: fn(i64, i64) -> Option<i64>,
        quick: impl Fn(i64, i64) -> i64,
    ) -> Option<Self> {
        let corners = [
            exact(self.low, other.low)?,
            exact(self.low, other.high)?,
            exact(self.high, other.low)?,
            exact(self.high, other.high)?,
        ];
        let (low, high) = range(&corners)?;
        if let Some(right) = other.constant() {
            return Some(self.map(low, high, |left| quick(left, right)));
        }
        if let Some(left) = self.constant() {
            return Some(other.map(low, high, |right| quick(left, right)));
        }
        let left = self.into_rows();
        let other = other.into_rows();
        let values = map_pairs(&left.values, &other.values, quick).into();
        let nulls = NullBuffer::union(left.nulls.as_ref(), other.nulls.as_ref());
        Some(Self { values, codes: None, nulls, low, high, scale: left.scale })
    }

    fn rescaled(self, scale: i8) -> Option<Self> {
        let factor = 10_i64.checked_pow(u32::try_from(scale.checked_sub(self.scale)?).ok()?)?;
        if factor == 1 {
            return Some(self);
        }
        let low = self.low.checked_mul(factor)?;
        let high = self.high.checked_mul(factor)?;
        Some(Self { scale, ..self.map(low, high, |value| value * factor) })
    }

    fn apply(self, op: Operator, other: Self, result: &DataType) -> Option<Self> {
        if op == Operator::Multiply {
            let scale = self.scale.checked_add(other.scale)?;
            return Some(Self {
                scale,
                ..self.combine(other, i64::checked_mul, i64::wrapping_mul)?
            });
        }
        (self.scale == other.scale).then_some(())?;
        match op {
            Operator::Plus => return self.combine(other, i64::checked_add, i64::wrapping_add),
            Operator::Minus => return self.combine(other, i64::checked_sub, i64::wrapping_sub),
            _ => {}
        }
        let by = other.constant().filter(|_| result.is_integer())?;
        let divisor = Divisor::new(by)?;
        let Self { low, high, .. } = self;
        Some(if low >= 0 && op == Operator::Divide {
            let values = divisor.each(&self.values, |quotient, _| quotient).into();
            Self { values, low: low / by, high: high / by, ..self }
        } else if low >= 0 {
            let values = divisor.each(&self.values, |_, remainder| remainder).into();
            Self { values, low: 0, high: by - 1, ..self }
        } else if op == Operator::Divide {
            self.map(low / by, high / by, |value| divisor.truncate(value))
        } else {
            self.map(1 - by, by - 1, |value| value - divisor.truncate(value) * by)
        })
    }
}

impl Chunk {
    /// The values of `part` of `expr`, if it is arithmetic that gains from being done here.
    pub(super) fn compute(&self, expr: &TableExpr, part: &ExprRef) -> Option<Vector> {
        let data_type = gains(expr, part)?;
        let result = self.operand(expr, part, 0)?.into_rows();
        let Operand { values, nulls, .. } =
            Some(result).filter(|it| it.values.len() == self.rows)?;
        Some(match data_type {
            DataType::Int64 => Vector::Flat(Arc::new(Int64Array::new(values, nulls))),
            DataType::Int32 => {
                let values = map(&values, |value| value as i32).into();
                Vector::Flat(Arc::new(Int32Array::new(values, nulls)))
            }
            _ => Vector::Short { values: Arc::new(Int64Array::new(values, nulls)), data_type },
        })
    }

    fn operand(&self, expr: &TableExpr, part: &ExprRef, depth: usize) -> Option<Operand> {
        let data_type = (depth < MOST_DEPTH).then(|| part.data_type(&expr.schema))?.ok()?;
        let (scale, least, greatest) = limits(&data_type)?;
        let below = |child| self.operand(expr, child, depth + 1);
        let result = if let Some(column) = part.downcast_ref::<Column>() {
            Operand::of_vector(&self.columns[expr.columns[column.index()]], scale)?
        } else if let Some(value) = literal(part).filter(|value| !value.is_null()) {
            Operand::of_array(&value.to_array().ok()?, scale)?
        } else if let Some(Operation { left, op, right }) = Operation::of(part) {
            below(left)?.apply(op, below(right)?, &data_type)?
        } else {
            let cast = part.downcast_ref::<CastExpr>().map(CastExpr::expr);
            below(cast.or(exact_cast(part).map(|(_, operand)| operand))?)?.rescaled(scale)?
        };
        (result.scale == scale && least <= result.low && result.high <= greatest).then_some(result)
    }
}

/// The type of `part`, if that is an operation on decimals or a division of integers.
fn gains(expr: &TableExpr, part: &ExprRef) -> Option<DataType> {
    let Operation { op, right, .. } = Operation::of(part)?;
    let divides = matches!(op, Operator::Divide | Operator::Modulo) && literal(right).is_some();
    let data_type = part.data_type(&expr.schema).ok()?;
    let is_decimal = matches!(data_type, DataType::Decimal128(..));
    (is_decimal || divides && data_type.is_integer()).then_some(data_type)
}
