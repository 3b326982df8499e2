//! Reading one of a source's Parquet files.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions, StructArray};
use arrow::datatypes::{Schema, SchemaRef};
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::push_decoder::{ParquetPushDecoder, ParquetPushDecoderBuilder};
use parquet::file::metadata::{
    FileMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataPushDecoder,
};
use skipstone_files::types::parquet_file_schema;
use skipstone_files::{Error, Result, without_panic};

use crate::column::{Column, Constants, field_id, fields_of};
use crate::place::Place;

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
            schema: Arc::new(Schema::new(fields_of(columns))),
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
        let values = self.columns.iter().map(|it| it.values_among(&stored, &self.constants));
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

fn in_file(place: &Place, error: Error) -> Error {
    error.context(format_args!("cannot read `{}`", place.location()))
}

fn footer(place: &Place, size: u64) -> Result<ParquetMetaData> {
    let mut decoder =
        ParquetMetaDataPushDecoder::try_new(size)?.with_page_index_policy(PageIndexPolicy::Skip);
    let mut ranges = Vec::from_iter([size.saturating_sub(TAIL_BYTES)..size]);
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
    // The table says what the types are, and an Arrow schema in the footer would hide the field ids.
    let leaves = metadata.file_metadata().schema_descr_ptr();
    let stored = parquet_file_schema(&FileMetaData::new(1, 0, None, None, leaves.clone(), None))?;
    let has_ids = stored.fields().iter().any(|field| field_id(field).is_some());
    if !has_ids && columns.iter().all(|it| it.has_id && it.stored_names.is_empty()) {
        return Err(Error::input("it has no field ids, and the table no name mapping"));
    }
    let roots = columns.iter().filter_map(|column| column.place_among(stored.fields()));
    let roots = ProjectionMask::roots(&leaves, roots);
    let options = ArrowReaderOptions::new().with_schema(Arc::new(stored));
    let builder =
        ParquetPushDecoderBuilder::try_new_decoder_with_options(metadata.into(), options)?;
    Ok(builder.with_projection(roots).with_batch_size(BATCH_ROWS).build()?)
}
