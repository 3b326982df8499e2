//! Comparisons, BETWEEN and IN lists, of values and of rows.

use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{Expr, Operator, lit};
use datafusion::sql::sqlparser::ast;
use skipstone_exact::Typed;

use crate::bind::Binder;
use crate::bind::scope::Scope;
use crate::plan::{all, any};
use crate::types::{compare, in_list};

/// The `x` of `x COLLATE NOCASE`.
pub(in crate::bind) fn without_case(sql: &ast::Expr) -> Option<&ast::Expr> {
    let ast::Expr::Collate { expr, collation } = sql else { return None };
    collation.to_string().eq_ignore_ascii_case("nocase").then_some(expr)
}

impl Binder<'_> {
    pub(super) fn comparison(
        &mut self,
        left: &ast::Expr,
        op: Operator,
        right: &ast::Expr,
        scope: &Scope,
    ) -> Result<Expr> {
        if let (ast::Expr::Tuple(left), ast::Expr::Tuple(right)) = (left, right) {
            let left = self.exprs(left, scope)?;
            let right = self.exprs(right, scope)?;
            return self.compare_rows(&left, op, &right);
        }
        let caseless = [left, right].map(without_case);
        if caseless.iter().any(Option::is_some) {
            let left = self.call_with("lower", [caseless[0].unwrap_or(left)], scope)?;
            let right = self.call_with("lower", [caseless[1].unwrap_or(right)], scope)?;
            return self.compare(left, op, right);
        }
        let left = self.expr(left, scope)?;
        let right = self.expr(right, scope)?;
        self.compare(left, op, right)
    }

    /// A constant such as `now() - INTERVAL '1 day'` is worked out first, so that it meets the
    /// other side as a literal does.
    pub(super) fn compare(&mut self, left: Typed, op: Operator, right: Typed) -> Result<Expr> {
        if left.data_type == right.data_type {
            return compare(left, op, right);
        }
        compare(self.fold(left), op, self.fold(right))
    }

    pub(super) fn between(
        &mut self,
        value: &ast::Expr,
        low: &ast::Expr,
        high: &ast::Expr,
        scope: &Scope,
    ) -> Result<Expr> {
        if matches!(value, ast::Expr::Tuple(_)) {
            let above = self.comparison(value, Operator::GtEq, low, scope)?;
            return Ok(above.and(self.comparison(value, Operator::LtEq, high, scope)?));
        }
        let value = self.expr(value, scope)?;
        let low = self.expr(low, scope)?;
        let high = self.expr(high, scope)?;
        let again = self.copy(&value)?;
        Ok(self.compare(again, Operator::GtEq, low)?.and(self.compare(
            value,
            Operator::LtEq,
            high,
        )?))
    }

    pub(super) fn in_list(
        &mut self,
        operand: &ast::Expr,
        items: &[ast::Expr],
        scope: &Scope,
    ) -> Result<Expr> {
        let rows = items
            .iter()
            .map(|item| if let ast::Expr::Tuple(row) = item { Some(row) } else { None });
        if let ast::Expr::Tuple(operands) = operand
            && let Some(rows) = rows.collect::<Option<Vec<_>>>()
        {
            let operands = self.exprs(operands, scope)?;
            let mut tests = Vec::new();
            for row in rows {
                let row = self.exprs(row, scope)?;
                tests.push(self.compare_rows(&operands, Operator::Eq, &row)?);
            }
            return Ok(any(tests));
        }
        let operand = self.expr(operand, scope)?;
        let items = self.exprs(items, scope)?.into_iter().map(|item| self.fold(item)).collect();
        in_list(self.fold(operand), items, |operand| self.copy(operand))
    }

    /// Rows compare as structs do: field by field, with NULL equal to itself and above all else.
    fn compare_rows(&mut self, left: &[Typed], op: Operator, right: &[Typed]) -> Result<Expr> {
        if left.len() != right.len() {
            return plan_err!(
                "cannot compare a row of {} value(s) with one of {}",
                left.len(),
                right.len()
            );
        }
        let mut same = Vec::new();
        for (left, right) in left.iter().zip(right) {
            same.push(self.compare_copies(left, Operator::IsNotDistinctFrom, right)?);
        }
        let (strict, low, high) = match op {
            Operator::Eq | Operator::IsNotDistinctFrom => return Ok(all(same)),
            Operator::NotEq | Operator::IsDistinctFrom => return Ok(!all(same)),
            Operator::Lt | Operator::LtEq => (op == Operator::Lt, left, right),
            _ => (op == Operator::Gt, right, left),
        };
        let mut rest = lit(!strict);
        for ((low, high), same) in low.iter().zip(high).zip(same).rev() {
            let below_null =
                self.copy(low)?.expr.is_not_null().and(self.copy(high)?.expr.is_null());
            let below = self.compare_copies(low, Operator::Lt, high)?.is_true().or(below_null);
            rest = below.or(same.and(rest));
        }
        Ok(rest)
    }

    pub(super) fn compare_copies(
        &mut self,
        left: &Typed,
        op: Operator,
        right: &Typed,
    ) -> Result<Expr> {
        let left = self.copy(left)?;
        let right = self.copy(right)?;
        self.compare(left, op, right)
    }
}
