//! DataFusion, set up to run the plans that the binder makes.

mod dependencies;
mod filter_pushdown;
mod join_barrier;
mod lost_order;
mod null_keys;
mod nullability;
mod projection_pushdown;

use std::sync::Arc;

use datafusion::execution::context::SessionConfig;
use datafusion::execution::{SessionStateBuilder, SessionStateDefaults};
use datafusion::optimizer::{Optimizer, OptimizerRule};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;

use dependencies::{RULES_THAT_TRUST_THEM, WithoutFalseDependencies};
use filter_pushdown::FilterPushdown;
use join_barrier::RemoveJoinBarriers;
use lost_order::RestoreOrder;
use null_keys::{ExtractEqualKeys, NullKeysPlanner};
use nullability::WithoutSchemaCheck;
use projection_pushdown::ProjectionPushdown;

/// The binder leaves these nothing to do.
const UNNEEDED_RULES: [&str; 5] = [
    "rewrite_set_comparison",
    "replace_distinct_aggregate",
    "decorrelate_predicate_subquery",
    "scalar_subquery_to_join",
    "decorrelate_lateral_join",
];

/// A session with Skipstone's functions.
pub fn session(mut config: SessionConfig) -> SessionStateBuilder {
    // It is the same check as the one that `nullability` describes.
    config.options_mut().execution.skip_physical_aggregate_schema_check = true;

    let mut scalars = skipstone_functions::scalars();
    scalars.push(Arc::new(crate::plan::group_function()));

    // Of two with one name, the later is registered.
    let mut aggregates = SessionStateDefaults::default_aggregate_functions();
    aggregates.extend(skipstone_exact::aggregates());

    SessionStateBuilder::new()
        .with_config(config)
        .with_default_features()
        .with_scalar_functions(scalars)
        .with_aggregate_functions(aggregates)
        .with_optimizer_rules(logical_rules())
        .with_physical_optimizer_rules(physical_rules())
        .with_query_planner(Arc::new(NullKeysPlanner))
}

fn logical_rules() -> Vec<Arc<dyn OptimizerRule + Send + Sync>> {
    let mut rules = Optimizer::new().rules;
    rules.retain(|rule| !UNNEEDED_RULES.contains(&rule.name()));
    let ours: [Arc<dyn OptimizerRule + Send + Sync>; 2] =
        [Arc::new(FilterPushdown::default()), Arc::new(ExtractEqualKeys::default())];
    for rule in &mut rules {
        if let Some(replacement) = ours.iter().find(|ours| ours.name() == rule.name()) {
            *rule = replacement.clone();
        } else if RULES_THAT_TRUST_THEM.contains(&rule.name()) {
            *rule = Arc::new(WithoutFalseDependencies(rule.clone()));
        }
    }
    rules
}

/// For a session that runs its own plans. The engine lowers them itself, and has no need of these.
fn physical_rules() -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
    let mut rules = PhysicalOptimizer::new().rules;
    let pushdown = Arc::new(ProjectionPushdown::default());
    for rule in rules.iter_mut().filter(|rule| rule.name() == pushdown.name()) {
        *rule = pushdown.clone();
    }
    rules.push(Arc::new(RestoreOrder));
    rules.push(Arc::new(RemoveJoinBarriers));
    rules.into_iter().map(|rule| Arc::new(WithoutSchemaCheck(rule)) as _).collect()
}
