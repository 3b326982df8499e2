//! Each step of a history again, over a store that fails at each request in turn.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use futures::stream::BoxStream;
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore,
    ObjectStoreExt, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use rand::prelude::*;
use skipstone::Dataset;

use super::history::{History, KINDS, Step};
use super::{Cells, Files, cells};
use crate::support::{seeds, uri};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    /// One request does nothing, and fails.
    Refuse,
    /// One write takes effect, and fails.
    LoseReply,
    /// As `LoseReply`, and all later requests are refused, as if the process had died.
    Die,
}

/// Local files as an object store, which lists in order.
#[derive(Debug, Clone)]
struct Faulty {
    files: Arc<LocalFileSystem>,
    fault: Fault,
    /// How many requests are left before the fault. It is negative afterwards.
    left: Arc<AtomicI64>,
}

impl Faulty {
    async fn request<T>(
        &self,
        writes: bool,
        request: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let failure =
            || object_store::Error::Generic { store: "faulty", source: "no reply".into() };
        if self.fault == Fault::Die && self.left.load(SeqCst) < 0 {
            return Err(failure());
        }
        // To lose the reply to a read is to refuse it.
        if !(writes || self.fault == Fault::Refuse) || self.left.fetch_sub(1, SeqCst) != 0 {
            return request.await;
        }
        if self.fault != Fault::Refuse {
            request.await.ok();
        }
        Err(failure())
    }
}

/// Adopted files were stamped with their times, which an etag would stand in for.
fn untagged(meta: ObjectMeta) -> ObjectMeta {
    ObjectMeta { e_tag: None, ..meta }
}

impl std::fmt::Display for Faulty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("faulty")
    }
}

#[async_trait::async_trait]
impl ObjectStore for Faulty {
    async fn put_opts(
        &self,
        path: &Path,
        bytes: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        self.request(true, self.files.put_opts(path, bytes, options)).await
    }

    async fn put_multipart_opts(
        &self,
        path: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.request(true, self.files.put_multipart_opts(path, options)).await
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        let mut reply = self.request(false, self.files.get_opts(path, options)).await?;
        reply.meta = untagged(reply.meta);
        Ok(reply)
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let store = self.clone();
        let delete = move |path| {
            let store = store.clone();
            async move { store.request(true, store.files.delete(&path)).await.map(|()| path) }
        };
        paths.and_then(delete).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let (store, listing) = (self.clone(), self.files.list(prefix).map_ok(untagged));
        let sorted = async move {
            let mut files: Vec<_> = store.request(false, listing.try_collect()).await?;
            files.sort_by(|a: &ObjectMeta, b| a.location.cmp(&b.location));
            Ok(futures::stream::iter(files).map(Ok))
        };
        sorted.try_flatten_stream().boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        let mut listed = self.request(false, self.files.list_with_delimiter(prefix)).await?;
        listed.objects = listed.objects.into_iter().map(untagged).collect();
        Ok(listed)
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.request(true, self.files.copy_opts(from, to, options)).await
    }
}

#[derive(Debug, PartialEq)]
struct State {
    version: u64,
    columns: Vec<String>,
    tags: BTreeMap<String, u64>,
    /// `None` while an adopted file has changed and the table is not yet refreshed.
    rows: Option<Cells>,
}

async fn state(table: &Dataset) -> State {
    let rows = match table.scanner().filter("id > -100").query().unwrap().to_table().await {
        Err(error) if error.to_string().contains("since it was adopted") => None,
        batches => Some(cells(&batches.unwrap())),
    };
    State {
        version: table.version(),
        columns: table.schema().fields().iter().map(|field| field.name().clone()).collect(),
        tags: table.tags().await.unwrap(),
        rows: rows.map(|mut rows| {
            rows.sort();
            rows
        }),
    }
}

/// Takes `step`, then takes it on copies of the table as it was with each fault. Counts those.
async fn take_with_each_fault(history: &mut History, version: u64, step: &Step) -> u32 {
    let (original, read) = (uri(&history.folder), history.versions[&version].0.clone());
    let (files, old) =
        (Files::read(&original), state(&Dataset::open(&original).await.unwrap()).await);
    // An append that merges opens the table by its path, and so not through the faulty store.
    let can_be_opened =
        !history.vacuumed.contains(&version) && !matches!(step, Step::Append { merges: true, .. });
    history.take(version, step).await;
    let (new, mut faults) = (state(&Dataset::open(&original).await.unwrap()).await, 0);
    for fault in [Fault::Refuse, Fault::LoseReply, Fault::Die].into_iter().filter(|_| can_be_opened)
    {
        for nth in 0.. {
            let (copy, left) = (files.copy(), Arc::new(AtomicI64::new(i64::MAX)));
            let store = Faulty { files: Arc::default(), fault, left: left.clone() };
            let writer = Dataset::open_in(Arc::new(store), &uri(&copy)).await.unwrap();
            let writer = writer.checkout(version).await.unwrap();
            left.store(nth, SeqCst);
            let outcome = step.run(writer, &read).await;

            let table = Dataset::open(&uri(&copy)).await.unwrap();
            let found = state(&table).await;
            assert!(
                found == new || found == old && outcome.is_err(),
                "{fault:?} at request {nth} gave {outcome:?} and\n{found:?}, not\n{new:?}"
            );
            if matches!(step, Step::Vacuum) {
                for kept in history.readable() {
                    let (ours, theirs) =
                        (table.checkout(kept).await.unwrap(), &history.versions[&kept].1);
                    assert_eq!(state(&ours).await, state(theirs).await);
                }
            }
            if left.load(SeqCst) >= 0 {
                assert_eq!(found, new);
                break;
            }
            faults += 1;
        }
    }
    faults
}

#[tokio::test]
async fn a_failure_at_any_request_leaves_the_old_version_or_the_new() {
    let mut faults = 0;
    for seed in seeds("1..2") {
        println!("seed {seed}");
        let (mut history, mut kinds) = (History::new(seed, seed % 8 >= 4).await, KINDS);
        kinds.shuffle(&mut history.rng);
        for (kind, _) in kinds {
            let (version, step) = history.draw(kind);
            faults += take_with_each_fault(&mut history, version, &step).await;
        }
    }
    println!("{faults} faults injected");
    assert!(faults > 100);
}
