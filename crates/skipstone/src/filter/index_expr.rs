use std::collections::HashMap;
use std::sync::Arc;

use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::BinaryExpr;
use skipstone_index::Predicate;
use skipstone_index::key::KeySet;
use skipstone_index::secondary::Conjunction;
use skipstone_index::zone_map::ZoneRule;
use skipstone_mask::Truth;
use skipstone_sql::by_halves;
use skipstone_table::FieldPath;

use super::TableExpr;
use crate::bounds::ExprBounds;

/// A filter as three-valued logic over questions that an index may answer.
#[derive(Debug)]
pub(super) enum IndexExpr {
    Constant(Truth),
    Leaf(Leaf),
    /// An AND, and a leaf that asks all of it at once.
    Together(Leaf, Vec<IndexExpr>),
    Not(Box<IndexExpr>),
    And(Vec<IndexExpr>),
    Or(Vec<IndexExpr>),
    IsNull(Box<IndexExpr>),
    IsTrue(Box<IndexExpr>),
}

#[derive(Debug)]
pub(super) struct Leaf {
    pub(super) subject: Subject,
    /// The part of the filter that it comes from.
    pub(super) expr: TableExpr,
}

#[derive(Debug)]
pub(super) enum Subject {
    /// A test of a field, which says all that the leaf means.
    Field(FieldPath, Predicate),
    /// The leaf's expression, and what the zone maps of its fields can tell of that.
    Expr(Option<ExprBounds>),
    /// Tests of several keys of the secondary index at this place.
    Keys(usize, Conjunction),
}

impl Subject {
    /// How zones judge it, and the fields whose zones those are.
    pub(super) fn zone_rule(&self) -> Option<(&[FieldPath], &dyn ZoneRule)> {
        match self {
            Self::Expr(None) | Self::Keys(..) => None,
            Self::Expr(Some(bounds)) => Some((&bounds.fields, bounds)),
            Self::Field(field, predicate) => Some((std::slice::from_ref(field), predicate)),
        }
    }
}

/// `parts` joined by `op`, which has the columns of the first. It can run only if all have those.
pub(super) fn joined(parts: Vec<TableExpr>, op: Operator) -> Option<TableExpr> {
    let exprs = parts.iter().map(|part| part.expr.clone()).collect();
    let expr = by_halves(exprs, &|a, b| Arc::new(BinaryExpr::new(a, op, b)))?;
    Some(TableExpr { expr, ..parts.into_iter().next()? })
}

impl IndexExpr {
    /// Its questions, in the order in which a search asks them.
    pub(super) fn leaves(&self) -> Vec<&Leaf> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Leaf(leaf) => vec![leaf],
            Self::Together(leaf, all) => {
                [leaf].into_iter().chain(all.iter().flat_map(Self::leaves)).collect()
            }
            Self::Not(inner) | Self::IsNull(inner) | Self::IsTrue(inner) => inner.leaves(),
            Self::And(all) | Self::Or(all) => all.iter().flat_map(Self::leaves).collect(),
        }
    }

    /// Joins those of an AND's or an OR's `operands` that ask for keys of one field, so that a
    /// range is one search and not two wide ones. Also gives the new place of each operand.
    pub(super) fn merge(
        operands: impl Iterator<Item = Self>,
        is_and: bool,
    ) -> (Vec<Self>, Vec<usize>) {
        let mut merged = Vec::new();
        let mut homes = Vec::new();
        let mut by_field = HashMap::<_, (usize, Vec<_>, Vec<_>)>::new();
        for operand in operands {
            let Self::Leaf(Leaf { subject: Subject::Field(field, Predicate::In(keys)), expr }) =
                operand
            else {
                homes.push(merged.len());
                merged.push(operand);
                continue;
            };
            let (home, sets, exprs) = by_field.entry(field).or_insert_with(|| {
                merged.push(Self::Constant(Truth::Null));
                (merged.len() - 1, Vec::new(), Vec::new())
            });
            homes.push(*home);
            sets.push(keys);
            exprs.push(expr);
        }
        let op = if is_and { Operator::And } else { Operator::Or };
        let sets = |a: KeySet, b: KeySet| if is_and { a.intersect(&b) } else { a.unite(b) };
        for (field, (home, keys, exprs)) in by_field {
            if let Some((keys, expr)) = by_halves(keys, &sets).zip(joined(exprs, op)) {
                merged[home] =
                    Self::Leaf(Leaf { subject: Subject::Field(field, Predicate::In(keys)), expr });
            }
        }
        (merged, homes)
    }
}

impl std::ops::Not for IndexExpr {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}
