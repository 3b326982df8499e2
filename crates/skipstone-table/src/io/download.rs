//! Copying objects to local files, for readers that need those.

use std::io::Write;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};

use super::{File, Io, Purpose, Store};
use crate::{Error, ErrorKind, Result};

const PIECE_BYTES: u64 = 8 << 20;

impl Store {
    /// Copies this object, or everything in this folder, to the path `to`.
    pub async fn download(&self, to: &std::path::Path) -> Result<()> {
        let mut objects: Vec<_> = match self.as_file().await? {
            Some(object) => vec![object],
            None => self.objects.list(Some(&self.root)).try_collect().await?,
        };
        if objects.is_empty() && self.root.extension().is_some() {
            objects.extend(self.objects.head(&self.root).await.ok());
        }
        if objects.is_empty() {
            return Err(Error::new(
                ErrorKind::NotFound,
                format_args!("`{}` does not exist", self.uri()),
            ));
        }
        // An empty object may stand for a folder.
        let is_folder = |path: &Path| {
            path.extension().is_none()
                || objects
                    .iter()
                    .any(|other| other.location != *path && other.location.prefix_matches(path))
        };
        let copies = objects
            .iter()
            .filter(|object| object.size > 0 || !is_folder(&object.location))
            .map(|object| self.copy(object, to));
        futures::stream::iter(Vec::from_iter(copies)).buffer_unordered(4).try_collect().await
    }

    async fn copy(&self, object: &ObjectMeta, to: &std::path::Path) -> Result<()> {
        let (name, size) = (self.location(&object.location), object.size);
        let failed = |error| {
            Error::new(ErrorKind::Io, format_args!("cannot make a local copy of `{name}`: {error}"))
        };
        let below = object.location.prefix_match(&self.root).into_iter().flatten();
        let path = below.fold(to.to_owned(), |path, part| path.join(part.as_ref()));
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(failed)?;
        let mut copy = std::fs::File::create(path).map_err(failed)?;
        let file = Arc::new(File::adopted(self, &name, size, &File::stamp(self, object))?);
        let file = &file.open(&Io::default()).await?;
        let read = |start: u64| file.read_one(start..size.min(start + PIECE_BYTES), Purpose::Data);
        let mut pieces =
            futures::stream::iter((0..size).step_by(PIECE_BYTES as usize)).map(read).buffered(4);
        while let Some(piece) = pieces.try_next().await? {
            copy.write_all(&piece).map_err(failed)?;
        }
        Ok(())
    }
}
