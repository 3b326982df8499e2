//! A store in memory, each of whose requests waits for the scheduler.

use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, ObjectStoreExt, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use tokio::sync::{mpsc, oneshot};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// The request does nothing, and fails.
    Refused,
    /// It takes effect, and fails.
    ReplyLost,
    /// A new file is visible, but the local file system could not sync it.
    Unsynced,
}

/// A request that waits for its turn.
pub struct Request {
    pub verb: &'static str,
    pub path: Path,
    pub turn: oneshot::Sender<Option<Fault>>,
    /// Whether it took effect.
    pub done: oneshot::Receiver<bool>,
}

#[derive(Debug, Clone)]
pub struct Scheduled {
    pub objects: Arc<InMemory>,
    pub requests: mpsc::UnboundedSender<Request>,
}

impl Scheduled {
    async fn request<T>(
        &self,
        verb: &'static str,
        path: Option<&Path>,
        request: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let failure = |store| Error::Generic { store, source: "a simulated fault".into() };
        let (turn, wait) = oneshot::channel();
        let (report, done) = oneshot::channel();
        self.requests
            .send(Request { verb, path: path.cloned().unwrap_or_default(), turn, done })
            .ok();
        let fault = wait.await.unwrap_or(Some(Fault::Refused));
        if fault == Some(Fault::Refused) {
            return Err(failure("simulation"));
        }
        let reply = request.await;
        report.send(reply.is_ok()).ok();
        match fault {
            None => reply,
            Some(Fault::Unsynced) => reply.and(Err(failure("LocalFileSystem"))),
            Some(_) => Err(failure("simulation")),
        }
    }
}

impl std::fmt::Display for Scheduled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("simulation")
    }
}

#[async_trait::async_trait]
impl ObjectStore for Scheduled {
    async fn put_opts(
        &self,
        path: &Path,
        bytes: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        self.request("put", Some(path), self.objects.put_opts(path, bytes, options)).await
    }

    async fn put_multipart_opts(
        &self,
        _: &Path,
        _: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        panic!("the simulation's files are small")
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        self.request("get", Some(path), self.objects.get_opts(path, options)).await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let store = self.clone();
        let delete = move |path| {
            let store = store.clone();
            async move {
                store.request("delete", Some(&path), store.objects.delete(&path)).await?;
                Ok(path)
            }
        };
        paths.and_then(delete).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let store = self.clone();
        let prefix = prefix.cloned();
        let listed = async move {
            let list = async { store.objects.list(prefix.as_ref()).try_collect().await };
            let files: Vec<_> = store.request("list", prefix.as_ref(), list).await?;
            Ok(futures::stream::iter(files).map(Ok))
        };
        listed.try_flatten_stream().boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.request("list", prefix, self.objects.list_with_delimiter(prefix)).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.request("copy", Some(to), self.objects.copy_opts(from, to, options)).await
    }
}
