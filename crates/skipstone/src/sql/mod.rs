//! Skipstone inside DataFusion: the session, the table provider and the scan's plan node.

mod error;
mod exec;
mod provider;

use std::sync::{Arc, Mutex, PoisonError};

use datafusion::datasource::provider_as_source;
use datafusion::execution::SessionState;
use datafusion::execution::context::{SQLOptions, SessionContext};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use skipstone_table::Table;

use crate::scan::{Scan, ScanOptions};
use crate::{Error, ErrorKind, Result};
pub(crate) use error::{column_index, error, external};
use provider::Provider;

/// The name of the table in SQL.
pub(crate) const TABLE: &str = "t";

/// DataFusion with one version of a table in it. Setting one up costs more than a small query.
#[derive(Debug)]
pub(crate) struct Session(SessionState);

/// What one query tells its scans, and what they tell it.
#[derive(Debug, Default)]
pub(crate) struct QueryContext {
    options: ScanOptions,
    scans: Mutex<Vec<Arc<Scan>>>,
}

impl Session {
    pub(crate) fn new(table: &Table) -> Result<Self> {
        let context = SessionContext::new();
        context.register_table(TABLE, Arc::new(Provider(table.clone()))).map_err(error)?;
        Ok(Self(context.state()))
    }

    pub(crate) fn begin(&self, options: ScanOptions) -> (SessionState, Arc<QueryContext>) {
        let (mut state, context) =
            (self.0.clone(), Arc::new(QueryContext { options, ..Default::default() }));
        state.mark_start_execution();
        if let Some(now) = context.options.now {
            state.execution_props_mut().query_execution_start_time = Some(now);
        }
        state.config_mut().set_extension(context.clone());
        (state, context)
    }
}

impl QueryContext {
    pub(crate) fn scans(&self) -> Vec<Arc<Scan>> {
        self.scans.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn add(&self, scan: Arc<Scan>) {
        self.scans.lock().unwrap_or_else(PoisonError::into_inner).push(scan);
    }
}

/// A plan that reads all of `table`, to build on.
pub(crate) fn whole_table(table: &Table) -> datafusion::error::Result<LogicalPlanBuilder> {
    LogicalPlanBuilder::scan(TABLE, provider_as_source(Arc::new(Provider(table.clone()))), None)
}

/// Plans one statement, which must only read.
pub(crate) async fn parse_query(state: &SessionState, sql: &str) -> Result<LogicalPlan> {
    let plan = state.create_logical_plan(sql).await.map_err(error)?;
    let read_only =
        SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
    match read_only.verify_plan(&plan) {
        Ok(()) => Ok(plan),
        Err(_) => Err(Error::new(
            ErrorKind::Unsupported,
            "only queries are supported, and this statement would change something",
        )),
    }
}
