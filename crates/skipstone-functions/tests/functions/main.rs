//! The scalar functions, against the answers of DuckDB and PostgreSQL and on edge values.

#![allow(clippy::unwrap_used)]

mod answers;
mod edges;
mod plans;

use datafusion::prelude::{SessionConfig, SessionContext};

fn context() -> SessionContext {
    let config = SessionConfig::new()
        .set_bool("datafusion.sql_parser.parse_float_as_decimal", true)
        .set_str("datafusion.execution.time_zone", "UTC");
    let context = SessionContext::new_with_config(config);
    for function in skipstone_functions::scalars() {
        context.register_udf(function.as_ref().clone());
    }
    context
}
