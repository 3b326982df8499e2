//! Copying objects to local files, for readers that need those.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};

use super::{File, Io, Lister, Purpose, Record, Shape, Store};
use crate::{Error, ErrorKind, Result};

const PIECE_BYTES: u64 = 8 << 20;

impl Store {
    /// Copies the files of this object, folder or glob below the folder `to`, each with its whole
    /// path. Gives what stands for this place there, and the URL that `to` stands for.
    pub async fn download(&self, to: &std::path::Path) -> Result<(PathBuf, String)> {
        let listed = Lister::default().list(self, true).await;
        let listed = listed.map_err(|e| e.context(format_args!("cannot read `{}`", self.uri())))?;
        let mut objects: Vec<_> = listed.files.into_iter().map(|(object, _)| object).collect();
        if objects.is_empty() && self.root.extension().is_some() {
            objects.extend(self.objects.head(&self.root).await.ok());
        }
        if objects.is_empty() {
            let is = if listed.shape == Shape::Glob { "matches no file" } else { "does not exist" };
            return Err(Error::new(ErrorKind::NotFound, format_args!("`{}` {is}", self.uri())));
        }
        // An empty object may stand for a folder.
        let files = objects.iter().filter(|it| it.size > 0 || it.location.extension().is_some());
        let copies = Vec::from_iter(files.map(|object| self.copy(object, to)));
        futures::stream::iter(copies).buffer_unordered(4).try_collect::<()>().await?;
        let top = self.location(&Path::default());
        Ok((to.join(self.root.as_ref()), top.trim_end_matches('/').into()))
    }

    async fn copy(&self, object: &ObjectMeta, to: &std::path::Path) -> Result<()> {
        let name = self.location(&object.location);
        let size = object.size;
        let failed = |error| {
            Error::new(ErrorKind::Io, format_args!("cannot make a local copy of `{name}`: {error}"))
        };
        let record = Record::listed(self, object);
        if size > PIECE_BYTES && !record.has_stamp() {
            let reason =
                "its server gives no ETag and no Last-Modified, so a change would go unseen";
            let message = format!("cannot read `{name}` in pieces: {reason}; download it first");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let path = to.join(object.location.as_ref());
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(failed)?;
        let mut copy = std::fs::File::create(path).map_err(failed)?;
        let file = Arc::new(File::adopted(self, &record)?);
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
