//! Tables below the query engine: commits, summaries and page reads.

#![allow(clippy::unwrap_used, clippy::panic, unreachable_pub)]

mod adopting;
mod commits;
mod reading;
mod support;
mod types;
