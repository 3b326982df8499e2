//! LIKE and `contains` on all texts of a chunk at once, against DataFusion's on each.

use std::sync::Arc;

use arrow::array::StringArray;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::joins::one_of;
use crate::support::{Reference, seeds, with_ids, written};

/// Few letters, so that words often overlap, and often lie across two rows.
fn text(rng: &mut StdRng, letters: &[&str], most: usize) -> String {
    (0..rng.random_range(0..=most)).map(|_| one_of(rng, letters)).collect()
}

#[tokio::test]
async fn random_patterns_equal_the_reference() {
    let rng = &mut StdRng::seed_from_u64(0);
    let mut column = |letters: &[&str]| {
        let one = |_| rng.random_bool(0.9).then(|| text(rng, letters, 9));
        Arc::new((0..500).map(one).collect::<StringArray>()) as _
    };
    let columns = [("plain", column(&["a", "k", "K"])), ("wide", column(&["a", "k", "\u{212a}"]))];
    let batches = [with_ids(0, columns)];
    let table = written(&batches, 100).await;
    let reference = Reference::new(&batches);
    for seed in seeds("0..150") {
        let rng = &mut StdRng::seed_from_u64(seed);
        let operand = one_of(rng, &["plain", "plain", "wide", "lower(plain)", "lower(wide)"]);
        let word = text(rng, &["a", "a", "k", "k", "K", "%", "\u{212a}"], 5);
        let filter = match one_of(rng, &["LIKE", "NOT LIKE", "ILIKE", "NOT ILIKE", "", "NOT"]) {
            not @ ("" | "NOT") => format!("{not} contains({operand}, '{word}')"),
            like => format!("{operand} {like} '%{word}%'"),
        };
        reference.check_alone(&table, &format!("SELECT id FROM t WHERE {filter}")).await;
    }
}
