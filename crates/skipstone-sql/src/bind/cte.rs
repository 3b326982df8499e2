//! WITH, recursive or not.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::catalog::cte_worktable::CteWorkTable;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, plan_err};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::sql::sqlparser::ast::{
    self, Ident, SetExpr, SetOperator, SetQuantifier, Visit, visit_relations,
};

use super::scope::{Scope, named};
use super::{Binder, Relation, identifier};
use crate::error::{refuse, refuse_any};

/// A node of a plan takes DataFusion as long as many of an expression.
const NODES_IN_A_PLAN_NODE: usize = 100;

pub(super) struct Cte {
    name: String,
    rows: Relation,
    /// Whether its next reader is its only one, and so may take its columns as they are.
    has_one_reader: Cell<bool>,
}

impl Binder<'_> {
    /// Brings the queries of `with`, which is that of `query`, into sight.
    pub(super) fn with(
        &mut self,
        with: &ast::With,
        query: &ast::Query,
        outer: Option<&Scope>,
    ) -> Result<()> {
        let ast::With { with_token: _, recursive, cte_tables } = with;
        let first = self.ctes.len();
        for ast::Cte { alias, query: own, from, materialized: _, closing_paren_token: _ } in
            cte_tables
        {
            refuse_any(&[("FROM after a WITH query", from.is_some())])?;
            let name = identifier(&alias.name);
            if self.ctes[first..].iter().any(|cte| cte.name == name) {
                return plan_err!("WITH has two queries called `{name}`");
            }
            let mut rows = if *recursive && mentions(&**own, &name) > 0 {
                self.recursive_query(own, alias, outer)?
            } else {
                self.query(own, outer)?.aliased(Some(alias))?
            };
            let has_one_reader = mentions(query, &name) <= 1;
            if !has_one_reader {
                rows.plan = self.plans.for_many_readers(rows.plan);
                rows.is_sorted = false;
            }
            self.ctes.push(Cte { name, rows, has_one_reader: has_one_reader.into() });
        }
        Ok(())
    }

    /// The rows of the WITH query called `name`, if one is in sight.
    pub(super) fn cte(&mut self, name: &Ident) -> Result<Option<Relation>> {
        let Some(cte) = named(name, &self.ctes, |cte| &cte.name).pop() else { return Ok(None) };
        let rows = cte.rows.clone();
        if cte.has_one_reader.take() {
            return Ok(Some(rows));
        }
        let mut nodes = 0;
        rows.plan.apply_with_subqueries(|_| {
            nodes += NODES_IN_A_PLAN_NODE;
            Ok(TreeNodeRecursion::Continue)
        })?;
        self.count_copied(nodes)?;
        self.with_new_names(rows).map(Some)
    }

    fn recursive_query(
        &mut self,
        query: &ast::Query,
        alias: &ast::TableAlias,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        let name = identifier(&alias.name);
        let SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right } =
            &*query.body
        else {
            return plan_err!("the recursive query `{name}` must be a UNION of a start and a step");
        };
        if !has_only_body(query) {
            return refuse("WITH, ORDER BY, LIMIT or any other clause around a recursive UNION");
        }
        let is_distinct = match set_quantifier {
            SetQuantifier::All => false,
            SetQuantifier::None | SetQuantifier::Distinct => true,
            SetQuantifier::ByName | SetQuantifier::AllByName | SetQuantifier::DistinctByName => {
                return refuse("BY NAME in a recursive query");
            }
        };
        if mentions(&**right, &name) > 1 {
            return refuse("a recursive query that reads itself twice");
        }

        // The start settles the types.
        let start = self.body(left, outer)?.aliased(Some(alias))?;
        let columns = self
            .new_columns(start.visible().map(|column| (&column.name, column.data_type.clone())));
        let fields = columns
            .iter()
            .map(|named| Field::new(&named.column.name, named.data_type.clone(), true));
        let table_name = self.plans.new_name(&name);
        let last_round =
            CteWorkTable::new(&table_name, Arc::new(Schema::new(fields.collect::<Vec<_>>())));
        let mut last_round = self.scan(&table_name, provider_as_source(Arc::new(last_round)))?;
        for (column, named) in last_round.columns.iter_mut().zip(&columns) {
            column.name = named.name.clone();
        }
        let rows = last_round.called(&name);
        self.ctes.push(Cte { rows, name: name.clone(), has_one_reader: false.into() });
        let step = self.body(right, outer)?;
        self.ctes.pop();

        let start = self.conform(&start, start.outputs(), &columns)?;
        let step = self.conform(&step, step.outputs(), &columns)?;
        let plan =
            LogicalPlanBuilder::new(start).to_recursive_query(table_name, step, is_distinct)?;
        Ok(Relation::new(plan.build()?, columns).called(&name))
    }
}

pub(super) fn has_only_body(query: &ast::Query) -> bool {
    matches!(query, ast::Query {
        with: None,
        body: _,
        order_by: None,
        limit_clause: None,
        fetch: None,
        locks,
        for_clause: None,
        settings: None,
        format_clause: None,
        pipe_operators,
    } if locks.is_empty() && pipe_operators.is_empty())
}

/// How often `syntax` names a table `name`.
fn mentions(syntax: &impl Visit, name: &str) -> usize {
    let mut count = 0;
    let _ = visit_relations(syntax, |table| {
        let ident = table.0.last().and_then(|part| part.as_ident());
        count += usize::from(ident.is_some_and(|ident| ident.value.eq_ignore_ascii_case(name)));
        ControlFlow::<()>::Continue(())
    });
    count
}
