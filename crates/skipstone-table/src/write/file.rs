//! Appends encoded row groups to one Parquet file, and ends it with its seed.

use std::sync::Arc;

use arrow::datatypes::Schema;
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Encoding, PageType};
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue};
use parquet::file::page_index::offset_index::PageLocation;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use skipstone_files::footers::declare_type_defined_orders;
use skipstone_files::types::decodable_schema;

use super::encode::EncodedGroup;
use crate::commit::Change;
use crate::field::ColumnZones;
use crate::io::Upload;
use crate::manifest::{Columns, Origin, Seed, runs};
use crate::pages::{Chunk, ColumnPages};
use crate::summary::{self, ColumnSummary, Summary};
use crate::{Error, Fragment, Result, Store};

/// The key under which a file's metadata gives its [`Seed`], in JSON.
const SEED_KEY: &str = "skipstone.seed";

pub(super) struct FileWriter {
    path: String,
    table: Columns,
    /// Those of the table's that the file has.
    columns: Columns,
    /// Writes to memory, which is handed to `upload` after each row group.
    parquet: SerializedFileWriter<Vec<u8>>,
    upload: Upload,
    summary: Vec<(ColumnPages, ColumnZones)>,
    rows: u32,
    row_bytes: u64,
    /// Of the bytes before the seed.
    checksum: crc32fast::Hasher,
}

impl FileWriter {
    pub(super) fn new(
        store: &Store,
        change: &mut Change,
        columns: &Columns,
        stored: &Schema,
    ) -> Result<Self> {
        let path = Store::fresh_name("data", "parquet");
        change.written.push(path.clone());
        let properties = Some(WriterProperties::default());
        // Only other engines go by the Arrow schema in the footer; a table has its own.
        let hint = Arc::new(decodable_schema(stored));
        let writer = ArrowWriter::try_new(Vec::new(), hint, properties)?;
        let (parquet, _) = writer.into_serialized_writer()?;
        let types = parquet.schema_descr().root_schema().get_fields().iter();
        let summary = types.zip(columns.schema.fields()).map(|(parquet_type, field)| {
            let zones = ColumnZones::new(field.data_type(), change.zone_rows, 0);
            Ok((ColumnPages::new(parquet_type.clone())?, zones))
        });
        let summary = summary.collect::<Result<_>>()?;
        let upload = Upload::new(store, &path)?;
        Ok(Self {
            path,
            table: change.columns.clone(),
            columns: columns.clone(),
            parquet,
            upload,
            summary,
            rows: 0,
            row_bytes: 0,
            checksum: Default::default(),
        })
    }

    pub(super) async fn append(&mut self, group: EncodedGroup) -> Result<()> {
        let mut writer = self.parquet.next_row_group()?;
        let mut written = Vec::new();
        for ((chunks, zones), (_, all_zones)) in group.columns.into_iter().zip(&mut self.summary) {
            all_zones.append(zones);
            for chunk in chunks {
                let index = &chunk.close().offset_index;
                let metadata = &chunk.close().metadata;
                let locations = index.iter().flat_map(|index| index.page_locations()).cloned();
                written.push((locations.collect(), metadata.clone()));
                chunk.append_to_row_group(&mut writer)?;
            }
        }
        let placed = writer.close()?;
        let (start, bytes) = self.drain()?;
        let leaves = self.summary.iter_mut().flat_map(|(pages, _)| &mut pages.leaves);
        for ((chunks, placed), (locations, metadata)) in leaves.zip(placed.columns()).zip(written) {
            let chunk = Chunk::new(group.rows.clone(), placed)?;
            chunks.push(with_pages(chunk, &metadata, locations, start, &bytes)?);
        }
        self.rows = group.rows.end;
        self.row_bytes = self.row_bytes.max(group.decoded_bytes / group.rows.len() as u64);
        self.checksum.update(&bytes);
        self.upload.put(bytes).await
    }

    pub(super) async fn finish(mut self) -> Result<Fragment> {
        let column = |(pages, zones): (_, ColumnZones)| ColumnSummary {
            pages: Some(Arc::new(pages)),
            zones: zones.finish(),
        };
        let summary = Summary {
            scanned: true,
            rows: self.rows,
            columns: self.summary.drain(..).map(column).collect(),
        };
        let summary::Encoded { bytes, contents, .. } =
            summary::encode_part(&self.table, &self.columns, &[summary])?;
        let seed = Seed {
            offset: self.parquet.bytes_written() as u64,
            size: bytes.len() as u64,
            contents,
        };
        self.parquet.write_all(&bytes).map_err(Error::internal)?;
        let location = serde_json::to_string(&seed).map_err(Error::internal)?;
        self.parquet.append_key_value_metadata(KeyValue::new(SEED_KEY.into(), location));
        let leaves = self.parquet.finish()?.file_metadata().schema_descr().num_columns();
        declare_type_defined_orders(self.parquet.inner_mut(), leaves);
        let (_, tail) = self.drain()?;
        let checksums = [self.checksum.clone().finalize(), crc32fast::hash(&tail[bytes.len()..])];
        self.upload.put(tail).await?;
        self.upload.finish().await?;
        Ok(Fragment {
            id: 0,
            rows: self.rows,
            path: self.path.clone(),
            size: self.parquet.bytes_written() as u64,
            row_bytes: self.row_bytes,
            columns: runs(self.columns.ids.iter().copied()),
            origin: Origin::Written { seed, checksums },
            constants: Default::default(),
            deletion: None,
            column_files: Vec::new(),
            run: None,
            log_entry: None,
        })
    }

    /// The bytes written since the last call, and where in the file they start.
    fn drain(&mut self) -> Result<(u64, Bytes)> {
        self.parquet.flush().map_err(Error::internal)?;
        let bytes = std::mem::take(self.parquet.inner_mut());
        Ok(((self.parquet.bytes_written() - bytes.len()) as u64, bytes.into()))
    }
}

/// Gives `chunk` its real pages, with checksums. `metadata` and `locations` are as the encoder
/// left them, before the chunk had a place; `bytes` hold it, and lie at `start` in the file.
fn with_pages(
    mut chunk: Chunk,
    metadata: &ColumnChunkMetaData,
    mut locations: Vec<PageLocation>,
    start: u64,
    bytes: &[u8],
) -> Result<Chunk> {
    // The data pages end the chunk, one after another.
    let mut end = chunk.bytes.end as i64;
    for page in locations.iter_mut().rev() {
        end -= i64::from(page.compressed_page_size);
        page.offset = end;
    }
    let pages = chunk.pages_from_index(&locations);
    let mut pages =
        pages.ok_or_else(|| Error::internal("the written pages do not fill their chunk"))?;
    // Once a dictionary is full, the later pages do without it.
    let counts = metadata.page_encoding_stats().into_iter().flatten();
    let direct = counts.filter(|pages| {
        pages.page_type != PageType::DICTIONARY_PAGE && pages.encoding != Encoding::RLE_DICTIONARY
    });
    let direct = direct.map(|pages| pages.count as usize).sum();
    pages.runs.iter_mut().rev().take(direct).for_each(|run| run.needs_dictionary = false);
    for extent in pages.runs.iter_mut().map(|run| &mut run.extent).chain(&mut pages.dictionary) {
        let page = &bytes[(extent.offset - start) as usize..][..extent.len as usize];
        extent.checksum = Some(crc32fast::hash(page));
    }
    chunk.pages = pages.into();
    Ok(chunk)
}
