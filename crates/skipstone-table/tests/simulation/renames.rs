//! Renames in a bucket, which race with a vacuum or are cut short.

use std::sync::Arc;
use std::time::Duration;

use object_store::memory::InMemory;
use object_store::{ObjectStore, ObjectStoreExt};
use skipstone_table::{Result, Store, Table, VacuumOptions, WriteMode, vacuum};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::actions::write;
use crate::model::Contents;
use crate::store::{Request, Scheduled};

fn one_row() -> Contents {
    Contents { columns: vec!["id".into()], rows: vec![[("id".into(), 7)].into()] }
}

fn table_in(objects: Arc<dyn ObjectStore>, name: &str) -> Store {
    Store::new(objects, "folder".into(), "bucket").table_called(name).unwrap()
}

fn scheduled(objects: &Arc<InMemory>, name: &str) -> (Store, UnboundedReceiver<Request>) {
    let (requests, waiting) = unbounded_channel();
    (table_in(Arc::new(Scheduled { objects: objects.clone(), requests }), name), waiting)
}

/// Whether the client had that many requests left.
async fn serve(waiting: &mut UnboundedReceiver<Request>, count: usize) -> bool {
    for _ in 0..count {
        let Some(request) = waiting.recv().await else { return false };
        request.turn.send(None).ok();
        request.done.await.ok();
    }
    true
}

async fn rename_back(store: Store) -> Result<()> {
    Table::open(&store).await?.rename("old").await.map(drop)
}

async fn clear(store: Store) -> Result<()> {
    let mut options = VacuumOptions::default();
    options.older_than = Duration::ZERO;
    vacuum(&store, &options).await.map(drop)
}

struct Race {
    /// Whether it was still running when the other's turn came.
    has_vacuum_paused: bool,
    has_rename_paused: bool,
}

/// The vacuum sends so many requests, then the rename does, and then each sends the rest.
async fn race(of_vacuum: usize, of_rename: usize, has_tag: bool) -> Race {
    let objects = Arc::new(InMemory::new());
    let contents = one_row();
    let old = table_in(objects.clone(), "old");
    if has_tag {
        // It keeps the vacuum from removing the name's last version, after which a rename starts anew.
        let first = write(&old, WriteMode::Create, &contents).await.unwrap();
        first.create_tag("first").await.unwrap();
    }
    write(&old, WriteMode::Overwrite, &contents).await.unwrap().rename("new").await.unwrap();

    let (cleared, mut clearing) = scheduled(&objects, "old");
    let (renamed, mut renaming) = scheduled(&objects, "new");
    let schedule = async {
        let paused = [serve(&mut clearing, of_vacuum).await, serve(&mut renaming, of_rename).await];
        serve(&mut clearing, usize::MAX).await;
        serve(&mut renaming, usize::MAX).await;
        paused
    };
    let (cleared, renamed, [has_vacuum_paused, has_rename_paused]) =
        tokio::join!(clear(cleared), rename_back(renamed), schedule);

    cleared.unwrap();
    renamed.unwrap();
    let table = Table::open(&table_in(objects, "old")).await.unwrap();
    let found = Contents::of(&table).await.map_err(|error| error.to_string());
    assert_eq!(found, Ok(contents), "after {of_vacuum} and {of_rename} requests");
    Race { has_vacuum_paused, has_rename_paused }
}

async fn run_every_race(has_tag: bool) {
    for of_vacuum in 0.. {
        for of_rename in 0.. {
            let race = race(of_vacuum, of_rename, has_tag).await;
            if !race.has_vacuum_paused {
                return;
            }
            if !race.has_rename_paused {
                break;
            }
        }
    }
}

#[tokio::test]
async fn a_vacuum_of_the_old_name_takes_no_file_from_a_table_that_returns_to_it() {
    run_every_race(false).await;
    run_every_race(true).await;
}

#[tokio::test]
async fn a_table_returns_to_its_old_name_with_none_of_the_paths_that_it_had() {
    let objects = Arc::new(InMemory::new());
    let data = "folder/old/data".into();
    let old = table_in(objects.clone(), "old");
    write(&old, WriteMode::Create, &one_row()).await.unwrap().rename("new").await.unwrap();
    let before = objects.list_with_delimiter(Some(&data)).await.unwrap().objects;
    objects.delete(&before[0].location).await.unwrap();

    rename_back(table_in(objects.clone(), "new")).await.unwrap();
    // A second vacuum's removal arrives late.
    objects.delete(&before[0].location).await.unwrap();
    assert_eq!(Contents::of(&Table::open(&old).await.unwrap()).await.unwrap(), one_row());
}

#[tokio::test]
async fn a_rename_that_was_cut_short_can_be_tried_again() {
    for was_taken in [false, true] {
        for requests in 0.. {
            let objects = Arc::new(InMemory::new());
            let old = table_in(objects.clone(), "old");
            let new = table_in(objects.clone(), "new");
            if was_taken {
                let other = write(&old, WriteMode::Create, &one_row()).await.unwrap();
                other.drop_name().await.unwrap();
            }
            write(&new, WriteMode::Create, &one_row()).await.unwrap();

            let (renamed, mut renaming) = scheduled(&objects, "new");
            let is_cut_short = tokio::select! {
                _ = rename_back(renamed) => false,
                has_paused = serve(&mut renaming, requests) => has_paused,
            };
            if Table::open(&old).await.is_err() {
                rename_back(new).await.unwrap();
            }
            assert_eq!(Contents::of(&Table::open(&old).await.unwrap()).await.unwrap(), one_row());
            if !is_cut_short {
                break;
            }
        }
    }
}
