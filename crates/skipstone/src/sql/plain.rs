//! Turns the plainest statements into the plans that DataFusion would make of them.
//!
//! Its planner looks for windows, aliases and unnesting in every query, which takes longer than
//! reading a row. Expressions still go through it, and so does any statement that fails here.

use std::sync::{Arc, LazyLock};

use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, TableReference};
use datafusion::logical_expr::{
    Aggregate, Expr, Filter, LogicalPlan, LogicalPlanBuilder, Projection,
};
use datafusion::sql::planner::SqlToRel;
use datafusion::sql::sqlparser::ast::{self, SelectItem, SetExpr};

use super::{Planner, TABLE};

/// `SELECT * FROM t`, as the parser gives it.
fn bare() -> Option<&'static ast::Query> {
    static BARE: LazyLock<Option<Box<ast::Query>>> =
        LazyLock::new(|| match super::Parsed::new("SELECT * FROM t").ok()?.statement {
            ast::Statement::Query(query) => Some(query),
            _ => None,
        });
    BARE.as_deref()
}

impl Planner {
    /// For `SELECT ... FROM t WHERE ...`, of columns or of aggregates, with any LIMIT.
    pub(super) fn plain(&self, statement: &mut ast::Statement) -> Option<LogicalPlan> {
        let (ast::Statement::Query(query), bare) = (statement, bare()?) else { return None };
        let SetExpr::Select(select) = &mut *query.body else { return None };
        // What is left without these parts must be the bare statement.
        let items =
            std::mem::replace(&mut select.projection, bare.body.as_select()?.projection.clone());
        let (filter, limit) = (select.selection.take(), query.limit_clause.take());
        let plan = (**query == *bare)
            .then(|| self.plain_plan(&items, filter.as_ref(), limit.as_ref()))
            .flatten();
        query.limit_clause = limit;
        if let SetExpr::Select(select) = &mut *query.body {
            (select.projection, select.selection) = (items, filter);
        }
        plan
    }

    fn plain_plan(
        &self,
        items: &[SelectItem],
        filter: Option<&ast::Expr>,
        limit: Option<&ast::LimitClause>,
    ) -> Option<LogicalPlan> {
        let source = self.source(self.find(&TableReference::bare(TABLE)).ok()?, false).ok()?;
        let mut plan = LogicalPlanBuilder::scan(TABLE, source, None).ok()?.build().ok()?;
        let schema = plan.schema().clone();
        if let Some(filter) = filter {
            let filter = self.plain_expr(filter, &schema).filter(is_row_wise)?;
            plan = LogicalPlan::Filter(Filter::try_new(filter, Arc::new(plan)).ok()?);
        }
        if items != bare()?.body.as_select()?.projection {
            let expr = |item: &SelectItem| match item {
                SelectItem::UnnamedExpr(expr) => self.plain_expr(expr, &schema),
                _ => None,
            };
            plan = select(items.iter().map(expr).collect::<Option<_>>()?, plan)?;
        }
        let rows = match limit {
            None => return Some(plan),
            Some(ast::LimitClause::LimitOffset {
                limit: Some(ast::Expr::Value(rows)),
                offset: None,
                limit_by,
            }) if limit_by.is_empty() => rows,
            Some(_) => return None,
        };
        let ast::Value::Number(rows, false) = &rows.value else { return None };
        let rows = usize::try_from(rows.parse::<i64>().ok()?).ok()?;
        LogicalPlanBuilder::new(plan).limit(0, Some(rows)).ok()?.build().ok()
    }

    fn plain_expr(&self, expr: &ast::Expr, schema: &DFSchema) -> Option<Expr> {
        SqlToRel::new(self).sql_to_expr(expr.clone(), schema, &mut self.parameters.context()).ok()
    }
}

/// Whether it needs no more than one row of the table, whose columns it names in full.
fn is_row_wise(expr: &Expr) -> bool {
    use Expr::*;
    let is_other = |expr: &Expr| {
        Ok(match expr {
            Column(column) => column.relation.is_none(),
            Literal(..) | Placeholder(_) | BinaryExpr(_) | Not(_) | Negative(_) | Between(_)
            | InList(_) | Like(_) | IsNull(_) | IsNotNull(_) | Cast(_) | ScalarFunction(_) => false,
            _ => true,
        })
    };
    expr.exists(is_other).is_ok_and(|found| !found)
}

/// Different columns of `input`, or different aggregates of it.
fn select(mut exprs: Vec<Expr>, mut input: LogicalPlan) -> Option<LogicalPlan> {
    if exprs.is_empty()
        || exprs.len() > 16
        || (1..exprs.len()).any(|nth| exprs[..nth].contains(&exprs[nth]))
    {
        return None;
    }
    if !exprs.iter().all(|expr| matches!(expr, Expr::Column(_)) && is_row_wise(expr)) {
        let (calls, names): (Vec<_>, Vec<_>) = exprs
            .into_iter()
            .map(|expr| match expr {
                Expr::Alias(alias) => (*alias.expr, Some(alias.name)),
                expr => (expr, None),
            })
            .unzip();
        let is_call = |call: &Expr| {
            super::direct::is_plain_call(call)
                && call.column_refs().iter().all(|column| column.relation.is_some())
        };
        calls.iter().all(is_call).then_some(())?;
        input =
            LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(input), Vec::new(), calls).ok()?);
        let output = |(column, name): (_, Option<String>)| {
            name.into_iter().fold(Expr::Column(column), Expr::alias)
        };
        exprs = input.schema().columns().into_iter().zip(names).map(output).collect();
    }
    Projection::try_new(exprs, Arc::new(input)).ok().map(LogicalPlan::Projection)
}
