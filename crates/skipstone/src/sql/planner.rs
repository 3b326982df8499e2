//! The tables that a statement can name, and the way from its logical plan to rows.

use std::sync::{Arc, LazyLock};

use datafusion::catalog::MemTable;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Result, plan_err};
use datafusion::datasource::provider_as_source;
use datafusion::execution::context::SessionConfig;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::{LogicalPlan, TableSource};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::future::BoxFuture;
use skipstone_sql::{Binder, Catalog, Parameters, ast};
use skipstone_table::Table;

use super::exec::ScanExec;
use super::pause::PauseJoins;
use super::provider::Provider;
use super::pushdown::Pushdown;
use super::short_circuit::ShortCircuit;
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
    joins.hash_join_inlist_pushdown_max_distinct_values = 20_000;
    joins.hash_join_inlist_pushdown_max_size = 1 << 20;

    let mut rules = skipstone_sql::physical_rules();
    rules.insert(0, Arc::new(Pushdown));
    let sorting = rules.iter().position(|rule| rule.name() == "EnsureRequirements");
    rules.insert(sorting.unwrap_or(rules.len()), Arc::new(ShortCircuit));
    rules.push(Arc::new(PauseJoins));
    skipstone_sql::session(config).with_physical_optimizer_rules(rules).build()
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
    pub(crate) fn new(table: &Table, options: ScanOptions) -> Self {
        let mut state = if options.in_table_order { IN_ORDER.clone() } else { PARALLEL.clone() };
        state.mark_start_execution();
        if let Some(now) = options.now {
            state.execution_props_mut().query_execution_start_time = Some(now);
        }
        Self {
            state,
            context: Arc::new(QueryContext::new(options)),
            parameters: Parameters::default(),
            tables: vec![(TABLE.into(), Named::Table(table.clone()))],
        }
    }

    /// From here on, plans give their rows in the same order each time.
    pub(crate) fn keep_order(&mut self) {
        let now = self.state.execution_props().clone();
        self.state = IN_ORDER.clone();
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
        let plan = binder.statement(statement)?;
        binder.require_all_parameters()?;
        // Pages of rows in no stated order must still not overlap.
        if is_unordered_page(&plan)? {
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
        // Our own operators need nothing from their context, which takes long to make.
        static UNUSED: LazyLock<Arc<TaskContext>> = LazyLock::new(Arc::default);
        let is_direct = plan.is::<ScanExec>();
        let context = if is_direct { UNUSED.clone() } else { self.state.task_ctx() };
        Ok(Batches { stream: execute_stream(plan, context)?, is_direct })
    }

    pub(crate) async fn run(&self, plan: LogicalPlan) -> Result<SendableRecordBatchStream> {
        Ok(self.execute(self.physical(plan).await?)?.stream)
    }
}

/// Whether `plan` ends in a LIMIT or OFFSET, and has no ORDER BY.
fn is_unordered_page(plan: &LogicalPlan) -> Result<bool> {
    match plan {
        LogicalPlan::Limit(_) => Ok(!plan.exists(|node| Ok(matches!(node, LogicalPlan::Sort(_))))?),
        LogicalPlan::Projection(_) | LogicalPlan::MaterializedCte(_) => {
            plan.inputs().pop().map_or(Ok(false), is_unordered_page)
        }
        _ => Ok(false),
    }
}
