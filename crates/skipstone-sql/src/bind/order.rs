//! ORDER BY, LIMIT, OFFSET and FETCH.

use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::{SortExpr, lit};
use datafusion::sql::sqlparser::ast::{
    self, Fetch, LimitClause, Offset, OrderByExpr, OrderByKind, OrderByOptions, OrderBySort, Value,
};
use skipstone_exact::Typed;

use super::expr::without_case;
use super::scope::{Scope, named};
use super::{Binder, Relation};
use crate::error::{refuse, refuse_any};
use crate::plan;
use crate::types::sort_key;

impl Binder<'_> {
    /// The keys for the select list of `scope`.
    pub(super) fn order_by(&mut self, sql: &ast::OrderBy, scope: &Scope) -> Result<Vec<SortExpr>> {
        let ast::OrderBy { kind, interpolate } = sql;
        refuse_any(&[("INTERPOLATE", interpolate.is_some())])?;
        let mut keys = Vec::new();
        match kind {
            OrderByKind::All(options) => {
                for output in scope.aliases {
                    keys.extend(sorted(output.value.clone(), options)?);
                }
            }
            OrderByKind::Expressions(exprs) => {
                for OrderByExpr { expr, options, with_fill } in exprs {
                    refuse_any(&[("WITH FILL", with_fill.is_some())])?;
                    let caseless = without_case(expr);
                    let mut key =
                        self.output_or_expr(caseless.unwrap_or(expr), scope, "ORDER BY")?;
                    if caseless.is_some() {
                        key = self.call("lower", vec![key])?;
                    }
                    keys.extend(sorted(key, options)?);
                }
            }
        }
        Ok(keys)
    }

    /// The values and directions of an ORDER BY in a call or a window, where a number is a number.
    pub(super) fn inner_order_by<'s>(
        &mut self,
        keys: &'s [OrderByExpr],
        scope: &Scope,
    ) -> Result<Vec<(Typed, &'s OrderByOptions)>> {
        let mut values = Vec::new();
        for OrderByExpr { expr, options, with_fill } in keys {
            refuse_any(&[("WITH FILL", with_fill.is_some())])?;
            values.push((self.expr(expr, scope)?, options));
        }
        Ok(values)
    }

    /// A name alone means an output before it means a column, and a number is an output's place.
    pub(super) fn output_or_expr(
        &mut self,
        sql: &ast::Expr,
        scope: &Scope,
        clause: &str,
    ) -> Result<Typed> {
        match sql {
            ast::Expr::Nested(inner) => self.output_or_expr(inner, scope, clause),
            ast::Expr::Identifier(name) => {
                match &named(name, scope.aliases, |output| &output.name)[..] {
                    [] => self.expr(sql, scope),
                    [first, rest @ ..] if rest.iter().all(|other| other.value == first.value) => {
                        self.copy(&first.value)
                    }
                    _ => plan_err!(
                        "`{name}` in {clause} is the name of several outputs; give its place"
                    ),
                }
            }
            _ => self.place_or_expr(sql, scope, clause),
        }
    }

    pub(super) fn place_or_expr(
        &mut self,
        sql: &ast::Expr,
        scope: &Scope,
        clause: &str,
    ) -> Result<Typed> {
        if let ast::Expr::UnaryOp { op: ast::UnaryOperator::Minus, expr } = sql
            && matches!(&**expr, ast::Expr::Value(literal) if matches!(literal.value, Value::Number(..)))
        {
            return plan_err!("{clause} {sql} is not a place in the select list");
        }
        let ast::Expr::Value(literal) = sql else { return self.expr(sql, scope) };
        match &literal.value {
            Value::Number(digits, _) => {
                let place = digits.parse::<usize>().ok().and_then(|nth| nth.checked_sub(1));
                match place.and_then(|place| scope.aliases.get(place)) {
                    Some(output) => self.copy(&output.value),
                    None => plan_err!(
                        "{clause} {digits} is not a place in the select list, which has {} column(s)",
                        scope.aliases.len()
                    ),
                }
            }
            Value::SingleQuotedString(_) if clause != "GROUP BY" => {
                plan_err!("{clause} {sql} is by a constant; a column's name takes double quotes")
            }
            _ => self.expr(sql, scope),
        }
    }

    pub(super) fn limit(
        &mut self,
        rows: Relation,
        limit: Option<&LimitClause>,
        fetch: Option<&Fetch>,
    ) -> Result<Relation> {
        let (count, offset) = match limit {
            None => (None, None),
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) => {
                refuse_any(&[("LIMIT BY", !limit_by.is_empty())])?;
                (limit.as_ref(), offset.as_ref().map(|Offset { value, rows: _ }| value))
            }
        };
        let skip =
            offset.map(|sql| self.row_count(sql, "OFFSET")).transpose()?.flatten().unwrap_or(0);
        let Some(Fetch { with_ties, percent, quantity }) = fetch else {
            let count = count.map(|sql| self.row_count(sql, "LIMIT")).transpose()?;
            return rows.limit(skip, count.flatten());
        };
        refuse_any(&[("FETCH beside LIMIT", count.is_some()), ("FETCH of a PERCENT", *percent)])?;
        let count = match quantity {
            Some(sql) => self.row_count(sql, "FETCH")?,
            None => Some(1),
        };
        match count {
            Some(count @ 1..) if *with_ties => {
                self.with_ties(rows, skip + count)?.limit(skip, None)
            }
            _ => rows.limit(skip, count),
        }
    }

    /// The first `count` rows, and those that tie with the last.
    fn with_ties(&mut self, rows: Relation, count: usize) -> Result<Relation> {
        if rows.order.is_empty() {
            return plan_err!("WITH TIES needs an ORDER BY");
        }
        let (call, rank) = self.plans.named(plan::rank(rows.order.clone()), "rank");
        let ranked = plan::window(rows.plan, vec![call])?;
        let plan = plan::filter(ranked, vec![lit(count as u64).gt_eq(rank.into())])?;
        Ok(Relation { plan, is_sorted: false, ..rows })
    }

    /// `None` for NULL, which is no limit.
    pub(super) fn row_count(&mut self, sql: &ast::Expr, what: &str) -> Result<Option<usize>> {
        match self.constant(sql, &DataType::Int64, what)? {
            ScalarValue::Int64(Some(..0)) => plan_err!("{what} cannot be negative"),
            ScalarValue::Int64(Some(count)) => Ok(Some(count as usize)),
            _ => Ok(None),
        }
    }
}

/// NULL is the greatest value, unless `options` say otherwise.
pub(super) fn sorted(value: Typed, options: &OrderByOptions) -> Result<Vec<SortExpr>> {
    let OrderByOptions { sort, nulls_first } = options;
    let is_ascending = match sort {
        None | Some(OrderBySort::Asc) => true,
        Some(OrderBySort::Desc) => false,
        Some(OrderBySort::Using(_)) => return refuse("ORDER BY with USING"),
    };
    let nulls_first = nulls_first.unwrap_or(!is_ascending);
    let Typed { expr, data_type } = sort_key(value)?;
    // Arrow would move the NULLs inside a list or a struct too.
    if data_type.is_nested() && nulls_first == is_ascending {
        let by_null = expr.clone().is_null().sort(!nulls_first, false);
        return Ok(vec![by_null, expr.sort(is_ascending, !is_ascending)]);
    }
    Ok(vec![expr.sort(is_ascending, nulls_first)])
}
