//! Where aggregates, window functions and `unnest` may not stand.

use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::Expr;

use crate::plan::contains;

pub(crate) fn has_aggregate(expr: &Expr) -> bool {
    contains(expr, |part| matches!(part, Expr::AggregateFunction(_)))
}

pub(crate) fn forbid_aggregates(expr: &Expr, place: &str) -> Result<()> {
    if has_aggregate(expr) {
        return plan_err!("an aggregate cannot be in {place}");
    }
    Ok(())
}

pub(crate) fn forbid_windows(expr: &Expr, place: &str) -> Result<()> {
    if contains(expr, |part| matches!(part, Expr::WindowFunction(_))) {
        return plan_err!("a window function cannot be in {place}");
    }
    Ok(())
}

pub(crate) fn forbid_unnest(expr: &Expr, place: &str) -> Result<()> {
    if contains(expr, |part| matches!(part, Expr::Unnest(_))) {
        return plan_err!("`unnest` cannot be in {place}; put it in FROM");
    }
    Ok(())
}

/// Forbids all three.
pub(crate) fn forbid_calls(expr: &Expr, place: &str) -> Result<()> {
    forbid_aggregates(expr, place)?;
    forbid_windows(expr, place)?;
    forbid_unnest(expr, place)
}
