//! The Parquet library's readers, on pages that we have chosen or mended.

use std::cell::RefCell;
use std::sync::Arc;

use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::narrowed::narrowed;

/// The pages of one leaf: a reader for each of its chunks.
pub type LeafPages = Vec<Box<dyn PageReader>>;

/// Reads the top-level `columns` of one row group of a whole `file`, in the types of its `footer`.
pub fn read_row_group(
    file: std::fs::File,
    footer: &ArrowReaderMetadata,
    group: usize,
    columns: &[usize],
    batch_rows: usize,
) -> ParquetResult<ParquetRecordBatchReader> {
    let file = Arc::new(file);
    let group = footer.metadata().row_group(group);
    let rows = usize::try_from(group.num_rows())?;
    let mask = ProjectionMask::roots(footer.parquet_schema(), columns.iter().copied());
    let mut leaves = Vec::new();
    for (leaf, chunk) in group.columns().iter().enumerate() {
        let mut pages = LeafPages::new();
        if mask.leaf_included(leaf) {
            pages.push(Box::new(SerializedPageReader::new(file.clone(), chunk, rows, None)?));
        }
        leaves.push(pages);
    }
    let types = Some(footer.schema().fields());
    let levels = parquet_to_arrow_field_levels(footer.parquet_schema(), mask, types)?;
    let source = Source::new(footer.metadata(), leaves, rows);
    ParquetRecordBatchReader::try_new_with_row_groups(&levels, &source, batch_rows.min(rows), None)
}

/// Hands the library our page readers in place of a file's.
pub struct Source<'a> {
    metadata: &'a ParquetMetaData,
    leaves: RefCell<Vec<LeafPages>>,
    rows: usize,
}

impl<'a> Source<'a> {
    /// `leaves` hold so many `rows` of the file that `metadata` describes.
    pub fn new(metadata: &'a ParquetMetaData, leaves: Vec<LeafPages>, rows: usize) -> Self {
        Self { metadata, leaves: RefCell::new(leaves), rows }
    }
}

impl RowGroups for Source<'_> {
    fn num_rows(&self) -> usize {
        self.rows
    }

    fn column_chunks(&self, leaf: usize) -> ParquetResult<Box<dyn PageIterator>> {
        let chunks = self.leaves.borrow_mut().get_mut(leaf).map(std::mem::take);
        let leaf = self.metadata.file_metadata().schema_descr().column(leaf);
        let chunks = chunks.into_iter().flatten().map(|pages| narrowed(pages, leaf.clone()));
        Ok(Box::new(Chunks(Vec::from_iter(chunks).into_iter())))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::empty())
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.metadata
    }
}

struct Chunks(std::vec::IntoIter<Box<dyn PageReader>>);

impl Iterator for Chunks {
    type Item = ParquetResult<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(Ok)
    }
}

impl PageIterator for Chunks {}
