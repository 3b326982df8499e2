//! What a vacuum keeps.

use std::path::Path;

use skipstone::{Dataset, ErrorKind};
use skipstone_table::{Operation, Store, Table, Transaction};

use super::{Files, all_ids, no_grace, no_retention, numbered, numbers};
use crate::support::{uri, write_parquet};

#[tokio::test]
async fn keeps_the_retention_window_and_tags_and_a_dry_run_keeps_all() {
    let (folder, mut table) = numbered(2, 2).await;
    table.delete("id = 0").await.unwrap();
    table.create_tag("three").await.unwrap();
    table.delete("id = 1").await.unwrap();
    table.delete("id = 2").await.unwrap();
    table.compact(&Default::default()).await.unwrap();
    let (before, mut dry) = (Files::read(&uri(&folder)), no_grace());
    dry.dry_run = true;
    assert!(table.vacuum(&Default::default()).await.unwrap().files.is_empty());
    let planned = table.vacuum(&dry).await.unwrap();
    assert!(Files::read(&uri(&folder)) == before);

    let done = table.vacuum(&no_grace()).await.unwrap();
    assert_eq!((&done.versions, &done.files), (&vec![1, 2, 4, 5], &planned.files));
    let mut tagged = table.checkout("three").await.unwrap();
    assert_eq!(all_ids(&tagged).await, [1, 2, 3]);
    tagged.restore().await.unwrap();
    tagged.delete_tag("three").await.unwrap();
    tagged.vacuum(&no_grace()).await.unwrap();
    assert_eq!(tagged.verify(&Default::default()).await.unwrap().problems, [""; 0]);
    assert_eq!(Files::read(&uri(&folder)).under("data/").len(), 2);
}

#[tokio::test]
async fn a_vacuumed_version_can_be_neither_tagged_nor_restored() {
    let (_folder, mut old) = numbered(2, 2).await;
    old.clone().compact(&Default::default()).await.unwrap();
    old.vacuum(&no_grace()).await.unwrap();
    assert_eq!(old.create_tag("late").await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(old.restore().await.unwrap_err().kind(), ErrorKind::NotFound);
    assert!(old.tags().await.unwrap().is_empty());
    assert_eq!(all_ids(&old.latest().await.unwrap()).await, [0, 1, 2, 3]);
}

#[tokio::test]
async fn keeps_the_files_of_a_writer_in_flight() {
    let (folder, mut table) = numbered(2, 2).await;
    let base = Table::open(&Store::at(uri(&folder)).unwrap()).await.unwrap();
    let mut slow = Transaction::new(&base, Operation::Append);
    let written = slow.append(base.schema(), Box::new([Ok(numbers(4..5))].into_iter())).await;
    table.compact(&Default::default()).await.unwrap();
    assert_eq!(table.vacuum(&no_retention()).await.unwrap().files.len(), 2);
    slow.commit(written).await.unwrap();
    assert_eq!(all_ids(&table.latest().await.unwrap()).await, [0, 1, 2, 3, 4]);
}

#[tokio::test]
async fn keeps_foreign_and_adopted_files() {
    let (folder, _) = numbered(1, 2).await;
    // Other writers, too, name their files with 32 hexadecimal digits.
    let names = [
        "notes.txt",
        "data/mine.parquet",
        "data/6f1c0a7be2d94c3f8a55d01e9b7c2f44.parquet",
        "adopted.parquet",
    ];
    let paths = names.map(|name| Path::new(&uri(&folder)).join(name));
    paths.iter().for_each(|path| write_parquet(path, &numbers(2..4), Default::default()));
    let adopted =
        skipstone::adopt(&[paths[3].to_str().unwrap()], &uri(&folder), &Default::default()).await;
    let mut table = adopted.unwrap().dataset;
    let mut options = skipstone::CompactOptions::default();
    options.copy_adopted = true;
    table.compact(&options).await.unwrap();
    assert!(!table.vacuum(&no_grace()).await.unwrap().files.is_empty());
    assert_eq!(paths.map(|path| path.exists()), [true; 4]);
}

#[tokio::test]
async fn the_pin_of_a_restore_that_died_lasts_as_long_as_an_orphan() {
    let (folder, mut table) = numbered(2, 2).await;
    table.create_tag("old").await.unwrap();
    let tags = Path::new(&uri(&folder)).join("_tags");
    std::fs::rename(tags.join("old.tag"), tags.join("+died.tag")).unwrap();
    table.compact(&Default::default()).await.unwrap();
    assert!(table.vacuum(&no_retention()).await.unwrap().files.is_empty());
    table.vacuum(&no_grace()).await.unwrap();
    let files = Files::read(&uri(&folder));
    assert_eq!((files.under("data/").len(), files.under("_tags/").len()), (1, 0));
    assert_eq!(all_ids(&Dataset::open(&uri(&folder)).await.unwrap()).await, [0, 1, 2, 3]);
}
