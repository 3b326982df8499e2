//! The tables that a statement can name, and the way from its logical plan to rows.

mod database;
mod direct;
mod normalise;
mod provider;
mod pushdown;

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::{Result, plan_err};
use datafusion::datasource::provider_as_source;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::{LogicalPlan, TableSource};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::future::BoxFuture;
use skipstone_sql::{Binder, Catalog, Parameters, ast};
use skipstone_table::Table;

use crate::batches::Batches;
use crate::memory::{Budget, Buffer};
use crate::operator::ScanExec;
use crate::scan::ScanOptions;
use database::Database;
use normalise::normalise;
use provider::Provider;
pub(crate) use provider::QueryContext;

/// The name of the table in SQL.
pub(crate) const TABLE: &str = "t";

/// What a name in SQL can stand for.
#[derive(Debug, Clone)]
pub(crate) enum Named {
    Table(Table),
    /// Rows that are the same each time that they are read.
    Rows(Arc<dyn TableProvider>),
}

/// Plans one statement.
#[derive(Clone)]
pub(crate) struct Planner {
    database: &'static Database,
    budget: Budget,
    pub(crate) state: SessionState,
    pub(crate) context: Arc<QueryContext>,
    pub(crate) parameters: Parameters,
    pub(crate) tables: Vec<(String, Named)>,
}

impl Catalog for Planner {
    fn table(&self, name: &str) -> Result<Arc<dyn TableSource>> {
        Ok(match self.find(name)? {
            Named::Table(table) => self.source(table, false),
            Named::Rows(rows) => provider_as_source(rows.clone()),
        })
    }
}

impl Planner {
    pub(crate) fn new(table: &Table, mut options: ScanOptions) -> Self {
        let database = Database::of_this_process();
        let budget = database.budget(options.memory_limit);
        options.memory_limit = Some(budget.limit as u64);
        let mut state = if options.in_table_order {
            database.ordered_session()
        } else {
            database.parallel_session(&budget)
        };
        state.mark_start_execution();
        if let Some(now) = options.now {
            state.execution_props_mut().query_execution_start_time = Some(now);
        }
        Self {
            database,
            budget,
            state,
            context: Arc::new(QueryContext::new(options)),
            parameters: Parameters::default(),
            tables: vec![(TABLE.into(), Named::Table(table.clone()))],
        }
    }

    /// From here on, plans give their rows in the same order each time.
    pub(crate) fn keep_order(&mut self) {
        let now = self.state.execution_props().clone();
        self.state = self.database.ordered_session();
        *self.state.execution_props_mut() = now;
    }

    /// What `name` stands for. Another letter case will do.
    pub(crate) fn find(&self, name: &str) -> Result<&Named> {
        let exact = self.tables.iter().rfind(|(ours, _)| ours == name);
        let alike = || self.tables.iter().rfind(|(ours, _)| ours.eq_ignore_ascii_case(name));
        match exact.or_else(alike) {
            Some((_, table)) => Ok(table),
            None => plan_err!("table '{name}' not found; this one is called `{TABLE}`"),
        }
    }

    pub(crate) fn source(&self, table: &Table, with_address: bool) -> Arc<dyn TableSource> {
        provider_as_source(Arc::new(Provider::new(table, &self.context, with_address)))
    }

    pub(crate) fn binder(&self) -> Binder<'_> {
        Binder::new(&self.state, self, &self.parameters)
    }

    /// Plans a statement that only reads.
    pub(crate) fn query(&mut self, statement: &ast::Statement) -> Result<LogicalPlan> {
        let mut binder = self.binder();
        let plan = normalise(binder.statement(statement)?)?;
        binder.require_all_parameters()?;
        // Pages of a table's rows in no stated order must still not overlap.
        if is_page_of_scan(&plan, false) {
            self.keep_order();
        }
        Ok(plan)
    }

    /// Optimises, and searches the indexes.
    pub(crate) fn physical(
        &self,
        plan: LogicalPlan,
    ) -> BoxFuture<'_, Result<Arc<dyn ExecutionPlan>>> {
        Box::pin(async move {
            match Box::pin(direct::plan(&plan, &self.state)).await {
                Some(direct) => direct,
                None => self.state.create_physical_plan(&plan).await,
            }
        })
    }

    pub(crate) fn execute(&self, plan: Arc<dyn ExecutionPlan>) -> Result<Batches> {
        let is_direct = plan.is::<ScanExec>();
        let stream = execute_stream(plan, self.task_context()?)?;
        Ok(Batches { stream, is_direct, budget: Some(self.budget.clone()) })
    }

    fn task_context(&self) -> Result<Arc<TaskContext>> {
        self.budget.context(self.state.config().clone(), self.state.runtime_env())
    }

    /// Keeps `rows` until the statement ends: in memory if they fit, and else on disk.
    pub(crate) async fn store(
        &self,
        rows: SendableRecordBatchStream,
    ) -> Result<Arc<dyn TableProvider>> {
        let (table, reservation) = Buffer::table(rows, &*self.task_context()?).await?;
        self.context.hold(reservation);
        Ok(table)
    }

    pub(crate) async fn run(&self, plan: LogicalPlan) -> Result<SendableRecordBatchStream> {
        Ok(self.execute(self.physical(plan).await?)?.stream)
    }
}

/// Whether `plan` is a LIMIT or OFFSET on one scan, with no sort, join or groups between them.
fn is_page_of_scan(plan: &LogicalPlan, is_limited: bool) -> bool {
    match plan {
        LogicalPlan::Limit(limit) => is_page_of_scan(&limit.input, true),
        LogicalPlan::TableScan(_) => is_limited,
        LogicalPlan::Projection(_)
        | LogicalPlan::Filter(_)
        | LogicalPlan::Unnest(_)
        | LogicalPlan::SubqueryAlias(_) => is_page_of_scan(plan.inputs()[0], is_limited),
        _ => false,
    }
}
