//! The engine against its reference: DataFusion over the same rows in memory.

#![allow(clippy::unwrap_used, clippy::panic, unreachable_pub)]

mod advice;
mod arithmetic;
mod cases;
mod changes;
mod chart;
mod codes;
mod errors;
mod explain;
mod expressions;
mod floats;
mod folders;
mod footers;
mod format_1;
mod groups;
mod joins;
mod layers;
mod limits;
mod other_engines;
mod overflow;
mod parquet_testing;
mod plans;
mod random;
mod search;
mod secondary;
mod shortcuts;
mod statistics;
mod support;
mod surface;
mod text_search;
mod trees;
mod types;
mod windows;
mod work;
