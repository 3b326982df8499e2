//! FROM, and each kind of table in it.

use datafusion::common::Result;
use datafusion::logical_expr::JoinType;
use datafusion::sql::sqlparser::ast::{
    self, FunctionArg, FunctionArgExpr, JoinConstraint, TableFactor, TableFunctionArgs,
    TableWithJoins,
};

use super::sample::has_seed;
use super::scope::{Scope, simple_name};
use super::{Binder, Relation, identifier, table_name};
use crate::error::{quote, refuse, refuse_any};
use crate::parse::shorthand::USING_SAMPLE;

impl Binder<'_> {
    /// Each table may refer to those before it, with or without the word LATERAL.
    pub(super) fn from(
        &mut self,
        tables: &[TableWithJoins],
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        let Some((first, rest)) = tables.split_first() else { return Ok(Relation::one_row()) };
        if let TableFactor::Table { name, sample: Some(sample), .. } = &first.relation
            && simple_name(name, "a table").is_ok_and(|name| identifier(name) == USING_SAMPLE)
        {
            // A seed draws by addresses where it can.
            if let [TableWithJoins { relation, joins }] = rest
                && joins.is_empty()
                && let mut table @ TableFactor::Table { sample: None, .. } = relation.clone()
            {
                if let TableFactor::Table { sample: own, .. } = &mut table {
                    *own = Some(sample.clone());
                }
                return self.table_factor(&table, outer);
            }
            let rows = self.from(rest, outer)?;
            return self.sample(rows, Some(sample));
        }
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
                ])?;
                let has_settings =
                    matches!(args, Some(TableFunctionArgs { args: _, settings: Some(_) }));
                refuse_any(&[("SETTINGS", has_settings)])?;
                let args = args.as_ref().map(|it| &it.args[..]);
                let rows =
                    match self.table(name, args, alias.as_ref(), has_seed(sample.as_ref()))? {
                        Some(_) if *with_ordinality => return refuse("WITH ORDINALITY on a table"),
                        Some(rows) => rows,
                        None => self.table_function(
                            &table_name(name)?,
                            &arguments(args.unwrap_or_default())?,
                            *with_ordinality,
                            alias.as_ref(),
                            outer,
                        )?,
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
            TableFactor::Pivot {
                table,
                aggregate_functions,
                value_column,
                value_source,
                default_on_null,
                alias,
            } => {
                refuse_any(&[("DEFAULT ON NULL", default_on_null.is_some())])?;
                let rows = self.table_factor(table, outer)?;
                self.standard_pivot(rows, aggregate_functions, value_column, value_source)?
                    .aliased(alias.as_ref())
            }
            TableFactor::Unpivot { table, value, name, columns, null_inclusion, alias } => {
                let rows = self.table_factor(table, outer)?;
                let keeps_nulls = *null_inclusion == Some(ast::NullInclusion::IncludeNulls);
                self.standard_unpivot(rows, columns, name, value, keeps_nulls)?
                    .aliased(alias.as_ref())
            }
            TableFactor::UnpivotExpr { .. } => refuse("UNPIVOT of a value"),
            TableFactor::TableFunction { .. } => refuse("TABLE(...)"),
            TableFactor::JsonTable { .. } | TableFactor::OpenJsonTable { .. } => {
                refuse("a JSON table")
            }
            TableFactor::MatchRecognize { .. } => refuse("MATCH_RECOGNIZE"),
            TableFactor::XmlTable { .. } => refuse("XMLTABLE"),
            TableFactor::SemanticView { .. } => refuse("SEMANTIC_VIEW"),
        }
    }

    /// `None` if it is a call of a table function.
    fn table(
        &mut self,
        name: &ast::ObjectName,
        arguments: Option<&[FunctionArg]>,
        alias: Option<&ast::TableAlias>,
        wants_address: bool,
    ) -> Result<Option<Relation>> {
        if arguments.is_none()
            && let Ok(name) = simple_name(name, "a table")
            && let Some(rows) = self.cte(name)?
        {
            return rows.aliased(alias).map(Some);
        }
        let Some(reference) = self.reference(name, arguments)? else { return Ok(None) };
        let rows =
            self.referenced_rows(&reference, alias.map(|alias| &alias.name), wants_address)?;
        rows.aliased(alias).map(Some)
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
