//! Finds what each name in a statement stands for, gives each expression its type, and plans it.

mod catalog;
mod columns;
mod cte;
mod expr;
mod from;
mod group;
mod join;
mod named;
mod order;
mod parameters;
mod pipe;
mod pivot;
mod query;
mod relation;
mod sample;
mod scope;
mod select;
mod select_list;
mod set_operation;
mod statement;
mod summary;
mod table_function;
mod unpivot;
mod values;
mod window;

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::execution::SessionState;
use skipstone_exact::Typed;

use crate::parse::past_limit;
use crate::plan::PlanBuilder;
pub use catalog::{At, Catalog, Files, Found, Reference, View};
pub use expr::functions;
pub use named::table_name;
pub use parameters::Parameters;
pub use relation::{Output, Relation};
pub use scope::{identifier, quoted};
pub use values::is_default;

/// Each use of an alias or a WITH query copies it, so a short statement can stand for a huge one.
const MOST_COPIED_NODES: usize = 1_000_000;

/// Plans one statement.
pub struct Binder<'a> {
    catalog: &'a dyn Catalog,
    plans: PlanBuilder<'a>,
    parameters: &'a Parameters,
    /// The places of the parameters that have been met.
    used_parameters: HashSet<usize>,
    /// The WITH queries in sight, innermost last.
    ctes: Vec<cte::Cte>,
    /// Aggregates that stand in a subquery, and wait for the outer query whose rows they are of.
    outer_aggregates: Vec<group::OuterAggregate>,
    /// The names under which tables have been scanned.
    scan_names: HashSet<String>,
    copied_nodes: usize,
    /// The views that are being bound, innermost last, each with its levels of nesting.
    views: Vec<(Arc<View>, usize)>,
    /// How many queries have been handed to [`Catalog::values`].
    probes: usize,
}

impl<'a> Binder<'a> {
    /// `state` must come from [`crate::session`].
    pub fn new(
        state: &'a SessionState,
        catalog: &'a dyn Catalog,
        parameters: &'a Parameters,
    ) -> Self {
        Self {
            catalog,
            plans: PlanBuilder::new(state),
            parameters,
            used_parameters: HashSet::new(),
            ctes: Vec::new(),
            outer_aggregates: Vec::new(),
            scan_names: HashSet::new(),
            copied_nodes: 0,
            views: Vec::new(),
            probes: 0,
        }
    }

    /// `value` again, for a second place in the statement.
    fn copy(&mut self, value: &Typed) -> Result<Typed> {
        let mut nodes = 0;
        value.expr.apply(|_| {
            nodes += 1;
            Ok(TreeNodeRecursion::Continue)
        })?;
        // A lone column or literal cannot make a statement grow faster than its text.
        self.count_copied(nodes - 1)?;
        Ok(value.clone())
    }

    fn count_copied(&mut self, nodes: usize) -> Result<()> {
        self.copied_nodes += nodes;
        if self.copied_nodes > MOST_COPIED_NODES {
            return past_limit(
                MOST_COPIED_NODES,
                "parts once its aliases and WITH queries are written out",
            );
        }
        Ok(())
    }
}
