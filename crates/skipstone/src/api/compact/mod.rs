//! Putting the same rows in better fragments.

mod curve;
mod order;

use std::num::NonZeroU32;

use futures::future::BoxFuture;
use serde::Serialize;
use skipstone_mask::{FragmentId, IndexExprResult, RowAddrMask, RowSet};
use skipstone_table::{DEFAULT_FILE_ROWS, FieldPath, Fragment, Io, Operation, Transaction, sorted};

use crate::scan::ScanOptions;
use crate::{Dataset, Error, ErrorKind, Progress, Result};
use order::Keys;
pub(crate) use order::{order_keys, spread};

/// A fragment that decodes to this many bytes is not small, however few its rows.
const LARGE_BYTES: u64 = 256 << 20;

/// How many rows the ranks of a clustering come from.
const SAMPLE_ROWS: u64 = 1 << 14;

/// How to compact.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct CompactOptions {
    /// The most rows in a new fragment: 1,048,576 unless given. Those under half of it are merged.
    pub max_rows_per_file: Option<NonZeroU32>,
    /// Sorts the whole table by these columns: ascending, with NULL last.
    pub sort_by: Vec<String>,
    /// Orders the whole table so that a filter on any of these columns skips.
    pub cluster_by: Vec<String>,
    /// Also copies the rows of adopted files into the table's own. It then no longer follows
    /// changes to those files. An ordering of a table that has any needs this.
    pub copy_adopted: bool,
    /// About how many bytes an ordering may hold before it spills: 512 MiB unless given.
    pub memory_limit: Option<u64>,
    /// Leaves the new fragments out of the secondary indexes until they are optimized.
    pub defer_indexes: bool,
    /// Hears how many rows are read.
    pub progress: Progress,
}

/// What a compaction did. If it removed no fragment, it made no version.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Compacted {
    /// How many fragments left the table.
    pub fragments_removed: usize,
    /// How many stand in their place.
    pub fragments_added: usize,
    /// How many adopted files were left as they are, though they hold deleted rows or dropped
    /// columns.
    pub adopted_fragments_left: usize,
}

impl Dataset {
    /// Merges small fragments and drops deleted rows, keeping the order of the rows unless
    /// `options` give another. Adopted files are never changed, and are copied only on request.
    pub async fn compact(&mut self, options: &CompactOptions) -> Result<Compacted> {
        let snapshot = self.table.snapshot(&Io::default()).await?;
        let keys = self.order(options).await?;
        let fragments = snapshot.fragments();
        let most = u64::from(options.max_rows_per_file.map_or(DEFAULT_FILE_ROWS, NonZeroU32::get));
        let has_gaps = |one: &Fragment| {
            one.live_rows() < one.rows().into() || snapshot.holds_dropped_column(one)
        };
        let is_small = |one: &Fragment| {
            2 * one.live_rows() < most && one.live_rows() * one.row_bytes() < LARGE_BYTES
        };
        let stays = |one: &Fragment| one.is_adopted() && !options.copy_adopted;
        if keys.is_some() && fragments.iter().any(stays) {
            let message = "to order the table, the rows of its adopted files must be copied into it, \
                           and it then no longer follows those files: give --copy-adopted";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let must_go = |one: &Fragment| keys.is_some() || has_gaps(one) || one.is_adopted();
        let is_due = |one: &Fragment| !stays(one) && (must_go(one) || is_small(one));
        let groups = fragments.chunk_by(|a, b| is_due(a) && is_due(b));
        let groups =
            groups.filter(|group| group.len() > 1 || is_due(&group[0]) && must_go(&group[0]));
        let groups = groups.map(|group| group.iter().map(Fragment::id).collect()).collect();
        let adopted_fragments_left =
            fragments.iter().filter(|one| stays(one) && has_gaps(one)).count();
        Ok(Compacted { adopted_fragments_left, ..self.rewrite(groups, keys, options).await? })
    }

    /// Writes the rows of each group of fragments again, in its place. `keys` order the first.
    pub(crate) fn rewrite<'a>(
        &'a mut self,
        groups: Vec<Vec<FragmentId>>,
        mut keys: Option<Keys>,
        options: &'a CompactOptions,
    ) -> BoxFuture<'a, Result<Compacted>> {
        Box::pin(async move {
            let mut transaction = Transaction::new(&self.table, Operation::Compact);
            let schema = self.schema();
            transaction.defer_indexes(options.defer_indexes);
            let prepared = async {
                for group in &groups {
                    let rows = IndexExprResult::exact(RowAddrMask::allow(
                        group.iter().map(|&id| (id, RowSet::full())).collect(),
                    ));
                    let scan = ScanOptions {
                        interval: Some(rows),
                        progress: options.progress.clone(),
                        ..Default::default()
                    };
                    let batches = self.scanner().query_with(scan).to_batches().await?.blocking();
                    let batches = match keys.take() {
                        Some(keys) => sorted(batches, options.memory_limit, keys),
                        None => Box::new(batches),
                    };
                    transaction.write(&schema, batches, group, options.max_rows_per_file).await?;
                }
                Ok(())
            };
            let prepared = prepared.await;
            let committed = transaction.commit(prepared).await?;
            self.table = committed.table;
            Ok(Compacted {
                fragments_removed: groups.iter().map(Vec::len).sum(),
                fragments_added: committed.fragments,
                adopted_fragments_left: 0,
            })
        })
    }

    async fn order(&self, options: &CompactOptions) -> Result<Option<Keys>> {
        let rows = self.table.rows();
        let count = if options.cluster_by.len() > 1 { rows.min(SAMPLE_ROWS) } else { 0 };
        let mut columns = Vec::new();
        for name in options.sort_by.iter().chain(&options.cluster_by) {
            let column = FieldPath::find(self.table.schema(), name)?.column;
            columns.push(self.table.schema().field(column).name());
        }
        columns.sort_unstable();
        columns.dedup();
        if columns.is_empty() {
            return Ok(None);
        }
        let sample = self.scanner().columns(&columns).take(&spread(rows, count)).await?;
        order_keys(options, self.table.schema(), &sample)
    }
}
