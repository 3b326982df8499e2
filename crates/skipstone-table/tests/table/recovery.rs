//! Going back to versions whose neighbours are damaged or vacuumed.

use std::fs;

use chrono::TimeDelta;
use skipstone_table::{At, ErrorKind, Progress, Table, WriteMode, verify};
use tempfile::TempDir;

use crate::scene::{Scene, vacuum};
use crate::support::{all_numbers, numbers, store, write};

#[tokio::test]
async fn only_a_restore_gets_past_a_damaged_latest_manifest() {
    // Version 3 is the last that is whole, and the tag is a copy of the damaged version 4.
    for (at, rows) in [("3", 16), ("kept", 15)] {
        let scene = Scene::new().await;
        let store = &scene.store;
        fs::write(scene.latest(), "torn").unwrap();
        let error = Table::open(store).await.unwrap_err();
        assert!(error.to_string().contains("`restore` an earlier version"), "{error}");
        for mode in [WriteMode::Append, WriteMode::Overwrite] {
            let error = write(store, mode, vec![numbers(0..1)]).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Damaged);
        }
        assert_eq!(vacuum(store).await.unwrap_err().kind(), ErrorKind::Damaged);

        Table::open_at(store, &at.into()).await.unwrap().restore().await.unwrap();
        let table = write(store, WriteMode::Append, vec![numbers(16..17)]).await.unwrap();
        assert_eq!((table.version(), table.rows()), (6, rows + 1));
        assert_eq!(all_numbers(&table).await, Vec::from_iter(0..17));
        assert_eq!(table.history().await.unwrap().last().unwrap().version, 6);

        let problems = async || verify(&table, &Progress::default()).await.unwrap().len();
        assert_eq!(problems().await, 1);
        assert_eq!(vacuum(store).await.unwrap().versions, [1, 2, 3, 5]);
        assert_eq!(problems().await, 0);
    }
}

#[tokio::test]
async fn a_restore_gets_past_a_latest_manifest_that_has_gone() {
    let folder = TempDir::new().unwrap();
    let store = &store(folder.path());
    let first = write(store, WriteMode::Create, vec![numbers(0..2)]).await.unwrap();
    let lost = write(store, WriteMode::Append, vec![numbers(2..4)]).await.unwrap();
    lost.create_tag("lost").await.unwrap();
    fs::remove_file(folder.path().join(format!("_versions/{}.manifest", u64::MAX - 2))).unwrap();
    assert_eq!(Table::open(store).await.unwrap_err().kind(), ErrorKind::Damaged);
    first.restore().await.unwrap();
    assert_eq!(all_numbers(&Table::open(store).await.unwrap()).await, [0, 1]);

    // The fragment that only the tag knew keeps its id to itself.
    lost.restore().await.unwrap();
    let table = write(store, WriteMode::Append, vec![numbers(4..6)]).await.unwrap();
    assert_eq!(all_numbers(&table).await, [0, 1, 2, 3, 4, 5]);
}

#[tokio::test]
async fn a_time_finds_a_tagged_version_if_that_was_certainly_the_latest() {
    let folder = TempDir::new().unwrap();
    let (store, mut times) = (&store(folder.path()), Vec::new());
    for version in 1..=6 {
        let table = write(store, WriteMode::CreateOrAppend, vec![numbers(0..1)]).await.unwrap();
        if [1, 2, 5].contains(&version) {
            table.create_tag(&format!("v{version}")).await.unwrap();
        }
        times.push(table.history().await.unwrap().pop().unwrap().timestamp);
    }
    assert_eq!(vacuum(store).await.unwrap().versions, [3, 4]);
    let at = async |version: usize, later| {
        let time = times[version - 1] + TimeDelta::nanoseconds(later);
        Table::open_at(store, &At::Time(time)).await.map(|table| table.version())
    };
    for (version, later) in [(1, 1), (2, 0), (5, 1), (6, 1)] {
        assert_eq!(at(version, later).await.unwrap(), version as u64);
    }
    assert!(at(3, 1).await.unwrap_err().to_string().contains("version 2, tagged `v2`"));
    assert!(at(1, -1).await.unwrap_err().to_string().contains("before them all"));
}
