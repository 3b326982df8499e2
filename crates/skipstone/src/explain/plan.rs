//! The operators of a plan, and the filters among them of which no index is asked.

use serde::Serialize;

use crate::expr::{TableExpr, describe};
use crate::operator::{FilterOperator, Operator};

#[derive(Debug, Clone, Serialize)]
pub(super) struct Unindexed {
    pub(super) predicate: String,
    pub(super) reason: &'static str,
}

pub(super) fn unindexed(root: &dyn Operator) -> Vec<Unindexed> {
    let explain = |conjunct: &TableExpr| {
        let reason = if conjunct.is_volatile() {
            "it can differ from one run to the next"
        } else {
            "it must wait for a join, an aggregate or another such step"
        };
        Unindexed { predicate: describe(&conjunct.expr), reason }
    };
    let filters = root.all().into_iter().filter_map(|it| it.downcast::<FilterOperator>());
    filters.flat_map(|operator| &operator.filter.conjuncts).map(explain).collect()
}

/// A line for each operator, with its inputs indented below it.
pub(super) fn tree(root: &dyn Operator) -> String {
    let mut text = String::new();
    let mut pending = vec![(root, 0)];
    while let Some((operator, mut depth)) = pending.pop() {
        if let Some(line) = operator.describe() {
            text += &format!("{}{line}\n", "  ".repeat(depth));
            depth += 1;
        }
        pending.extend(operator.inputs().into_iter().rev().map(|input| (&**input, depth)));
    }
    text
}
