//! The crate through its public interface, on files that the tests write.

mod bad_input;
mod columnar;
mod csv_layout;
mod csv_nulls;
mod csv_types;
mod json;
mod several;
mod streaming;
mod support;
