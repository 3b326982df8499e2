//! Random queries on random tables, in every state that a table can be in.
//!
//! `SKIPSTONE_SEEDS=FROM..TO` runs other seeds. Each makes one table and draws 50 queries.

mod changing;
mod documents;
mod filters;
mod keys;
mod shapes;
mod tables;
mod values;

use arrow::array::AsArray;
use arrow::datatypes::UInt64Type;
use rand::prelude::*;
use skipstone::Dataset;

use crate::support::{
    Fixture, KIND_SETS, Reference, adopted, ids, in_trees, indexed, optimized, rows, seeds, written,
};
use filters::Filters;
use shapes::Shape;
use tables::RandomTable;

const FILTERS_PER_TABLE: usize = 50;

#[derive(Debug, Default)]
struct Tally {
    drawn: u64,
    /// Those that the reference could run.
    checked: u64,
    /// Those for which the reference, too, fails or gives no partition under NOT and IS NULL.
    unpartitioned: u64,
    /// Rows that were ruled out or certain, and all rows, over the checked filters.
    decided_rows: usize,
    rows: usize,
}

/// A table in one state, and the id and the address of each row, by id.
struct State {
    name: &'static str,
    table: Dataset,
    addresses: Vec<(i64, u64)>,
}

impl State {
    async fn new(name: &'static str, table: &Dataset) -> Self {
        let ids = ids(&table.sql("SELECT id FROM t").to_table().await.unwrap());
        let rows = table.scanner().columns(&[""; 0]).with_row_address(true).query().unwrap();
        let rows = rows.to_table().await.unwrap();
        let all = rows.iter().flat_map(|rows| rows.column(0).as_primitive::<UInt64Type>().values());
        let mut addresses: Vec<_> = ids.into_iter().zip(all.copied()).collect();
        addresses.sort_unstable();
        Self { name, table: table.clone(), addresses }
    }

    async fn ids(&self, filter: &str) -> Result<Vec<i64>, String> {
        let query = self.table.scanner().columns(&["id"]).filter(filter).query().unwrap();
        Ok(ids(&query.to_table().await.map_err(|error| format!("`{filter}` failed: {error}"))?))
    }

    /// Checks `lower <= truth <= upper` on every row, and counts the rows that the bounds decide.
    async fn check_bounds(&self, filter: &str, matches: &[i64]) -> Result<usize, String> {
        let found = self.table.search(filter).await.map_err(|error| error.to_string())?;
        let mut decided = 0;
        for &(id, address) in &self.addresses {
            let [lower, upper] = [found.interval().lower(), found.interval().upper()]
                .map(|end| end.contains(address.into()));
            let truth = matches.contains(&id);
            if lower && !truth || truth && !upper {
                return Err(format!(
                    "row {id} is {truth}, between {lower} and {upper}, for `{filter}`"
                ));
            }
            decided += usize::from(lower == upper);
        }
        Ok(decided)
    }
}

async fn check(
    state: &State,
    reference: &Reference,
    filter: &str,
    columns: &str,
    tally: &mut Tally,
) -> Result<(), String> {
    let sql = format!("SELECT {columns} FROM t WHERE {filter}");
    let Ok(expected) = reference.run(&sql).await else {
        return Ok(());
    };
    tally.checked += 1;
    let found = state.table.sql(&sql).to_table().await.map_err(|error| error.to_string())?;
    if rows(&found) != rows(&expected) {
        return Err(format!("{:?} are not the reference's {:?}", ids(&found), ids(&expected)));
    }
    let matches = ids(&found);
    tally.decided_rows += state.check_bounds(filter, &matches).await?;
    tally.rows += state.addresses.len();

    // With the bounds of NOT, those of TRUE and of FALSE are both checked, and so NULL's.
    let (negation, is_null) = (format!("NOT {filter}"), format!("{filter} IS NULL"));
    let others = async {
        let fails = state.ids(&negation).await?;
        state.check_bounds(&negation, &fails).await?;
        let mut all = [matches, fails, state.ids(&is_null).await?].concat();
        all.sort_unstable();
        let is_partition = all.iter().copied().eq(state.addresses.iter().map(|(id, _)| *id));
        is_partition.then_some(()).ok_or(format!("TRUE, FALSE and NULL give {all:?}"))
    };
    let Err(fault) = others.await else {
        return Ok(());
    };
    tally.unpartitioned += 1;
    // DataFusion's own rewrites can break the partition, or fail. Then we must do as it does.
    for filter in [negation, is_null] {
        if let Ok(expected) = reference.run(&format!("SELECT id FROM t WHERE {filter}")).await {
            let mut expected = ids(&expected);
            expected.sort_unstable();
            state.check_bounds(&filter, &expected).await?;
            (state.ids(&filter).await? == expected).then_some(()).ok_or(&fault)?;
        }
    }
    Ok(())
}

/// The table in each state, and the folders that hold them.
async fn states(table: &RandomTable, seed: u64) -> ([State; 7], [Fixture; 4]) {
    let RandomTable { batches, zone_rows, properties, .. } = table;
    let seeded = written(batches, *zone_rows).await;
    let scanned = adopted(batches, *zone_rows, properties, false).await;
    let from_footers = adopted(batches, *zone_rows, properties, true).await;
    let with_trees = in_trees(batches, 3, [2, 4][seed as usize % 2]).await;
    let states = [
        State::new("in trees", &with_trees).await,
        State::new("seeded", &seeded).await,
        State::new("harvested", &optimized(&seeded).await).await,
        State::new("adopted", &scanned).await,
        State::new("from footers", &from_footers).await,
        // These tables have no lists, so the first four kinds take turns.
        State::new("with one kind", &indexed(&from_footers, KIND_SETS[seed as usize % 4]).await)
            .await,
        State::new("with all kinds", &indexed(&seeded, KIND_SETS[5]).await).await,
    ];
    (states, [seeded, scanned, from_footers, with_trees])
}

fn report(seed: u64, state: &State, table: &RandomTable, fault: &str) {
    let types = table.fields.iter().map(|(name, kind)| format!("{name}: {}", kind.data_type));
    println!("seed {seed}, {} {:?}\n  {fault}", state.name, types.collect::<Vec<_>>());
}

#[tokio::test]
async fn random_filters_are_bounded_equal_the_reference_and_partition_the_table() {
    let (mut tally, mut faults) = (Tally::default(), 0);
    for seed in seeds("0..30") {
        let rng = &mut StdRng::seed_from_u64(seed);
        let table = RandomTable::new(rng);
        let (reference, (states, _folders)) =
            (Reference::new(&table.batches), states(&table, seed).await);
        for state in states.iter().cycle().take(FILTERS_PER_TABLE) {
            let filter = Filters { rng, fields: &table.fields }.filter(2);
            let columns = ["*", "id", "id", "id, b"].choose(rng).unwrap();
            tally.drawn += 1;
            if let Err(fault) = check(state, &reference, &filter, columns, &mut tally).await {
                report(seed, state, &table, &format!("{filter}\n  {fault}"));
                faults += 1;
            }
        }
    }
    println!("{tally:?}, {faults} faults");
    assert_eq!(faults, 0);
    assert!(tally.checked * 4 > tally.drawn * 3, "too few filters are valid");
    assert!(tally.decided_rows * 3 > tally.rows * 2, "the filters no longer reach the zones");
}

#[tokio::test]
async fn random_aggregates_pages_and_joins_equal_the_reference() {
    let (mut drawn, mut checked, mut faults) = (0, 0, 0);
    for seed in seeds("0..25") {
        let rng = &mut StdRng::seed_from_u64(seed);
        let table = RandomTable::new(rng);
        let (reference, (states, _folders)) =
            (Reference::new(&table.batches), states(&table, seed).await);
        for state in states.iter().cycle().take(FILTERS_PER_TABLE) {
            drawn += 1;
            let shape = Shape::draw(&mut Filters { rng, fields: &table.fields });
            match shape.check(&state.table, &reference).await {
                Ok(is_valid) => checked += u32::from(is_valid),
                Err(fault) => {
                    report(seed, state, &table, &fault);
                    faults += 1;
                }
            }
        }
    }
    println!("{drawn} drawn, {checked} checked, {faults} faults");
    assert_eq!(faults, 0);
    assert!(checked * 4 > drawn * 3, "too few queries are valid");
}
