//! Parquet: row groups are read side by side, and so are the columns of a large one.

mod footer;
mod sizes;

use std::sync::{Arc, mpsc};
use std::thread;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Field, SchemaBuilder, SchemaRef};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader};
use skipstone_files::pages::read_row_group;
use skipstone_files::types::RangeIndex;

use super::{batch_rows, damaged};
use crate::error::{Result, contained};
use crate::files::DataFile;
use crate::pipeline::{BUDGET, Emit, Job, Jobs};
use crate::progress::Meter;
use crate::schema::Mapping;
use footer::footer;
use sizes::{decoded_size, hides_size, lanes, total};

pub(crate) fn schema(file: &DataFile) -> Result<SchemaRef> {
    let footer = footer(file)?;
    let mut schema = SchemaBuilder::from(&**footer.schema());
    schema.extend(range_index(&footer).map(|index| Field::new(index.name, DataType::Int64, true)));
    Ok(Arc::new(schema.finish()))
}

fn range_index(footer: &ArrowReaderMetadata) -> Option<RangeIndex> {
    RangeIndex::of(footer.schema(), footer.metadata().file_metadata().num_rows())
}

/// One job for each row group.
pub(crate) fn jobs(
    file: Arc<DataFile>,
    mapping: Mapping,
    meter: Meter,
) -> Result<Jobs<RecordBatch>> {
    let footer = footer(&file)?;
    let groups = footer.metadata().row_groups();
    let in_groups = groups
        .iter()
        .filter(|group| group.num_rows() > 0)
        .flat_map(|group| group.columns())
        .map(|chunk| chunk.byte_range().1);
    meter.add(file.size.saturating_sub(in_groups.sum()));
    let groups = 0..groups.len();
    let index = range_index(&footer);
    let mut reader = Reader { file, footer, index, mapping, meter, sampled_widths: Vec::new() };
    reader.sampled_widths = contained(&reader.file.name, || reader.sample_widths())?;
    let reader = Arc::new(reader);
    Ok(Box::new(groups.map(move |group| {
        let reader = Arc::clone(&reader);
        let sizes = reader.decoded_sizes(group);
        Job::new(total(&sizes).min(BUDGET / 2), move |emit| {
            contained(&reader.file.name, || reader.read(group, &sizes, emit))
        })
    })))
}

struct Reader {
    file: Arc<DataFile>,
    footer: ArrowReaderMetadata,
    index: Option<RangeIndex>,
    mapping: Mapping,
    meter: Meter,
    /// Bytes a row for each top-level column, or 0 where the footer tells enough.
    sampled_widths: Vec<usize>,
}

impl Reader {
    /// Decodes the first rows of the strings whose size the footer does not give, since
    /// dictionary encoding can hide any number of bytes.
    fn sample_widths(&self) -> Result<Vec<usize>> {
        let mut widths = vec![0; self.footer.schema().fields().len()];
        let groups = self.footer.metadata().row_groups();
        for leaf in 0..self.footer.parquet_schema().num_columns() {
            let column = self.footer.parquet_schema().get_column_root_idx(leaf);
            if widths[column] == 0
                && let Some(group) = groups.iter().position(|group| hides_size(group.column(leaf)))
                && let Some(batch) = self.open(group, &[column], 128)?.next()
            {
                let batch = batch.map_err(|error| damaged(&self.file, error))?;
                let bytes = batch.column(0).to_data().get_slice_memory_size().unwrap_or(0);
                widths[column] = bytes.div_ceil(batch.num_rows().max(1));
            }
        }
        Ok(widths)
    }

    fn rows(&self, group: usize) -> usize {
        self.footer.metadata().row_group(group).num_rows().max(0) as usize
    }

    /// An estimate for each top-level column.
    fn decoded_sizes(&self, group: usize) -> Vec<usize> {
        let mut sizes = vec![0_usize; self.sampled_widths.len()];
        for (leaf, chunk) in self.footer.metadata().row_group(group).columns().iter().enumerate() {
            if let Some(size) =
                sizes.get_mut(self.footer.parquet_schema().get_column_root_idx(leaf))
            {
                *size = size.saturating_add(decoded_size(chunk));
            }
        }
        let sampled =
            self.sampled_widths.iter().map(|width| width.saturating_mul(self.rows(group)));
        sizes.into_iter().zip(sampled).map(|(told, sampled)| told.max(sampled)).collect()
    }

    fn open(
        &self,
        group: usize,
        columns: &[usize],
        batch_rows: usize,
    ) -> Result<ParquetRecordBatchReader> {
        // Each reader opens the file anew, because clones of a `File` share one position.
        read_row_group(self.file.open()?, &self.footer, group, columns, batch_rows)
            .map_err(|error| damaged(&self.file, error))
    }

    fn read(&self, group: usize, sizes: &[usize], emit: Emit<RecordBatch>) -> Result<()> {
        let rows = self.rows(group);
        if rows == 0 {
            return Ok(());
        }
        let step = batch_rows(rows, total(sizes), &self.mapping);
        let lanes = lanes(sizes);
        let chunks = self.footer.metadata().row_group(group).columns();
        let stored: u64 = chunks.iter().map(|chunk| chunk.byte_range().1).sum();
        thread::scope(|scope| {
            let mut sources: Vec<Box<dyn Iterator<Item = Result<RecordBatch>>>> = Vec::new();
            for lane in &lanes {
                let mut batches = self
                    .open(group, lane, step)?
                    .map(|batch| batch.map_err(|error| damaged(&self.file, error)));
                if sources.is_empty() {
                    sources.push(Box::new(batches));
                    continue;
                }
                let (sender, receiver) = mpsc::sync_channel(2);
                sources.push(Box::new(receiver.into_iter()));
                scope.spawn(move || {
                    while let Some(batch) =
                        contained(&self.file.name, || batches.next().transpose()).transpose()
                    {
                        let failed = batch.is_err();
                        if sender.send(batch).is_err() || failed {
                            break;
                        }
                    }
                });
            }
            let reported = |done: usize| (u128::from(stored) * done as u128 / rows as u128) as u64;
            for done in (0..rows).step_by(step) {
                let count = step.min(rows - done);
                let mut columns: Vec<(usize, ArrayRef)> = Vec::with_capacity(sizes.len());
                for (lane, source) in lanes.iter().zip(&mut sources) {
                    let batch =
                        source.next().transpose()?.filter(|batch| batch.num_rows() == count);
                    let batch = batch.ok_or_else(|| {
                        damaged(&self.file, "its rows are not those that its footer counts")
                    })?;
                    columns.extend(lane.iter().copied().zip(batch.columns().iter().cloned()));
                }
                columns.sort_unstable_by_key(|(column, _)| *column);
                let mut columns: Vec<_> = columns.into_iter().map(|(_, array)| array).collect();
                if let Some(index) = &self.index {
                    let before: usize = (0..group).map(|group| self.rows(group)).sum();
                    columns.push(Arc::new(index.values(before + done, count)));
                }
                self.meter.add(reported(done + count) - reported(done));
                if !emit(self.mapping.assemble(&columns, count)?) {
                    break;
                }
            }
            Ok(())
        })
    }
}
