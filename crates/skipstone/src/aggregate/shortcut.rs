//! The aggregates that statistics can serve, and their states as DataFusion merges them.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, UInt64Array};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, FieldRef, Schema, i256};
use datafusion::physical_expr::expressions::CastExpr;
use skipstone_index::key::{Key, KeyType, Keys};
use skipstone_index::zone_map::Zone;
use skipstone_table::FieldPath;

use crate::table_expr::{TableExpr, literal, plain};
use crate::{Error, ErrorKind, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Count,
    Min,
    Max,
    Sum,
    Avg,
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
    /// Kept wide, and wrapped last.
    sum: i256,
    pub(super) extreme: Option<Key>,
}

impl Shortcut {
    pub(super) fn new(function: &str, arguments: &[TableExpr], table: &Schema) -> Option<Self> {
        let kinds = [
            ("count", Kind::Count),
            ("min", Kind::Min),
            ("max", Kind::Max),
            ("sum", Kind::Sum),
            ("avg", Kind::Avg),
        ];
        let ((_, kind), [argument]) =
            (kinds.into_iter().find(|(name, _)| *name == function)?, arguments)
        else {
            return None;
        };
        if let Some(value) = literal(&argument.expr) {
            return (kind == Kind::Count && !value.is_null()).then_some(Self { kind, field: None });
        }
        let cast = argument.expr.downcast_ref::<CastExpr>();
        let field = argument.field(cast.map_or(&argument.expr, CastExpr::expr), table)?;
        let (from, to) =
            (plain(field.data_type(table)), argument.expr.data_type(&argument.schema).ok()?);
        let is_same = from == plain(&to);
        let is_widened = match to {
            DataType::Int64 => from.is_integer() && *from != DataType::UInt64,
            DataType::UInt64 => from.is_unsigned_integer(),
            _ => false,
        };
        let fits = match kind {
            Kind::Count => is_same || is_widened,
            Kind::Min | Kind::Max => is_same && KeyType::of(from) != KeyType::Unordered,
            Kind::Sum => is_widened || is_same && from.is_decimal(),
            Kind::Avg => {
                from.is_integer() && to == DataType::Float64 || is_same && from.is_decimal()
            }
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
        let (rows, nulls) = (u64::from(zone.rows), u64::from(zone.nulls?));
        let whole = Fold { count: rows - nulls, ..Fold::default() };
        match self.kind {
            _ if nulls == rows => Some(Fold::default()),
            Kind::Count if nulls == 0 => Some(Fold::of_rows(certain)),
            _ if certain < rows => None,
            Kind::Count => Some(whole),
            Kind::Min | Kind::Max => {
                Some(Fold { extreme: Some(zone.extreme(self.kind == Kind::Max)?), ..whole })
            }
            Kind::Sum | Kind::Avg => Some(Fold { sum: zone.sum?, ..whole }),
        }
    }

    /// A row of `fields` for each of `folds`.
    pub(super) fn states(&self, folds: &[&Fold], fields: &[FieldRef]) -> Result<Vec<ArrayRef>> {
        let with_values = || folds.iter().map(|fold| Some(fold).filter(|fold| fold.count > 0));
        let sums =
            |field: &FieldRef| sums(with_values().map(|fold| Some(fold?.sum)), field.data_type());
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
            (Kind::Sum, [sum]) => vec![sums(sum)?],
            (Kind::Avg, [_, sum]) => {
                vec![
                    Arc::new(with_values().map(|fold| Some(fold?.count)).collect::<UInt64Array>()),
                    sums(sum)?,
                ]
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

/// Wraps each sum to the width of `data_type`, as DataFusion's own additions do.
fn sums(sums: impl Iterator<Item = Option<i256>>, data_type: &DataType) -> Result<ArrayRef> {
    if *data_type == DataType::Float64 {
        return Ok(Arc::new(sums.map(|sum| Some(sum?.as_i128() as f64)).collect::<Float64Array>()));
    }
    let wrap = |sum: i256| match data_type {
        DataType::Decimal256(..) => Key::Wide(sum),
        DataType::Decimal128(..) => Key::Wide(i256::from_i128(sum.as_i128())),
        DataType::Decimal32(..) => Key::Narrow((sum.as_i128() as i32).into()),
        DataType::UInt64 => Key::Narrow(sum.as_i128() as i64 ^ i64::MIN),
        _ => Key::Narrow(sum.as_i128() as i64),
    };
    let keys: Vec<_> = sums.map(|sum| sum.map(wrap)).collect();
    Ok(Keys::collect(KeyType::of(data_type), keys.iter().map(Option::as_ref))
        .to_array(data_type)?)
}

impl Fold {
    pub(super) fn of_rows(count: u64) -> Self {
        Self { count, ..Self::default() }
    }

    pub(super) fn add(&mut self, other: Self, kind: Kind) {
        self.count += other.count;
        self.sum = self.sum.wrapping_add(other.sum);
        let extremes = [self.extreme.take(), other.extreme].into_iter().flatten();
        self.extreme = if kind == Kind::Max { extremes.max() } else { extremes.min() };
    }
}
