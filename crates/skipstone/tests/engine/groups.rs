//! Our groups against DataFusion's: on random keys of every kind, on all cores, and spilled.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::joins::{keyed, one_of};
use crate::support::{Reference, rows, seeds, written};

fn statement(rng: &mut StdRng) -> String {
    let keys =
        ["near", "few", "far", "huge", "word", "name", "f + 0", "run", "id / 300", "few > 2"];
    let mut keys: Vec<_> = (0..rng.random_range(1..=3)).map(|_| one_of(rng, &keys)).collect();
    keys.sort_unstable();
    keys.dedup();
    let keys = keys.join(", ");
    let calls = [
        "count(*)",
        "count(name)",
        "sum(near)",
        "avg(few)",
        "min(name)",
        "max(far)",
        "sum(id) FILTER (WHERE word = 'v1')",
        "count(DISTINCT few)",
        "sum(CASE WHEN word < 'v2' THEN id ELSE few END)",
    ];
    let calls =
        Vec::from_iter((0..rng.random_range(1..=3)).map(|_| one_of(rng, &calls))).join(", ");
    let filter = one_of(rng, &["true", "id > 1234", "few < 3", "id < 0"]);
    let groups = if rng.random_bool(0.2) { format!("ROLLUP ({keys})") } else { keys.clone() };
    format!("SELECT {keys}, {calls} FROM t WHERE {filter} GROUP BY {groups}")
}

#[tokio::test(flavor = "multi_thread")]
async fn random_groups_equal_the_reference() {
    let batch = keyed(6000, &mut StdRng::seed_from_u64(0));
    let batches = Vec::from_iter((0..4).map(|nth| batch.slice(1500 * nth, 1500)));
    let table = written(&batches, 100).await;
    let reference = Reference::new(&batches);
    for seed in seeds("0..60") {
        let sql = statement(&mut StdRng::seed_from_u64(seed));
        let theirs = rows(&reference.run(&sql).await.unwrap());
        let limit = if seed % 4 == 0 { 256 << 10 } else { 1 << 30 };
        let ours = table.sql(&sql).memory_limit(limit).to_table().await;
        let ours = ours.unwrap_or_else(|error| panic!("{seed}: {sql}: {error}"));
        assert!(rows(&ours) == theirs, "{seed}: {sql}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn many_groups_are_merged_bucket_by_bucket() {
    let table = written(&[keyed(10, &mut StdRng::seed_from_u64(0))], 100).await;
    let sql = "SELECT count(*), min(n), max(n) FROM \
               (SELECT count(*) AS n FROM range(600000) GROUP BY value * 7 % 200000)";
    let ours = rows(&table.sql(sql).to_table().await.unwrap());
    assert_eq!(ours, rows(&table.sql("SELECT 200000, 3, 3").to_table().await.unwrap()));
}
