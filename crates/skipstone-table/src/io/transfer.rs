//! Putting local files that are whole into a bucket.

use std::io::Read;
use std::path::Path;

use object_store::ObjectStoreExt;

use super::{Store, Upload};
use crate::{Error, ErrorKind, Result};

const PIECE_BYTES: u64 = 8 << 20;

impl Store {
    /// Whether nothing is in this folder.
    pub async fn is_empty(&self) -> Result<bool> {
        Ok(self.entries().await?.is_empty() && !self.is_file().await)
    }

    /// Makes this place a copy of the `local` file, whole or not at all.
    pub async fn upload_file(&self, local: &Path) -> Result<()> {
        let unreadable = |error| Error::new(ErrorKind::Io, error);
        let file = std::fs::File::open(local).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        let mut upload = Upload::at(self, self.root.clone()).of_size(size);
        loop {
            let mut piece = Vec::new();
            if (&file).take(PIECE_BYTES).read_to_end(&mut piece).map_err(unreadable)? == 0 {
                return upload.finish().await;
            }
            upload.put(piece.into()).await?;
        }
    }

    /// Copies the files at these `paths` in the `local` folder here, in order. After a failure none is left.
    pub async fn upload_files(&self, local: &Path, paths: &[String]) -> Result<()> {
        let place = |path: &String| self.beside(&format!("{}/{path}", self.own_location()));
        let places = paths.iter().map(place).collect::<Result<Vec<_>>>()?;
        for (nth, (place, path)) in places.iter().zip(paths).enumerate() {
            if let Err(error) = place.upload_file(&local.join(path)).await {
                for place in &places[..=nth] {
                    place.objects.delete(&place.root).await.ok();
                }
                return Err(error);
            }
        }
        Ok(())
    }
}
