//! What outlives a statement: the cache, the plans, the memory that statements share, and threads.

use std::sync::{Arc, OnceLock};

use datafusion::execution::SessionState;
use datafusion::execution::context::SessionConfig;
use object_store::ObjectStore;
use skipstone_table::{Cache, Location, PerProcess, Store};

use super::cache::PlanCache;
use crate::Result;
use crate::memory::{Budget, Usage};
use crate::pipeline::{ComputePool, Context};

#[derive(Default)]
pub(crate) struct Database {
    cache: Arc<Cache>,
    pub(super) plans: PlanCache,
    usage: Arc<Usage>,
    pool: ComputePool,
    /// Setting a session up costs more than a small query.
    session: OnceLock<SessionState>,
}

impl Database {
    /// The one that every dataset belongs to. The child of a fork has its own, since it lacks the
    /// parent's threads.
    pub(crate) fn of_this_process() -> &'static Self {
        static DATABASE: PerProcess<Database> = PerProcess::new();
        DATABASE.get(Self::default)
    }

    /// The place that a path or a URL names.
    pub(crate) fn store(&self, location: impl Into<Location>) -> Result<Store> {
        Ok(Store::at(location)?.with_cache(&self.cache))
    }

    pub(crate) fn store_in(&self, objects: Arc<dyn ObjectStore>, root: &str) -> Store {
        Store::new(objects, root.into(), root).with_cache(&self.cache)
    }

    /// It has no clock. Of DataFusion's physical plans it makes only leaves, which need no rules.
    pub(super) fn session(&self) -> &SessionState {
        self.session.get_or_init(|| {
            let session = skipstone_sql::session(SessionConfig::new());
            let mut state = session.with_physical_optimizer_rules(Vec::new()).build();
            state.mark_start_execution();
            state.execution_props_mut().query_execution_start_time = None;
            state
        })
    }

    /// For one statement. Without a limit of its own it shares the default one.
    pub(super) fn context(&'static self, memory_limit: Option<u64>) -> Context {
        Context::new(&self.pool, self.session(), Budget::new(memory_limit, &self.usage))
    }
}
