//! Reading the Parquet files that say which rows are deleted, and the keys of data files.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StructArray, new_null_array,
};
use arrow::datatypes::{DataType, SchemaRef};
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::push_decoder::{ParquetPushDecoder, ParquetPushDecoderBuilder};
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataPushDecoder};
use skipstone_files::paths::repeated;
use skipstone_files::types::{bare_parquet_schema, conform};
use skipstone_files::{Error, Result, without_panic};

use crate::column::{Column, schema_of};
use crate::place::Place;

/// By a column's key, its one value in all rows of a file that lacks it.
pub(crate) type Constants = HashMap<String, ArrayRef>;

const BATCH_ROWS: usize = 8192;

/// Most footers lie within so many of a file's last bytes.
const TAIL_BYTES: u64 = 64 << 10;

/// Gives some columns of every row of a file, the deleted ones too.
pub(crate) struct FileRows {
    place: Place,
    size: u64,
    columns: Arc<[Column]>,
    schema: SchemaRef,
    constants: Constants,
    decoder: ParquetPushDecoder,
}

impl FileRows {
    pub(crate) fn open(
        place: &Place,
        columns: &Arc<[Column]>,
        constants: &Constants,
    ) -> Result<Self> {
        let size = place.size()?;
        let decoder = without_panic(|| decoder(footer(place, size)?, columns));
        Ok(Self {
            decoder: decoder.map_err(|error| in_file(place, error))?,
            place: place.clone(),
            size,
            columns: columns.clone(),
            schema: schema_of(columns),
            constants: constants.clone(),
        })
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let stored = loop {
            match self.decoder.try_decode()? {
                DecodeResult::NeedsData(ranges) => {
                    let bytes = self.place.read_ranges(&ranges, self.size)?;
                    self.decoder.push_ranges(ranges, bytes)?;
                }
                DecodeResult::Data(batch) => break batch,
                DecodeResult::Finished => return Ok(None),
            }
        };
        let rows = RecordBatchOptions::new().with_row_count(Some(stored.num_rows()));
        let stored = StructArray::from(stored);
        let values = self.columns.iter().map(|it| values_among(it, &stored, &self.constants));
        let values = values.collect::<Result<_>>()?;
        Ok(Some(RecordBatch::try_new_with_options(self.schema.clone(), values, &rows)?))
    }
}

impl Iterator for FileRows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        without_panic(|| self.next_batch()).map_err(|error| in_file(&self.place, error)).transpose()
    }
}

/// The values of `column` in the rows of `stored`, the fields of a file or of a struct in one. A key
/// is never within a list or a map.
fn values_among(column: &Column, stored: &StructArray, constants: &Constants) -> Result<ArrayRef> {
    let data_type = column.field.data_type();
    let Some(place) = column.stored_as.place_among(stored.fields()) else {
        return match constants.get(&column.key).or(column.default.as_ref()) {
            Some(value) => repeated(value, stored.len()).map_err(Error::input),
            None => Ok(new_null_array(data_type, stored.len())),
        };
    };
    let values = stored.column(place);
    let (DataType::Struct(fields), Some(parent)) = (data_type, values.as_struct_opt()) else {
        return Ok(conform(values, data_type)?);
    };
    let children = column.children.iter().map(|child| values_among(child, parent, constants));
    let children = children.collect::<Result<_>>()?;
    Ok(Arc::new(StructArray::try_new(fields.clone(), children, parent.nulls().cloned())?))
}

fn in_file(place: &Place, error: Error) -> Error {
    error.context(format_args!("cannot read `{}`", place.location()))
}

fn footer(place: &Place, size: u64) -> Result<ParquetMetaData> {
    let mut decoder =
        ParquetMetaDataPushDecoder::try_new(size)?.with_page_index_policy(PageIndexPolicy::Skip);
    let mut ranges = Vec::from_iter(Some(size.saturating_sub(TAIL_BYTES)..size));
    loop {
        let bytes = place.read_ranges(&ranges, size)?;
        decoder.push_ranges(ranges, bytes)?;
        ranges = match decoder.try_decode()? {
            DecodeResult::NeedsData(ranges) => ranges,
            DecodeResult::Data(metadata) => return Ok(metadata),
            DecodeResult::Finished => return Err(Error::input("it has no footer")),
        };
    }
}

fn decoder(metadata: ParquetMetaData, columns: &[Column]) -> Result<ParquetPushDecoder> {
    let leaves = metadata.file_metadata().schema_descr_ptr();
    let stored = bare_parquet_schema(metadata.file_metadata())?;
    if !columns.iter().any(|column| column.stored_as.can_be_sought_in(stored.fields())) {
        return Err(Error::input("it has no field ids, and the table no name mapping"));
    }
    let roots = columns.iter().filter_map(|column| column.stored_as.place_among(stored.fields()));
    let roots = ProjectionMask::roots(&leaves, roots);
    let options = ArrowReaderOptions::new().with_schema(Arc::new(stored));
    let builder =
        ParquetPushDecoderBuilder::try_new_decoder_with_options(metadata.into(), options)?;
    Ok(builder.with_projection(roots).with_batch_size(BATCH_ROWS).build()?)
}
