//! The scalar functions of Skipstone's SQL.
//!
//! Where DuckDB and PostgreSQL agree on a function, theirs is the answer. Where they differ,
//! DataFusion's stays if it is one of the two, and else DuckDB's is taken.

mod function;
mod growth;
mod json;
mod list;
mod map;
mod math;
mod pattern;
mod search;
mod text;
mod time;

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::ScalarUDF;

pub use search::{SearchFunction, SearchKind, SearchedText, Sought};

/// Every scalar function that SQL can name. No two share a name or an alias.
pub fn scalars() -> Vec<Arc<ScalarUDF>> {
    static SCALARS: LazyLock<Vec<Arc<ScalarUDF>>> = LazyLock::new(|| {
        let ours = [
            growth::functions(),
            json::functions(),
            list::functions(),
            map::functions(),
            math::functions(),
            pattern::functions(),
            search::functions(),
            text::functions(),
            time::functions(),
        ]
        .concat();
        let taken: HashSet<_> = ours.iter().flat_map(|function| names(function)).collect();
        let mut defaults = SessionStateDefaults::default_scalar_functions();
        defaults.retain(|function| names(function).all(|name| !taken.contains(name)));
        [defaults, ours].concat()
    });
    SCALARS.clone()
}

fn names(function: &ScalarUDF) -> impl Iterator<Item = &str> {
    function.aliases().iter().map(String::as_str).chain([function.name()])
}
