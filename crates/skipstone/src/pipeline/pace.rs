//! Texts and lists can be far larger than what they are made from. A few rows show by how much, and
//! an expression then runs on as many at once as stay small. Where the sample was misleading, the
//! rows are halved.

use arrow::array::RecordBatch;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, CaseExpr, LambdaExpr};
use datafusion::physical_expr::{HigherOrderFunctionExpr, ScalarFunctionExpr};

use super::vector::{MOST_FLAT_BYTES, has_fixed_size};
use super::{Chunk, Indices, Vector};
use crate::expr::{ExprRef, TableExpr};
use crate::{Error, ErrorKind, Result};

const SAMPLE_ROWS: usize = 8;

/// If the sample fails, nothing is known of the size of a result.
const CAUTIOUS_ROWS: usize = 512;

/// Fails if so many `bytes` are too much for the values of more than one of `rows`.
pub(super) fn require_small(bytes: usize, rows: usize) -> Result<()> {
    if bytes > 2 * MOST_FLAT_BYTES && rows > 1 {
        return Err(Error::new(ErrorKind::TooLarge, "the values of an expression are too large"));
    }
    Ok(())
}

/// The parts of `expr` that make values of no fixed size.
fn growing_parts(expr: &TableExpr) -> Vec<&ExprRef> {
    let mut parts = Vec::new();
    let visit = |part| {
        let part: &ExprRef = part;
        if part.is::<LambdaExpr>() {
            return Ok(TreeNodeRecursion::Jump);
        }
        let may_grow = match part.downcast_ref::<BinaryExpr>() {
            Some(binary) => *binary.op() == Operator::StringConcat,
            None => {
                part.is::<ScalarFunctionExpr>()
                    || part.is::<HigherOrderFunctionExpr>()
                    || part.is::<CaseExpr>()
            }
        };
        if may_grow && !part.data_type(&expr.schema).is_ok_and(|of| has_fixed_size(&of)) {
            parts.push(part);
        }
        Ok(TreeNodeRecursion::Continue)
    };
    expr.expr.apply(visit).ok();
    parts
}

impl Chunk {
    /// The most of its rows that `expr` should run on at once.
    pub(crate) fn pace(&self, expr: &TableExpr) -> usize {
        let is_absent = |&column: &usize| matches!(self.columns[column], Vector::Absent);
        if self.rows <= SAMPLE_ROWS || expr.columns.iter().any(is_absent) {
            return usize::MAX;
        }
        let parts = growing_parts(expr);
        if parts.is_empty() {
            return usize::MAX;
        }
        let Ok(sample) = self.sample(expr) else { return CAUTIOUS_ROWS };
        let fitting = |part: &ExprRef| {
            let values = part.evaluate(&sample).and_then(|it| it.into_array(SAMPLE_ROWS)).ok()?;
            Some(MOST_FLAT_BYTES * SAMPLE_ROWS / Vector::Flat(values).flat_bytes().max(1))
        };
        let paces = parts.into_iter().map(|part| fitting(part).unwrap_or(CAUTIOUS_ROWS));
        paces.min().unwrap_or(usize::MAX).max(1)
    }

    /// What `work` makes of its rows in pieces, on which all of `exprs` can run. A piece on which
    /// `work` lacks room is tried again in halves, so it must have no other effect.
    pub(crate) fn paced<T, F: FnMut(&Self) -> Result<T>>(
        self,
        exprs: &[&TableExpr],
        mut work: F,
    ) -> impl Iterator<Item = Result<T>> + use<T, F> {
        let pace = exprs.iter().map(|expr| self.pace(expr)).min();
        let mut pieces = self.pieces(pace.unwrap_or(usize::MAX));
        let mut halves = Vec::new();
        std::iter::from_fn(move || {
            loop {
                let piece = halves.pop().or_else(|| pieces.next())?;
                let outcome = work(&piece);
                let kind = outcome.as_ref().err().map(Error::kind);
                if piece.rows == 1
                    || !matches!(kind, Some(ErrorKind::TooLarge | ErrorKind::OutOfMemory))
                {
                    return Some(outcome);
                }
                let half = piece.rows / 2;
                halves.extend([piece.slice(half, piece.rows - half), piece.slice(0, half)]);
            }
        })
    }

    /// The columns of `expr` in some rows from the first to the last.
    fn sample(&self, expr: &TableExpr) -> Result<RecordBatch> {
        let row = |nth| (nth * (self.rows - 1) / (SAMPLE_ROWS - 1)) as u32;
        let rows: Indices = (0..SAMPLE_ROWS).map(row).collect();
        expr.batch(self.pick(&expr.columns).select(&rows).arrays()?, SAMPLE_ROWS)
    }
}
