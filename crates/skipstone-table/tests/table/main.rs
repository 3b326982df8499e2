//! Tables below the query engine: commits, summaries and page reads.

#![allow(clippy::unwrap_used, clippy::panic, unreachable_pub)]

mod adopting;
mod commits;
#[cfg(unix)]
mod containment;
mod forged;
mod reading;
mod recovery;
mod scene;
mod support;
mod types;
