//! Spill files, as extents of one file under `TMPDIR`.
//!
//! That file has no name, so it goes however the process ends. Sharing it keeps a statement with
//! thousands of spills within the limit on open files.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use datafusion::common::Result;
use datafusion::execution::spill_file::{SpillFile, SpillWriter, TempFileFactory};
use futures::Stream;

use crate::{Error, ErrorKind};

const WRITE_BYTES: usize = 64 << 10;

/// A merge has one such read for each of its files.
const READ_BYTES: u64 = 256 << 10;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn failed(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    let message = format!("cannot spill to `{}`, which TMPDIR sets: {error}", folder.display());
    io::Error::other(Error::new(ErrorKind::Io, message))
}

/// Makes the file when it is first needed.
#[derive(Default)]
pub(super) struct TempFiles(Mutex<Option<Arc<Mutex<File>>>>);

impl TempFileFactory for TempFiles {
    fn create_temp_file(&self, _: &str) -> Result<Arc<dyn SpillFile>> {
        let mut shared = lock(&self.0);
        let file = match &*shared {
            Some(file) => file.clone(),
            None => {
                shared.insert(Arc::new(Mutex::new(tempfile::tempfile().map_err(failed)?))).clone()
            }
        };
        Ok(Arc::new(TempFile(Arc::new(Extents { file, ranges: Mutex::default() }))))
    }
}

struct Extents {
    file: Arc<Mutex<File>>,
    ranges: Mutex<Vec<Range<u64>>>,
}

impl Extents {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let mut file = lock(&self.file);
        let start = file.seek(SeekFrom::End(0))?;
        file.write_all(bytes)?;
        let end = start + bytes.len() as u64;
        let pieces = (start..end).step_by(READ_BYTES as usize);
        lock(&self.ranges).extend(pieces.map(|start| start..end.min(start + READ_BYTES)));
        Ok(())
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(range.start))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// Gives the space back early, where the file system can.
#[cfg(target_os = "linux")]
impl Drop for Extents {
    fn drop(&mut self) {
        use rustix::fs::{FallocateFlags, fallocate};
        let ranges = lock(&self.ranges);
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        for run in ranges.chunk_by(|a, b| a.end == b.start) {
            let bytes = run[run.len() - 1].end - run[0].start;
            fallocate(&*lock(&self.file), hole, run[0].start, bytes).ok();
        }
    }
}

#[derive(Clone)]
struct TempFile(Arc<Extents>);

impl SpillFile for TempFile {
    fn size(&self) -> Option<u64> {
        Some(lock(&self.0.ranges).iter().map(|range| range.end - range.start).sum())
    }

    /// It also gives what is written while it is being read.
    fn read_stream(&self) -> Result<Pin<Box<dyn Stream<Item = Result<Bytes>> + Send>>> {
        let extents = self.0.clone();
        let read = move |nth: usize| {
            let range = lock(&extents.ranges).get(nth).cloned()?;
            Some(extents.read(range).map_err(|error| failed(error).into()))
        };
        Ok(Box::pin(futures::stream::iter((0..).map_while(read))))
    }

    fn open_writer(&self) -> Result<Box<dyn SpillWriter>> {
        Ok(Box::new(Writer(BufWriter::with_capacity(WRITE_BYTES, self.clone()))))
    }
}

impl Write for TempFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.append(bytes).map_err(failed)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Writer(BufWriter<TempFile>);

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl SpillWriter for Writer {
    fn finish(&mut self) -> Result<()> {
        Ok(self.flush()?)
    }
}
