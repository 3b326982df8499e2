//! The page directory of one column of one fragment, and its stored form.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use parquet::basic::CompressionCodec;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataReader,
    ParquetMetaDataWriter,
};
use parquet::file::page_index::offset_index::PageLocation;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use skipstone_files::without_panic;
use skipstone_index::storage::{Decoder, Encoder, Malformed, Stored};
use tokio::sync::OnceCell;

use super::annotations::without_unknown;
use super::{Aliases, ColumnDecoder};
use crate::{Error, Result};

/// Codecs by their number in the Parquet format.
const CODECS: [CompressionCodec; 8] = {
    use CompressionCodec::*;
    [UNCOMPRESSED, SNAPPY, GZIP, LZO, BROTLI, LZ4, ZSTD, LZ4_RAW]
};

#[derive(Debug)]
pub(crate) struct ColumnPages {
    /// The metadata of a file that has this column alone, and no rows.
    pub(crate) metadata: Arc<ParquetMetaData>,
    /// For each of the column's leaves, its chunks in row order.
    pub(crate) leaves: Vec<Vec<Chunk>>,
    /// For a nested column of a source table. Without them, fields are found by name.
    pub(crate) aliases: Option<Arc<Aliases>>,
    /// Whether it was stored with a checksum for every page.
    pub(super) has_checksums: bool,
    /// Set up on first use. It serves every version in which the column has the same type.
    pub(super) decoder: Mutex<Option<Arc<ColumnDecoder>>>,
}

/// One leaf of one row group.
#[derive(Debug)]
pub(crate) struct Chunk {
    pub(crate) rows: Range<u32>,
    pub(crate) bytes: Range<u64>,
    pub(crate) codec: CompressionCodec,
    /// Unset where a file without a page index was adopted from its footer. The first read of
    /// such a chunk finds its pages.
    pub(crate) pages: OnceCell<ChunkPages>,
}

#[derive(Debug, Default)]
pub(crate) struct ChunkPages {
    pub(crate) dictionary: Option<Extent>,
    /// In row order, the first at the chunk's first row.
    pub(crate) runs: Vec<PageRun>,
}

/// A page, or several where a row spans them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PageRun {
    pub(crate) first_row: u32,
    pub(crate) extent: Extent,
    pub(crate) needs_dictionary: bool,
}

/// The bytes of whole pages, headers included.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) offset: u64,
    pub(crate) len: u64,
    /// The CRC-32 of the bytes, if indexing read them.
    pub(crate) checksum: Option<u32>,
}

impl Extent {
    pub(crate) fn range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.len)
    }
}

impl Chunk {
    /// A chunk whose pages are not known yet.
    pub(crate) fn new(rows: Range<u32>, metadata: &ColumnChunkMetaData) -> Result<Self> {
        // Some writers store 0 for "no dictionary", and others for "no data page".
        let offsets = [metadata.dictionary_page_offset(), Some(metadata.data_page_offset())];
        let start = offsets.into_iter().flatten().filter(|&offset| offset > 0).min();
        let (Some(start), Ok(len)) = (start, u64::try_from(metadata.compressed_size())) else {
            return Err(Error::input("a column lies outside the file"));
        };
        if metadata.file_path().is_some_and(|path| !path.is_empty()) {
            return Err(Error::input("its pages are in other files"));
        }
        let bytes = start as u64..start as u64 + len;
        let codec = metadata.compression_codec();
        Ok(Self { rows, bytes, codec, pages: OnceCell::new() })
    }

    /// The CRC-32 of all its bytes, if each of its pages has one.
    pub(crate) fn checksum(&self) -> Option<u32> {
        let pages = self.pages.get()?;
        let mut all = crc32fast::Hasher::new();
        let mut end = self.bytes.start;
        for extent in pages.dictionary.iter().chain(pages.runs.iter().map(|run| &run.extent)) {
            all.combine(&crc32fast::Hasher::new_with_initial_len(extent.checksum?, extent.len));
            end += extent.len;
        }
        (end == self.bytes.end).then(|| all.finalize())
    }

    fn has_checksums(&self) -> bool {
        self.pages.get().is_some_and(|pages| {
            let runs = pages.runs.iter().map(|run| &run.extent);
            pages.dictionary.iter().chain(runs).all(|extent| extent.checksum.is_some())
        })
    }

    /// The pages that an offset index gives, unless it does not tile this chunk. Whatever lies
    /// before the first is the dictionary.
    pub(crate) fn pages_from_index(&self, locations: &[PageLocation]) -> Option<ChunkPages> {
        let start = self.bytes.start;
        let first = locations.first()?;
        let mut end = u64::try_from(first.offset).ok()?;
        let len = end.checked_sub(start).filter(|_| first.first_row_index == 0)?;
        let dictionary = (len > 0).then_some(Extent { offset: start, len, checksum: None });
        let mut runs: Vec<PageRun> = Vec::new();
        for page in locations {
            let first_row = self.rows.start.checked_add(page.first_row_index.try_into().ok()?)?;
            let ascends = runs.last().is_none_or(|last| last.first_row < first_row);
            if page.offset as u64 != end || !ascends || first_row >= self.rows.end {
                return None;
            }
            let extent = Extent {
                offset: end,
                len: page.compressed_page_size.try_into().ok()?,
                checksum: None,
            };
            runs.push(PageRun { first_row, extent, needs_dictionary: dictionary.is_some() });
            end += extent.len;
        }
        (end == self.bytes.end).then_some(ChunkPages { dictionary, runs })
    }
}

impl ColumnPages {
    /// The directory of a column of `parquet_type`, with no chunks yet.
    pub(crate) fn new(parquet_type: TypePtr) -> Result<Self> {
        let root = Type::group_type_builder("schema")
            .with_fields(vec![without_unknown(&parquet_type)?])
            .build()?;
        Ok(Self::of_schema(Arc::new(SchemaDescriptor::new(Arc::new(root)))))
    }

    fn of_schema(schema: Arc<SchemaDescriptor>) -> Self {
        let leaves = schema.columns().iter().map(|_| Vec::new()).collect();
        let file = FileMetaData::new(1, 0, None, None, schema, None);
        let metadata = Arc::new(ParquetMetaData::new(file, Vec::new()));
        Self { metadata, leaves, aliases: None, has_checksums: false, decoder: Mutex::default() }
    }

    pub(crate) fn schema(&self) -> &SchemaDescriptor {
        self.metadata.file_metadata().schema_descr()
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        let mut footer = Vec::new();
        ParquetMetaDataWriter::new(&mut footer, &self.metadata).finish()?;
        let mut out = Encoder::default();
        // The Thrift struct alone, without the length and the magic that end a file.
        out.bytes(&footer[..footer.len() - parquet::file::FOOTER_SIZE]);
        self.leaves.iter().for_each(|chunks| out.list(chunks, encode_chunk));
        if let Some(aliases) = &self.aliases {
            out.bytes(&serde_json::to_vec(aliases).map_err(Error::internal)?);
        }
        Ok(out.finish())
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut input = Decoder::new(bytes);
        let footer = input.bytes()?;
        let schema = without_panic(|| Ok(ParquetMetaDataReader::decode_schema(footer)?));
        let mut column = Self::of_schema(schema.map_err(Malformed::new)?);
        for chunks in &mut column.leaves {
            let mut row = 0;
            *chunks = input.list(|input| decode_chunk(input, &mut row))?;
        }
        if let Ok(aliases) = input.bytes() {
            column.aliases = Some(serde_json::from_slice(aliases).map_err(Malformed::new)?);
        }
        column.has_checksums = column.leaves.iter().flatten().all(Chunk::has_checksums);
        Ok(column)
    }
}

/// Chunks follow one another in rows, and pages in rows and bytes, so only lengths are stored.
fn encode_chunk(out: &mut Encoder, chunk: &Chunk) {
    let extent = |out: &mut Encoder, extent: Extent| {
        out.number(extent.len);
        out.option(extent.checksum, Encoder::number);
    };
    out.number(chunk.rows.end - chunk.rows.start);
    out.number(chunk.bytes.start);
    out.number(chunk.bytes.end - chunk.bytes.start);
    out.number(chunk.codec as u8);
    out.option(chunk.pages.get(), |out, pages| {
        out.option(pages.dictionary, extent);
        let mut row = chunk.rows.start;
        out.list(&pages.runs, |out, run| {
            out.number(run.first_row - std::mem::replace(&mut row, run.first_row));
            out.number(run.needs_dictionary);
            extent(out, run.extent);
        });
    });
}

fn decode_chunk(input: &mut Decoder, next_row: &mut u32) -> Result<Chunk, Malformed> {
    let astray = || Malformed::new("a page lies outside its chunk");
    let rows = *next_row..next_row.checked_add(input.number()?).ok_or_else(astray)?;
    *next_row = rows.end;
    let start: u64 = input.number()?;
    let bytes = start..start.checked_add(input.number()?).ok_or_else(astray)?;
    let codec = CODECS.get(input.number::<usize>()?);
    let codec = *codec.ok_or_else(|| Malformed::new("a chunk has an unknown codec"))?;
    let mut row = rows.start;
    let mut end = start;
    let mut extent = |input: &mut Decoder| {
        let offset = end;
        let len = input.number()?;
        end = end.checked_add(len).ok_or_else(astray)?;
        Ok(Extent { offset, len, checksum: input.option(Decoder::number)? })
    };
    let pages = input.option(|input| {
        let dictionary = input.option(&mut extent)?;
        let runs = input.list(|input| {
            row = row
                .checked_add(input.number()?)
                .filter(|row| rows.contains(row))
                .ok_or_else(astray)?;
            Ok(PageRun { first_row: row, needs_dictionary: input.flag()?, extent: extent(input)? })
        })?;
        let starts_right = runs.first().is_some_and(|run| run.first_row == rows.start);
        starts_right.then_some(ChunkPages { dictionary, runs }).ok_or_else(astray)
    })?;
    Ok(Chunk { rows, bytes, codec, pages: OnceCell::new_with(pages) })
}

impl Stored for ColumnPages {
    fn memory_size(&self) -> usize {
        let runs =
            |chunk: &Chunk| chunk.pages.get().map_or(0, |pages| size_of_val(&pages.runs[..]));
        let chunks = self.leaves.iter().flatten().map(|chunk| size_of::<Chunk>() + runs(chunk));
        self.metadata.memory_size() + chunks.sum::<usize>()
    }
}
