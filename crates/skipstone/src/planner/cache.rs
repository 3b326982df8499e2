//! Normalised plans, by the text of their statement and the schemas of its tables.
//!
//! Such a plan names no version and rests on no statistic. One that rests on a parameter's value or
//! on the clock is not kept.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};
use quick_cache::Weighter;
use quick_cache::sync::Cache;

const MOST_BYTES: u64 = 32 << 20;
const LIKELY_PLANS: usize = 256;

/// About what a column of a node takes, or a part of an expression.
const PART_BYTES: usize = 256;

pub(super) struct PlanKey {
    pub(super) text: String,
    /// Each table's name and schema. Arrow calls some schemas equal that are not, so only the very
    /// same one will do.
    pub(super) tables: Vec<(String, SchemaRef)>,
}

impl PlanKey {
    fn identities(&self) -> impl Iterator<Item = (&str, usize)> {
        self.tables.iter().map(|(name, schema)| (name.as_str(), Arc::as_ptr(schema).addr()))
    }
}

impl PartialEq for PlanKey {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.identities().eq(other.identities())
    }
}

impl Eq for PlanKey {}

impl Hash for PlanKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
        self.identities().for_each(|table| table.hash(state));
    }
}

#[derive(Clone)]
struct Entry {
    plan: Arc<LogicalPlan>,
    bytes: usize,
}

#[derive(Clone)]
struct BySize;

impl Weighter<PlanKey, Entry> for BySize {
    fn weight(&self, key: &PlanKey, entry: &Entry) -> u64 {
        let columns: usize = key.tables.iter().map(|(_, schema)| schema.fields().len()).sum();
        (key.text.len() + PART_BYTES * columns + entry.bytes) as u64
    }
}

pub(super) struct PlanCache(Cache<PlanKey, Entry, BySize>);

impl Default for PlanCache {
    fn default() -> Self {
        Self(Cache::with_weighter(LIKELY_PLANS, MOST_BYTES, BySize))
    }
}

impl PlanCache {
    pub(super) fn get(&self, key: &PlanKey) -> Option<Arc<LogicalPlan>> {
        self.0.get(key).map(|entry| entry.plan)
    }

    pub(super) fn insert(&self, key: PlanKey, plan: &Arc<LogicalPlan>) {
        if let Ok(bytes) = bytes(plan) {
            self.0.insert(key, Entry { plan: plan.clone(), bytes });
        }
    }
}

fn bytes(plan: &LogicalPlan) -> datafusion::error::Result<usize> {
    let mut bytes = 0;
    plan.apply_with_subqueries(|node| {
        // Most fields are shared with the node below.
        bytes += PART_BYTES + PART_BYTES / 4 * node.schema().fields().len();
        node.apply_expressions(|expr| {
            expr.apply(|part| {
                bytes +=
                    PART_BYTES + if let Expr::Literal(value, _) = part { value.size() } else { 0 };
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    Ok(bytes)
}
