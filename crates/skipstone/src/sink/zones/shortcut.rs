//! The aggregates that statistics can serve, and their states as DataFusion merges them.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, FieldRef, Schema, i256};
use datafusion::physical_expr::expressions::CastExpr;
use skipstone_exact::{KnownSum, states_of_float_sums, states_of_sums};
use skipstone_index::key::{Key, KeyType, Keys};
use skipstone_index::zone_map::{Bound, Zone, float_of_sum};
use skipstone_table::FieldPath;

use crate::error::from_datafusion;
use crate::expr::{TableExpr, literal, plain};
use crate::{Error, ErrorKind, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Count,
    Min,
    Max,
    Sum,
    Avg,
}

impl Kind {
    pub(super) fn of(function: &str) -> Option<Self> {
        Some(match function {
            "count" => Self::Count,
            "min" => Self::Min,
            "max" => Self::Max,
            "sum" => Self::Sum,
            "avg" => Self::Avg,
            _ => return None,
        })
    }
}

#[derive(Debug)]
pub(super) struct Shortcut {
    pub(super) kind: Kind,
    /// `count(*)` has none.
    pub(super) field: Option<FieldPath>,
}

/// What statistics say of some matching rows.
#[derive(Debug, Clone, Default)]
pub(super) struct Fold {
    /// How many are not NULL. A sum needs only to know whether any is.
    pub(super) count: u64,
    /// Exact: only zones whose sums can be added without overflow go into it.
    sum: i256,
    pub(super) extreme: Option<Key>,
}

impl Shortcut {
    pub(super) fn new(function: &str, arguments: &[TableExpr], table: &Schema) -> Option<Self> {
        let (kind, [argument]) = (Kind::of(function)?, arguments) else { return None };
        if let Some(value) = literal(&argument.expr) {
            return (kind == Kind::Count && !value.is_null()).then_some(Self { kind, field: None });
        }
        let cast = argument.expr.downcast_ref::<CastExpr>();
        let field = argument.field(cast.map_or(&argument.expr, CastExpr::expr), table)?;
        let from = plain(field.data_type(table));
        let to = argument.expr.data_type(&argument.schema).ok()?;
        let is_same = from == plain(&to);
        let is_widened = match to {
            DataType::Int64 => from.is_integer() && *from != DataType::UInt64,
            DataType::UInt64 => from.is_unsigned_integer(),
            _ => false,
        };
        let fits = match kind {
            Kind::Count => is_same || is_widened,
            Kind::Min | Kind::Max => is_same && KeyType::of(from) != KeyType::Unordered,
            Kind::Sum | Kind::Avg => is_widened || is_same && from.is_numeric(),
        };
        fits.then_some(Self { kind, field: Some(field) })
    }

    /// For `min` and `max`, the order in which the answer comes first.
    pub(super) fn order(&self) -> Option<SortOptions> {
        let descending = self.kind == Kind::Max;
        (descending || self.kind == Kind::Min)
            .then_some(SortOptions { descending, nulls_first: false })
    }

    /// What is exactly known of `certain` of the rows of `zone`, whichever they are.
    pub(super) fn fold(&self, zone: &Zone, certain: u64) -> Option<Fold> {
        let rows = u64::from(zone.rows);
        let nulls = u64::from(zone.nulls?);
        let whole = Fold { count: rows - nulls, ..Fold::default() };
        match self.kind {
            _ if nulls == rows => Some(Fold::default()),
            Kind::Count if nulls == 0 => Some(Fold::of_rows(certain)),
            _ if certain < rows => None,
            Kind::Count => Some(whole),
            Kind::Min | Kind::Max => {
                Some(Fold { extreme: Some(zone.extreme(self.kind == Kind::Max)?), ..whole })
            }
            // The sum is added to those of any number of other zones.
            Kind::Sum | Kind::Avg => Some(Fold { sum: sum_that_fits(zone, u64::MAX)?, ..whole }),
        }
    }

    /// A row of `fields` for each of `folds`.
    pub(super) fn states(&self, folds: &[&Fold], fields: &[FieldRef]) -> Result<Vec<ArrayRef>> {
        Ok(match (self.kind, fields) {
            (Kind::Count, [_]) => vec![Arc::new(Int64Array::from_iter_values(
                folds.iter().map(|fold| fold.count as i64),
            ))],
            (Kind::Min | Kind::Max, [value]) => {
                let keys = folds.iter().map(|fold| fold.extreme.as_ref());
                vec![
                    Keys::collect(KeyType::of(value.data_type()), keys)
                        .to_array(value.data_type())?,
                ]
            }
            (Kind::Sum | Kind::Avg, [total, ..]) if total.data_type().is_floating() => {
                let sums = folds.iter().map(|fold| (float_of_sum(fold.sum), fold.count));
                states_of_float_sums(&Vec::from_iter(sums), fields)
            }
            (Kind::Sum | Kind::Avg, _) => {
                let known = |fold: &&Fold| KnownSum { sum: fold.sum, count: fold.count };
                let sums: Vec<_> = folds.iter().map(known).collect();
                states_of_sums(&sums, fields).map_err(from_datafusion)?
            }
            _ => {
                return Err(Error::new(
                    ErrorKind::Internal,
                    "internal error: an aggregate has an unknown state",
                ));
            }
        })
    }
}

impl Fold {
    pub(super) fn of_rows(count: u64) -> Self {
        Self { count, ..Self::default() }
    }

    /// For so many `rows` of the one value of which this is the fold.
    pub(super) fn times(&self, rows: u64) -> Self {
        let sum = self.sum.wrapping_mul(i256::from_i128(rows.into()));
        Self { count: self.count * rows, sum, extreme: self.extreme.clone() }
    }

    pub(super) fn add(&mut self, other: Self, kind: Kind) {
        self.count += other.count;
        self.sum = self.sum.wrapping_add(other.sum);
        let extremes = [self.extreme.take(), other.extreme].into_iter().flatten();
        self.extreme = if kind == Kind::Max { extremes.max() } else { extremes.min() };
    }
}

/// The stored sum, if the zone's bounds prove that a sum of `rows` such values fits 256 bits.
/// Sums are stored modulo that, so `rows` must be at least the zone's own.
pub(crate) fn sum_that_fits(zone: &Zone, rows: u64) -> Option<i256> {
    let fits = |bound: &Bound| match bound.key() {
        Some(Key::Narrow(_)) => true,
        Some(Key::Wide(value)) => value.checked_mul(i256::from_i128(rows.into())).is_some(),
        _ => !zone.may_hold_ordinary(),
    };
    zone.sum.filter(|_| fits(&zone.min) && fits(&zone.max))
}
