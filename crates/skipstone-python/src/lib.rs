//! The native half of the `skipstone` Python package. `python/skipstone` is what users see.

mod change;
mod chart;
mod columns;
mod connection;
mod expression;
mod found;
mod job;
mod place;
mod query;
mod runtime;
mod settings;
mod table;
mod write;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the `skipstone` command, and returns its exit status.
#[pyfunction]
fn command(py: Python, args: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| skipstone_cli::run(args))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        change::{
            compact, drop_table, edit, execute, export, merge, merge_files, refresh, restore,
            vacuum, verify,
        },
        chart::Chart,
        columns::{add_columns, alter_columns, drop_columns, fill_columns, fill_part},
        command,
        connection::{Connection, connect, vacuum_folder},
        expression::expression_tokens,
        found::Found,
        job::{commit_jobs, discard_job, plan_adopt, plan_index, plan_write, run_job},
        query::{Batches, Query, Scanner, tokenize},
        settings::{set_auto_vacuum, update_pairs},
        table::{Table, open, trust},
        write::{WriteOptions, adopt, load, write},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The module has its own copy of Rust's runtime, so the hook is seen by no other code.
    #[pymodule_init]
    fn init(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        skipstone_cli::silence_caught_panics();
        skipstone_cli::keep_freed_blocks();
        Ok(())
    }
}
