//! Rows at random, for training: a sample, and a whole pass in a shuffled order.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroUsize;
use std::ops::Range;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::interleave_record_batch;
use arrow::datatypes::UInt64Type;
use fastrand::Rng;
use futures::{StreamExt, TryStreamExt, stream};
use skipstone_mask::{FragmentId, IndexExprResult, RowAddr, RowAddrMask, RowAddrSet, RowSet};
use skipstone_table::{Io, Snapshot};

use crate::scan::ScanOptions;
use crate::{Batches, Error, ErrorKind, Result, Scanner};

const DEFAULT_BUFFER_BYTES: u64 = 256 << 20;

/// A buffer mixes at least so many blocks, each from its own place in the table.
const BLOCKS_IN_BUFFER: u64 = 64;

/// Narrow rows would make a buffer slow to fill, and its order larger than its rows.
const MOST_BUFFER_ROWS: u64 = 1 << 20;

/// How to shuffle. The same options give the same batches of the same version.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ShuffleOptions {
    /// Chooses the order.
    pub seed: u64,
    /// Which of the `shards` to give, from 0. Together they have each row once.
    pub shard: u64,
    /// How many readers share the rows. Their shares differ by at most one row.
    pub shards: u64,
    /// The rows in each batch but the last: 1,024 by default.
    pub batch_size: NonZeroUsize,
    /// Gives each shard the same number of batches, all full, and leaves out the other rows.
    pub drop_last: bool,
    /// About how many bytes of rows are mixed at a time: 256 MiB by default.
    pub buffer_bytes: u64,
}

impl Default for ShuffleOptions {
    fn default() -> Self {
        Self {
            seed: 0,
            shard: 0,
            shards: 1,
            batch_size: NonZeroUsize::MIN.saturating_add(1023),
            drop_last: false,
            buffer_bytes: DEFAULT_BUFFER_BYTES,
        }
    }
}

impl ShuffleOptions {
    /// The positions of its shard, in an order of so many `rows`.
    fn share(&self, rows: u64) -> Result<Range<u64>> {
        let Self { shard, shards, .. } = *self;
        if shard >= shards {
            let message = format!("there is no shard {shard} of {shards}: they count from 0");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let start = |nth: u64| (u128::from(nth) * u128::from(rows) / u128::from(shards)) as u64;
        let least = rows / shards;
        let whole = least - least % self.batch_size.get() as u64;
        Ok(start(shard)..if self.drop_last { start(shard) + whole } else { start(shard + 1) })
    }
}

/// Neighbouring rows, which are read together.
type Block = (FragmentId, RowSet);

impl Scanner {
    /// `count` different rows, or all that there are, in a random order that `seed` chooses.
    pub async fn sample(self, count: u64, seed: u64) -> Result<RecordBatch> {
        let (columns, rows) = self.chosen_rows().await?;
        let mut ends = Vec::new();
        for (_, rows) in &rows {
            ends.push(ends.last().unwrap_or(&0) + rows.len());
        }
        let address = |position: u64| {
            let nth = ends.partition_point(|&end| end <= position);
            let (id, rows) = &rows[nth];
            let offset = rows.nth(position + rows.len() - ends[nth])?;
            Some(u64::from(RowAddr::new(*id, offset)))
        };
        let positions =
            distinct(ends.last().copied().unwrap_or(0), count, &mut Rng::with_seed(seed));
        columns.take_rows(&Vec::from_iter(positions.into_iter().filter_map(address))).await
    }

    /// Its rows in a random order. Blocks of neighbours are read in a random order, and mixed.
    pub async fn shuffled(self, options: &ShuffleOptions) -> Result<Batches> {
        let table = self.dataset.table.clone();
        let snapshot = table.snapshot(&Io::default()).await?;
        let (columns, rows) = self.chosen_rows().await?;
        let buffer_rows = (options.buffer_bytes / row_bytes(&snapshot)).clamp(1, MOST_BUFFER_ROWS);
        let block_rows = (buffer_rows / BLOCKS_IN_BUFFER).clamp(1, table.zone_rows().into());
        let mut blocks = Vec::from_iter(rows.iter().flat_map(|rows| cut(rows, block_rows as u32)));
        let mut rng = Rng::with_seed(options.seed);
        rng.shuffle(&mut blocks);
        let share = options.share(rows.iter().map(|(_, rows)| rows.len()).sum())?;
        let mut rng = Rng::with_seed(rng.u64(..) ^ options.shard);

        let nothing = RowAddrSet::default();
        let schema = columns.clone().only(nothing).await?.schema();
        let batch_size = options.batch_size;
        let buffers = stream::iter(buffers(blocks, share, buffer_rows)).map(move |rows| {
            let columns = columns.clone();
            let rng = rng.fork();
            async move {
                let read = columns.only(rows).await?.try_collect().await?;
                Result::<_>::Ok(stream::iter(mixed(read, batch_size.get(), rng)))
            }
        });
        Ok(Batches::new(schema, buffers.buffered(1).try_flatten()).of_exactly(batch_size))
    }

    async fn only(self, rows: RowAddrSet) -> Result<Batches> {
        let interval = Some(IndexExprResult::exact(RowAddrMask::allow(rows)));
        self.query_with(ScanOptions { interval, ..Default::default() }).to_batches().await
    }

    /// A scanner of its columns, and its rows by fragment.
    pub(crate) async fn chosen_rows(self) -> Result<(Self, Vec<Block>)> {
        let has_every_row = self.has_every_row();
        let (columns, addresses) = self.split();
        let mut found = BTreeMap::<FragmentId, RowSet>::new();
        if has_every_row {
            let snapshot = columns.dataset.table.snapshot(&Io::default()).await?;
            for (place, fragment) in snapshot.fragments().iter().enumerate() {
                let deleted = snapshot.deleted(place, &Io::default()).await?;
                found.insert(fragment.id(), &RowSet::from(0..fragment.rows()) - &deleted);
            }
        } else {
            let mut batches = addresses.query()?.to_batches().await?;
            while let Some(batch) = batches.try_next().await? {
                let addresses = batch.column(0).as_primitive::<UInt64Type>().values();
                let rows = RowAddrSet::from_iter(addresses.iter().copied().map(RowAddr::from));
                for (id, rows) in rows.iter() {
                    let all = found.entry(id).or_default();
                    *all = &*all | rows;
                }
            }
        }
        Ok((columns, found.into_iter().collect()))
    }
}

/// Up to `count` different numbers below `all`, in a random order. This is Floyd's algorithm.
fn distinct(all: u64, count: u64, rng: &mut Rng) -> Vec<u64> {
    let mut seen = HashSet::new();
    let mut chosen = Vec::new();
    for last in all.saturating_sub(count)..all {
        let drawn = rng.u64(..=last);
        let new = if seen.contains(&drawn) { last } else { drawn };
        seen.insert(new);
        chosen.push(new);
    }
    rng.shuffle(&mut chosen);
    chosen
}

fn row_bytes(snapshot: &Snapshot) -> u64 {
    let fragments = snapshot.fragments();
    let rows: u64 = fragments.iter().map(|one| u64::from(one.rows())).sum();
    let bytes: u64 = fragments.iter().map(|one| u64::from(one.rows()) * one.row_bytes()).sum();
    (bytes / rows.max(1)).max(1)
}

/// Cuts the rows of a fragment at the multiples of `size`, where its pages end too.
fn cut((id, rows): &Block, size: u32) -> impl Iterator<Item = Block> {
    let start_of = move |row: u32| row - row % size;
    let first = rows.next_from(0).map(start_of);
    let next = move |start: &u32| rows.next_from(start.checked_add(size)?).map(start_of);
    let block = move |start: u32| (*id, rows & &RowSet::from(start..start.saturating_add(size)));
    std::iter::successors(first, next).map(block)
}

/// The rows at the positions `share` of `blocks`, in sets of about `size`.
fn buffers(blocks: Vec<Block>, share: Range<u64>, size: u64) -> Vec<RowAddrSet> {
    let mut buffers = BTreeMap::<u64, Vec<Block>>::new();
    let mut end = 0;
    for (id, mut rows) in blocks {
        let start = end;
        end += rows.len();
        let own = start.max(share.start)..end.min(share.end);
        if own.is_empty() {
            continue;
        }
        if own != (start..end) {
            let wanted = rows.iter().skip((own.start - start) as usize);
            rows = wanted.take((own.end - own.start) as usize).collect();
        }
        buffers.entry((own.start - share.start) / size).or_default().push((id, rows));
    }
    buffers.into_values().map(RowAddrSet::from_iter).collect()
}

/// The rows of `batches` in a random order, `size` at a time.
fn mixed(
    batches: Vec<RecordBatch>,
    size: usize,
    mut rng: Rng,
) -> impl Iterator<Item = Result<RecordBatch>> {
    let rows_of =
        |(nth, batch): (usize, &RecordBatch)| (0..batch.num_rows()).map(move |row| (nth, row));
    let mut order = Vec::from_iter(batches.iter().enumerate().flat_map(rows_of));
    rng.shuffle(&mut order);
    (0..order.len()).step_by(size).map(move |start| {
        let rows = &order[start..order.len().min(start.saturating_add(size))];
        Ok(interleave_record_batch(&Vec::from_iter(&batches), rows)?)
    })
}
