//! Whatever a table's folder holds, changing the table touches nothing outside it.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt64Array};
use skipstone_table::{
    At, Error, ErrorKind, Io, Job, Operation, Result, Table, Transaction, WriteMode, WriteOptions,
    rebuild_indexes, refresh,
};

use crate::scene::{Scene, delete, files, forge, forged, vacuum};
use crate::support::{adopt, all_numbers, numbers, write};

/// A job that has written a file.
async fn job(scene: &Scene) -> Result<Job> {
    let (mut options, batch) = (WriteOptions::default(), numbers(0..3));
    options.mode = WriteMode::Append;
    let job = Job::write(&scene.store, &options, &batch.schema()).await?;
    job.run(&scene.store, Some((batch.schema(), Box::new([Ok(batch)].into_iter())))).await
}

/// Writes a row in place of all, and commits unless `prepared` is an error.
async fn compact(table: &Table, prepared: Result<()>) -> Result<()> {
    let snapshot = table.snapshot(&Io::default()).await?;
    let ids: Vec<_> = snapshot.fragments().iter().map(|fragment| fragment.id()).collect();
    let mut transaction = Transaction::new(table, Operation::Compact);
    let address = snapshot.address_at(0, &Io::default()).await?.map(u64::from);
    let columns = [numbers(0..1).remove_column(0), Arc::new(UInt64Array::from_iter(address))];
    let row = RecordBatch::try_from_iter(["n", "_rowaddr"].into_iter().zip(columns))?;
    let written = transaction.rewrite(Box::new([Ok(row)].into_iter()), &ids, None).await;
    transaction.commit(written.and(prepared)).await.map(drop)
}

/// Tries every kind of change, checks the sentinels after each, and gives the errors.
async fn change_in_every_way(scene: &Scene) -> Vec<Error> {
    let (store, before, mut errors) = (&scene.store, scene.sentinels(), Vec::new());
    let mut note = |change: &str, outcome: Result<()>| {
        assert!(scene.sentinels() == before, "{change} touched a file outside the table");
        errors.extend(outcome.err());
    };
    let latest = async || Table::open(store).await.unwrap_or_else(|_| scene.table.clone());
    note("vacuum", vacuum(store).await.map(drop));
    note("append", write(store, WriteMode::Append, vec![numbers(16..24)]).await.map(drop));
    note("delete", delete(&latest().await, 2).await.map(drop));
    note("repair", rebuild_indexes(&latest().await).await.map(drop));
    note("refresh", refresh(&latest().await, &Default::default(), &Io::default()).await.map(drop));
    compact(&latest().await, Err(Error::new(ErrorKind::Io, "it fails"))).await.unwrap_err();
    note("a failed write", Ok(()));
    let job = job(scene).await;
    if let Ok(job) = &job {
        job.discard(store).await;
    }
    note("a discarded job", job.map(drop));
    note("compact", compact(&latest().await, Ok(())).await);
    note("tag", latest().await.create_tag("new").await);
    let restore = async { Table::open_at(store, &At::from("kept")).await?.restore().await };
    note("restore", restore.await.map(drop));
    note("untag", scene.table.delete_tag("kept").await);
    note("overwrite", write(store, WriteMode::Overwrite, vec![numbers(0..2)]).await.map(drop));
    note("the last vacuum", vacuum(store).await.map(drop));
    errors
}

#[tokio::test]
async fn a_sound_table_takes_every_change_and_leaves_its_adopted_file() {
    let errors = change_in_every_way(&Scene::new().await).await;
    assert!(errors.is_empty(), "{errors:?}");
}

#[tokio::test]
async fn a_path_that_leads_out_of_the_table_is_refused() {
    let places = [
        (".manifest", "/recent/0/path"),
        (".manifest", "/recent/0/deletion/path"),
        (".manifest", "/chunks/0/path"),
        (".manifest", "/segments/0/path"),
        (".manifest", "/indexes/0/segments/0/path"),
        (".manifest", "/sources"),
        (".tag", "/recent/0/path"),
        (".chunk", "/0/deletion"),
    ];
    for (file, pointer) in places {
        for start in ["../outside", "data/../../outside", "ROOT/outside", "file://ROOT/outside"] {
            let scene = Scene::new().await;
            let start = start.replace("ROOT", scene.root.to_str().unwrap());
            forge(&scene.find(file), |body| match body.pointer_mut(pointer) {
                Some(path) => *path = json!(format!("{start}/{}", path.as_str().unwrap())),
                None => {
                    let block = json!({"offset": 0, "len": 0, "checksum": 0});
                    let path = format!("{start}/_latest");
                    body[0]["deletion"] =
                        json!({"path": path, "size": 0, "block": block, "rows": 0});
                }
            });
            let first = change_in_every_way(&scene).await.remove(0);
            let is_named = first.to_string().contains(&start);
            assert!(first.kind() == ErrorKind::Damaged && is_named, "{file}{pointer}: {first}");
        }
    }
}

#[tokio::test]
async fn files_that_are_said_to_be_adopted_are_only_read() {
    let scene = Scene::new().await;
    let copy = scene.root.join("outside/data").join(scene.find(".parquet").file_name().unwrap());
    forge(&scene.find(".chunk"), |body| body[0]["path"] = json!(copy));
    forge(&scene.find(".sources"), |body| {
        body["folders"] = json!([scene.root.join("outside/data"), "../outside"]);
        body["retired"] = json!({copy.to_str().unwrap(): {"size": 1, "stamp": "", "copied": true}});
    });
    change_in_every_way(&scene).await;
    assert_eq!(all_numbers(&Table::open(&scene.store).await.unwrap()).await, [0, 1]);
}

#[tokio::test]
async fn a_folder_that_is_a_link_is_read_and_never_changed() {
    for folder in ["data", "_deletions", "_fragments", "_indices", "_versions", "_tags"] {
        let scene = Scene::new().await;
        fs::remove_dir_all(scene.inside(folder)).unwrap();
        symlink(scene.root.join("outside").join(folder), scene.inside(folder)).unwrap();
        assert_eq!(all_numbers(&Table::open(&scene.store).await.unwrap()).await.len(), 16);
        let first = change_in_every_way(&scene).await.remove(0).to_string();
        assert!(first.contains(&format!("{folder}`, a symbolic link")), "{first}");
    }
}

#[tokio::test]
async fn a_file_that_is_a_link_is_not_written_through() {
    for link in [symlink, fs::hard_link] {
        let scene = Scene::new().await;
        for path in files(&scene.inside("")).into_keys() {
            fs::remove_file(&path).unwrap();
            let copy =
                scene.root.join("outside").join(path.strip_prefix(scene.inside("")).unwrap());
            link(copy, path).unwrap();
        }
        let errors = change_in_every_way(&scene).await;
        assert!(errors.is_empty(), "{errors:?}");
    }
}

#[tokio::test]
async fn a_tag_name_is_no_path() {
    let scene = Scene::new().await;
    let (before, outside) = (files(&scene.root), scene.root.join("outside/_tags/kept"));
    for name in ["../../outside/_tags/kept", "a/../../x", outside.to_str().unwrap(), "..", ""] {
        let outcomes = [
            scene.table.create_tag(name).await,
            scene.table.delete_tag(name).await,
            Table::open_at(&scene.store, &At::Tag(name.into())).await.map(drop),
        ];
        let kinds = outcomes.map(|outcome| outcome.unwrap_err().kind());
        assert_eq!(kinds, [ErrorKind::InvalidArgument; 3], "{name}");
    }
    assert!(files(&scene.root) == before);
}

#[tokio::test]
async fn a_job_cannot_name_other_files_to_discard() {
    let scene = Scene::new().await;
    let bytes = job(&scene).await.unwrap().to_bytes().unwrap();
    assert!(Job::from_bytes(&bytes).is_ok());
    for path in ["../adopted/a.parquet", "notes.txt", "data/mine.parquet", "_tags/kept.tag"] {
        let bytes = forged(&bytes, |job| job["change"]["written"] = json!([path]));
        assert!(Job::from_bytes(&bytes).is_err_and(|error| error.to_string().contains(path)));
    }
}

#[tokio::test]
async fn a_file_that_is_named_as_the_tables_own_is_not_adopted_or_else_not_vacuumed() {
    let scene = Scene::new().await;
    let (file, new) = (scene.find(".parquet"), scene.root.join("new"));
    let copy = new.join("data").join(file.file_name().unwrap());
    fs::create_dir_all(new.join("data")).unwrap();
    fs::copy(&file, &copy).unwrap();
    let refusal = adopt(&new, &copy, &Io::default()).await.unwrap_err().to_string();
    assert!(refusal.contains("move it out of the table"), "{refusal}");

    // A table can still be moved to where its adopted file is.
    adopt(&scene.root.join("moved"), &copy, &Io::default()).await.unwrap();
    for folder in ["_versions", "_indices"] {
        fs::rename(scene.root.join("moved").join(folder), new.join(folder)).unwrap();
    }
    vacuum(&crate::support::store(&new)).await.unwrap();
    assert!(copy.exists());
}
