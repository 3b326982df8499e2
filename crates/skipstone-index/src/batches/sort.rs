//! A stable sort that spills to temporary files, within a limit on memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, Seek};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use arrow::row::{RowConverter, Rows, SortField};

use super::{decoded_bytes, gather};

type Result<T> = std::result::Result<T, ArrowError>;
type Run = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;
type KeysOf = dyn Fn(&RecordBatch) -> Result<Vec<ArrayRef>> + Send + Sync;

/// How many runs are merged at once, each holding one batch in memory.
const FAN_IN: usize = 64;
const MOST_BATCH_ROWS: usize = 8192;

/// A row in memory: the first bytes of its key, its batch, and its place there.
type Entry = ([u64; 2], u32, u32);

/// How rows are ordered: by their keys, ascending, with NULL last.
#[derive(Clone)]
struct Order {
    keys_of: Arc<KeysOf>,
    converter: Option<Arc<RowConverter>>,
}

impl Order {
    fn keys(&mut self, batch: &RecordBatch) -> Result<Rows> {
        let keys = (self.keys_of)(batch)?;
        let nulls_last = SortOptions { descending: false, nulls_first: false };
        let field =
            |key: &ArrayRef| SortField::new_with_options(key.data_type().clone(), nulls_last);
        match &self.converter {
            Some(converter) => converter,
            None => self
                .converter
                .insert(Arc::new(RowConverter::new(keys.iter().map(field).collect())?)),
        }
        .convert_columns(&keys)
    }
}

/// Takes rows in any order. Its calls block.
pub struct Sorter {
    order: Order,
    /// The bytes that may be held before a spill. The rest of the limit is for the allocator,
    /// and for whatever feeds and drains the sort.
    budget: u64,
    held: Vec<(RecordBatch, Rows)>,
    held_bytes: u64,
    batch_rows: usize,
    /// In the order written, each with how many merges made it.
    runs: Vec<(u32, Run)>,
}

impl Sorter {
    /// Sorts by the columns that `keys_of` gives for a batch, in about `memory` bytes.
    pub fn new(
        memory: u64,
        keys_of: impl Fn(&RecordBatch) -> Result<Vec<ArrayRef>> + Send + Sync + 'static,
    ) -> Self {
        let order = Order { keys_of: Arc::new(keys_of), converter: None };
        let (held, runs) = Default::default();
        Self { order, budget: memory / 2, held, held_bytes: 0, batch_rows: MOST_BATCH_ROWS, runs }
    }

    /// Takes more rows.
    pub fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        for start in (0..batch.num_rows()).step_by(8 * MOST_BATCH_ROWS) {
            let batch = batch.slice(start, (batch.num_rows() - start).min(8 * MOST_BATCH_ROWS));
            let keys = self.order.keys(&batch)?;
            let rows = batch.num_rows() as u64;
            let values: u64 = batch.columns().iter().map(|column| decoded_bytes(column)).sum();
            let bytes = values + keys.size() as u64 + rows * size_of::<Entry>() as u64;
            self.batch_rows =
                self.batch_rows.min((self.budget / FAN_IN as u64 * rows / bytes).max(1) as usize);
            self.held.push((batch, keys));
            self.held_bytes += bytes;
            if self.held_bytes > self.budget {
                self.spill()?;
            }
        }
        Ok(())
    }

    /// All the rows, in order.
    pub fn finish(mut self) -> Result<Sorted> {
        if self.runs.is_empty() {
            return Ok(Sorted(self.sort_held()));
        }
        self.spill()?;
        self.merge_last(self.runs.len()).map(Sorted)
    }

    fn spill(&mut self) -> Result<()> {
        let mut level = 0;
        let mut run = self.sort_held();
        loop {
            self.runs.push((level, through_a_file(run)?));
            if self.runs.iter().rev().take_while(|(theirs, _)| *theirs == level).count() < FAN_IN {
                return Ok(());
            }
            (level, run) = (level + 1, self.merge_last(FAN_IN)?);
        }
    }

    fn sort_held(&mut self) -> Run {
        let (batches, keys): (Vec<_>, Vec<_>) = std::mem::take(&mut self.held).into_iter().unzip();
        self.held_bytes = 0;
        let mut entries: Vec<Entry> = Vec::with_capacity(keys.iter().map(Rows::num_rows).sum());
        for (batch, rows) in (0..).zip(&keys) {
            entries.extend(rows.iter().zip(0..).map(|(key, row)| (prefix(key.data()), batch, row)));
        }
        entries.sort_unstable();
        let key = |entry: &Entry| keys[entry.1 as usize].row(entry.2 as usize);
        entries.chunk_by_mut(|a, b| a.0 == b.0).for_each(|ties| ties.sort_by_key(key));
        let batch_rows = self.batch_rows;
        Box::new((0..entries.len()).step_by(batch_rows).flat_map(move |start| {
            let cells = entries[start..]
                .iter()
                .take(batch_rows)
                .map(|entry| (entry.1 as usize, entry.2 as usize));
            gather(&Vec::from_iter(&batches), &Vec::from_iter(cells)).into_iter().map(Ok)
        }))
    }

    fn merge_last(&mut self, count: usize) -> Result<Run> {
        let runs =
            self.runs.split_off(self.runs.len() - count).into_iter().map(|(_, run)| run).collect();
        let (cursors, sources, ready) = Default::default();
        let mut merge = Merge {
            order: self.order.clone(),
            runs,
            cursors,
            sources,
            ready,
            batch_rows: self.batch_rows,
        };
        (0..count).try_for_each(|run| merge.advance(run))?;
        Ok(Box::new(std::iter::from_fn(move || merge.next_batch().transpose())))
    }
}

fn prefix(key: &[u8]) -> [u64; 2] {
    let mut bytes = [0; 16];
    let len = key.len().min(16);
    bytes[..len].copy_from_slice(&key[..len]);
    let prefix = u128::from_be_bytes(bytes);
    [(prefix >> 64) as u64, prefix as u64]
}

/// The file has no name, so it goes when the run is dropped or the process dies.
fn through_a_file(run: Run) -> Result<Run> {
    let mut writer = None;
    for batch in run {
        let batch = without_slack(batch?)?;
        match &mut writer {
            Some(writer) => writer,
            None => writer
                .insert(StreamWriter::try_new_buffered(tempfile::tempfile()?, batch.schema_ref())?),
        }
        .write(&batch)?;
    }
    let Some(writer) = writer else { return Ok(Box::new(std::iter::empty())) };
    let mut file: File =
        writer.into_inner()?.into_inner().map_err(std::io::IntoInnerError::into_error)?;
    file.rewind()?;
    Ok(Box::new(StreamReader::try_new(BufReader::new(file), None)?))
}

/// Gathered views still refer to all the buffers that they came from.
fn without_slack(batch: RecordBatch) -> Result<RecordBatch> {
    let compact = |column: &ArrayRef| match column.data_type() {
        DataType::Utf8View => Arc::new(column.as_string_view().gc()),
        DataType::BinaryView => Arc::new(column.as_binary_view().gc()) as ArrayRef,
        _ => column.clone(),
    };
    RecordBatch::try_new(batch.schema(), batch.columns().iter().map(compact).collect())
}

/// The next row of a run.
struct Cursor {
    prefix: [u64; 2],
    keys: Rows,
    row: usize,
    run: usize,
    /// Where in [`Merge::sources`] its batch is.
    source: usize,
}

struct Merge {
    order: Order,
    runs: Vec<Run>,
    /// With the least last.
    #[expect(clippy::vec_box, reason = "they move with every row")]
    cursors: Vec<Box<Cursor>>,
    sources: Vec<RecordBatch>,
    ready: VecDeque<RecordBatch>,
    batch_rows: usize,
}

impl Merge {
    fn insert(&mut self, mut cursor: Box<Cursor>) {
        let key = cursor.keys.row(cursor.row);
        let prefix = prefix(key.data());
        let is_later = |other: &Cursor| {
            other
                .prefix
                .cmp(&prefix)
                .then_with(|| (other.keys.row(other.row), other.run).cmp(&(key, cursor.run)))
                .is_gt()
        };
        let place = match self.cursors.last() {
            Some(least) if is_later(least) => self.cursors.len(),
            _ => self.cursors.partition_point(|other| is_later(other)),
        };
        cursor.prefix = prefix;
        self.cursors.insert(place, cursor);
    }

    fn advance(&mut self, run: usize) -> Result<()> {
        if let Some(batch) = self.runs[run].next().transpose()? {
            let keys = self.order.keys(&batch)?;
            let source = self.sources.len();
            self.sources.push(batch);
            self.insert(Box::new(Cursor { prefix: [0; 2], keys, row: 0, run, source }));
        }
        Ok(())
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        if self.ready.is_empty() {
            let mut cells = Vec::with_capacity(self.batch_rows);
            while cells.len() < self.batch_rows
                && let Some(mut least) = self.cursors.pop()
            {
                cells.push((least.source, least.row));
                least.row += 1;
                if least.row < least.keys.num_rows() {
                    self.insert(least)
                } else {
                    self.advance(least.run)?
                }
            }
            if cells.is_empty() {
                return Ok(None);
            }
            let sources = std::mem::take(&mut self.sources);
            self.ready = gather(&Vec::from_iter(&sources), &cells).into();
            for cursor in &mut self.cursors {
                self.sources.push(sources[cursor.source].clone());
                cursor.source = self.sources.len() - 1;
            }
        }
        Ok(self.ready.pop_front())
    }
}

/// The rows of a [`Sorter`], in order.
pub struct Sorted(Run);

impl Iterator for Sorted {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next()
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::{Int64Array, StringViewArray};
    use arrow::datatypes::Int64Type;

    use super::*;

    #[test]
    fn any_limit_gives_the_same_stable_order() {
        let key = |id: i64| {
            (id % 11 != 0).then(|| format!("a prefix that is the same {:03}", id * 37 % 101))
        };
        let mut expected: Vec<_> = (0..3000).collect();
        expected.sort_by_key(|&id| (key(id).is_none(), key(id)));
        for (memory, spills) in [(1 << 30, false), (100_000, true), (1, true)] {
            let mut sorter = Sorter::new(memory, |batch| Ok(vec![batch.column(1).clone()]));
            for start in (0..3000).step_by(20) {
                let ids = Arc::new(Int64Array::from_iter_values(start..start + 20)) as ArrayRef;
                let keys = Arc::new((start..start + 20).map(key).collect::<StringViewArray>());
                let columns = [("id", ids, true), ("key", keys, true)];
                sorter.push(&RecordBatch::try_from_iter_with_nullable(columns).unwrap()).unwrap();
            }
            assert!(sorter.runs.is_empty() != spills && sorter.runs.len() < 2 * FAN_IN);
            let ids = |batch: Result<RecordBatch>| {
                batch.unwrap().column(0).as_primitive::<Int64Type>().values().to_vec()
            };
            assert_eq!(sorter.finish().unwrap().flat_map(ids).collect::<Vec<_>>(), expected);
        }
    }
}
