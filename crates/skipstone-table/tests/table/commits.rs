use std::sync::Arc;

use arrow::array::{Float64Array, Int32Array, StringArray};
use object_store::memory::InMemory;
use skipstone_table::WriteMode::{Append, Create, CreateOrAppend, Overwrite};
use skipstone_table::{ErrorKind, Io, Store, Table, optimize};
use tempfile::tempdir;

use crate::support::{all_numbers, batch, numbers, store, write};

/// A new place in the bucket that `SKIPSTONE_TEST_BUCKET` names, if it does.
fn in_bucket() -> Option<Store> {
    let bucket = std::env::var("SKIPSTONE_TEST_BUCKET").ok()?;
    Some(Store::at(format!("{bucket}/{}", uuid::Uuid::new_v4())).unwrap())
}

fn in_memory() -> Store {
    in_bucket().unwrap_or_else(|| Store::new(Arc::new(InMemory::new()), "table".into(), "table"))
}

#[tokio::test]
async fn each_write_is_a_version_and_old_ones_stay() {
    let store = in_memory();
    write(&store, Create, vec![numbers(0..3)]).await.unwrap();
    write(&store, Append, vec![numbers(3..5)]).await.unwrap();
    let latest = write(&store, Overwrite, vec![numbers([9])]).await.unwrap();
    assert_eq!(all_numbers(&latest).await, [9]);
    assert_eq!(
        all_numbers(&Table::open_at(&store, &2.into()).await.unwrap()).await,
        [0, 1, 2, 3, 4]
    );
    assert_eq!(
        latest.snapshot(&Io::default()).await.unwrap().fragments()[0].id().0,
        2,
        "ids are not reused"
    );
    let history: Vec<_> =
        latest.history().await.unwrap().into_iter().map(|v| (v.operation, v.rows)).collect();
    assert_eq!(history, [("create".into(), 3), ("append".into(), 5), ("overwrite".into(), 1)]);

    let missing = Table::open_at(&store, &9.into()).await.unwrap_err();
    assert_eq!(
        missing.to_string(),
        format!("cannot open `{}` at version 9: versions 1 to 3 exist", store.uri())
    );
    assert_eq!(
        write(&store, Create, vec![numbers([1])]).await.unwrap_err().kind(),
        ErrorKind::AlreadyExists
    );
    assert_eq!(
        write(&in_memory(), Append, vec![numbers([1])]).await.unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_appends_all_land() {
    let folder = tempdir().unwrap();
    let store = in_bucket().unwrap_or_else(|| store(folder.path()));
    let append = |n| {
        let store = store.clone();
        tokio::spawn(
            async move { write(&store, CreateOrAppend, vec![numbers([n])]).await.unwrap() },
        )
    };
    futures::future::try_join_all((0..40).map(append)).await.unwrap();
    let table = Table::open(&store).await.unwrap();
    let mut found = all_numbers(&table).await;
    found.sort_unstable();
    assert_eq!((table.version(), found), (40, (0..40).collect()));
}

#[tokio::test]
async fn many_appends_are_harvested_and_chunked_by_themselves() {
    let store = in_memory();
    for n in 0..300 {
        let mut options = skipstone_table::WriteOptions::default();
        // Fragments that are full are not gathered.
        (options.mode, options.max_rows_per_file) =
            (CreateOrAppend, Some(std::num::NonZeroU32::MIN));
        let open = move |_| Ok((numbers([n]).schema(), [Ok(numbers([n]))].into_iter()));
        let table = skipstone_table::write(&store, &options, open, None).await.unwrap().table;
        assert!(table.unharvested_fragments() < 16);
    }
    let (table, io) = (Table::open(&store).await.unwrap(), Io::default());
    table.snapshot(&io).await.unwrap();
    // A bucket has a hint, which spares reading the manifest's parent.
    let requests = if in_bucket().is_some() { 5 } else { 6 };
    assert_eq!(io.counts().requests, requests, "the list of versions, manifests and chunks");
    assert_eq!(all_numbers(&table).await, (0..300).collect::<Vec<_>>());
}

#[tokio::test]
async fn harvesting_reads_no_data_page() {
    let store = in_memory();
    write(&store, Create, vec![numbers(0..50)]).await.unwrap();
    let (table, io) = (write(&store, Append, vec![numbers(50..90)]).await.unwrap(), Io::default());
    let (table, done) = optimize(&table, &Default::default(), &io).await.unwrap();
    assert_eq!((done.harvested, table.unharvested_fragments(), io.counts().data_bytes), (2, 0, 0));
    assert!(io.counts().index_bytes > 0);
    assert_eq!(all_numbers(&table).await, (0..90).collect::<Vec<_>>());
    assert_eq!(
        optimize(&table, &Default::default(), &io).await.unwrap().0.version(),
        table.version()
    );
}

#[tokio::test]
async fn an_append_fits_without_loss_or_leaves_nothing() {
    let folder = tempdir().unwrap();
    let store = store(folder.path());
    write(&store, Create, vec![numbers([1])]).await.unwrap();
    write(&store, Append, vec![batch("N", Arc::new(Int32Array::from(vec![2])))]).await.unwrap();
    let floats = |values| batch("n", Arc::new(Float64Array::from(values)));
    for (batches, message) in [
        (
            vec![batch("n", Arc::new(StringArray::from(vec!["3"])))],
            "column `n` is Utf8, and the table has Int64",
        ),
        (vec![batch("m", Arc::new(Int32Array::from(vec![3])))], "the table has no column `m`"),
        (
            vec![floats(vec![3.0; 300_000]), floats(vec![3.5])],
            "column `n` is Float64, with a value",
        ),
    ] {
        let error = write(&store, Append, batches).await.unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
    assert_eq!(all_numbers(&Table::open(&store).await.unwrap()).await, [1, 2]);
    assert_eq!(std::fs::read_dir(folder.path().join("data")).unwrap().count(), 2);
}

#[tokio::test]
async fn a_damaged_manifest_is_an_error_and_not_an_older_version() {
    let folder = tempdir().unwrap();
    let store = store(folder.path());
    write(&store, Create, vec![numbers([1])]).await.unwrap();
    write(&store, Append, vec![numbers([2])]).await.unwrap();
    let manifests = std::fs::read_dir(folder.path().join("_versions")).unwrap();
    let latest = manifests.map(|entry| entry.unwrap().path()).min().unwrap();
    let text = std::fs::read_to_string(&latest).unwrap();
    std::fs::write(&latest, text.replace(r#""rows":1"#, r#""rows":3"#)).unwrap();
    assert_eq!(Table::open(&store).await.unwrap_err().kind(), ErrorKind::Damaged);
}
