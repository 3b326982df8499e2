//! Skipstone inside DataFusion: planning, the table provider and the plan nodes.

mod direct;
mod error;
mod exec;
mod pause;
mod planner;
mod provider;
mod pushdown;
mod short_circuit;

pub(crate) use error::{error, external};
pub(crate) use planner::{Named, Planner};
pub(crate) use provider::QueryContext;

/// The name of the table in SQL.
pub(crate) const TABLE: &str = "t";

/// `name` as SQL that means exactly it.
pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
