//! Random filters on random tables, in every state that a table can be in.
//!
//! `SKIPSTONE_SEEDS=FROM..TO` runs other seeds; each makes one table and 25 filters.

mod filters;
mod tables;
mod values;

use rand::prelude::*;

use crate::support::{Reference, adopted, optimized, rows, show, work, written};
use filters::Filters;
use tables::RandomTable;

const FILTERS_PER_TABLE: usize = 25;

#[tokio::test(flavor = "multi_thread")]
async fn random_filters_give_the_rows_of_the_reference() {
    let seeds = std::env::var("SKIPSTONE_SEEDS").unwrap_or("0..40".into());
    let (from, to) = seeds.split_once("..").unwrap();
    let (mut checked, mut skipping, mut trusting) = (0, 0, 0);
    for seed in from.parse().unwrap()..to.parse().unwrap() {
        let rng = &mut StdRng::seed_from_u64(seed);
        let RandomTable {
            batches,
            fields,
            zone_rows,
            properties,
        } = RandomTable::new(rng);
        let reference = Reference::new(&batches);
        let seeded = written(&batches, zone_rows).await;
        let adopted = adopted(&batches, zone_rows, &properties, false).await;
        let states = [
            ("seeded", &*seeded),
            ("harvested", &optimized(&seeded).await),
            ("adopted", &adopted),
        ];
        for _ in 0..FILTERS_PER_TABLE {
            let filter = Filters {
                rng,
                fields: &fields,
            }
            .filter(3);
            let sql = format!(
                "SELECT {} FROM t WHERE {filter}",
                ["*", "id", "id, b", "count(*)"].choose(rng).unwrap()
            );
            let Ok(expected) = reference.run(&sql).await else {
                continue;
            };
            for (state, table) in states {
                let found = table
                    .sql(&sql)
                    .to_table()
                    .await
                    .unwrap_or_else(|e| panic!("seed {seed}, {state}: {sql}\n{e}"));
                assert!(
                    rows(&found) == rows(&expected),
                    "seed {seed}, {state}: {sql}\n{}\n{}",
                    show(&found),
                    show(&expected)
                );
            }
            let done = work(&seeded, &sql).await;
            checked += 1;
            skipping += u64::from(done.rows_skipped > 0);
            trusting += u64::from(done.rows_certain > 0);
        }
    }
    println!("{checked} filters checked; {skipping} skipped rows and {trusting} trusted some");
    assert!(
        skipping * 2 > checked && trusting * 2 > checked,
        "the filters no longer reach the index"
    );
}
