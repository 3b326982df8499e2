//! Whole statements, and the parts that changes and scanners are built from.

use super::relation::NamedColumn;
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, lit};
use datafusion::logical_expr::{JoinType, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{
    self, DescribeAlias, ShowStatementIn, ShowStatementOptions, Statement,
};
use skipstone_exact::Typed;

use super::expr::forbid_calls;
use super::scope::Scope;
use super::{Binder, Found, Output, Relation};
use crate::parse::unknown_statement;
use crate::plan;

impl Binder<'_> {
    /// Plans a statement that only reads.
    pub fn statement(&mut self, statement: &Statement) -> Result<LogicalPlan> {
        match statement {
            Statement::Query(query) => {
                let rows = self.query(query, None)?;
                self.finish(&rows, rows.outputs())
            }
            Statement::Explain {
                describe_alias: DescribeAlias::Describe | DescribeAlias::Desc,
                analyze: false,
                verbose: false,
                query_plan: false,
                estimate: false,
                statement,
                format: None,
                options: None,
            } => LogicalPlanBuilder::describe(self.statement(statement)?.schema().inner().clone())?
                .build(),
            Statement::ExplainTable {
                describe_alias: _,
                hive_format: None,
                has_table_keyword: _,
                table_name,
            }
            | Statement::ShowColumns {
                extended: false,
                full: false,
                show_options:
                    ShowStatementOptions {
                        show_in:
                            Some(ShowStatementIn {
                                clause: _,
                                parent_type: _,
                                parent_name: Some(table_name),
                            }),
                        starts_with: None,
                        limit: None,
                        limit_from: None,
                        filter_position: None,
                    },
            } => {
                let Some(reference) = self.reference(table_name, None)? else {
                    return unknown_statement();
                };
                let schema = match self.find(&reference, false)? {
                    Found::Rows(source) => source.schema(),
                    Found::Addressed(_) | Found::View(_) => {
                        let rows = self.referenced_rows(&reference, None, false)?;
                        self.finish(&rows, rows.outputs())?.schema().inner().clone()
                    }
                };
                LogicalPlanBuilder::describe(schema)?.build()
            }
            _ => unknown_statement(),
        }
    }

    /// The rows of `query`.
    pub fn rows(&mut self, query: &ast::Query) -> Result<Relation> {
        self.query(query, None)
    }

    /// The rows of a table or a subquery, as it would follow FROM.
    pub fn source(&mut self, source: &ast::TableFactor) -> Result<Relation> {
        self.table_factor(source, None)
    }

    /// The rows of `tables`, as they would follow FROM.
    pub fn sources(&mut self, tables: &[ast::TableWithJoins]) -> Result<Relation> {
        self.from(tables, None)
    }

    /// The values of a select list on each of `rows`.
    pub fn row_outputs(
        &mut self,
        items: &[ast::SelectItem],
        rows: &Relation,
    ) -> Result<Vec<Output>> {
        let outputs = self.select_list(items, &Scope::of(rows, None))?;
        outputs.iter().try_for_each(|it| forbid_calls(&it.value.expr, "a value of one row"))?;
        Ok(outputs)
    }

    /// Divides `rows` in those that are the first with their `keys`, in their order, and the others. A
    /// NULL equals no key.
    pub fn firsts_and_repeats(&mut self, rows: Relation, keys: Vec<Expr>) -> Result<[Relation; 2]> {
        let (numbered, place) = self.plans.number_rows(rows.plan, Vec::new(), Vec::new())?;
        let order = vec![place.sort(true, false)];
        let mut is_first = Vec::from_iter(keys.iter().cloned().map(Expr::is_null));
        let (numbered, nth) = self.plans.number_rows(numbered, keys, order.clone())?;
        is_first.push(nth.eq(lit(1_u64)));
        let is_first = plan::any(is_first);
        let repeats = plan::filter(numbered.clone(), vec![plan::not(is_first.clone())])?;
        let firsts = Relation::new(plan::filter(numbered, vec![is_first])?, rows.columns.clone());
        Ok([firsts.order_by(order), Relation::new(repeats, rows.columns)])
    }

    /// The value of `sql` on each of `rows`.
    pub fn value(&mut self, sql: &ast::Expr, rows: &Relation) -> Result<Typed> {
        let value = self.expr(sql, &Scope::of(rows, None))?;
        forbid_calls(&value.expr, "a value of one row")?;
        Ok(value)
    }

    /// Those of `rows` for which `sql` is TRUE.
    pub fn filter(&mut self, rows: Relation, sql: &ast::Expr) -> Result<Relation> {
        let predicate = self.row_condition(sql, &Scope::of(&rows, None), "a filter")?;
        Ok(Relation { plan: self.plans.filter(rows.plan, predicate)?, ..rows })
    }

    /// Those of `rows` for which `condition`, a value of their columns, is TRUE.
    pub fn filter_by(&mut self, rows: Relation, condition: Expr) -> Result<Relation> {
        Ok(Relation { plan: self.plans.filter(rows.plan, condition)?, ..rows })
    }

    /// `rows` with one more column, called `name`.
    pub fn with_column(
        &mut self,
        mut rows: Relation,
        name: &str,
        value: Typed,
    ) -> Result<Relation> {
        let (plan, mut columns) = self.plans.extend(rows.plan, vec![value.expr], name)?;
        rows.columns.push(NamedColumn::new(name.into(), columns.remove(0), value.data_type));
        Ok(Relation { plan, ..rows })
    }

    /// Those of `rows` for which `sql` is FALSE or NULL.
    pub fn filter_not(&mut self, rows: Relation, sql: &ast::Expr) -> Result<Relation> {
        self.filter(rows, &ast::Expr::IsNotTrue(Box::new(sql.clone())))
    }

    /// `left kind JOIN right ON on`.
    pub fn join_on(
        &mut self,
        left: Relation,
        right: Relation,
        kind: JoinType,
        on: &ast::Expr,
    ) -> Result<Relation> {
        self.join_relations(left, right, kind, &ast::JoinConstraint::On(on.clone()), None)
    }
}
