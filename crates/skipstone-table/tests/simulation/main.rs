//! The commit protocol under a seeded simulation.
//!
//! Three clients change one table through handles that go stale. A scheduler chooses whose request
//! reaches the store next, and whether it fails. Now and then the table is removed and made again.
//! After each operation the table and its tags must hold what a model says.

#![allow(clippy::unwrap_used, clippy::panic, unreachable_pub)]

mod actions;
mod history;
mod model;
mod renames;
mod store;

use std::collections::BTreeMap;

/// A stray is taken back after the table was made again; a stray's writer dies.
const RARE_RACES: [u64; 2] = [2571, 8205];

/// `SKIPSTONE_SEEDS=0..100000` asks for more.
fn seeds() -> Vec<u64> {
    let Ok(given) = std::env::var("SKIPSTONE_SEEDS") else {
        return (0..300).chain(RARE_RACES).collect();
    };
    let (start, end) = given.split_once("..").unwrap();
    (start.parse().unwrap()..end.parse().unwrap()).collect()
}

#[tokio::test]
async fn no_history_loses_doubles_or_changes_a_row() {
    let mut seeds_by_fault = BTreeMap::<String, Vec<u64>>::new();
    let mut events = BTreeMap::<&str, u64>::new();
    for seed in seeds() {
        if let Err(violation) = history::run(seed, &mut events).await {
            let seeds = seeds_by_fault.entry(violation.summary.clone()).or_default();
            if seeds.is_empty() {
                println!("seed {seed}: {}\n{}\n", violation.summary, violation.detail);
            }
            seeds.push(seed);
        }
    }
    println!("{events:#?}");
    for (summary, seeds) in &seeds_by_fault {
        println!("{} histories: {summary}", seeds.len());
    }
    assert!(seeds_by_fault.is_empty());
    // A simulation in which everything is refused would find nothing.
    if seeds().len() >= 300 {
        for event in [
            "insert", "update", "compact", "fill", "restore", "tag", "vacuum", "remake", "fault",
            "refusal",
        ] {
            assert!(events[event] > 50, "{event}");
        }
    }
}
