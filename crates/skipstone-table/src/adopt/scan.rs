//! Indexes a file in one pass: each column chunk is read once, for its pages and its zones.

use std::num::NonZeroU32;
use std::sync::Arc;

use arrow::datatypes::FieldRef;
use futures::{StreamExt, TryStreamExt};
use skipstone_files::without_panic;
use skipstone_index::batches::decoded_bytes;
use skipstone_machine::parallelism;
use tokio::sync::Semaphore;

use super::footer::Footer;
use crate::field::ColumnZones;
use crate::manifest::{ColumnFile, Columns, SourceTable};
use crate::pages::{ColumnDecoder, ColumnPages, LeafPages, Walk};
use crate::summary::{ColumnSummary, Summary};
use crate::{Error, Io, Result, Store, blocking};

/// A batch has at most this many rows, and aims for at most this many bytes.
const BATCH_ROWS: u64 = 8192;
const BATCH_BYTES: u64 = 4 << 20;

/// What the scans of several files share.
pub(super) struct Scan {
    /// The table's.
    pub(super) store: Store,
    pub(super) columns: Columns,
    pub(super) source_table: Option<SourceTable>,
    pub(super) zone_rows: NonZeroU32,
    pub(super) cores: Arc<Semaphore>,
    /// Hears how many more bytes are indexed.
    pub(super) progress: Box<dyn Fn(u64) + Send + Sync>,
}

/// One column of one row group, both counted as the table and the summary count them.
struct Part {
    column: usize,
    group: usize,
    directory: Arc<ColumnPages>,
    first_leaf: usize,
}

impl Scan {
    /// The file's summary, and the bytes in a decoded row.
    pub(super) async fn summarize(
        self: &Arc<Self>,
        footer: Arc<Footer>,
        places: &[Option<usize>],
    ) -> Result<(Summary, u64)> {
        let mut parts = Vec::new();
        let mut columns = Vec::new();
        let rows = footer.rows();
        for (column, place) in places.iter().enumerate() {
            let data_type = self.columns.schema.field(column).data_type();
            let zones = ColumnZones::new(data_type, self.zone_rows, 0);
            let Some(place) = *place else {
                columns.push((None, zones, 0));
                continue;
            };
            let directory = Arc::new(footer.directory(place)?);
            let first_leaf = footer.first_leaf(place);
            let part = |group| Part { column, group, directory: directory.clone(), first_leaf };
            parts.extend((0..footer.groups.len()).map(part));
            columns.push((Some(directory), zones, 0));
        }
        let scan = self.clone();
        let scanned = futures::stream::iter(parts).map(move |part| {
            let scan = scan.clone();
            let footer = footer.clone();
            async move {
                let core = scan.cores.clone().acquire_owned().await.map_err(Error::internal)?;
                let work = move || {
                    let _core = core;
                    let name = scan.columns.schema.field(part.column).name();
                    let scanned = without_panic(|| scan.scan(&footer, &part));
                    Ok((
                        part.column,
                        scanned.map_err(|e| e.context(format_args!("column `{name}`")))?,
                    ))
                };
                blocking(work).await
            }
        });
        let mut scanned = scanned.buffered(4 * parallelism()).boxed();
        while let Some((column, (zones, row_bytes))) = scanned.try_next().await? {
            let (_, all_zones, widest) = &mut columns[column];
            all_zones.append(zones);
            *widest = row_bytes.max(*widest);
        }
        let row_bytes = columns.iter().map(|(_, _, bytes)| bytes).sum();
        let column = |((pages, zones, _), field): ((_, ColumnZones, _), &FieldRef)| match pages {
            None => ColumnSummary::of_nulls(field.data_type(), rows),
            pages => ColumnSummary { pages, zones: zones.finish() },
        };
        let columns = columns.into_iter().zip(self.columns.schema.fields()).map(column).collect();
        Ok((Summary { scanned: true, rows, columns }, row_bytes))
    }

    /// Gives a fragment's `summary` the columns that it has in column `files`.
    pub(super) async fn add_column_files(
        self: &Arc<Self>,
        files: &[ColumnFile],
        summary: &mut Summary,
        io: &Io,
    ) -> Result<()> {
        for file in files {
            let stored = Arc::new(self.store.file(&file.path, file.size));
            let footer = Arc::new(Footer::read(&stored, false, io).await?);
            if footer.rows() != summary.rows {
                return Err(Error::damaged(&stored.name, "it has other rows than were recorded"));
            }
            let places = footer.places(&self.columns, &Vec::from_iter(file.column_ids()))?;
            let (own, _) = Box::pin(self.summarize(footer, &places)).await?;
            for (column, own) in summary.columns.iter_mut().zip(own.columns) {
                if own.pages.is_some() {
                    *column = own;
                }
            }
        }
        Ok(())
    }

    /// Records the part's pages in its directory, and gives its zones and the bytes in a row.
    fn scan(&self, footer: &Footer, part: &Part) -> Result<(ColumnZones, u64)> {
        let (nth, rows) = &footer.groups[part.group];
        let chunks: Vec<_> =
            part.directory.leaves.iter().map(|chunks| &chunks[part.group]).collect();
        let leaves = chunks.iter().zip(part.directory.schema().columns());
        let walks = leaves.map(|(chunk, leaf)| Walk::new(&footer.file, chunk, leaf.clone()));
        let walks: Vec<_> = walks.collect::<Result<_>>()?;

        let stored = &footer.metadata.row_group(*nth).columns()[part.first_leaf..][..chunks.len()];
        let stored: u64 = stored.iter().map(|chunk| chunk.uncompressed_size().max(1) as u64).sum();
        let batch_rows = (BATCH_BYTES * rows.len() as u64 / stored.max(1)).clamp(1, BATCH_ROWS);

        let data_type = self.columns.schema.field(part.column).data_type();
        let decoder = ColumnDecoder::new(&part.directory, data_type)?;
        let pages =
            walks.iter().map(|walk| -> LeafPages { vec![Box::new(walk.clone())] }).collect();
        let everything = 0..rows.end - rows.start;
        let mut zones = ColumnZones::new(data_type, self.zone_rows, rows.start);
        let mut decoded_rows = 0;
        let mut bytes = 0;
        for values in decoder.decode(pages, &[everything], batch_rows as usize)? {
            let values = values?;
            (decoded_rows, bytes) = (decoded_rows + values.len(), bytes + decoded_bytes(&values));
            // A dictionary that outgrows its keys here is split up when it is read.
            let is_dictionary = matches!(data_type, arrow::datatypes::DataType::Dictionary(..));
            zones.push(&if is_dictionary && !values.data_type().is_null() {
                values
            } else {
                decoder.conform(values)?
            })?;
        }
        if decoded_rows != rows.len() {
            return Err(Error::input("its pages do not hold the rows that its footer gives"));
        }
        for (chunk, walk) in chunks.into_iter().zip(walks) {
            chunk.pages.set(walk.finish()?).map_err(Error::internal)?;
            (self.progress)(chunk.bytes.end - chunk.bytes.start);
        }
        Ok((zones, bytes.div_ceil(rows.len() as u64)))
    }
}
