//! Holds the public API against row-by-row models.

// Makes clippy treat the helpers as test code too.
#![cfg(test)]

mod algebra;
mod cost;
mod format;
mod long_runs;
mod mask_format;
mod ownership;
mod row_model;
mod row_set;
mod table_model;

use proptest::test_runner::{Config, RngSeed, contextualize_config};

/// A fixed seed and `cases` cases, unless `PROPTEST_RNG_SEED` or `PROPTEST_CASES` says otherwise.
fn seeded(cases: u32) -> Config {
    contextualize_config(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })
}
