//! Tables that change, under writers that race, stores that fail and files that rot.

mod columns;
mod compaction;
mod damage;
mod failures;
mod features;
mod history;
mod races;
mod refresh;
mod rows;
mod vacuum;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{
    ArrayRef, AsArray, Int64Array, RecordBatch, RecordBatchIterator, RecordBatchReader,
};
use arrow::datatypes::Int64Type;
use futures::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::{ObjectStore, ObjectStoreExt};
use skipstone::{Changed, Dataset, Result, VacuumOptions};
use tempfile::TempDir;

use crate::support::{append, ids, uri, with_ids};

type Cells = Vec<Vec<Option<i64>>>;

/// Rows of `id`, and `k` that is ten times it.
fn numbers(ids: Range<i64>) -> RecordBatch {
    let tens: ArrayRef = Arc::new(Int64Array::from_iter_values(ids.clone().map(|id| id * 10)));
    with_ids(ids.start, [("k", tens)])
}

/// A table with zones of 10 rows, and `fragments` of `rows` [`numbers`] each.
async fn numbered(fragments: i64, rows: i64) -> (TempDir, Dataset) {
    let folder = TempDir::new().unwrap();
    for nth in 0..fragments {
        append(&uri(&folder), &numbers(nth * rows..(nth + 1) * rows), 10).await;
    }
    let table = Dataset::open(&uri(&folder)).await.unwrap();
    (folder, table)
}

fn reader(batch: RecordBatch) -> impl RecordBatchReader + Send + 'static {
    let schema = batch.schema();
    RecordBatchIterator::new([Ok(batch)], schema)
}

async fn upsert(table: &mut Dataset, batch: RecordBatch) -> Result<Changed> {
    let merge = table.merge_insert(&["id"]).when_matched_update_all(None);
    merge.when_not_matched_insert_all().execute(reader(batch)).await
}

/// The rows of batches whose columns are all integers.
fn cells(batches: &[RecordBatch]) -> Cells {
    let mut rows = Cells::new();
    for batch in batches {
        let first = rows.len();
        rows.resize(first + batch.num_rows(), Vec::new());
        for column in batch.columns() {
            let column = arrow::compute::cast(column, &arrow::datatypes::DataType::Int64).unwrap();
            let values = column.as_primitive::<Int64Type>();
            rows[first..].iter_mut().zip(values).for_each(|(row, value)| row.push(value));
        }
    }
    rows
}

async fn select(table: &Dataset, sql: &str) -> Cells {
    cells(&table.sql(sql).to_table().await.unwrap())
}

/// The ids in table order.
async fn all_ids(table: &Dataset) -> Vec<i64> {
    ids(&table.scanner().columns(&["id"]).query().unwrap().to_table().await.unwrap())
}

/// Keeps no old version, but keeps the files of writers in flight.
fn no_retention() -> VacuumOptions {
    let mut options = VacuumOptions::default();
    options.older_than = Duration::ZERO;
    options
}

/// Keeps only what the latest and the tagged versions need.
fn no_grace() -> VacuumOptions {
    let mut options = no_retention();
    options.orphans_older_than = Duration::ZERO;
    options
}

/// The files of a table, by their paths in its folder.
#[derive(Clone, PartialEq)]
pub struct Files(BTreeMap<String, Vec<u8>>);

impl Files {
    pub fn read(uri: &str) -> Self {
        if let Some((_, root)) = uri.split_once("://").and_then(|(_, rest)| rest.split_once('/')) {
            let read =
                || tokio::runtime::Runtime::new().unwrap().block_on(Self::download(uri, root));
            return std::thread::scope(|threads| threads.spawn(read).join().unwrap());
        }
        let (mut files, mut open) = (BTreeMap::new(), vec![Path::new(uri).to_owned()]);
        while let Some(path) = open.pop() {
            if path.is_dir() {
                open.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else {
                let name = path.strip_prefix(uri).unwrap().to_str().unwrap().into();
                files.insert(name, std::fs::read(&path).unwrap());
            }
        }
        Self(files)
    }

    async fn download(uri: &str, root: &str) -> Self {
        let store: Box<dyn ObjectStore> = if uri.starts_with("az://") {
            Box::new(MicrosoftAzureBuilder::from_env().with_url(uri).build().unwrap())
        } else {
            Box::new(AmazonS3Builder::from_env().with_url(uri).build().unwrap())
        };
        let mut files = BTreeMap::new();
        for file in store.list(Some(&root.into())).try_collect::<Vec<_>>().await.unwrap() {
            let bytes = store.get(&file.location).await.unwrap().bytes().await.unwrap();
            files.insert(file.location.as_ref()[root.len() + 1..].into(), bytes.into());
        }
        Self(files)
    }

    /// The table at a new path, of which the process has nothing in its cache.
    pub fn copy(&self) -> TempDir {
        let folder = TempDir::new().unwrap();
        for (name, bytes) in &self.0 {
            let path = Path::new(&uri(&folder)).join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        }
        folder
    }

    fn under(&self, folder: &str) -> Vec<String> {
        self.0.keys().filter(|name| name.starts_with(folder)).cloned().collect()
    }
}
