//! Skipstone inside DataFusion: planning, the table provider and the plan nodes.

mod context;
mod direct;
mod error;
mod exec;
mod names;
mod parameters;
mod plain;
mod planner;
mod provider;
mod pushdown;

pub(crate) use error::{error, external};
pub(crate) use names::{field_expr, quoted};
pub(crate) use parameters::Parameters;
pub(crate) use planner::{Named, Parsed, Planner};
pub(crate) use provider::QueryContext;

/// The name of the table in SQL.
pub(crate) const TABLE: &str = "t";
