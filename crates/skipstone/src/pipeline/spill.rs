//! Rows on disk, and how rows are dealt out to buckets by the hashes of their keys.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::float_semantics::normalize_floats;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::execution::spill_file::SpillFile;
use datafusion::physical_plan::SpillManager;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use futures::{StreamExt, TryStreamExt, stream};

use super::{BatchStream, Chunk, Context};
use crate::Result;
use crate::error::from_datafusion;

/// Each level of splitting takes its own bits of the hash.
const BITS: u32 = 5;
pub(crate) const BUCKETS: usize = 1 << BITS;

/// A bucket that is too large is split again, to a million buckets at most.
pub(crate) const LEVELS: u32 = 4;

/// Not the seed of any hash table, which would then be given only hashes that start alike.
const SEED: u64 = 0x5eed;

/// Odd, so that multiplying by it carries every bit of a hash into the high ones.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Rows on disk, which can be read any number of times.
#[derive(Clone)]
pub(crate) struct Spilled {
    manager: SpillManager,
    file: Option<Arc<dyn SpillFile>>,
    pub(crate) rows: usize,
    /// What the rows take in memory.
    pub(crate) bytes: usize,
}

impl Spilled {
    pub(crate) fn read(&self) -> BatchStream {
        let manager = self.manager.clone();
        let open = move |file| manager.read_spill_as_stream_unbuffered(file, None);
        stream::iter(self.file.clone()).map(open).try_flatten().map_err(from_datafusion).boxed()
    }
}

impl fmt::Debug for Spilled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spilled").field("rows", &self.rows).finish_non_exhaustive()
    }
}

/// Adds a batch to a file, or with none ends the file. DataFusion's type for this has no public name.
type Append = Box<dyn FnMut(Option<&RecordBatch>) -> datafusion::error::Result<Spilled> + Send>;

/// Spill files that any thread may add to.
pub(crate) struct BucketWriter {
    schema: SchemaRef,
    files: Vec<Mutex<Append>>,
}

impl BucketWriter {
    pub(crate) fn new(buckets: usize, schema: &SchemaRef, context: &Context) -> Result<Self> {
        let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
        let manager = SpillManager::new(context.task()?.runtime_env(), metrics, schema.clone());
        let create = |_| {
            let mut file = manager.create_in_progress_file("spilling").map_err(from_datafusion)?;
            let mut written = Spilled { manager: manager.clone(), file: None, rows: 0, bytes: 0 };
            let append: Append = Box::new(move |batch| {
                match batch {
                    Some(batch) => {
                        written.bytes += file.append_batch(batch)?;
                        written.rows += batch.num_rows();
                    }
                    None => written.file = file.finish()?,
                }
                Ok(written.clone())
            });
            Ok(Mutex::new(append))
        };
        Ok(Self { schema: schema.clone(), files: (0..buckets).map(create).collect::<Result<_>>()? })
    }

    fn append(&self, bucket: usize, batch: Option<&RecordBatch>) -> Result<Spilled> {
        let mut append = self.files[bucket].lock().unwrap_or_else(PoisonError::into_inner);
        append(batch).map_err(from_datafusion)
    }

    pub(crate) fn write(&self, bucket: usize, batch: &RecordBatch) -> Result<()> {
        self.append(bucket, Some(batch)).map(drop)
    }

    /// Writes each row to the bucket that [`deal`] gives it.
    pub(crate) fn deal(&self, rows: &Chunk, keys: &[usize], level: u32) -> Result<()> {
        for (bucket, rows) in deal(rows, keys, level)? {
            self.write(bucket, &rows.to_batch(&self.schema)?)?;
        }
        Ok(())
    }

    pub(crate) fn finish(&self) -> Result<Vec<Spilled>> {
        (0..self.files.len()).map(|bucket| self.append(bucket, None)).collect()
    }
}

/// The rows of each bucket that has any. Rows with equal values in the columns `keys` share one.
pub(crate) fn deal(rows: &Chunk, keys: &[usize], level: u32) -> Result<Vec<(usize, Chunk)>> {
    let keys: Vec<_> = rows.pick(keys).arrays()?.iter().map(normalize_floats).collect();
    let mut hashes = vec![0; rows.rows];
    create_hashes(&keys, &RandomState::with_seed(SEED), &mut hashes).map_err(from_datafusion)?;
    let mut members = vec![Vec::new(); BUCKETS];
    for (row, hash) in (0_u32..).zip(hashes) {
        let bucket = hash.wrapping_mul(MIXER) << (BITS * level) >> (u64::BITS - BITS);
        members[bucket as usize].push(row);
    }
    let filled = members.into_iter().enumerate().filter(|(_, members)| !members.is_empty());
    Ok(filled.map(|(bucket, members)| (bucket, rows.select(&members.into()))).collect())
}
