//! Pages to Arrow arrays, through the Parquet library's readers.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{CastOptions, cast_with_options, take};
use arrow::datatypes::{DataType, Field, FieldRef};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::ColumnPages;
use crate::{Error, ErrorKind, Result};

/// The pages of one leaf: a reader for each of its chunks.
pub(crate) type LeafPages = Vec<Box<dyn PageReader>>;

/// Decodes one column of one file as the table's type.
#[derive(Debug)]
pub(crate) struct ColumnDecoder {
    metadata: Arc<ParquetMetaData>,
    levels: FieldLevels,
    data_type: DataType,
}

impl ColumnDecoder {
    pub(crate) fn new(column: &ColumnPages, data_type: &DataType) -> Result<Self> {
        let name = column
            .schema()
            .root_schema()
            .get_fields()
            .first()
            .map(|field| field.name());
        let hint = vec![Field::new(name.unwrap_or_default(), roomy(data_type), true)].into();
        let levels =
            parquet_to_arrow_field_levels(column.schema(), ProjectionMask::all(), Some(&hint))?;
        Ok(Self {
            metadata: column.metadata.clone(),
            levels,
            data_type: data_type.clone(),
        })
    }

    /// Arrays of up to `batch_rows` of the rows in `runs`. They may need [`Self::conform`].
    pub(crate) fn decode(
        &self,
        leaves: Vec<LeafPages>,
        runs: &[Range<u32>],
        batch_rows: usize,
    ) -> Result<impl Iterator<Item = Result<ArrayRef>> + use<>> {
        // Given short runs, the library decodes the gaps too, but their pages were never fetched.
        // It goes by the mean length of a run, so a long skip at the end keeps it from that.
        let rows = runs.last().map_or(0, |run| run.end as usize);
        let ranges = runs.iter().map(|run| run.start as usize..run.end as usize);
        let selection =
            RowSelection::from_consecutive_ranges(ranges, rows + 128 * (runs.len() + 1));
        let source = Source {
            metadata: &self.metadata,
            leaves: RefCell::new(leaves),
            rows,
        };
        let reader = ParquetRecordBatchReader::try_new_with_row_groups(
            &self.levels,
            &source,
            batch_rows,
            Some(selection),
        )?;
        Ok(reader.map(|batch| match batch {
            Ok(batch) => batch
                .columns()
                .first()
                .cloned()
                .ok_or_else(|| Error::input("it has no leaf")),
            Err(error) if error.to_string().contains("overflow") => {
                Err(Error::new(ErrorKind::TooLarge, error))
            }
            Err(error) => Err(error.into()),
        }))
    }

    /// `decoded` as exactly the table's type.
    pub(crate) fn conform(&self, decoded: ArrayRef) -> Result<ArrayRef> {
        if *decoded.data_type() == self.data_type {
            return Ok(decoded);
        }
        let strict = CastOptions {
            safe: false,
            ..CastOptions::default()
        };
        cast_with_options(&decoded, &self.data_type, &strict)
            .or_else(|error| {
                // The rows at hand may use few enough values, though the whole dictionary is long.
                let dictionary = decoded.as_any_dictionary_opt().ok_or(error)?;
                let values = take(dictionary.values(), dictionary.keys(), None)?;
                cast_with_options(&values, &self.data_type, &strict)
            })
            .map_err(|error| Error::new(ErrorKind::TooLarge, error))
    }
}

/// The type to decode as. A chunk's dictionary can outgrow short keys, and the library keeps only
/// dictionaries of strings and binaries.
fn roomy(data_type: &DataType) -> DataType {
    use DataType::*;
    let field =
        |field: &FieldRef| Arc::new(Field::clone(field).with_data_type(roomy(field.data_type())));
    match data_type {
        Dictionary(keys, values) => match **values {
            Utf8 | LargeUtf8 | Binary | LargeBinary if keys.primitive_width() < Some(4) => {
                Dictionary(Box::new(Int32), values.clone())
            }
            Utf8 | LargeUtf8 | Binary | LargeBinary => data_type.clone(),
            _ => roomy(values),
        },
        Struct(fields) => Struct(fields.iter().map(field).collect()),
        List(item) => List(field(item)),
        LargeList(item) => LargeList(field(item)),
        FixedSizeList(item, size) => FixedSizeList(field(item), *size),
        Map(entries, sorted) => Map(field(entries), *sorted),
        other => other.clone(),
    }
}

/// Hands the library our page readers in place of a file's.
struct Source<'a> {
    metadata: &'a ParquetMetaData,
    leaves: RefCell<Vec<LeafPages>>,
    rows: usize,
}

impl RowGroups for Source<'_> {
    fn num_rows(&self) -> usize {
        self.rows
    }

    fn column_chunks(&self, leaf: usize) -> ParquetResult<Box<dyn PageIterator>> {
        let chunks = self.leaves.borrow_mut().get_mut(leaf).map(std::mem::take);
        Ok(Box::new(Chunks(chunks.unwrap_or_default().into_iter())))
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
