//! Adopted folders that change, under tables that change too.

use std::ops::Range;

use skipstone::{AdoptOptions, CompactOptions, Dataset, Refreshed};
use tempfile::TempDir;

use super::{all_ids, numbers, select};
use crate::support::{uri, write_parquet};

fn write(folder: &TempDir, name: &str, ids: Range<i64>) {
    write_parquet(&folder.path().join("files").join(name), &numbers(ids), Default::default());
}

async fn adopt(folder: &TempDir) -> Dataset {
    let files = folder.path().join("files");
    skipstone::adopt(&[files.to_str().unwrap()], &uri(folder), &Default::default())
        .await
        .unwrap()
        .dataset
}

/// A table over `a.parquet` and `b.parquet`, with two rows each.
async fn two_files() -> (TempDir, Dataset) {
    let folder = TempDir::new().unwrap();
    std::fs::create_dir(folder.path().join("files")).unwrap();
    write(&folder, "a.parquet", 0..2);
    write(&folder, "b.parquet", 2..4);
    let table = adopt(&folder).await;
    (folder, table)
}

async fn copy_in(table: &mut Dataset) {
    let mut options = CompactOptions::default();
    options.copy_adopted = true;
    table.compact(&options).await.unwrap();
}

async fn refresh(table: &mut Dataset) -> Refreshed {
    table.refresh(&Default::default()).await.unwrap()
}

#[tokio::test]
async fn new_changed_and_missing_files_are_followed_and_reported() {
    let (folder, mut table) = two_files().await;
    write(&folder, "a.parquet", 10..13);
    let error =
        table.latest().await.unwrap().count_rows(Some("id = 3")).await.unwrap_err().to_string();
    assert!(error.contains("a.parquet") && error.contains("refresh"), "{error}");
    std::fs::remove_file(folder.path().join("files/b.parquet")).unwrap();
    write(&folder, "c.parquet", 4..5);
    let done = refresh(&mut table).await;
    for (paths, name) in
        [(done.changed, "a.parquet"), (done.dropped, "b.parquet"), (done.added, "c.parquet")]
    {
        assert!(paths.len() == 1 && paths[0].ends_with(name), "{paths:?}");
    }
    assert_eq!(all_ids(&table).await, [10, 11, 12, 4]);
}

#[tokio::test]
async fn rows_that_were_deleted_updated_or_compacted_do_not_come_back() {
    for change in ["DELETE FROM t WHERE id < 3", "UPDATE t SET id = id + 10"] {
        for compacts in [false, true] {
            let (folder, table) = two_files().await;
            let mut table = table.sql(change).execute().await.unwrap().dataset;
            if compacts {
                copy_in(&mut table).await;
            }
            let before = all_ids(&table).await;
            write(&folder, "c.parquet", 4..5);
            assert_eq!(refresh(&mut table).await.added.len(), 1);
            assert_eq!(all_ids(&adopt(&folder).await).await, [before, vec![4]].concat());
        }
    }
}

#[tokio::test]
async fn a_changed_file_whose_rows_were_copied_is_not_added_twice() {
    let (folder, mut table) = two_files().await;
    copy_in(&mut table).await;
    write(&folder, "a.parquet", 0..3);
    let error = table.refresh(&Default::default()).await.unwrap_err().to_string();
    assert!(error.contains("a.parquet` has changed, and the table has copied"), "{error}");
    assert_eq!(all_ids(&table.latest().await.unwrap()).await, [0, 1, 2, 3]);
}

#[tokio::test]
async fn a_changed_file_is_taken_whole_only_on_request_however_many_rows_it_had_lost() {
    for deleted in ["id = 0", "id < 2"] {
        let (folder, mut table) = two_files().await;
        table.delete(deleted).await.unwrap();
        write(&folder, "a.parquet", -1..2);
        let mut options = AdoptOptions::default();
        let error = table.refresh(&options).await.unwrap_err().to_string();
        assert!(error.contains("--accept"), "{deleted}: {error}");
        options.accept = vec![folder.path().join("files").to_str().unwrap().into()];
        table.refresh(&options).await.unwrap();
        assert_eq!(table.count_rows(None).await.unwrap(), 5);
    }
}

#[tokio::test]
async fn racing_refreshes_add_a_file_once_even_if_it_has_left_again() {
    for deleted in ["false", "id = 4"] {
        let (folder, mut slow) = two_files().await;
        let mut fast = slow.clone();
        write(&folder, "c.parquet", 4..5);
        refresh(&mut fast).await;
        fast.delete(deleted).await.unwrap();
        assert_eq!(slow.refresh(&Default::default()).await.unwrap().added, [""; 0]);
        assert_eq!(slow.version(), fast.version());
    }
}

#[tokio::test]
async fn new_files_keep_the_names_that_the_table_has_changed() {
    let (folder, mut table) = two_files().await;
    table.rename_columns(&[("k", "tens")]).await.unwrap();
    write(&folder, "c.parquet", 4..5);
    refresh(&mut table).await;
    assert_eq!(select(&table, "SELECT tens FROM t WHERE id = 4").await, [[Some(40)]]);
    table.drop_columns(&["tens"]).await.unwrap();
    write(&folder, "d.parquet", 5..6);
    refresh(&mut table).await;
    assert_eq!(all_ids(&table).await, [0, 1, 2, 3, 4, 5]);
}

#[tokio::test]
async fn a_missing_folder_fails_the_refresh_and_drops_no_row() {
    let (folder, mut table) = two_files().await;
    let (files, aside) = (folder.path().join("files"), folder.path().join("aside"));
    std::fs::rename(&files, &aside).unwrap();
    let error = table.refresh(&Default::default()).await.unwrap_err().to_string();
    assert!(error.contains("files"), "{error}");
    std::fs::rename(&aside, &files).unwrap();
    assert_eq!(all_ids(&table.latest().await.unwrap()).await, [0, 1, 2, 3]);
}

#[tokio::test]
async fn a_new_file_may_use_the_former_name_of_a_column() {
    let (folder, mut table) = two_files().await;
    table.rename_columns(&[("k", "tens")]).await.unwrap();
    write(&folder, "c.parquet", 4..5);
    refresh(&mut table).await;
    assert_eq!(select(&table, "SELECT * FROM t WHERE id = 4").await, [[4, 40].map(Some)]);
}
