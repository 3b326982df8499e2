//! Predicate transfer: what a relation that has been read tells of the rows that another needs.

use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::BinaryExpr;
use skipstone_index::key::Comparison;

use super::{Built, Equality, Joined};
use crate::Result;
use crate::expr::TableExpr;
use crate::keys::{KeyFilter, Origin, Wanted};
use crate::sink::join::BuildSide;

/// `column comparison bound`.
struct Inequality {
    column: usize,
    comparison: Comparison,
    bound: TableExpr,
}

/// The ways to read `condition` as a column compared with something.
fn inequalities(condition: &TableExpr) -> Vec<Inequality> {
    let Some(binary) = condition.expr.downcast_ref::<BinaryExpr>() else { return Vec::new() };
    let read = |column, operator, bound| {
        let comparison = match operator? {
            Operator::Lt | Operator::LtEq => Comparison::LessOrEqual,
            Operator::Gt | Operator::GtEq => Comparison::GreaterOrEqual,
            _ => return None,
        };
        let column = condition.part(column)?.as_widened_column()?;
        Some(Inequality { column, comparison, bound: condition.part(bound)? })
    };
    let as_written = read(binary.left(), Some(*binary.op()), binary.right());
    as_written.into_iter().chain(read(binary.right(), binary.op().swap(), binary.left())).collect()
}

impl Joined {
    /// Adds to the `filters` of the relation `target`, on its own columns. Says if any is new.
    pub(super) fn transfer(
        &self,
        source: &Built,
        target: usize,
        equalities: &[Equality],
        filters: &mut Vec<KeyFilter>,
    ) -> Result<bool> {
        let Some(rows) = source.rows.in_memory() else { return Ok(false) };
        let from = &self.relations[source.relation].columns;
        let to = &self.relations[target].columns;
        let mut is_changed = false;
        let origin = Origin::default();
        for &Equality { columns: [a, b], nulls_match } in equalities {
            let is_ours =
                |(own, theirs): &(usize, usize)| from.contains(own) && to.contains(theirs);
            let Some((own, theirs)) = [(a, b), (b, a)].into_iter().find(is_ours) else { continue };
            let Some(wanted) = keys(rows, own - from.start, nulls_match, source.share, &origin)?
            else {
                continue;
            };
            // An earlier filter on that column has most likely narrowed this source too.
            let column = theirs - to.start;
            filters.retain(|old| old.column != column || old.wanted.count() < wanted.count());
            filters.push(KeyFilter { column, wanted });
            is_changed = true;
        }
        for condition in &self.conditions {
            for Inequality { column, comparison, bound } in inequalities(&condition.expr) {
                let is_ours = to.contains(&column)
                    && bound.columns.iter().all(|column| from.contains(column))
                    && !bound.is_volatile();
                // It may fail on a row that would find no match.
                let bounds = || rows.rows.evaluate(&bound.renumbered(|it| it - from.start))?.flat();
                let bounds = is_ours.then(bounds).and_then(Result::ok);
                if let Some(wanted) = bounds.and_then(|it| Wanted::beyond(&it, comparison)) {
                    filters.push(KeyFilter { column: column - to.start, wanted });
                    is_changed = true;
                }
            }
        }
        Ok(is_changed)
    }
}

/// `None` if NULL is one of them, which no filter wants.
fn keys(
    rows: &BuildSide,
    column: usize,
    nulls_match: bool,
    share: f64,
    origin: &Origin,
) -> Result<Option<Wanted>> {
    if nulls_match && rows.rows.columns[column].flat()?.logical_null_count() > 0 {
        return Ok(None);
    }
    Ok(Some(Wanted::Among {
        keys: rows.index(&[column], &[false])?,
        share,
        origin: Some(origin.clone()),
    }))
}
