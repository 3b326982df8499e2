//! What outlives a statement: DataFusion's sessions, and the memory that statements share.

use std::sync::{Arc, OnceLock};

use datafusion::execution::SessionState;
use datafusion::execution::context::SessionConfig;
use skipstone_table::PerProcess;

use super::pushdown::Pushdown;
use crate::memory::{Budget, Usage};
use crate::operator::{BoundMemory, ShortCircuit, YieldInJoins};

/// Each partition of a plan holds some batches and buffers that cannot spill.
const PARTITION_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Database {
    /// Setting a session up costs more than a small query.
    parallel: OnceLock<SessionState>,
    /// With one partition, rows keep their order. Scans still use every core.
    in_order: OnceLock<SessionState>,
    usage: Arc<Usage>,
}

impl Database {
    /// The one that every dataset belongs to.
    pub(super) fn of_this_process() -> &'static Self {
        static DATABASE: PerProcess<Database> = PerProcess::new();
        DATABASE.get(Self::default)
    }

    pub(super) fn budget(&self, limit: Option<u64>) -> Budget {
        Budget::new(limit, &self.usage)
    }

    /// A session with as many partitions as the cores and `budget` allow.
    pub(super) fn parallel_session(&self, budget: &Budget) -> SessionState {
        let mut state = self.parallel.get_or_init(|| session(SessionConfig::new())).clone();
        let most = (budget.limit / PARTITION_BYTES).max(2);
        if state.config().target_partitions() > most {
            state.config_mut().options_mut().execution.target_partitions = most;
        }
        state
    }

    pub(super) fn ordered_session(&self) -> SessionState {
        self.in_order
            .get_or_init(|| session(SessionConfig::new().with_target_partitions(1)))
            .clone()
    }
}

fn session(mut config: SessionConfig) -> SessionState {
    // Only a list of a join's keys can be looked up in an index.
    let joins = &mut config.options_mut().optimizer;
    joins.hash_join_inlist_pushdown_max_distinct_values = 20_000;
    joins.hash_join_inlist_pushdown_max_size = 1 << 20;

    let mut rules = skipstone_sql::physical_rules();
    rules.insert(0, Arc::new(Pushdown));
    let sorting = rules.iter().position(|rule| rule.name() == "EnsureRequirements");
    rules.insert(sorting.unwrap_or(rules.len()), Arc::new(ShortCircuit));
    rules.push(Arc::new(YieldInJoins));
    rules.push(Arc::new(BoundMemory));
    skipstone_sql::session(config).with_physical_optimizer_rules(rules).build()
}
