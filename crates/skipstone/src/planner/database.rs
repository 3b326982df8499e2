//! What outlives a statement: the cache, the plans, the memory that statements share, and threads.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use datafusion::execution::SessionState;
use datafusion::execution::context::SessionConfig;
use object_store::ObjectStore;
use object_store::memory::InMemory;
use skipstone_table::{Cache, Location, PerProcess, Store, Uploads, blocking};

use super::cache::PlanCache;
use crate::Result;
use crate::memory::{Budget, Usage};
use crate::pipeline::{ComputePool, Context};

/// Clones share everything. The child of a fork starts afresh, since it lacks the parent's threads.
#[derive(Clone, Default)]
pub(crate) struct Database(Arc<PerProcess<Resources>>);

#[derive(Default)]
struct Resources {
    cache: Arc<Cache>,
    uploads: Arc<Uploads>,
    /// The stores of `memory://`, by name.
    in_memory: Mutex<HashMap<String, Weak<InMemory>>>,
    plans: PlanCache,
    usage: Arc<Usage>,
    pool: Arc<ComputePool>,
    /// Setting it up costs more than a small query.
    state: OnceLock<Arc<SessionState>>,
}

impl Database {
    fn resources(&self) -> &Resources {
        self.0.get(Resources::default)
    }

    /// The place that a path or a URL names.
    pub(crate) fn store(&self, location: impl Into<Location>) -> Result<Store> {
        let location = location.into();
        match location.memory_name() {
            Some(name) => Ok(self.own(self.store_in_memory(name))),
            None => Store::at(location).map(|store| self.own(store)),
        }
    }

    /// Its files last as long as anything has it open.
    fn store_in_memory(&self, name: &str) -> Store {
        let mut stores = self.resources().in_memory.lock().unwrap_or_else(PoisonError::into_inner);
        stores.retain(|_, objects| objects.strong_count() > 0);
        let objects = stores.get(name).and_then(Weak::upgrade).unwrap_or_default();
        stores.insert(name.into(), Arc::downgrade(&objects));
        Store::new(objects, "table".into(), &format!("memory://{name}"))
    }

    pub(crate) fn store_in(&self, objects: Arc<dyn ObjectStore>, root: &str) -> Store {
        self.own(Store::new(objects, root.into(), root))
    }

    fn own(&self, store: Store) -> Store {
        let store = store.sharing(&self.resources().cache, self.uploads());
        store.with_compiler(Arc::new(self.clone())).with_source_tables(skipstone_lake::table_at)
    }

    pub(crate) fn uploads(&self) -> &Arc<Uploads> {
        &self.resources().uploads
    }

    pub(super) fn plans(&self) -> &PlanCache {
        &self.resources().plans
    }

    /// DataFusion's functions and rules. It has no clock. Of DataFusion's physical plans it makes
    /// only leaves, which need no rules.
    pub(super) fn state(&self) -> &Arc<SessionState> {
        self.resources().state.get_or_init(|| {
            let session = skipstone_sql::session(SessionConfig::new());
            let mut state = session.with_physical_optimizer_rules(Vec::new()).build();
            state.mark_start_execution();
            state.execution_props_mut().query_execution_start_time = None;
            Arc::new(state)
        })
    }

    /// What `opening` gives. While that waits for a remote `store`, another thread sets up the state.
    pub(crate) async fn prepare_during<T>(
        &self,
        store: &Store,
        opening: impl Future<Output = T>,
    ) -> T {
        if !store.is_remote() || self.resources().state.get().is_some() {
            return opening.await;
        }
        let database = self.clone();
        let set_up = blocking(move || Ok(database.state().clone()));
        // Both end here, since the child of a fork would wait for ever on what was half set up.
        futures::join!(opening, set_up).0
    }

    /// For one statement. Without a limit of its own it shares the default one.
    pub(super) fn context(&self, memory_limit: Option<u64>) -> Context {
        let Resources { pool, usage, .. } = self.resources();
        Context::new(pool.clone(), self.state().clone(), Budget::new(memory_limit, usage))
    }
}

impl std::fmt::Debug for Database {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Database")
    }
}

#[cfg(test)]
mod tests {
    use datafusion::execution::memory_pool::MemoryPool;

    use super::*;

    #[tokio::test]
    async fn statements_share_the_memory_of_their_own_database_and_may_outlive_it() {
        let database = Database::default();
        let context = database.context(None);
        let held = context.reserve("a test", false);
        held.try_grow(1000).unwrap();
        assert_eq!(database.clone().context(None).budget.reserved(), 1000);
        assert_eq!(Database::default().context(None).budget.reserved(), 0);
        drop(database);
        assert_eq!(context.spawn(async { Ok(7) }).await.unwrap(), 7);
    }
}
