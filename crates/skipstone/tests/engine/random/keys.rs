//! Indexes on random expressions and on several keys.

use rand::prelude::*;

use super::Tally;
use super::changing::Version;
use super::filters::Filters;
use super::tables::RandomTable;
use super::values::Kind;
use crate::support::{adopted, seeds, written};

/// The SQL of a key, and the kind of values that it can be compared with.
type Key = (String, Kind);

fn key(filters: &mut Filters) -> Key {
    let (name, kind) = filters.fields.choose(filters.rng).unwrap();
    let depth = *[0, 1, 1, 2].choose(filters.rng).unwrap();
    (filters.expression(name, kind, depth), kind.clone())
}

/// Mostly equalities on the first of `keys`, and then any test of the next.
fn conjuncts(filters: &mut Filters, keys: &[Key]) -> Vec<String> {
    let mut all = Vec::new();
    for (nth, (key, kind)) in keys.iter().enumerate() {
        if nth + 1 == keys.len() || filters.rng.random_bool(0.2) {
            all.push(filters.test(key, kind));
            continue;
        }
        let values: Vec<_> =
            (0..filters.rng.random_range(1..9)).map(|_| filters.literal(kind)).collect();
        all.push(format!("{key} IN ({})", values.join(", ")));
    }
    all
}

fn filter(filters: &mut Filters, keys: &[Key]) -> String {
    let count = filters.rng.random_range(1..=keys.len());
    let mut all = conjuncts(filters, &keys[..count]);
    match filters.rng.random_range(0..6) {
        0 => all.push(filters.filter(0)),
        1 | 2 => all.push(filters.test(&keys[count - 1].0, &keys[count - 1].1)),
        _ => {}
    }
    all.shuffle(filters.rng);
    format!("({})", all.join(" AND "))
}

#[tokio::test]
async fn indexes_on_random_keys_bound_and_order_rows_through_changes() {
    let mut tally = Tally::default();
    let mut built = 0;
    for seed in seeds("0..16") {
        println!("seed {seed}");
        let rng = &mut StdRng::seed_from_u64(seed);
        let RandomTable { batches, fields, zone_rows, properties } = RandomTable::new(rng);
        let fixture = if seed % 3 == 0 {
            adopted(&batches, zone_rows, &properties, false).await
        } else {
            written(&batches, zone_rows).await
        };
        let mut table = fixture.dataset.clone();
        let filters = &mut Filters { rng, fields: &fields };
        let mut indexes = Vec::new();
        for (kind, count) in
            [("btree", 2), ("btree", 3), ("btree", 1), ("bitmap", 1), ("zonemap", 1), ("bloom", 1)]
        {
            let keys: Vec<_> = (0..count).map(|_| key(filters)).collect();
            let texts: Vec<_> = keys.iter().map(|(text, _)| text).collect();
            if table.create_scalar_index(texts, kind, &Default::default()).await.is_ok() {
                built += 1;
                indexes.push(keys);
            }
        }
        for _ in 0..4 {
            let version = Version::of(&table).await;
            for keys in &indexes {
                version.check_filter(&filter(filters, keys), &mut tally).await;
                let ordered = filters.rng.random_range(0..keys.len());
                let mut tests = conjuncts(filters, &keys[..=ordered]);
                match filters.rng.random_range(0..4) {
                    0 => tests.push(filters.filter(0)),
                    1 | 2 => tests[ordered] = "true".into(),
                    _ => {}
                }
                version.check_top(&tests.join(" AND "), &keys[ordered].0, filters.rng).await;
            }
            for keys in indexes.iter().filter(|keys| keys.len() == 1) {
                let key = &keys[0].0;
                version
                    .check_query(&format!("SELECT {key} AS k, count(*) AS n FROM t GROUP BY ALL"))
                    .await;
            }
            for keys in indexes.iter().filter(|keys| keys.len() > 1) {
                let [first, second] = [&keys[0].0, &keys[1].0];
                let few =
                    format!("SELECT id AS i, {first} AS j, {second} AS k FROM t WHERE id % 7 = 1");
                let join =
                    format!("SELECT id, i FROM ({few}) JOIN t ON {first} = j AND {second} = k");
                version.check_query(&join).await;
            }
            table = version.changed(&filters.filter(1), "c = NULL, a = a", filters.rng).await;
        }
    }
    println!("{tally:?}, {built} indexes");
    assert!(tally.checked * 2 > tally.drawn, "too few filters are valid");
    assert!(tally.decided_rows * 10 > tally.rows * 8, "the filters no longer reach the indexes");
}
