//! Writers that start from the same version.

use skipstone::{CommitOptions, Dataset, ErrorKind, WriteMode, WriteOptions};

use super::{Files, all_ids, no_grace, numbered, numbers, reader, select, upsert};
use crate::support::{optimized, uri};

#[tokio::test(flavor = "multi_thread")]
async fn racing_upserts_of_one_key_leave_one_row() {
    let (_folder, table) = numbered(1, 10).await;
    for key in [3, 50] {
        let table = table.latest().await.unwrap();
        let writer = |_| {
            let mut table = table.clone();
            tokio::spawn(async move { upsert(&mut table, numbers(key..key + 1)).await })
        };
        let outcomes = futures::future::try_join_all((0..6).map(writer)).await.unwrap();
        let inserted: u64 = outcomes.into_iter().map(|outcome| outcome.unwrap().inserted).sum();
        assert_eq!(inserted, u64::from(key == 50));
        let found = table.latest().await.unwrap().count_rows(Some(&format!("id = {key}"))).await;
        assert_eq!(found.unwrap(), 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_changes_to_other_rows_of_one_fragment_all_land() {
    let (_folder, table) = numbered(1, 12).await;
    let writer = |id: i64| {
        let mut table = table.clone();
        tokio::spawn(async move {
            match id % 3 {
                0 => table.delete(&format!("id = {id}")).await,
                1 => table.update(&[("id", "id + 100")], Some(&format!("id = {id}"))).await,
                _ => upsert(&mut table, numbers(id + 200..id + 201)).await,
            }
        })
    };
    for outcome in futures::future::try_join_all((0..9).map(writer)).await.unwrap() {
        outcome.unwrap();
    }
    let mut found = all_ids(&table.latest().await.unwrap()).await;
    found.sort_unstable();
    assert_eq!(found, [2, 5, 8, 9, 10, 11, 101, 104, 107, 202, 205, 208]);
}

#[tokio::test]
async fn an_upsert_sees_its_key_through_a_compaction_and_through_renames() {
    for swaps_names in [false, true] {
        let (_folder, mut slow) = numbered(1, 10).await;
        let mut fast = slow.clone();
        upsert(&mut fast, numbers(50..51)).await.unwrap();
        match swaps_names {
            true => fast.rename_columns(&[("id", "x"), ("k", "id"), ("x", "k")]).await.unwrap(),
            false => drop(fast.compact(&Default::default()).await.unwrap()),
        }
        let outcome = upsert(&mut slow, numbers(50..51)).await;
        let expected = if swaps_names { Err(ErrorKind::Conflict) } else { Ok((0, 1)) };
        assert_eq!(outcome.map(|it| (it.inserted, it.updated)).map_err(|it| it.kind()), expected);
    }
}

fn without_retries(table: &Dataset) -> Dataset {
    let mut options = CommitOptions::default();
    options.conflict_retries = 0;
    table.with_commit_options(options)
}

#[tokio::test]
async fn a_compaction_and_a_change_both_land_in_either_order_and_neither_is_run_again() {
    for compacts_first in [false, true] {
        let (_folder, table) = numbered(2, 3).await;
        for compacts in [compacts_first, !compacts_first] {
            if compacts {
                let done = without_retries(&table).compact(&Default::default()).await.unwrap();
                assert_eq!(done.fragments_removed, 2);
            } else {
                without_retries(&table).delete("id = 4").await.unwrap();
                without_retries(&table).update(&[("k", "-1")], Some("id = 1")).await.unwrap();
            }
        }
        let latest = table.latest().await.unwrap();
        assert_eq!(all_ids(&latest).await, [0, 2, 3, 5, 1]);
        assert_eq!(select(&latest, "SELECT count(*), sum(k) FROM t").await, [[5, 99].map(Some)]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_increments_of_one_row_all_count() {
    let (_folder, table) = numbered(1, 3).await;
    let writer = |_| {
        let table = table.clone();
        tokio::spawn(
            async move { table.sql("UPDATE t SET k = k + 1 WHERE id = 0").execute().await },
        )
    };
    for outcome in futures::future::try_join_all((0..8).map(writer)).await.unwrap() {
        assert_eq!(outcome.unwrap().updated, 1);
    }
    assert_eq!(
        select(&table.latest().await.unwrap(), "SELECT k FROM t WHERE id = 0").await,
        [[Some(8)]]
    );
}

#[tokio::test]
async fn some_conflicts_are_never_settled() {
    for cause in ["no retries", "overwrite", "restore", "made again", "address"] {
        let (folder, mut slow) = numbered(2, 3).await;
        let mut fast = slow.clone();
        let mut options = WriteOptions::default();
        options.mode = WriteMode::Overwrite;
        let write = || skipstone::write_dataset(reader(numbers(0..6)), uri(&folder), &options);
        match cause {
            "no retries" => {
                fast.update(&[("k", "0")], None).await.unwrap();
                slow = without_retries(&slow);
            }
            "overwrite" => drop(write().await.unwrap()),
            "restore" => fast.checkout(1).await.unwrap().restore().await.unwrap(),
            "made again" => {
                slow.scanner().query().unwrap().to_table().await.unwrap();
                skipstone::drop_dataset(uri(&folder)).await.unwrap();
                write().await.unwrap();
            }
            _ => drop(fast.compact(&Default::default()).await.unwrap()),
        }
        let before = Files::read(&uri(&folder));
        let filter = if cause == "address" { "_rowaddr = 1" } else { "true" };
        let error = slow.delete(filter).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Conflict, "{cause}: {error}");
        assert!(Files::read(&uri(&folder)) == before, "{cause}");
    }
}

#[tokio::test]
async fn a_compaction_rebases_over_changes_to_other_fragments() {
    let (_folder, mut slow) = numbered(2, 2).await;
    let mut fast = slow.clone();
    fast.insert(reader(numbers(4..7))).await.unwrap();
    fast.delete("id = 5").await.unwrap();
    slow.compact(&Default::default()).await.unwrap();
    assert_eq!(all_ids(&slow).await, [0, 1, 2, 3, 4, 6]);
}

/// With 15 fragments the slow append is also due to harvest seeds, whose files have gone.
#[tokio::test]
async fn a_slow_append_lands_on_the_latest_when_its_next_version_was_vacuumed() {
    for (fragments, later) in [(2, 0), (2, 1), (2, 3), (15, 1)] {
        let (folder, slow) = numbered(fragments, 1).await;
        let mut fast = slow.clone();
        fast.compact(&Default::default()).await.unwrap();
        for id in 100..=100 + later {
            fast.insert(reader(numbers(id..id + 1))).await.unwrap();
        }
        fast.vacuum(&no_grace()).await.unwrap();
        let landed = slow.sql("INSERT INTO t VALUES (99, 0)").execute().await.unwrap().dataset;
        let latest = Dataset::open(&uri(&folder)).await.unwrap();
        assert_eq!([landed.version(), latest.version()], [fast.version() + 1; 2]);
        assert_eq!(all_ids(&latest).await, [all_ids(&fast).await, vec![99]].concat());
        assert_eq!(latest.versions().await.unwrap().len(), 2);
    }
}

#[tokio::test]
async fn a_slow_harvest_does_not_hide_a_restored_column() {
    let (_folder, mut first) = numbered(15, 1).await;
    let mut slow = first.clone();
    slow.drop_columns(&["k"]).await.unwrap();
    optimized(&first).await;
    first.restore().await.unwrap();
    let table = slow.sql("INSERT INTO t VALUES (99)").execute().await.unwrap().dataset;
    assert_eq!(
        select(&table, "SELECT count(*), count(k), max(k) FROM t").await,
        [[16, 15, 140].map(Some)]
    );
}
