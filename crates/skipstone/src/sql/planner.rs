//! From SQL text to plans.

use std::sync::{Arc, LazyLock};

use datafusion::catalog::MemTable;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, Result, TableReference, plan_err};
use datafusion::datasource::provider_as_source;
use datafusion::execution::context::{SQLOptions, SessionConfig};
use datafusion::execution::{
    SendableRecordBatchStream, SessionState, SessionStateBuilder, SessionStateDefaults, TaskContext,
};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableSource};
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion::sql::planner::SqlToRel;
use datafusion::sql::sqlparser::ast;
use futures::future::BoxFuture;
use skipstone_table::Table;

use super::exec::ScanExec;
use super::names::Spellings;
use super::parameters::Parameters;
use super::parse::{self, Parsed, unknown_statement};
use super::provider::Provider;
use super::pushdown::Pushdown;
use super::{QueryContext, TABLE, direct};
use crate::Batches;
use crate::scan::ScanOptions;

/// Setting DataFusion up costs more than a small query, so all queries share it.
static PARALLEL: LazyLock<SessionState> = LazyLock::new(|| state(SessionConfig::new()));

/// With one partition, rows keep their order. Scans still use every core.
static IN_ORDER: LazyLock<SessionState> =
    LazyLock::new(|| state(SessionConfig::new().with_target_partitions(1)));

fn state(mut config: SessionConfig) -> SessionState {
    // Only a list of a join's keys can be looked up in an index.
    let joins = &mut config.options_mut().optimizer;
    (
        joins.hash_join_inlist_pushdown_max_distinct_values,
        joins.hash_join_inlist_pushdown_max_size,
    ) = (20_000, 1 << 20);
    let mut rules = PhysicalOptimizer::new().rules;
    rules.insert(0, Arc::new(Pushdown));
    rules.push(Arc::new(super::pause::PauseJoins));
    let mut functions = SessionStateDefaults::default_scalar_functions();
    functions.push(Arc::new(super::chains::group_function()));
    SessionStateBuilder::new()
        .with_config(config)
        .with_default_features()
        .with_scalar_functions(functions)
        .with_physical_optimizer_rules(rules)
        .build()
}

/// What a name in SQL can stand for.
#[derive(Debug, Clone)]
pub(crate) enum Named {
    Table(Table),
    Rows(Arc<MemTable>),
}

/// Plans one statement.
#[derive(Clone)]
pub(crate) struct Planner {
    pub(crate) state: SessionState,
    pub(crate) context: Arc<QueryContext>,
    pub(crate) parameters: Parameters,
    /// The first is `t`.
    tables: Vec<(String, Named)>,
}

impl Planner {
    pub(crate) fn new(table: &Table, options: ScanOptions) -> Self {
        let mut state = if options.in_table_order { IN_ORDER.clone() } else { PARALLEL.clone() };
        state.mark_start_execution();
        if let Some(now) = options.now {
            state.execution_props_mut().query_execution_start_time = Some(now);
        }
        let (context, tables) = (
            Arc::new(QueryContext::new(options)),
            vec![(TABLE.into(), Named::Table(table.clone()))],
        );
        Self { state, context, parameters: Parameters::default(), tables }
    }

    pub(crate) fn register(&mut self, name: &str, table: Named) {
        self.tables.push((name.into(), table));
    }

    /// From here on, plans give their rows in the same order each time.
    pub(crate) fn keep_order(&mut self) {
        let now = self.state.execution_props().clone();
        self.state = IN_ORDER.clone();
        *self.state.execution_props_mut() = now;
    }

    /// What `name` stands for. Another letter case will do.
    pub(crate) fn find(&self, name: &TableReference) -> Result<&Named> {
        let named = |same: fn(&str, &str) -> bool| {
            self.tables.iter().rfind(|(ours, _)| same(ours, name.table()))
        };
        match named(|ours, wanted| ours == wanted).or_else(|| named(str::eq_ignore_ascii_case)) {
            Some((_, table)) if name.schema().is_none() => Ok(table),
            _ => plan_err!("table '{name}' not found; this one is called `{TABLE}`"),
        }
    }

    pub(crate) fn source(&self, table: &Named, with_address: bool) -> Result<Arc<dyn TableSource>> {
        Ok(provider_as_source(match table {
            Named::Table(table) => Arc::new(Provider::new(table, &self.context, with_address)),
            Named::Rows(rows) => rows.clone(),
        }))
    }

    /// A plan that reads all of `t`, to build on.
    pub(crate) fn scan(&self, with_address: bool) -> Result<LogicalPlanBuilder> {
        LogicalPlanBuilder::scan(TABLE, self.source(&self.tables[0].1, with_address)?, None)
    }

    /// Plans a statement as DataFusion does. `again` gives it anew, to try other spellings.
    pub(crate) fn statement(
        &self,
        statement: ast::Statement,
        again: impl FnOnce() -> Result<ast::Statement>,
    ) -> Result<LogicalPlan> {
        let plan = |statement| {
            SqlToRel::new(self)
                .sql_statement_to_plan_with_context(statement, &mut self.parameters.context())
        };
        plan(statement).or_else(|error| {
            let mut statement = again()?;
            if self.spellings().respell(&mut statement) { plan(statement) } else { Err(error) }
        })
    }

    /// Plans the statement of `sql`, which must only read.
    pub(crate) fn query(
        &mut self,
        mut statement: ast::Statement,
        sql: &str,
    ) -> Result<LogicalPlan> {
        let is_plain = matches!(&statement, ast::Statement::Query(query)
            if query.with.is_none() && query.body.as_select().is_some_and(|select| select.into.is_none()));
        let plan = match self.plain(&mut statement) {
            Some(plan) => plan,
            None => self.statement(statement, || Ok(Parsed::new(sql)?.statement))?,
        };
        if !is_plain {
            let read_only = SQLOptions::new()
                .with_allow_ddl(false)
                .with_allow_dml(false)
                .with_allow_statements(false);
            read_only.verify_plan(&plan).map_err(|_| unknown_statement())?;
        }
        // Pages of rows in no stated order must still not overlap.
        if let LogicalPlan::Limit(limit) = &plan
            && !limit.input.exists(|node| Ok(matches!(node, LogicalPlan::Sort(_))))?
        {
            self.keep_order();
        }
        Ok(plan)
    }

    /// Plans one expression over `schema`.
    pub(crate) fn expr(&self, expr: &ast::Expr, schema: &DFSchema) -> Result<Expr> {
        let plan =
            |expr| SqlToRel::new(self).sql_to_expr(expr, schema, &mut self.parameters.context());
        plan(expr.clone()).or_else(|error| {
            let mut expr = expr.clone();
            if self.spellings().respell(&mut expr) { plan(expr) } else { Err(error) }
        })
    }

    /// As [`Self::expr`], for text.
    pub(crate) fn expression(&self, sql: &str, schema: &DFSchema) -> Result<Expr> {
        self.expr(&parse::expression(sql)?, schema)
    }

    /// Gives the parameters their values, optimises, and searches the indexes.
    pub(crate) fn physical(
        &self,
        plan: LogicalPlan,
    ) -> BoxFuture<'_, Result<Arc<dyn ExecutionPlan>>> {
        Box::pin(async move {
            let plan = self.parameters.bind(plan)?;
            match Box::pin(direct::plan(&plan, &self.state)).await {
                Some(direct) => direct,
                None => self.state.create_physical_plan(&plan).await,
            }
        })
    }

    pub(crate) fn execute(&self, plan: Arc<dyn ExecutionPlan>) -> Result<Batches> {
        // Our own operators need nothing from their context, which takes long to make.
        static UNUSED: LazyLock<Arc<TaskContext>> = LazyLock::new(Arc::default);
        let is_direct = plan.is::<ScanExec>();
        let context = if is_direct { UNUSED.clone() } else { self.state.task_ctx() };
        Ok(Batches { stream: execute_stream(plan, context)?, is_direct })
    }

    pub(crate) async fn run(&self, plan: LogicalPlan) -> Result<SendableRecordBatchStream> {
        Ok(self.execute(self.physical(plan).await?)?.stream)
    }

    fn spellings(&self) -> Spellings {
        let schemas: Vec<_> = self
            .tables
            .iter()
            .map(|(_, table)| match table {
                Named::Table(table) => table.schema().clone(),
                Named::Rows(rows) => datafusion::catalog::TableProvider::schema(&**rows),
            })
            .collect();
        Spellings::of(schemas.iter().map(AsRef::as_ref))
    }
}
