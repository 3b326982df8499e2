//! How the kernel reads a log: on the caller's runtime, and only from the table's folder.

use std::sync::Arc;

use bytes::Bytes;
use delta_kernel::schema::SchemaRef;
use delta_kernel::{
    Engine, EngineData, EvaluationHandler, FileDataReadResultIterator, FileMeta, FileSize,
    FileSlice, JsonHandler, KernelError, KernelResult, KernelResultIteratorStatic, ParquetFooter,
    ParquetHandler, PredicateRef, StorageHandler,
};
use delta_kernel_default_engine::DefaultEngine;
use delta_kernel_default_engine::executor::TaskExecutor;
use futures::future::BoxFuture;
use skipstone_files::{Error, Result};
use tokio::runtime::{EnterGuard, Handle};
use url::Url;

use crate::place::Place;

/// What the kernel knows every table's folder as. Under this scheme it sorts what a store lists.
pub(super) fn root() -> Result<Url> {
    Url::parse("file:///").map_err(Error::internal)
}

/// The default engine would fetch any signed URL that a log names. This one refuses those, and writes.
#[derive(Clone)]
pub(super) struct Confined(Arc<DefaultEngine<Runtime>>);

impl Confined {
    pub(super) fn to(folder: &Place) -> Self {
        let runtime = Arc::new(Runtime(folder.runtime.clone()));
        Self(Arc::new(
            DefaultEngine::builder(folder.as_store()).with_task_executor(runtime).build(),
        ))
    }
}

fn require_inside(url: &Url) -> KernelResult<()> {
    if url.scheme() == "file" {
        return Ok(());
    }
    Err(KernelError::unsupported("its log names a checkpoint or a deletion vector by a whole URL"))
}

fn only_reads<T>() -> KernelResult<T> {
    Err(KernelError::unsupported("a source is only read"))
}

impl Engine for Confined {
    fn evaluation_handler(&self) -> Arc<dyn EvaluationHandler> {
        self.0.evaluation_handler()
    }

    fn json_handler(&self) -> Arc<dyn JsonHandler> {
        self.0.json_handler()
    }

    fn storage_handler(&self) -> Arc<dyn StorageHandler> {
        Arc::new(self.clone())
    }

    fn parquet_handler(&self) -> Arc<dyn ParquetHandler> {
        Arc::new(self.clone())
    }
}

impl StorageHandler for Confined {
    fn list_from(&self, path: &Url) -> KernelResult<KernelResultIteratorStatic<FileMeta>> {
        self.0.storage_handler().list_from(path)
    }

    fn read_files(&self, files: Vec<FileSlice>) -> KernelResult<KernelResultIteratorStatic<Bytes>> {
        files.iter().try_for_each(|(url, _)| require_inside(url))?;
        self.0.storage_handler().read_files(files)
    }

    fn head(&self, path: &Url) -> KernelResult<FileMeta> {
        self.0.storage_handler().head(path)
    }

    fn copy_atomic(&self, _: &Url, _: &Url) -> KernelResult<()> {
        only_reads()
    }

    fn put(&self, _: &Url, _: Bytes, _: bool) -> KernelResult<()> {
        only_reads()
    }

    fn delete(&self, _: &Url) -> KernelResult<()> {
        only_reads()
    }
}

impl ParquetHandler for Confined {
    fn read_parquet_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        predicate: Option<PredicateRef>,
    ) -> KernelResult<FileDataReadResultIterator> {
        files.iter().try_for_each(|file| require_inside(&file.location))?;
        self.0.parquet_handler().read_parquet_files(files, schema, predicate)
    }

    fn read_parquet_footer(&self, file: &FileMeta) -> KernelResult<ParquetFooter> {
        require_inside(&file.location)?;
        self.0.parquet_handler().read_parquet_footer(file)
    }

    fn write_parquet_file(
        &self,
        _: Url,
        _: KernelResultIteratorStatic<Box<dyn EngineData>>,
    ) -> KernelResult<FileSize> {
        only_reads()
    }
}

/// A store's connections belong to the runtime that made them, so the kernel must not start its own.
struct Runtime(Handle);

impl TaskExecutor for Runtime {
    type Guard<'a> = EnterGuard<'a>;

    fn block_on<T>(&self, task: T) -> T::Output
    where
        T: Future + Send + 'static,
        T::Output: Send + 'static,
    {
        self.0.block_on(task)
    }

    fn spawn<F: Future<Output = ()> + Send + 'static>(&self, task: F) {
        self.0.spawn(task);
    }

    fn spawn_blocking<T, R>(&self, task: T) -> BoxFuture<'_, KernelResult<R>>
    where
        T: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        Box::pin(async { self.0.spawn_blocking(task).await.map_err(KernelError::join_failure) })
    }

    fn enter(&self) -> EnterGuard<'_> {
        self.0.enter()
    }
}
