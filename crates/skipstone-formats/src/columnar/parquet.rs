//! Parquet: row groups are read side by side, and so are the columns of a large one.

use std::fmt::Display;
use std::sync::{Arc, mpsc};
use std::thread;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaDataReader, ParquetStatisticsPolicy,
};

use super::{BATCH_BYTES, batch_rows};
use crate::error::{Error, Result, contained, printable};
use crate::files::DataFile;
use crate::pipeline::{BUDGET, CORES, Emit, ITEMS_AHEAD, Job, Jobs};
use crate::progress::Meter;
use crate::schema::Mapping;

/// The decoded bytes of a row group that are worth a thread of their own.
const LANE_BYTES: usize = BATCH_BYTES * ITEMS_AHEAD / 2;

pub(crate) fn schema(file: &DataFile) -> Result<SchemaRef> {
    Ok(Arc::clone(footer(file)?.schema()))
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
        .flat_map(|group| group.columns())
        .map(|chunk| chunk.byte_range().1);
    meter.add(file.size.saturating_sub(in_groups.sum()));
    let groups = 0..groups.len();
    let mut reader = Reader {
        file,
        footer,
        mapping,
        meter,
        sampled_widths: Vec::new(),
    };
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

fn total(sizes: &[usize]) -> usize {
    sizes.iter().fold(0, |sum, size| sum.saturating_add(*size))
}

fn damaged(file: &DataFile, cause: impl Display) -> Error {
    Error::input(
        &file.name,
        format_args!(
            "it is damaged or cut short ({})",
            printable(&cause.to_string(), 200)
        ),
    )
}

/// The footer without its bounds, which leave out NaN and are not needed to read every row.
fn footer(file: &DataFile) -> Result<ArrowReaderMetadata> {
    let bytes = file.open()?;
    let options =
        ArrowReaderOptions::new().with_column_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let read = || {
        let reader = ParquetMetaDataReader::new().with_arrow_reader_options(Some(&options));
        let mut metadata = reader.parse_and_finish(&bytes)?.into_builder();
        let mut groups = metadata.take_row_groups();
        for chunk in groups.iter_mut().flat_map(|group| group.columns_mut()) {
            // Some writers store 0 for "no dictionary", which would be read as a page at the magic.
            if chunk.dictionary_page_offset() == Some(0) {
                *chunk = chunk
                    .clone()
                    .into_builder()
                    .set_dictionary_page_offset(None)
                    .build()?;
            }
            let start = chunk
                .dictionary_page_offset()
                .unwrap_or(chunk.data_page_offset());
            let length = chunk.compressed_size();
            if start < 0 || length < 0 || start as u64 + length as u64 > file.size {
                return Err(ParquetError::General(
                    "a column lies outside the file".into(),
                ));
            }
        }
        ArrowReaderMetadata::try_new(
            Arc::new(metadata.set_row_groups(groups).build()),
            options.clone(),
        )
    };
    contained(&file.name, || read().map_err(|error| damaged(file, error)))
}

struct Reader {
    file: Arc<DataFile>,
    footer: ArrowReaderMetadata,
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
        let Some(group) = groups.iter().position(|group| group.num_rows() > 0) else {
            return Ok(widths);
        };
        for (leaf, chunk) in groups[group].columns().iter().enumerate() {
            let column = self.footer.parquet_schema().get_column_root_idx(leaf);
            if chunk.column_type() == Type::BYTE_ARRAY
                && chunk.unencoded_byte_array_data_bytes().is_none()
                && widths[column] == 0
                && let Some(batch) = self.open(group, &[column], 128)?.next()
            {
                let batch = batch.map_err(|error| damaged(&self.file, error))?;
                let bytes = batch
                    .column(0)
                    .to_data()
                    .get_slice_memory_size()
                    .unwrap_or(0);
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
        for (leaf, chunk) in self
            .footer
            .metadata()
            .row_group(group)
            .columns()
            .iter()
            .enumerate()
        {
            if let Some(size) =
                sizes.get_mut(self.footer.parquet_schema().get_column_root_idx(leaf))
            {
                *size = size.saturating_add(decoded_size(chunk));
            }
        }
        let sampled = self
            .sampled_widths
            .iter()
            .map(|width| width.saturating_mul(self.rows(group)));
        sizes
            .into_iter()
            .zip(sampled)
            .map(|(told, sampled)| told.max(sampled))
            .collect()
    }

    fn open(
        &self,
        group: usize,
        columns: &[usize],
        batch_rows: usize,
    ) -> Result<ParquetRecordBatchReader> {
        // Each reader opens the file anew, because clones of a `File` share one position.
        ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.open()?, self.footer.clone())
            .with_row_groups(vec![group])
            .with_projection(ProjectionMask::roots(
                self.footer.parquet_schema(),
                columns.iter().copied(),
            ))
            .with_batch_size(batch_rows)
            .build()
            .map_err(|error| damaged(&self.file, error))
    }

    fn read(&self, group: usize, sizes: &[usize], emit: Emit<RecordBatch>) -> Result<()> {
        let rows = self.rows(group);
        if rows == 0 {
            return Ok(());
        }
        let step = batch_rows(rows, total(sizes));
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
                    let batch = source
                        .next()
                        .transpose()?
                        .filter(|batch| batch.num_rows() == count);
                    let batch = batch.ok_or_else(|| {
                        damaged(&self.file, "its rows are not those that its footer counts")
                    })?;
                    columns.extend(lane.iter().copied().zip(batch.columns().iter().cloned()));
                }
                columns.sort_unstable_by_key(|(column, _)| *column);
                let columns: Vec<_> = columns.into_iter().map(|(_, array)| array).collect();
                self.meter.add(reported(done + count) - reported(done));
                if !emit(self.mapping.assemble(&columns, count)?) {
                    break;
                }
            }
            Ok(())
        })
    }
}

fn decoded_size(chunk: &ColumnChunkMetaData) -> usize {
    let width = match chunk.column_type() {
        Type::BOOLEAN => 1,
        Type::INT32 | Type::FLOAT | Type::BYTE_ARRAY => 4,
        Type::INT64 | Type::DOUBLE | Type::INT96 => 8,
        Type::FIXED_LEN_BYTE_ARRAY => chunk.column_descr().type_length().max(16),
    };
    let fixed = chunk.num_values().saturating_mul(width.into());
    let decoded = fixed.saturating_add(chunk.unencoded_byte_array_data_bytes().unwrap_or(0));
    decoded.max(chunk.uncompressed_size()).max(0) as usize
}

/// Shares the columns among threads, evenly by size. Each lane lists its columns in file order.
fn lanes(sizes: &[usize]) -> Vec<Vec<usize>> {
    let count = (total(sizes) / LANE_BYTES)
        .min(*CORES)
        .min(sizes.len())
        .max(1);
    let mut lanes = vec![(0_usize, Vec::new()); count];
    let mut columns: Vec<_> = (0..sizes.len()).collect();
    columns.sort_by_key(|column| std::cmp::Reverse(sizes[*column]));
    for column in columns {
        if let Some((load, lane)) = lanes.iter_mut().min_by_key(|(load, _)| *load) {
            *load = load.saturating_add(sizes[column].max(1));
            lane.push(column);
        }
    }
    lanes.iter_mut().for_each(|(_, lane)| lane.sort_unstable());
    lanes.into_iter().map(|(_, lane)| lane).collect()
}
