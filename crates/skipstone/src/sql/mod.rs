//! Skipstone inside DataFusion: planning, the table provider and the plan nodes.

mod chains;
mod context;
mod direct;
mod error;
mod exec;
mod limits;
mod names;
mod parameters;
mod parse;
mod pause;
mod plain;
mod planner;
mod provider;
mod pushdown;
mod script;
mod stack;
mod tokens;

pub(crate) use chains::ungrouped;
pub(crate) use error::{error, external};
pub(crate) use names::{field_expr, quoted};
pub(crate) use parameters::Parameters;
pub(crate) use parse::Parsed;
pub(crate) use planner::{Named, Planner};
pub(crate) use provider::QueryContext;
pub use script::Statements;
pub(crate) use script::split;
pub(crate) use stack::Stack;

/// The name of the table in SQL.
pub(crate) const TABLE: &str = "t";
