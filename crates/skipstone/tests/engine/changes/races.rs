//! Writers that start from the same version.

use skipstone::{Dataset, ErrorKind};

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
        let refusals: Vec<_> =
            outcomes.into_iter().filter_map(|outcome| Some(outcome.err()?.kind())).collect();
        assert_eq!(refusals, [ErrorKind::Conflict; 5]);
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
        assert_eq!(
            upsert(&mut slow, numbers(50..51)).await.unwrap_err().kind(),
            ErrorKind::Conflict
        );
    }
}

#[tokio::test]
async fn a_compaction_and_a_delete_conflict_in_either_order() {
    for compacts_first in [false, true] {
        let (folder, mut compacting) = numbered(2, 3).await;
        let mut deleting = compacting.clone();
        match compacts_first {
            true => drop(compacting.compact(&Default::default()).await.unwrap()),
            false => drop(deleting.delete("id = 4").await.unwrap()),
        }
        let before = Files::read(&uri(&folder));
        let error = match compacts_first {
            true => deleting.delete("id = 4").await.unwrap_err(),
            false => compacting.compact(&Default::default()).await.unwrap_err(),
        };
        assert!(
            error.kind() == ErrorKind::Conflict && error.to_string().contains("the same rows"),
            "{error}"
        );
        assert!(Files::read(&uri(&folder)) == before);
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
