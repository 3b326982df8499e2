//! Files are written in a private folder, and moved or uploaded once all are whole.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use skipstone_table::{Store, TemporaryFolder};

use crate::encode::Output;
use crate::{Error, ErrorKind, Result};

pub(super) struct Staging<'a> {
    target: &'a Store,
    /// Beside a local target, so that a rename reaches that.
    folder: TemporaryFolder,
}

pub(super) struct StagedFile<'a> {
    target: &'a Store,
    file: File,
    output: Output,
}

fn failed(target: &Store, reason: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format_args!("cannot write `{}`: {reason}", target.uri()))
}

fn local_path(target: &Store) -> Option<PathBuf> {
    (!target.is_remote()).then(|| target.own_location().into())
}

impl<'a> Staging<'a> {
    pub(super) fn for_file(target: &'a Store) -> Result<Self> {
        if local_path(target).is_some_and(|path| path.exists() && !path.is_file()) {
            return Err(failed(target, "something is there that is no plain file"));
        }
        Self::new(target)
    }

    pub(super) async fn for_folder(target: &'a Store) -> Result<Self> {
        if !target.is_empty().await? {
            let message =
                format!("`{}` is not empty: remove it, or choose another folder", target.uri());
            return Err(Error::new(ErrorKind::AlreadyExists, message));
        }
        Self::new(target)
    }

    fn new(target: &'a Store) -> Result<Self> {
        if target.uri().starts_with("memory://") {
            return Err(failed(target, "nothing could read it there"));
        }
        let path = local_path(target);
        let is_table =
            |folder: &Path| ["_versions", "_delta_log"].iter().any(|it| folder.join(it).is_dir());
        if let Some(table) = path.iter().flat_map(|path| path.ancestors()).find(|it| is_table(it)) {
            let reason =
                format!("it lies in the table `{}`, whose files are its own", table.display());
            return Err(Error::new(ErrorKind::InvalidArgument, failed(target, reason)));
        }
        let parent =
            path.as_deref().and_then(Path::parent).map_or_else(std::env::temp_dir, PathBuf::from);
        let folder =
            fs::create_dir_all(&parent).and_then(|()| TemporaryFolder::new(&parent, ".skipstone-"));
        Ok(Self { target, folder: folder.map_err(|error| failed(target, error))? })
    }

    /// What will be the target.
    fn staged(&self) -> PathBuf {
        self.folder.path().join("staged")
    }

    /// A new file at `path` within the target, or the target itself if that is empty.
    pub(super) fn file(&self, path: &str, output: Output) -> Result<StagedFile<'a>> {
        let path = if path.is_empty() { self.staged() } else { self.staged().join(path) };
        let file =
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(&path));
        Ok(StagedFile {
            target: self.target,
            file: file.map_err(|it| failed(self.target, it))?,
            output,
        })
    }

    pub(super) async fn publish_file(self) -> Result<()> {
        match local_path(self.target) {
            Some(path) => self.rename(&path),
            None => self.target.upload_file(&self.staged()).await,
        }
    }

    /// It has the files at `paths`.
    pub(super) async fn publish_folder(self, paths: &[String]) -> Result<()> {
        fs::create_dir_all(self.staged()).map_err(|error| failed(self.target, error))?;
        match local_path(self.target) {
            Some(path) => self.rename(&path),
            None => self.target.upload_files(&self.staged(), paths).await,
        }
    }

    fn rename(&self, path: &Path) -> Result<()> {
        // What was private stays so.
        let permitted = path
            .metadata()
            .map_or(Ok(()), |old| fs::set_permissions(self.staged(), old.permissions()));
        permitted
            .and_then(|()| fs::rename(self.staged(), path))
            .map_err(|error| failed(self.target, error))
    }
}

impl StagedFile<'_> {
    pub(super) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.file.write_all(&self.output.encode(batch)?).map_err(|error| failed(self.target, error))
    }

    pub(super) fn finish(mut self) -> Result<()> {
        let written = self.file.write_all(&self.output.finish()?);
        written.and_then(|()| self.file.sync_all()).map_err(|error| failed(self.target, error))
    }
}
