//! Small tables in memory, of which each input replaces a part.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use arrow::array::*;
use arrow::datatypes::{Field, Int32Type};
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::memory::InMemory;
use object_store::{ObjectStore, ObjectStoreExt};
use serde_json::Value;
use skipstone_table::{Result, Store, Table, WriteMode, WriteOptions};
use tokio::runtime::{Builder, Runtime};

/// Runs `work` on this thread.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    RUNTIME.block_on(work)
}

/// Pairs of columns, which together have each kind of key, of stray and of nesting.
pub fn batches() -> [RecordBatch; 3] {
    let rows = || (0..20).map(|row| (row % 7 != 3).then_some(row));
    let float = |row| [f64::from(row), f64::NAN, 0.5, -f64::NAN, -0.0][row as usize % 5];
    let numbers: ArrayRef = Arc::new(Int32Array::from_iter(rows()));
    let field = Arc::new(Field::new("n", numbers.data_type().clone(), true));
    let lists = rows().map(|row| Some([row, Some(row? % 3)]));
    let pairs: [[ArrayRef; 2]; 3] = [
        [numbers.clone(), Arc::new(Float64Array::from_iter(rows().map(|row| row.map(float))))],
        [
            Arc::new(StringArray::from_iter(rows().map(|row| Some(format!("word{}", row? / 4))))),
            Arc::new(Decimal128Array::from_iter(rows().map(|row| row.map(i128::from)))),
        ],
        [
            Arc::new(StructArray::from(vec![(field, numbers)])),
            Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists)),
        ],
    ];
    pairs.map(|[a, b]| {
        RecordBatch::try_from_iter_with_nullable([("a", a, true), ("b", b, true)]).unwrap()
    })
}

/// Adds `batch` as one fragment, with zones of 8 rows.
pub async fn append(store: &Store, batch: RecordBatch) -> Result<Table> {
    let mut options = WriteOptions::default();
    (options.mode, options.zone_rows) = (WriteMode::CreateOrAppend, NonZeroU32::new(8));
    let open = move |_| Ok((batch.schema(), [Ok(batch)].into_iter()));
    Ok(skipstone_table::write(store, &options, open, None).await?.table)
}

/// A table's files, by their paths in it.
#[derive(Clone, Default)]
pub struct Files {
    pub own: BTreeMap<String, Bytes>,
    /// The file at [`Self::ADOPTED`].
    pub adopted: Bytes,
}

impl Files {
    pub const ADOPTED: &str = "outside/day=2026-01-05/a.parquet";

    /// A new store that holds the files. Each has another root, since the cache goes by paths.
    pub async fn store(&self) -> (Store, Arc<InMemory>) {
        static STORES: AtomicU64 = AtomicU64::new(0);
        let (memory, root) = (Arc::new(InMemory::new()), STORES.fetch_add(1, Relaxed).to_string());
        // As the first, it always gets the same etag.
        memory.put(&Self::ADOPTED.into(), self.adopted.clone().into()).await.unwrap();
        for (path, bytes) in &self.own {
            memory.put(&format!("{root}/{path}").into(), bytes.clone().into()).await.unwrap();
        }
        (Store::new(memory.clone(), (*root).into(), &root), memory)
    }

    /// Takes the files of what [`Self::store`] gave, less the older manifests.
    pub async fn keep(&mut self, store: &Store, memory: &InMemory) {
        let files: Vec<_> = memory.list(Some(&store.uri().into())).try_collect().await.unwrap();
        for file in files {
            let path = file.location.as_ref().split_once('/').unwrap().1;
            if !(path.starts_with("_versions") && self.find("_versions").is_some()) {
                let bytes = memory.get(&file.location).await.unwrap().bytes().await.unwrap();
                self.own.insert(path.into(), bytes);
            }
        }
    }

    /// The first path that has `part` in it.
    pub fn find(&self, part: &str) -> Option<String> {
        self.own.keys().find(|path| path.contains(part)).cloned()
    }

    /// Stores a header and a body under a checksum that is right.
    pub fn seal(&mut self, path: String, lines: &[u8]) {
        let checksum = format!("{:08x}\n", crc32fast::hash(lines));
        self.own.insert(path, [checksum.as_bytes(), lines].concat().into());
    }

    /// The header and the body of the manifest.
    pub fn manifest(&self) -> (&str, Value) {
        let text = str::from_utf8(&self.own[&self.find("_versions").unwrap()]).unwrap();
        let lines: Vec<_> = text.lines().collect();
        (lines[1], lines[2].parse().unwrap())
    }

    pub fn set_manifest(&mut self, body: &Value, header: &str) {
        self.seal(self.find("_versions").unwrap(), format!("{header}\n{body}\n").as_bytes());
    }
}
