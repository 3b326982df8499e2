//! A plan, with the names that SQL has for its columns.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::common::{Column, Result, TableReference, plan_err};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, SortExpr, TableSource};
use datafusion::sql::sqlparser::ast::{TableAlias, TableAliasColumnDef};
use skipstone_exact::Typed;

use super::{Binder, identifier};
use crate::error::refuse_any;
use crate::plan::{self, MADE_UP};

/// Rows that a query can be built on.
#[derive(Debug, Clone)]
pub struct Relation {
    /// It may have more columns than SQL can name.
    pub(super) plan: LogicalPlan,
    pub(super) columns: Vec<NamedColumn>,
    /// The order that the rows are meant to be in. Sorting waits until something depends on it.
    pub(super) order: Vec<SortExpr>,
    pub(super) is_sorted: bool,
    /// Present while the rows are those of one table, and have their addresses.
    pub(super) address: Option<Typed>,
}

#[derive(Debug, Clone)]
pub(super) struct NamedColumn {
    pub(super) table: Option<Arc<str>>,
    pub(super) name: String,
    pub(super) column: Column,
    pub(super) data_type: DataType,
    pub(super) visibility: Visibility,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Visibility {
    Visible,
    /// One side's key of a join with USING, which needs its table's name.
    Qualified,
    /// Another name for a column, which `*` leaves out.
    Synonym,
}

/// A value, and the name of its column in a result.
#[derive(Debug, Clone)]
pub struct Output {
    /// Two outputs may share one.
    pub name: String,
    /// It may have subqueries.
    pub value: Typed,
}

impl NamedColumn {
    pub(super) fn new(name: String, column: Column, data_type: DataType) -> Self {
        Self { table: None, name, column, data_type, visibility: Visibility::Visible }
    }

    pub(super) fn value(&self) -> Typed {
        Typed { expr: self.column.clone().into(), data_type: self.data_type.clone() }
    }

    /// Its value, as a subquery sees it.
    pub(super) fn outer_value(&self) -> Typed {
        let field = Arc::new(Field::new(&self.column.name, self.data_type.clone(), true));
        Typed {
            expr: Expr::OuterReferenceColumn(field, self.column.clone()),
            data_type: self.data_type.clone(),
        }
    }

    pub(super) fn output(&self) -> Output {
        Output { name: self.name.clone(), value: self.value() }
    }
}

impl Relation {
    pub(super) fn new(plan: LogicalPlan, columns: Vec<NamedColumn>) -> Self {
        Self { plan, columns, order: Vec::new(), is_sorted: false, address: None }
    }

    /// One row with no columns.
    pub fn one_row() -> Self {
        Self::new(plan::one_row(), Vec::new())
    }

    /// What `*` stands for.
    pub fn outputs(&self) -> Vec<Output> {
        self.visible().map(NamedColumn::output).collect()
    }

    pub(super) fn visible(&self) -> impl Iterator<Item = &NamedColumn> {
        self.columns.iter().filter(|column| column.visibility == Visibility::Visible)
    }

    /// Lets `name` stand for the last column too, unless one has that name.
    pub fn with_synonym_for_last(mut self, name: &str) -> Self {
        let is_free = self.columns.iter().all(|column| !column.name.eq_ignore_ascii_case(name));
        if let Some(last) = self.columns.last().filter(|_| is_free) {
            let synonym =
                NamedColumn { name: name.into(), visibility: Visibility::Synonym, ..last.clone() };
            self.columns.push(synonym);
        }
        self
    }

    /// The same rows, whose columns can be named only with their table's name.
    pub fn qualified(mut self) -> Self {
        self.columns.iter_mut().for_each(|column| column.visibility = Visibility::Qualified);
        self
    }

    /// The same rows, whose first columns `*` leaves out.
    pub fn hiding(mut self, count: usize) -> Self {
        self.columns
            .iter_mut()
            .take(count)
            .for_each(|column| column.visibility = Visibility::Synonym);
        self
    }

    /// Puts the rows in the order of `keys`, which are values of its columns.
    pub fn order_by(self, keys: Vec<SortExpr>) -> Self {
        Self { order: keys, is_sorted: false, ..self }
    }

    /// Passes over `skip` rows, and keeps at most `fetch`.
    pub fn limit(self, skip: usize, fetch: Option<usize>) -> Result<Self> {
        if skip == 0 && fetch.is_none() {
            return Ok(self);
        }
        let plan = plan::limit(self.sorted_plan(), skip, fetch)?;
        Ok(Self { plan, is_sorted: true, ..self })
    }

    pub(super) fn sorted_plan(&self) -> LogicalPlan {
        if self.is_sorted {
            self.plan.clone()
        } else {
            plan::sort(self.plan.clone(), self.order.clone())
        }
    }

    /// The same rows as a table called `name`.
    pub(super) fn called(mut self, name: &str) -> Self {
        let table: Arc<str> = name.into();
        self.columns.retain(|column| column.visibility != Visibility::Qualified);
        self.columns.iter_mut().for_each(|column| column.table = Some(table.clone()));
        self
    }

    pub(super) fn aliased(mut self, alias: Option<&TableAlias>) -> Result<Self> {
        let Some(TableAlias { explicit: _, name, columns: names, at }) = alias else {
            return Ok(self);
        };
        refuse_any(&[("AT after an alias", at.is_some())])?;
        let count = self.visible().count();
        if names.len() > count {
            return plan_err!("`{name}` has {count} column(s), and is given {} names", names.len());
        }
        let visible =
            self.columns.iter_mut().filter(|column| column.visibility == Visibility::Visible);
        for (column, TableAliasColumnDef { name, data_type }) in visible.zip(names) {
            refuse_any(&[("a type in a list of column names", data_type.is_some())])?;
            column.name = identifier(name);
        }
        Ok(self.called(&identifier(name)))
    }
}

impl Binder<'_> {
    /// The rows of `source`, as a table called `name`.
    pub fn scan(&mut self, name: &str, source: Arc<dyn TableSource>) -> Result<Relation> {
        // DataFusion takes two scans of one name for the same, even if their offsets differ.
        let is_new = !name.contains(MADE_UP) && self.scan_names.insert(name.into());
        let scan_name = if is_new { name.into() } else { self.plans.new_name(name) };
        let plan =
            LogicalPlanBuilder::scan(TableReference::bare(scan_name), source, None)?.build()?;
        let columns = plan.schema().iter().map(|(table, field)| {
            NamedColumn::new(field.name().clone(), (table, field).into(), field.data_type().clone())
        });
        let rows = Relation::new(plan.clone(), columns.collect()).called(name);
        let may_clash = rows.columns.iter().any(|column| column.name.contains(MADE_UP));
        if may_clash { self.with_new_names(rows) } else { Ok(rows) }
    }

    /// The same relation over columns that are new to the statement.
    pub(super) fn with_new_names(&mut self, mut rows: Relation) -> Result<Relation> {
        let mut outputs = Vec::new();
        let mut renamed = HashMap::new();
        for column in rows.plan.schema().columns() {
            let (output, new) = self.plans.named(column.clone().into(), &column.name);
            outputs.push(output);
            renamed.insert(column, new);
        }
        rows.columns.iter_mut().for_each(|named| named.column = renamed[&named.column].clone());
        plan::replace_in(rows.order.iter_mut().map(|key| &mut key.expr), |part| {
            Ok(part.try_as_col().map(|column| renamed[column].clone().into()))
        })?;
        Ok(Relation { plan: plan::project(rows.plan, outputs)?, address: None, ..rows })
    }

    /// Computes `values`. One that is a column already stays that column, and none comes twice.
    pub(super) fn compute(
        &mut self,
        input: LogicalPlan,
        mut values: Vec<Expr>,
    ) -> Result<(LogicalPlan, Vec<Column>)> {
        let input = self.expand_unnests(input, &mut values)?;
        let input = self.plans.join_subqueries(input, &mut values)?;
        let mut outputs = Vec::new();
        let mut columns = Vec::new();
        let mut kept = HashSet::new();
        for value in values {
            let (output, column) = match &value {
                Expr::Column(column) => (value.clone(), column.clone()),
                _ => self.plans.named(value, "value"),
            };
            if kept.insert(column.clone()) {
                outputs.push(output);
            }
            columns.push(column);
        }
        Ok((plan::project(input, outputs)?, columns))
    }

    /// The `outputs` for each of `rows`, as a table called `name`.
    pub fn computed(
        &mut self,
        rows: &Relation,
        outputs: Vec<Output>,
        name: &str,
    ) -> Result<Relation> {
        let values = outputs.iter().map(|output| output.value.expr.clone()).collect();
        let (plan, columns) = self.compute(rows.sorted_plan(), values)?;
        let column = |(output, column): (Output, _)| {
            NamedColumn::new(output.name, column, output.value.data_type)
        };
        Ok(Relation::new(plan, outputs.into_iter().zip(columns).map(column).collect()).called(name))
    }

    /// The plan of a whole statement, which gives `outputs` for each of `rows`.
    pub fn finish(&mut self, rows: &Relation, outputs: Vec<Output>) -> Result<LogicalPlan> {
        let (names, mut values): (Vec<_>, Vec<_>) =
            outputs.into_iter().map(|output| (output.name, output.value.expr)).unzip();
        let input = self.plans.join_subqueries(rows.sorted_plan(), &mut values)?;
        let names_repeat = HashSet::<&String>::from_iter(&names).len() < names.len();
        let mut named = Vec::new();
        for (value, name) in values.into_iter().zip(names) {
            let has_name = value.try_as_col().is_some_and(|column| column.name == name);
            named.push(if has_name && !names_repeat {
                value
            } else {
                // DataFusion lets columns share a name if they are of different tables.
                value.alias_qualified(Some(TableReference::bare(self.plans.new_name(""))), name)
            });
        }
        self.plans.finish(plan::project(input, named)?)
    }
}
