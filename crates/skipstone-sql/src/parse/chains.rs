//! Keeps long chains of AND and OR shallow.
//!
//! DataFusion folds a chain into one link for each term, looks at all that is below each link, and
//! recurses there. That costs the square of the length, and then the stack. So a long chain is cut
//! into groups, each inside a function that the optimiser cannot see through and a scan takes off.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use datafusion::sql::sqlparser::ast::{self, BinaryOperator, VisitMut, VisitorMut};

use crate::plan::{GROUP, MOST_VISIBLE, by_halves};

/// So many equalities of two columns stay in its sight, since they may be the keys of a join.
const MOST_KEYS: usize = 16;

pub(super) fn regroup(tree: &mut impl VisitMut) {
    let _ = tree.visit(&mut Regroup);
}

struct Regroup;

impl VisitorMut for Regroup {
    type Break = ();

    /// Joins the terms of a long chain by halves, before anything recurses into it.
    fn pre_visit_expr(&mut self, expr: &mut ast::Expr) -> ControlFlow<()> {
        let Some(op) = link(expr).map(|(_, op, _)| op.clone()) else {
            return ControlFlow::Continue(());
        };
        let mut links =
            std::iter::successors(link(expr), |(left, ..)| link(left).filter(|next| *next.1 == op));
        if links.nth(MOST_VISIBLE).is_none() {
            return ControlFlow::Continue(());
        }
        let mut terms = Vec::new();
        let mut rest = take(expr);
        while let ast::Expr::BinaryOp { left, op: other, right } = &mut rest
            && *other == op
        {
            terms.push(take(right));
            rest = take(left);
        }
        terms.push(rest);
        terms.reverse();
        let keys = terms.extract_if(.., |term| op == BinaryOperator::And && is_key(term));
        let keys: Vec<_> = keys.take(MOST_KEYS).collect();
        let join = |left, right| ast::Expr::BinaryOp {
            left: Box::new(left),
            op: op.clone(),
            right: Box::new(right),
        };
        let parts = [keys, terms].into_iter().filter_map(|terms| by_halves(terms, &join));
        parts.reduce(join).into_iter().for_each(|joined| *expr = joined);
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut ast::Expr) -> ControlFlow<()> {
        while visible(expr) > MOST_VISIBLE
            && let ast::Expr::BinaryOp { left, right, .. } = expr
        {
            let larger = if visible(left) > visible(right) { left } else { right };
            **larger = grouped(take(larger));
        }
        ControlFlow::Continue(())
    }
}

fn link(expr: &ast::Expr) -> Option<(&ast::Expr, &BinaryOperator, &ast::Expr)> {
    match expr {
        ast::Expr::BinaryOp {
            left,
            op: op @ (BinaryOperator::And | BinaryOperator::Or),
            right,
        } => Some((left, op, right)),
        _ => None,
    }
}

/// The terms that DataFusion could bring into one chain.
fn visible(expr: &ast::Expr) -> usize {
    match expr {
        ast::Expr::Nested(inner) | ast::Expr::UnaryOp { expr: inner, .. } => visible(inner),
        _ => link(expr).map_or(1, |(left, _, right)| visible(left) + visible(right)),
    }
}

fn is_key(expr: &ast::Expr) -> bool {
    use ast::Expr::{BinaryOp, CompoundIdentifier, Identifier};
    let is_column = |side: &ast::Expr| matches!(side, Identifier(_) | CompoundIdentifier(_));
    matches!(expr, BinaryOp { left, op: BinaryOperator::Eq, right } if is_column(left) && is_column(right))
}

fn grouped(terms: ast::Expr) -> ast::Expr {
    static CALL: LazyLock<Option<ast::Expr>> =
        LazyLock::new(|| super::parse_expression(&format!("{GROUP}()")).ok());
    let Some(ast::Expr::Function(mut call)) = CALL.clone() else { return terms };
    if let ast::FunctionArguments::List(list) = &mut call.args {
        list.args.push(ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(terms)));
    }
    ast::Expr::Function(call)
}

fn take(expr: &mut ast::Expr) -> ast::Expr {
    std::mem::replace(expr, ast::Expr::value(ast::Value::Null))
}
