//! Skipstone's SQL: from text to DataFusion's logical plans.
//!
//! What a statement means is decided here, and not by DataFusion's planner. A plan that leaves this
//! crate has a unique name for every column, needs no coercion, and has no correlated subquery.
//!
//! Syntax is taken apart with patterns that name every field and variant, and never with `..` or a
//! default arm that accepts. So whatever a new release of the parser adds fails to compile, or is
//! refused, until someone decides what it means.

mod bind;
mod error;
mod parse;
mod plan;
mod session;
mod types;

pub use bind::{
    At, Binder, Catalog, Files, Found, Output, Parameters, Reference, Relation, View, functions,
    identifier, is_default, quoted, table_name,
};
pub use datafusion::sql::sqlparser::ast;
pub use error::{refuse, refuse_any};
pub use parse::shorthand::BY_NAME;
pub use parse::{
    Command, Content, CopyTo, Create, NewIndex, Object, OldIndex, Options, Parsed, Stack,
    Statements, parse_expression, parse_expressions, split,
};
pub use plan::{by_halves, needs_guard, ungrouped};
pub use session::session;
pub use skipstone_exact::Typed;
pub use types::column_field;
