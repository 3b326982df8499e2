//! PIVOT: an aggregate with a filter for each value.

use std::collections::HashSet;
use std::ops::ControlFlow;

use arrow::datatypes::DataType;
use datafusion::common::{Result, plan_err};
use datafusion::sql::sqlparser::ast::{
    self, BinaryOperator, CastKind, Expr, ExprWithAlias, GroupByExpr, Ident, PivotValueSource,
    SelectItem, Value, visit_expressions_mut,
};
use skipstone_exact::cast;

use super::scope::Scope;
use super::select::Clauses;
use super::select_list::sql_text;
use super::{Binder, Output, Relation, identifier};
use crate::error::{quote, refuse};
use crate::parse::past_limit;
use crate::{parse_expression, plan};

const MOST_COLUMNS: usize = 1000;

/// What columns are made for, with its values if they are listed.
struct Key {
    sql: Expr,
    values: Option<Vec<ExprWithAlias>>,
}

/// The rows that one column of the result is of.
#[derive(Clone)]
struct Cell {
    name: String,
    condition: Expr,
}

pub(super) fn column(name: &str) -> Expr {
    Expr::Identifier(Ident::with_quote('"', name))
}

fn joined(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    let [left, right] = [left, right].map(|side| Box::new(Expr::Nested(side.into())));
    Expr::BinaryOp { left, op, right }
}

/// What a column for `value` is called.
fn label(value: &Expr) -> String {
    match value {
        Expr::Tuple(parts) => Vec::from_iter(parts.iter().map(label)).join("_"),
        Expr::Value(literal) => {
            literal.value.clone().into_string().unwrap_or_else(|| literal.to_string())
        }
        other => other.to_string(),
    }
}

/// A name among the values stands for its text.
fn as_value(sql: &Expr) -> Expr {
    match sql {
        Expr::Identifier(name) => Expr::value(Value::SingleQuotedString(name.value.clone())),
        other => other.clone(),
    }
}

fn with_alias(item: &SelectItem) -> Result<ExprWithAlias> {
    match item {
        SelectItem::UnnamedExpr(expr) => Ok(ExprWithAlias { expr: expr.clone(), alias: None }),
        SelectItem::ExprWithAlias { expr, alias } => {
            Ok(ExprWithAlias { expr: expr.clone(), alias: Some(alias.clone()) })
        }
        other => refuse(format_args!("{} in PIVOT", quote(other))),
    }
}

impl Binder<'_> {
    /// `rows PIVOT (aggregates FOR keys IN (values))`.
    pub(super) fn standard_pivot(
        &mut self,
        rows: Relation,
        aggregates: &[ExprWithAlias],
        keys: &[Expr],
        values: &PivotValueSource,
    ) -> Result<Relation> {
        let values = match values {
            PivotValueSource::List(values) => Some(values.clone()),
            PivotValueSource::Any(order) if order.is_empty() => None,
            PivotValueSource::Any(_) => return refuse("an order of the values of PIVOT"),
            PivotValueSource::Subquery(_) => return refuse("a subquery for the values of PIVOT"),
        };
        let sql = if let [only] = keys { only.clone() } else { Expr::Tuple(keys.to_vec()) };
        self.pivot(rows, &[Key { sql, values }], aggregates, Vec::new())
    }

    /// `PIVOT rows ON on USING using GROUP BY groups`.
    pub(super) fn short_pivot(
        &mut self,
        rows: Relation,
        on: &[SelectItem],
        using: &[SelectItem],
        groups: &[SelectItem],
    ) -> Result<Relation> {
        let plain = |item: &SelectItem| match with_alias(item)? {
            ExprWithAlias { expr, alias: None } => Ok(expr),
            named => refuse(format_args!("the name in {}", quote(&named))),
        };
        let key = |item| {
            Ok(match plain(item)? {
                Expr::InList { expr, list, negated: false } => {
                    let values = list.into_iter().map(|expr| ExprWithAlias { expr, alias: None });
                    Key { sql: *expr, values: Some(values.collect()) }
                }
                sql => Key { sql, values: None },
            })
        };
        let keys: Vec<_> = on.iter().map(key).collect::<Result<_>>()?;
        let mut aggregates: Vec<_> = using.iter().map(with_alias).collect::<Result<_>>()?;
        if aggregates.is_empty() {
            aggregates.push(ExprWithAlias { expr: parse_expression("count(*)")?, alias: None });
        }
        self.pivot(rows, &keys, &aggregates, groups.iter().map(plain).collect::<Result<_>>()?)
    }

    /// Without `groups`, it groups by the columns that nothing else uses.
    fn pivot(
        &mut self,
        rows: Relation,
        keys: &[Key],
        aggregates: &[ExprWithAlias],
        mut groups: Vec<Expr>,
    ) -> Result<Relation> {
        if keys.is_empty() {
            return plan_err!("PIVOT needs ON, and the column whose values become columns");
        }
        let mut used = HashSet::new();
        for sql in keys.iter().map(|key| &key.sql).chain(aggregates.iter().map(|it| &it.expr)) {
            used.extend(
                self.expr(sql, &Scope::of(&rows, None))?.expr.column_refs().into_iter().cloned(),
            );
        }
        if groups.is_empty() {
            groups.extend(
                rows.visible().filter(|it| !used.contains(&it.column)).map(|it| column(&it.name)),
            );
        }
        let mut cells = self.cells(&rows, &keys[0])?;
        for key in &keys[1..] {
            let inner = self.cells(&rows, key)?;
            let both = |(outer, inner): (&Cell, &Cell)| Cell {
                name: format!("{}_{}", outer.name, inner.name),
                condition: joined(
                    outer.condition.clone(),
                    BinaryOperator::And,
                    inner.condition.clone(),
                ),
            };
            let pairs =
                cells.iter().flat_map(|outer| inner.iter().map(move |inner| (outer, inner)));
            cells = pairs.take(MOST_COLUMNS + 1).map(both).collect();
        }
        if cells.len() * aggregates.len() > MOST_COLUMNS {
            return past_limit(MOST_COLUMNS, "columns in a PIVOT");
        }
        let mut items = Vec::from_iter(groups.iter().cloned().map(SelectItem::UnnamedExpr));
        for Cell { name, condition } in &cells {
            for ExprWithAlias { expr, alias } in aggregates {
                let name = match alias {
                    Some(alias) => format!("{name}_{}", identifier(alias)),
                    None if aggregates.len() > 1 => format!("{name}_{}", sql_text(expr.clone())),
                    None => name.clone(),
                };
                let expr = self.filtered(expr.clone(), condition)?;
                items.push(SelectItem::ExprWithAlias { expr, alias: Ident::with_quote('"', name) });
            }
        }
        // By their places, since a new column may have the name of one of them.
        let places =
            (1..=groups.len()).map(|place| Expr::value(Value::Number(place.to_string(), false)));
        let group_by = GroupByExpr::Expressions(places.collect(), Vec::new());
        let clauses =
            Clauses { items: Some(&items), group_by: Some(&group_by), ..Clauses::default() };
        self.select_from(Relation::new(rows.plan, rows.columns), clauses, None)
    }

    fn cells(&mut self, rows: &Relation, Key { sql, values }: &Key) -> Result<Vec<Cell>> {
        if let Some(values) = values {
            let cell = |ExprWithAlias { expr, alias }: &ExprWithAlias| Cell {
                name: alias.as_ref().map_or_else(|| label(&as_value(expr)), identifier),
                condition: Expr::IsNotDistinctFrom(sql.clone().into(), as_value(expr).into()),
            };
            return Ok(values.iter().map(cell).collect());
        }
        let text = Expr::Cast {
            kind: CastKind::Cast,
            expr: sql.clone().into(),
            data_type: ast::DataType::Varchar(None),
            format: None,
        };
        let cell = |name: String| {
            let value = Expr::value(Value::SingleQuotedString(name.clone()));
            Cell { name, condition: joined(text.clone(), BinaryOperator::Eq, value) }
        };
        Ok(self.distinct_texts(rows, sql)?.into_iter().map(cell).collect())
    }

    /// Those of the values of `sql` that are not NULL, in order.
    fn distinct_texts(&mut self, rows: &Relation, sql: &Expr) -> Result<Vec<String>> {
        let value = cast(self.value(sql, rows)?, &DataType::Utf8)?;
        let rows = Relation::new(rows.plan.clone(), rows.columns.clone());
        let mut texts =
            self.computed(&rows, vec![Output { name: "text".into(), value }], "texts")?;
        let text = texts.columns[0].value().expr;
        texts.plan = plan::distinct(plan::filter(texts.plan, vec![text.clone().is_not_null()])?)?;
        let texts =
            texts.order_by(vec![text.sort(true, false)]).limit(0, Some(MOST_COLUMNS + 1))?;
        let plan = self.finish(&texts, texts.outputs())?;
        self.probes += 1;
        self.catalog.values(self.probes, plan)
    }

    /// `sql`, whose aggregates see only the rows that meet `condition`.
    fn filtered(&mut self, mut sql: Expr, condition: &Expr) -> Result<Expr> {
        let mut has_aggregate = false;
        let _ = visit_expressions_mut(&mut sql, |part| {
            if let Expr::Function(call) = part
                && (self.is_aggregate(&call.name.to_string().to_lowercase())
                    || !call.within_group.is_empty())
            {
                let own = call.filter.take();
                let both = |own: Box<Expr>| joined(*own, BinaryOperator::And, condition.clone());
                call.filter = Some(own.map_or_else(|| condition.clone(), both).into());
                has_aggregate = true;
            }
            ControlFlow::<()>::Continue(())
        });
        if !has_aggregate {
            return plan_err!("PIVOT needs an aggregate, and {} has none", quote(&sql));
        }
        Ok(sql)
    }
}
