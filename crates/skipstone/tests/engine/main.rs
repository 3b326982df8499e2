//! The engine against its reference: DataFusion over the same rows in memory.

#![allow(clippy::unwrap_used, clippy::panic, unreachable_pub)]

mod cases;
mod changes;
mod codes;
mod direct;
mod errors;
mod expressions;
mod floats;
mod footers;
mod other_engines;
mod parquet_testing;
mod random;
mod search;
mod secondary;
mod shortcuts;
mod statistics;
mod support;
mod types;
mod work;
