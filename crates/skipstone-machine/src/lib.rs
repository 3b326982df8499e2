//! The cores, memory and instructions that this process has.

pub mod cpu;
mod memory;

use std::sync::LazyLock;

pub use memory::{available_memory, can_allocate, working_memory};

/// How many cores there are to use.
pub fn parallelism() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}
