//! Casts that keep order, including those that coercion puts on a column.

use arrow::datatypes::DataType::{self, *};
use datafusion::physical_expr::expressions::{CastExpr, TryCastExpr};
use skipstone_exact::ExactCast;
use skipstone_index::key::{Key, KeyType};

use super::calendar::{Calendar, has_daylight_saving};
use super::sign::split_at_zero;
use crate::bounds::call::Shape;
use crate::bounds::values::Span;
use crate::bounds::{Compiler, exact_cast};
use crate::expr::{ExprRef, plain};

/// The values that such a cast accepts lie together, so none fails between two that pass.
#[derive(Debug)]
struct KeepsOrder;

/// To a narrower float. An infinity passes though the numbers beside it fail, so it stands alone.
#[derive(Debug)]
struct NarrowsFloat(KeyType);

pub(super) fn shape(compiler: &Compiler, expr: &ExprRef) -> Option<Box<dyn Shape>> {
    match exact_cast(expr) {
        Some((cast, _)) => exact(cast),
        None => by_arrow(compiler, expr),
    }
}

fn exact(cast: &ExactCast) -> Option<Box<dyn Shape>> {
    let from = plain(cast.source());
    let to = plain(cast.target());
    match (from, to) {
        _ if from.is_floating() && to.is_floating() => {
            Some(Box::new(NarrowsFloat(KeyType::of(from))))
        }
        _ if cast.keeps_order() => Some(Box::new(KeepsOrder)),
        (Date32 | Date64 | Timestamp(..), Timestamp(..)) if has_daylight_saving(to) => {
            Calendar::new(from, to)?.always_wider()
        }
        (Date32 | Date64 | Timestamp(..), Date32 | Date64 | Timestamp(..)) => {
            Some(Box::new(Calendar::new(from, to)?))
        }
        _ => None,
    }
}

/// `arrow_cast` can ask for any of Arrow's casts.
fn by_arrow(compiler: &Compiler, expr: &ExprRef) -> Option<Box<dyn Shape>> {
    let (operand, gives_null) = match expr.downcast_ref::<CastExpr>() {
        Some(cast) => (cast.expr(), cast.cast_options().safe),
        None => (expr.downcast_ref::<TryCastExpr>()?.expr(), true),
    };
    let from = compiler.data_type(operand)?;
    let to = compiler.data_type(expr)?;
    match (&from, &to) {
        (Date32 | Date64 | Timestamp(_, None), Timestamp(..)) if has_daylight_saving(&to) => {
            // A local time that the clocks skipped may fail between two that pass.
            Calendar::new(&from, &to)?.always_wider().filter(|_| !gives_null)
        }
        (Date32 | Date64 | Timestamp(..), Date32 | Date64 | Timestamp(..))
        | (Time32(_) | Time64(_), Time32(_) | Time64(_))
        | (Duration(_), Duration(_)) => Some(Box::new(Calendar::new(&from, &to)?)),
        // Bytes that are not text may lie between two that are, and must not become NULL.
        _ if (KeyType::of(&from), KeyType::of(&to)) == (KeyType::Binary, KeyType::Text) => {
            (!gives_null).then(|| Box::new(KeepsOrder) as _)
        }
        _ => keeps_order(&from, &to).then(|| Box::new(KeepsOrder) as _),
    }
}

fn keeps_order(from: &DataType, to: &DataType) -> bool {
    match (KeyType::of(from), KeyType::of(to)) {
        (KeyType::Text, KeyType::Text) => true,
        (KeyType::Text | KeyType::Binary, KeyType::Binary) => !matches!(to, FixedSizeBinary(_)),
        _ => {
            from.is_numeric() && to.is_numeric()
                || from.is_temporal() && to.is_numeric()
                || from.is_integer() && matches!(to, Date32 | Timestamp(_, None) | Duration(_))
        }
    }
}

impl Shape for KeepsOrder {
    fn accepts(&self, first: &Key, last: &Key) -> bool {
        first <= last
    }
}

impl Shape for NarrowsFloat {
    fn cover(&self, _: usize, span: Span) -> Option<Vec<Span>> {
        split_at_zero(self.0, span)
    }
}
