//! Drops the overflow checks that the zone maps show to be needless.

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Operator::{Minus, Multiply, Plus};
use datafusion::physical_expr::expressions::BinaryExpr;
use skipstone_index::zone_map::{Band, Verdict, ZoneRule};
use skipstone_mask::{RowAddrMask, Truth};
use skipstone_table::{Io, Snapshot};

use super::values::Values;
use super::{ExprBounds, Operation};
use crate::Result;
use crate::error::from_datafusion;
use crate::expr::{ExprRef, TableExpr};

/// TRUE where an expression has bounds, which it has only if it fails on no row.
///
/// Every verdict is exact, so the search ends at the bounds of whole fragments.
struct CannotFail<'a>(&'a ExprBounds);

impl ZoneRule for CannotFail<'_> {
    fn judge(&self, bands: &[&Band]) -> Vec<Verdict> {
        let fields: Vec<_> = bands.iter().copied().map(Values::of_band).collect();
        let verdict = |values: &Values| match values {
            Values::Unknown => Verdict::exactly(Truth::False),
            Values::Among { .. } => Verdict::exactly(Truth::True),
        };
        self.0.root.values(&fields, bands[0].present.len()).iter().map(verdict).collect()
    }
}

impl TableExpr {
    /// Puts a plain operator in place of each checked `+`, `-` and `*` of integers that overflows
    /// on none of `rows`, and gives those that it replaced. On other rows the result may then wrap.
    pub(crate) async fn drop_needless_checks(
        &mut self,
        table: &Schema,
        snapshot: &Snapshot,
        rows: &RowAddrMask,
        io: &Io,
    ) -> Result<Vec<ExprRef>> {
        let mut safe = Vec::new();
        for call in self.checked_calls()? {
            let Some(bounds) = ExprBounds::new(&call, self, table) else { continue };
            let zones = snapshot.zone_map(&bounds.fields, io).await?;
            let found = zones.search(&CannotFail(&bounds), rows).await?;
            if rows.is_subset(found.drop_nulls().lower()) {
                safe.push(call);
            }
        }
        let replace = |part: ExprRef| {
            Ok(match Operation::of(&part).filter(|_| safe.contains(&part)) {
                Some(Operation { left, op, right }) => {
                    Transformed::yes(Arc::new(BinaryExpr::new(left.clone(), op, right.clone())) as _)
                }
                None => Transformed::no(part),
            })
        };
        self.expr = self.expr.clone().transform_down(replace).map_err(from_datafusion)?.data;
        Ok(safe)
    }

    fn checked_calls(&self) -> Result<Vec<ExprRef>> {
        let is_integer =
            |expr: &ExprRef| expr.data_type(&self.schema).is_ok_and(|of| of.is_integer());
        let mut calls = Vec::new();
        let collect = |part: &ExprRef| {
            if let Some(Operation { left, op: Plus | Minus | Multiply, .. }) = Operation::of(part)
                && !part.is::<BinaryExpr>()
                && is_integer(left)
            {
                calls.push(part.clone());
            }
            Ok(TreeNodeRecursion::Continue)
        };
        self.expr.apply(collect).map_err(from_datafusion)?;
        Ok(calls)
    }
}
