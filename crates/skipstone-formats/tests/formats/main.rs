//! The crate through its public interface, on files that the tests write.

// Lets the helpers unwrap, as `clippy.toml` lets the tests.
#![cfg(test)]

mod bad_input;
mod bad_lines;
mod columnar;
mod csv_layout;
mod csv_nulls;
mod csv_strays;
mod csv_types;
mod drift;
mod folders;
mod json;
mod json_columns;
mod limits;
mod several;
mod streaming;
mod support;
