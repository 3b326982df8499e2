//! Pipe syntax, as in `FROM t |> WHERE x > 1 |> SELECT y`. Each step is a SELECT over the last.

use datafusion::common::Result;
use datafusion::sql::sqlparser::ast::{
    self, ExprWithAlias, ExprWithAliasAndOrderBy, GroupByExpr, OrderByKind, OrderByOptions,
    PipeOperator, SelectItem, SetOperator, SetQuantifier,
};

use super::scope::Scope;
use super::select::Clauses;
use super::{Binder, Relation, identifier};
use crate::error::{quote, refuse};

impl Binder<'_> {
    pub(super) fn pipe(
        &mut self,
        rows: Relation,
        step: &PipeOperator,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        let all = Clauses::default();
        match step {
            PipeOperator::Where { expr } => {
                self.select_from(rows, Clauses { filter: Some(expr), ..all }, outer)
            }
            PipeOperator::Select { exprs } => {
                self.select_from(rows, Clauses { items: Some(exprs), ..all }, outer)
            }
            PipeOperator::Extend { exprs } => {
                let items = [&[SelectItem::Wildcard(Default::default())], &exprs[..]].concat();
                self.select_from(rows, Clauses { items: Some(&items), ..all }, outer)
            }
            PipeOperator::OrderBy { exprs } => {
                let keys = ast::OrderBy {
                    kind: OrderByKind::Expressions(exprs.clone()),
                    interpolate: None,
                };
                self.select_from(rows, Clauses { order_by: Some(&keys), ..all }, outer)
            }
            PipeOperator::Aggregate { full_table_exprs, group_by_expr } => {
                let items: Vec<_> = group_by_expr
                    .iter()
                    .chain(full_table_exprs)
                    .map(select_item)
                    .collect::<Result<_>>()?;
                let keys = group_by_expr.iter().map(|key| key.expr.expr.clone()).collect();
                let keys = GroupByExpr::Expressions(keys, Vec::new());
                self.select_from(
                    rows,
                    Clauses { items: Some(&items), group_by: Some(&keys), ..all },
                    outer,
                )
            }
            PipeOperator::Limit { expr, offset } => {
                let skip = offset.as_ref().map(|sql| self.row_count(sql, "OFFSET")).transpose()?;
                rows.limit(skip.flatten().unwrap_or(0), self.row_count(expr, "LIMIT")?)
            }
            PipeOperator::As { alias } => Ok(rows.called(&identifier(alias))),
            PipeOperator::Join(join) => self.join(rows, join, outer),
            PipeOperator::Union { set_quantifier, queries } => {
                self.pipe_sets(rows, SetOperator::Union, *set_quantifier, queries, outer)
            }
            PipeOperator::Intersect { set_quantifier, queries } => {
                self.pipe_sets(rows, SetOperator::Intersect, *set_quantifier, queries, outer)
            }
            PipeOperator::Except { set_quantifier, queries } => {
                self.pipe_sets(rows, SetOperator::Except, *set_quantifier, queries, outer)
            }
            PipeOperator::Set { .. }
            | PipeOperator::Drop { .. }
            | PipeOperator::TableSample { .. }
            | PipeOperator::Rename { .. }
            | PipeOperator::Call { .. }
            | PipeOperator::Pivot { .. }
            | PipeOperator::Unpivot { .. } => refuse(format_args!("the step {}", quote(step))),
        }
    }

    fn pipe_sets(
        &mut self,
        mut rows: Relation,
        op: SetOperator,
        quantifier: SetQuantifier,
        queries: &[ast::Query],
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        for query in queries {
            let other = self.query(query, outer)?;
            rows = self.set_operation(rows, op, quantifier, other)?;
        }
        Ok(rows)
    }
}

fn select_item(item: &ExprWithAliasAndOrderBy) -> Result<SelectItem> {
    let ExprWithAliasAndOrderBy {
        expr: ExprWithAlias { expr, alias },
        order_by: OrderByOptions { sort: None, nulls_first: None },
    } = item.clone()
    else {
        return refuse("an order inside AGGREGATE");
    };
    Ok(match alias {
        Some(alias) => SelectItem::ExprWithAlias { expr, alias },
        None => SelectItem::UnnamedExpr(expr),
    })
}
