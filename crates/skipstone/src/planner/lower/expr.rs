//! Expressions: each is compiled for its own columns alone, so a wide table costs it nothing.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, Result};
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::physical_planning_context::{
    PhysicalPlanningContext, ScalarSubqueryResults, SubqueryIndex,
};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{self as logical, Expr, LogicalPlan};
use datafusion::physical_expr::create_physical_expr;

use super::{Lowering, nullable};
use crate::expr::TableExpr;
use crate::operator::{Input, Plan, Subquery, WithSubqueries};
use crate::pipeline::Output;

/// In a schema with more columns, a map finds one faster than a search does.
const FEW_COLUMNS: usize = 32;

/// Finds the columns of a schema.
pub(super) struct Columns<'a> {
    schema: &'a DFSchema,
    by_name: OnceCell<HashMap<&'a str, Vec<usize>>>,
}

impl<'a> Columns<'a> {
    pub(super) fn of(schema: &'a DFSchema) -> Self {
        Self { schema, by_name: OnceCell::new() }
    }

    pub(super) fn place(&self, column: &Column) -> Result<usize> {
        if self.schema.fields().len() > FEW_COLUMNS {
            let by_name = self.by_name.get_or_init(|| {
                let mut by_name = HashMap::<_, Vec<_>>::new();
                for (place, field) in self.schema.fields().iter().enumerate() {
                    by_name.entry(field.name().as_str()).or_default().push(place);
                }
                by_name
            });
            let is_it =
                |&&place: &&usize| self.schema.qualified_field(place).0 == column.relation.as_ref();
            if let Some(&place) =
                by_name.get(column.name.as_str()).into_iter().flatten().find(is_it)
            {
                return Ok(place);
            }
        }
        self.schema.index_of_column(column)
    }

    /// The columns that `exprs` read.
    pub(super) fn read_by<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Needed> {
        let columns = exprs.into_iter().flat_map(Expr::column_refs);
        Ok(Needed::new(columns.map(|column| self.place(column)).collect::<Result<_>>()?))
    }

    /// The schema with only those `columns`.
    pub(super) fn narrowed(&self, columns: &[usize]) -> Result<DFSchema> {
        let field = |&column: &usize| {
            let (table, field) = self.schema.qualified_field(column);
            (table.cloned(), field.clone())
        };
        DFSchema::new_with_metadata(
            columns.iter().map(field).collect(),
            HashMap::<String, String>::new(),
        )
    }
}

/// The columns that are asked of an input, ascending.
pub(super) struct Needed(Vec<usize>);

impl Needed {
    pub(super) fn new(mut columns: Vec<usize>) -> Self {
        columns.sort_unstable();
        columns.dedup();
        Self(columns)
    }

    /// `columns`, and those that `exprs` read.
    pub(super) fn with<'e>(
        columns: &[usize],
        exprs: impl IntoIterator<Item = &'e TableExpr>,
    ) -> Self {
        let read = exprs.into_iter().flat_map(|expr| &expr.columns);
        Self::new(columns.iter().chain(read).copied().collect())
    }

    /// Where the input will have `column`.
    pub(super) fn place(&self, column: usize) -> usize {
        self.0.partition_point(|&other| other < column)
    }

    pub(super) fn places(&self, columns: &[usize]) -> Vec<usize> {
        columns.iter().map(|&column| self.place(column)).collect()
    }

    pub(super) fn moved(&self, expr: &TableExpr) -> TableExpr {
        expr.renumbered(|column| self.place(column))
    }
}

impl Deref for Needed {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.0
    }
}

/// The subqueries that stand for values in one query. Equal ones run once.
#[derive(Default)]
pub(super) struct Subqueries(Vec<(logical::Subquery, Subquery)>);

/// The column that `expr` is, under any name.
pub(super) fn bare_column(mut expr: &Expr) -> Option<&Column> {
    while let Expr::Alias(alias) = expr {
        expr = &alias.expr;
    }
    expr.try_as_col()
}

impl<'a> Lowering<'a> {
    /// As [`Self::lower`], for a plan that runs its own subqueries first.
    pub(super) fn query(&mut self, plan: &LogicalPlan, needed: &[usize]) -> Result<Plan> {
        let of_outer = std::mem::take(&mut self.subqueries);
        let main = self.lower(plan, needed)?;
        let own = std::mem::replace(&mut self.subqueries, of_outer).0;
        if own.is_empty() {
            return Ok(main);
        }
        Ok(Arc::new(WithSubqueries::new(own.into_iter().map(|(_, it)| it).collect(), main)))
    }

    pub(super) fn props(&self) -> &'a ExecutionProps {
        self.planner.timeless.execution_props()
    }

    /// Lowers the subqueries of `expr`, and says where it will find their values.
    pub(super) fn subqueries_of(&mut self, expr: &Expr) -> Result<PhysicalPlanningContext> {
        let mut found = Vec::new();
        expr.apply(|part| {
            if let Expr::ScalarSubquery(subquery) = part
                && !found.contains(subquery)
            {
                found.push(subquery.clone());
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        let results = ScalarSubqueryResults::new(found.len());
        let indexes = found.into_iter().zip((0..).map(SubqueryIndex::new));
        let indexes: Vec<_> = indexes.collect();
        for (subquery, index) in &indexes {
            let known = self.subqueries.0.iter().position(|(other, _)| other == subquery);
            let nth = known.unwrap_or(self.subqueries.0.len());
            if known.is_none() {
                let plan = &subquery.subquery;
                let rows =
                    Input { plan: self.query(plan, &[0])?, schema: nullable(plan.schema(), &[0]) };
                self.subqueries.0.push((subquery.clone(), Subquery { rows, slots: Vec::new() }));
            }
            self.subqueries.0[nth].1.slots.push((results.clone(), *index));
        }
        Ok(PhysicalPlanningContext::new(indexes.into_iter().collect(), results))
    }

    /// The columns of the result have their places among `columns`.
    pub(super) fn compile(&mut self, expr: &Expr, columns: &Columns) -> Result<TableExpr> {
        let read = columns.read_by([expr])?;
        let schema = columns.narrowed(&read)?;
        let expr = skipstone_sql::ungrouped(expr.clone())?;
        let expr = create_physical_expr(&expr, &schema, self.props(), &self.subqueries_of(&expr)?)?;
        Ok(TableExpr { columns: read.0, schema: schema.inner().clone(), expr })
    }

    pub(super) fn compile_all<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        columns: &Columns,
    ) -> Result<Vec<TableExpr>> {
        exprs.into_iter().map(|expr| self.compile(expr, columns)).collect()
    }

    pub(super) fn conjuncts(
        &mut self,
        filters: &[&Expr],
        columns: &Columns,
    ) -> Result<Vec<TableExpr>> {
        self.compile_all(filters.iter().flat_map(|filter| split_conjunction(filter)), columns)
    }

    pub(super) fn output(&mut self, expr: &Expr, columns: &Columns) -> Result<Output> {
        match bare_column(expr) {
            Some(column) => columns.place(column).map(Output::Column),
            None => self.compile(expr, columns).map(Output::Computed),
        }
    }
}
