//! Writing one file, in parts if it is large.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStoreExt, PutPayloadMut};
use tokio::task::JoinHandle;

use super::Store;
use crate::{PerProcess, Result, spawn};

/// Some stores need every part but the last to be of one size.
const PART_BYTES: usize = 8 << 20;

/// S3 takes 10,000 parts. A file whose size is not known keeps the rest for larger ones.
const EQUAL_PARTS: u64 = 9000;
const PARTS_PER_DOUBLING: u64 = 100;
const PARTS_IN_FLIGHT: usize = 4;

/// The uploads in parts of some stores: those that are under way, and those being aborted.
#[derive(Debug, Default)]
pub struct Uploads {
    under_way: AtomicUsize,
    aborts: PerProcess<Mutex<Vec<JoinHandle<()>>>>,
}

impl Uploads {
    fn aborts(&self) -> MutexGuard<'_, Vec<JoinHandle<()>>> {
        self.aborts.get(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits a while for those of failed and dropped writes to be aborted.
    pub async fn aborted(&self) {
        // A task that was cancelled drops its upload a moment later.
        if self.under_way.load(Relaxed) > 0 {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        let aborts = std::mem::take(&mut *self.aborts());
        if !aborts.is_empty() {
            tokio::time::timeout(Duration::from_secs(10), join_all(aborts)).await.ok();
        }
    }
}

/// Unless it is finished, it leaves nothing in the store.
pub(crate) struct Upload {
    store: Store,
    path: Path,
    size: u64,
    /// What `size` will be at the end, or 0.
    expected_size: u64,
    parts_sent: u64,
    next: PutPayloadMut,
    sending: VecDeque<BoxFuture<'static, Result<()>>>,
    parts: Option<Box<dyn MultipartUpload>>,
}

impl Upload {
    pub(crate) fn new(store: &Store, relative: &str) -> Result<Self> {
        Ok(Self::at(store, store.path_to_change(relative)?))
    }

    pub(super) fn at(store: &Store, path: Path) -> Self {
        let (size, expected_size, parts_sent, next, sending, parts) = Default::default();
        Self { store: store.clone(), path, size, expected_size, parts_sent, next, sending, parts }
    }

    /// For a file that will have so many bytes.
    pub(crate) fn of_size(mut self, bytes: u64) -> Self {
        self.expected_size = bytes;
        self
    }

    fn room_in_part(&self) -> usize {
        part_bytes(self.expected_size, self.parts_sent) - self.next.content_length()
    }

    pub(crate) async fn put(&mut self, mut bytes: Bytes) -> Result<()> {
        self.size += bytes.len() as u64;
        while bytes.len() > self.room_in_part() {
            self.next.push(bytes.split_to(self.room_in_part()));
            self.send(PARTS_IN_FLIGHT - 1).await?;
        }
        self.next.push(bytes);
        Ok(())
    }

    /// Sends the next part, and waits until only so many are `left` under way.
    async fn send(&mut self, left: usize) -> Result<()> {
        let parts = match &mut self.parts {
            Some(parts) => parts,
            None => {
                let parts = self.store.objects.put_multipart(&self.path).await?;
                self.store.uploads.under_way.fetch_add(1, Relaxed);
                self.parts.insert(parts)
            }
        };
        let part = parts.put_part(std::mem::take(&mut self.next).freeze());
        self.parts_sent += 1;
        self.sending.push_back(spawn(async { Ok(part.await?) }).boxed());
        while self.sending.len() > left
            && let Some(oldest) = self.sending.pop_front()
        {
            oldest.await?;
        }
        Ok(())
    }

    pub(crate) async fn finish(&mut self) -> Result<()> {
        if self.parts.is_none() {
            self.store.objects.put(&self.path, std::mem::take(&mut self.next).freeze()).await?;
            return Ok(());
        }
        self.send(0).await?;
        if let Some(parts) = &mut self.parts
            && let Err(error) = parts.complete().await
        {
            // If the reply was lost, a retry finds the upload gone and the file there.
            let found = self.store.objects.head(&self.path).await.ok();
            found.filter(|found| found.size == self.size && !self.store.is_local).ok_or(error)?;
        }
        self.parts = None;
        self.store.uploads.under_way.fetch_sub(1, Relaxed);
        Ok(())
    }
}

/// The size of the part that comes after so many.
fn part_bytes(expected_size: u64, parts_sent: u64) -> usize {
    let equal = PART_BYTES.max(expected_size.div_ceil(EQUAL_PARTS) as usize);
    let doublings = parts_sent.saturating_sub(EQUAL_PARTS).div_ceil(PARTS_PER_DOUBLING);
    equal << doublings.min(9)
}

impl Drop for Upload {
    fn drop(&mut self) {
        let Some(mut parts) = self.parts.take() else { return };
        self.store.uploads.under_way.fetch_sub(1, Relaxed);
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let sending = std::mem::take(&mut self.sending);
        let abort = runtime.spawn(async move {
            // A part that arrived after the abort would be kept.
            join_all(sending).await;
            if let Err(error) = parts.abort().await {
                tracing::debug!(%error, "could not abort an upload");
            }
        });
        let mut aborts = self.store.uploads.aborts();
        aborts.retain(|abort| !abort.is_finished());
        aborts.push(abort);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(size: u64, expected_size: u64) -> Vec<u64> {
        let mut left = size;
        let next = |sent| {
            let part = left.min(part_bytes(expected_size, sent) as u64);
            left -= part;
            (part > 0).then_some(part)
        };
        (0..).map_while(next).collect()
    }

    #[test]
    fn a_file_fits_in_the_parts_that_s3_takes() {
        for size in [1 << 20, 80 << 30, 200 << 30, 1 << 40] {
            for parts in [parts(size, size), parts(size, 0)] {
                assert!(parts.len() <= 10_000 && parts.iter().all(|&part| part <= 5 << 30));
            }
            let known = parts(size, size);
            assert!(known[..known.len() - 1].iter().all(|&part| part == known[0]));
        }
    }
}
