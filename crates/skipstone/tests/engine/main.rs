//! The engine against its reference: DataFusion over the same rows in memory.

#![allow(clippy::unwrap_used, clippy::panic, unreachable_pub)]

mod errors;
mod random;
mod support;
mod work;
