//! A filter on the roll-ups of whole runs of fragments, which decide what is loaded at all.

use arrow::datatypes::Schema;
use skipstone_index::zone_map::Verdict;
use skipstone_mask::Truth;
use skipstone_table::{FieldPath, RunFilter, Runs};

use super::Filter;
use super::index_expr::IndexExpr;

pub(crate) struct OnRuns(IndexExpr);

impl Filter {
    pub(crate) fn on_runs(&self, table: &Schema) -> OnRuns {
        OnRuns(IndexExpr::And(IndexExpr::merge(self.translated(table, &[]), true).0))
    }
}

impl RunFilter for OnRuns {
    fn fields(&self) -> Vec<FieldPath> {
        let rules = self.0.leaves().into_iter().filter_map(|leaf| leaf.subject.zone_rule());
        let mut fields = Vec::new();
        for field in rules.flat_map(|(fields, _)| fields) {
            if !fields.contains(field) {
                fields.push(field.clone());
            }
        }
        fields
    }

    fn may_match(&self, runs: &Runs) -> Vec<bool> {
        judge(&self.0, runs).into_iter().map(|verdict| verdict.upper == Truth::True).collect()
    }
}

fn judge(expr: &IndexExpr, runs: &Runs) -> Vec<Verdict> {
    let everywhere = |verdict| vec![verdict; runs.count];
    let each =
        |inner, map: fn(Verdict) -> Verdict| judge(inner, runs).into_iter().map(map).collect();
    let joined = |operands: &[IndexExpr], start: Truth, join: fn(Truth, Truth) -> Truth| {
        let mut all = everywhere(Verdict::exactly(start));
        for operand in operands {
            for (all, one) in all.iter_mut().zip(judge(operand, runs)) {
                all.lower = join(all.lower, one.lower);
                all.upper = join(all.upper, one.upper);
            }
        }
        all
    };
    match expr {
        IndexExpr::Constant(truth) => everywhere(Verdict::exactly(*truth)),
        IndexExpr::Leaf(leaf) => match leaf.subject.zone_rule() {
            Some((fields, rule)) => runs.judge(fields, rule),
            None => everywhere(Verdict::UNKNOWN),
        },
        IndexExpr::And(all) | IndexExpr::Together(_, all) => joined(all, Truth::True, Truth::min),
        IndexExpr::Or(all) => joined(all, Truth::False, Truth::max),
        IndexExpr::Not(inner) => each(inner, |it| Verdict { lower: !it.upper, upper: !it.lower }),
        IndexExpr::IsTrue(inner) => each(inner, |it| Verdict {
            lower: (it.lower == Truth::True).into(),
            upper: (it.upper == Truth::True).into(),
        }),
        IndexExpr::IsNull(inner) => each(inner, |it| Verdict {
            lower: (it == Verdict::exactly(Truth::Null)).into(),
            upper: (it.lower..=it.upper).contains(&Truth::Null).into(),
        }),
    }
}
