//! Whole statements, and the parts that changes and scanners are built from.

use super::relation::NamedColumn;
use datafusion::common::Result;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::{JoinType, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{
    self, DescribeAlias, ShowStatementIn, ShowStatementOptions, Statement,
};
use skipstone_exact::Typed;

use super::expr::forbid_calls;
use super::scope::{Scope, simple_name};
use super::{Binder, Relation, identifier};
use crate::parse::unknown_statement;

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
                let name = identifier(simple_name(table_name, "a table")?);
                LogicalPlanBuilder::describe(self.catalog.table(&name)?.schema())?.build()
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
