//! A table with indexes that is changed at random, and held against the reference after each change.

use std::num::NonZeroU32;
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt64Array};
use arrow::compute::concat_batches;
use rand::prelude::*;
use skipstone::{CompactOptions, Dataset};

use super::{State, Tally, check};
use crate::support::{Reference, ids, rows, show};

/// One version, and its rows as they are read without any index, each with its `address`.
pub struct Version {
    state: State,
    reference: Reference,
}

impl Version {
    pub async fn of(table: &Dataset) -> Self {
        Self::seen_as(table, "*").await
    }

    /// The reference gets what `columns` make of the rows.
    pub async fn seen_as(table: &Dataset, columns: &str) -> Self {
        let state = State::new("changing", table).await;
        let all =
            table.sql(&format!("SELECT {columns} FROM t ORDER BY id")).use_scalar_index(false);
        let all = all.to_batches().await.unwrap();
        let schema = all.schema();
        let all: Vec<_> = futures::TryStreamExt::try_collect(all).await.unwrap();
        let all = concat_batches(&schema, &all).unwrap();
        let addresses = UInt64Array::from_iter_values(state.addresses.iter().map(|it| it.1));
        let named =
            schema.fields().iter().map(|field| field.name().as_str()).zip(all.columns().to_vec());
        let columns =
            named.chain([("address", Arc::new(addresses) as _)]).map(|(name, it)| (name, it, true));
        Self {
            state,
            reference: Reference::new(
                &[RecordBatch::try_from_iter_with_nullable(columns).unwrap()],
            ),
        }
    }

    /// Its rows, its bounds, and those of its NOT.
    pub async fn check_filter(&self, filter: &str, tally: &mut Tally) {
        tally.drawn += 1;
        if let Err(fault) = check(&self.state, &self.reference, filter, "id", tally).await {
            panic!("{filter}\n  {fault}");
        }
    }

    /// Says whether the reference could run it.
    pub async fn check_query(&self, sql: &str) -> bool {
        let Ok(expected) = self.reference.run(sql).await else { return false };
        let found = self
            .state
            .table
            .sql(sql)
            .to_table()
            .await
            .unwrap_or_else(|error| panic!("{sql}\n{error}"));
        assert!(rows(&found) == rows(&expected), "{sql}\n{}\n{}", show(&found), show(&expected));
        true
    }

    /// The first rows of `filter` by `key`, in some direction.
    pub async fn check_top(&self, filter: &str, key: &str, rng: &mut StdRng) {
        let way = ["ASC", "DESC", "ASC NULLS FIRST", "DESC NULLS LAST"].choose(rng).unwrap();
        let second = ["", "", ", id DESC"].choose(rng).unwrap();
        let start = format!("SELECT id FROM t WHERE {filter} ORDER BY {key} {way}{second}");
        let page = format!("LIMIT {} OFFSET {}", rng.random_range(1..6), rng.random_range(0..3));
        let Ok(expected) = self.reference.run(&format!("{start}, address {page}")).await else {
            return;
        };
        let sql = format!("{start} {page}");
        let found = self
            .state
            .table
            .sql(&sql)
            .to_table()
            .await
            .unwrap_or_else(|error| panic!("{sql}\n{error}"));
        assert_eq!(ids(&found), ids(&expected), "{sql}");
    }

    /// The table after one change. `filter` chooses the rows to delete or to update with `setting`.
    pub async fn changed(&self, filter: &str, setting: &str, rng: &mut StdRng) -> Dataset {
        let mut table = self.state.table.clone();
        let filter = format!("({filter}) AND id % 3 = {}", rng.random_range(0..3));
        let chosen = self.reference.run(&format!("SELECT id FROM t WHERE {filter}")).await;
        let chosen = chosen.map(|chosen| ids(&chosen).len() as u64).ok();
        let next_id = self.state.addresses.last().map_or(0, |(id, _)| id + 1);
        let sql = match (rng.random_range(0..8), chosen) {
            (0 | 1, Some(_)) => format!("DELETE FROM t WHERE {filter}"),
            (2 | 3, Some(_)) => format!("UPDATE t SET {setting} WHERE {filter}"),
            (4, _) => {
                table.optimize_indices(&Default::default()).await.unwrap();
                return table;
            }
            (5, _) => {
                let mut options = CompactOptions::default();
                options.max_rows_per_file = NonZeroU32::new(rng.random_range(10..2000));
                options.copy_adopted = true;
                table.compact(&options).await.unwrap();
                return table;
            }
            _ => format!(
                "INSERT INTO t SELECT * REPLACE (id + {next_id} AS id) FROM t WHERE id % 4 = 1"
            ),
        };
        let changed = table.sql(&sql).defer_indexes(rng.random_bool(0.2)).execute().await;
        let changed = changed.unwrap_or_else(|error| panic!("{sql}\n{error}"));
        if !sql.starts_with("INSERT") {
            assert_eq!(Some(changed.deleted + changed.updated), chosen, "{sql}");
        }
        changed.dataset
    }
}
