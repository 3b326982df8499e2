//! FROM, and each kind of table in it.

use datafusion::common::Result;
use datafusion::logical_expr::JoinType;
use datafusion::sql::sqlparser::ast::{
    self, FunctionArg, FunctionArgExpr, JoinConstraint, TableFactor, TableFunctionArgs,
    TableWithJoins,
};

use super::scope::{Scope, simple_name};
use super::{Binder, Relation, identifier};
use crate::error::{quote, refuse, refuse_any};

impl Binder<'_> {
    /// Each table may refer to those before it, with or without the word LATERAL.
    pub(super) fn from(
        &mut self,
        tables: &[TableWithJoins],
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        let Some((first, rest)) = tables.split_first() else { return Ok(Relation::one_row()) };
        let mut left = self.joined_tables(first, outer)?;
        for table in rest {
            let right = self.joined_tables(table, Some(&Scope::of(&left, outer)))?;
            left =
                self.join_relations(left, right, JoinType::Inner, &JoinConstraint::None, outer)?;
        }
        Ok(left)
    }

    fn joined_tables(
        &mut self,
        tables: &TableWithJoins,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        let TableWithJoins { relation, joins } = tables;
        let mut rows = self.table_factor(relation, outer)?;
        for join in joins {
            rows = self.join(rows, join, outer)?;
        }
        Ok(rows)
    }

    pub(super) fn table_factor(
        &mut self,
        factor: &TableFactor,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        match factor {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version,
                with_ordinality,
                partitions,
                json_path,
                sample,
                index_hints,
            } => {
                refuse_any(&[
                    ("a hint on a table", !with_hints.is_empty() || !index_hints.is_empty()),
                    ("a table's version in SQL", version.is_some()),
                    ("PARTITION on a table", !partitions.is_empty()),
                    ("a JSON path on a table", json_path.is_some()),
                    ("WITH ORDINALITY on a table", *with_ordinality && args.is_none()),
                ])?;
                let name = simple_name(name, "a table")?;
                let rows = match args {
                    Some(TableFunctionArgs { args, settings }) => {
                        refuse_any(&[("SETTINGS", settings.is_some())])?;
                        self.table_function(
                            &identifier(name),
                            &arguments(args)?,
                            *with_ordinality,
                            alias.as_ref(),
                            outer,
                        )?
                    }
                    None => self.table(name, alias.as_ref())?,
                };
                self.sample(rows, sample.as_ref())
            }
            TableFactor::Derived { lateral: _, subquery, alias, sample } => {
                let rows = self.query(subquery, outer)?.aliased(alias.as_ref())?;
                self.sample(rows, sample.as_ref())
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                self.joined_tables(table_with_joins, outer)?.aliased(alias.as_ref())
            }
            TableFactor::Function { lateral: _, name, args, with_ordinality, alias } => {
                let name = identifier(simple_name(name, "a function")?);
                self.table_function(
                    &name,
                    &arguments(args)?,
                    *with_ordinality,
                    alias.as_ref(),
                    outer,
                )
            }
            TableFactor::UNNEST {
                alias,
                array_exprs,
                with_offset,
                with_offset_alias,
                with_ordinality,
            } => {
                refuse_any(&[("WITH OFFSET", *with_offset || with_offset_alias.is_some())])?;
                self.table_function(
                    "unnest",
                    &Vec::from_iter(array_exprs),
                    *with_ordinality,
                    alias.as_ref(),
                    outer,
                )
            }
            TableFactor::Pivot { .. } => refuse("PIVOT"),
            TableFactor::Unpivot { .. } | TableFactor::UnpivotExpr { .. } => refuse("UNPIVOT"),
            TableFactor::TableFunction { .. } => refuse("TABLE(...)"),
            TableFactor::JsonTable { .. } | TableFactor::OpenJsonTable { .. } => {
                refuse("a JSON table")
            }
            TableFactor::MatchRecognize { .. } => refuse("MATCH_RECOGNIZE"),
            TableFactor::XmlTable { .. } => refuse("XMLTABLE"),
            TableFactor::SemanticView { .. } => refuse("SEMANTIC_VIEW"),
        }
    }

    fn table(&mut self, name: &ast::Ident, alias: Option<&ast::TableAlias>) -> Result<Relation> {
        if let Some(rows) = self.cte(name)? {
            return rows.aliased(alias);
        }
        let source = self.catalog.table(&identifier(name))?;
        self.scan(&identifier(alias.map_or(name, |alias| &alias.name)), source)?.aliased(alias)
    }
}

fn arguments(args: &[FunctionArg]) -> Result<Vec<&ast::Expr>> {
    let mut exprs = Vec::new();
    for arg in args {
        match arg {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => exprs.push(expr),
            other => {
                return refuse(format_args!("the argument {} of a table function", quote(other)));
            }
        }
    }
    Ok(exprs)
}
