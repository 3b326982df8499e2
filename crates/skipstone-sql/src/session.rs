//! DataFusion, set up to run the plans that the binder makes.

use std::sync::Arc;

use datafusion::execution::context::SessionConfig;
use datafusion::execution::{SessionStateBuilder, SessionStateDefaults};
use datafusion::optimizer::Optimizer;

/// The binder leaves these nothing to do.
const UNNEEDED_RULES: [&str; 5] = [
    "rewrite_set_comparison",
    "replace_distinct_aggregate",
    "decorrelate_predicate_subquery",
    "scalar_subquery_to_join",
    "decorrelate_lateral_join",
];

/// A session with Skipstone's functions.
pub fn session(config: SessionConfig) -> SessionStateBuilder {
    let mut scalars = skipstone_functions::scalars();
    scalars.push(Arc::new(crate::plan::group_function()));

    // Of two with one name, the later is registered.
    let mut aggregates = SessionStateDefaults::default_aggregate_functions();
    aggregates.extend(skipstone_exact::aggregates());

    let mut rules = Optimizer::new().rules;
    rules.retain(|rule| !UNNEEDED_RULES.contains(&rule.name()));

    SessionStateBuilder::new()
        .with_config(config)
        .with_default_features()
        .with_scalar_functions(scalars)
        .with_aggregate_functions(aggregates)
        .with_optimizer_rules(rules)
}
