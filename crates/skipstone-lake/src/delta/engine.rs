//! How the kernel reads a log: on the caller's runtime, and only from our stores.

use std::slice::from_ref;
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
use percent_encoding::percent_decode_str;
use skipstone_files::{Error, Result};
use tokio::runtime::{EnterGuard, Handle};
use url::Url;

use crate::place::Place;

/// What the kernel knows every table's folder as. Under this scheme it sorts what a store lists.
pub(super) fn root() -> Result<Url> {
    Url::parse("file:///").map_err(Error::internal)
}

/// Tells a deletion vector's path within the folder from a whole `file:` URL.
pub(super) fn root_of_vectors() -> Result<Url> {
    Url::parse("table:///").map_err(Error::internal)
}

/// The default engine would fetch any signed URL that a log names. This one refuses those, and writes.
#[derive(Clone)]
pub(super) struct Confined {
    default: Arc<DefaultEngine<Runtime>>,
    folder: Place,
}

impl Confined {
    pub(super) fn to(folder: &Place) -> Self {
        let runtime = Arc::new(Runtime(folder.runtime.clone()));
        let default = DefaultEngine::builder(folder.as_store()).with_task_executor(runtime).build();
        Self { default: Arc::new(default), folder: folder.clone() }
    }

    /// A shallow clone has the vectors of its original.
    fn read_vectors(&self, (url, range): &FileSlice) -> Result<Bytes> {
        let text = percent_decode_str(url.as_str()).decode_utf8().map_err(Error::input)?;
        let place = match text.strip_prefix("table:///") {
            Some(relative) => self.folder.join(relative)?,
            None => self.folder.absolute(&text)?,
        };
        match range {
            Some(range) => Ok(place.read_ranges(from_ref(range), place.size()?)?.remove(0)),
            None => place.read(),
        }
    }
}

/// A checkpoint may name a sidecar by a whole URL, though that is always in the table's own log.
fn inside(file: &FileMeta) -> KernelResult<FileMeta> {
    let Some((_, in_log)) = file.location.path().rsplit_once("/_delta_log/") else {
        return Err(KernelError::unsupported("its checkpoint names a file outside its log"));
    };
    let location = Url::parse(&format!("file:///_delta_log/{in_log}"))?;
    Ok(FileMeta { location, ..file.clone() })
}

fn only_reads<T>() -> KernelResult<T> {
    Err(KernelError::unsupported("a source is only read"))
}

impl Engine for Confined {
    fn evaluation_handler(&self) -> Arc<dyn EvaluationHandler> {
        self.default.evaluation_handler()
    }

    fn json_handler(&self) -> Arc<dyn JsonHandler> {
        self.default.json_handler()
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
        self.default.storage_handler().list_from(path)
    }

    fn read_files(&self, files: Vec<FileSlice>) -> KernelResult<KernelResultIteratorStatic<Bytes>> {
        // The kernel's hint is the only other file that it reads this way.
        if files.iter().all(|(url, _)| url.as_str() == "file:///_delta_log/_last_checkpoint") {
            return self.default.storage_handler().read_files(files);
        }
        let read = |file| self.read_vectors(file).map_err(KernelError::generic);
        Ok(Box::new(Vec::from_iter(files.iter().map(read)).into_iter()))
    }

    fn head(&self, path: &Url) -> KernelResult<FileMeta> {
        self.default.storage_handler().head(path)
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
        let files: Vec<_> = files.iter().map(inside).collect::<KernelResult<_>>()?;
        self.default.parquet_handler().read_parquet_files(&files, schema, predicate)
    }

    fn read_parquet_footer(&self, file: &FileMeta) -> KernelResult<ParquetFooter> {
        self.default.parquet_handler().read_parquet_footer(&inside(file)?)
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
