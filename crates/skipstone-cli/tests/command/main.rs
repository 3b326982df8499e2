//! Runs the real binary, as a user does.
#![cfg(test)]

mod bad_input;
mod changes;
mod explain;
mod formats;
mod indexes;
mod search;
mod sql;
mod support;
mod tables;
mod zones;
