//! Skipstone inside DataFusion: planning, the table provider and the plan nodes.

mod error;
mod exec;
mod names;
mod planner;
mod provider;
mod pushdown;

pub(crate) use error::{error, external};
pub(crate) use names::{field_expr, find_field};
pub(crate) use planner::Planner;
pub(crate) use provider::QueryContext;

/// The name of the table in SQL.
pub(crate) const TABLE: &str = "t";

/// The column that a scanner adds for each row's address.
pub(crate) const ROW_ADDRESS: &str = "_rowaddr";
