//! The footer of a file to adopt.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::Schema;
use parquet::column::page::PageReader;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    PageIndexPolicy, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetStatisticsPolicy,
};
use skipstone_files::footers::footer_without_mistyped_fields;
use skipstone_files::types::{NearTimes, parquet_file_schema};
use skipstone_files::without_panic;

use crate::io::{Content, File, OpenFile, Purpose};
use crate::manifest::Columns;
use crate::pages::{Aliases, Chunk, ColumnPages, Walk};
use crate::{Error, ErrorKind, Io, Result};

pub(crate) struct Footer {
    pub(super) file: OpenFile,
    /// The first read of the file's end.
    pub(super) tail: bytes::Bytes,
    pub(crate) metadata: ParquetMetaData,
    pub(super) schema: Schema,
    /// The index and rows of each row group that has any.
    pub(super) groups: Vec<(usize, Range<u32>)>,
    /// For each of the file's columns, its first leaf.
    first_leaves: Vec<usize>,
    /// For each of the file's columns, once they are matched with a source table's.
    pub(super) aliases: Option<Vec<Option<Arc<Aliases>>>>,
}

impl Footer {
    pub(crate) async fn read(file: &Arc<File>, with_statistics: bool, io: &Io) -> Result<Self> {
        let size = file.size;
        let file = file.open(io).await?;
        let tail = size.saturating_sub(Content::LEAST_TAIL_BYTES)..size;
        let tail = file.read_one(tail, Purpose::Index).await?;
        match tail.last_chunk() {
            Some(b"PAR1") => {}
            Some(b"PARE") => return Err(Error::new(ErrorKind::Unsupported, "it is encrypted")),
            _ if size == 0 => return Err(Error::input("it is empty")),
            _ => return Err(Error::input("it is not a Parquet file, or is cut short")),
        }
        // Statistics that do not parse cost only the zones that they would have given.
        let mut metadata = None;
        for detail in [Detail::Pages, Detail::Groups] {
            if with_statistics && metadata.is_none() {
                metadata = parse(&file, tail.clone(), detail).await.ok();
            }
        }
        let metadata = match metadata {
            Some(metadata) => metadata,
            None => parse(&file, tail.clone(), Detail::None).await?,
        };
        let leaves = metadata.file_metadata().schema_descr();
        let mut schema = without_panic(|| parquet_file_schema(metadata.file_metadata()))?;
        schema.metadata.remove("skipstone.seed");
        let roots = leaves.root_schema().get_fields().len();
        if schema.fields().len() != roots {
            return Err(Error::new(ErrorKind::Unsupported, "one of its columns is an empty group"));
        }
        let leaf_roots: Vec<_> =
            (0..leaves.num_columns()).map(|leaf| leaves.get_column_root_idx(leaf)).collect();
        let first_leaves =
            (0..roots).map(|root| leaf_roots.partition_point(|&of| of < root)).collect();

        // The total in the footer is wrong in some files; the row groups are what is read.
        let mut groups = Vec::new();
        let mut row = 0_u32;
        for (nth, group) in
            metadata.row_groups().iter().enumerate().filter(|(_, group)| group.num_rows() != 0)
        {
            let end = u32::try_from(group.num_rows()).ok().and_then(|rows| row.checked_add(rows));
            let end = end.ok_or_else(|| {
                Error::new(ErrorKind::Unsupported, "a fragment holds fewer than 2^32 rows")
            })?;
            groups.push((nth, std::mem::replace(&mut row, end)..end));
        }
        Ok(Self { file, tail, metadata, schema, groups, first_leaves, aliases: None })
    }

    pub(super) fn rows(&self) -> u32 {
        self.groups.last().map_or(0, |(_, rows)| rows.end)
    }

    /// Reads its INT96 columns, if that is needed to know their unit. This blocks.
    pub(super) fn near_times(&self) -> Result<Vec<NearTimes>> {
        let pages = |leaf, group| -> Result<Box<dyn PageReader>> {
            let stored = self.metadata.row_group(group).column(leaf);
            let chunk = Chunk::new(0..0, stored)?;
            Ok(Box::new(Walk::new(&self.file, &chunk, stored.column_descr_ptr())?))
        };
        without_panic(|| NearTimes::find(&self.metadata, pages))
    }

    /// Where the footer, the page index or [`Self::tail`] starts, whichever comes first.
    pub(super) fn metadata_start(&self) -> u64 {
        let size = self.file.file.size;
        let length = self
            .tail
            .last_chunk()
            .map_or(0, |&[a, b, c, d, _, _, _, _]| u64::from(u32::from_le_bytes([a, b, c, d])));
        let chunks = self.metadata.row_groups().iter().flat_map(|group| group.columns());
        let indexes = chunks.flat_map(|it| [it.column_index_offset(), it.offset_index_offset()]);
        let indexes = indexes.flatten().filter(|&offset| offset > 0).map(|offset| offset as u64);
        let footer = size.saturating_sub((length + 8).max(self.tail.len() as u64));
        indexes.fold(footer, u64::min)
    }

    /// The bytes of each column chunk that has rows.
    pub(super) fn chunk_ranges(&self) -> Result<Vec<Range<u64>>> {
        let mut ranges = Vec::new();
        for (nth, rows) in &self.groups {
            for column in self.metadata.row_group(*nth).columns() {
                let bytes = Chunk::new(rows.clone(), column)?.bytes;
                ranges.push(bytes.start..bytes.end.min(self.file.file.size));
            }
        }
        Ok(ranges)
    }

    /// For each of the table's columns, its place in this file, whose own are said to have `ids`.
    pub(super) fn places(&self, columns: &Columns, ids: &[u32]) -> Result<Vec<Option<usize>>> {
        if ids.len() > self.first_leaves.len() {
            return Err(Error::damaged(
                &self.file.file.name,
                "it has fewer columns than were recorded",
            ));
        }
        let places: HashMap<_, _> = ids.iter().zip(0..).collect();
        Ok(columns.ids.iter().map(|id| places.get(id).copied()).collect())
    }

    /// The first leaf of the file's column at `place`.
    pub(super) fn first_leaf(&self, place: usize) -> usize {
        self.first_leaves[place]
    }

    /// The directory of the file's column at `place`, with chunks whose pages are not known yet.
    pub(super) fn directory(&self, place: usize) -> Result<ColumnPages> {
        let root = self.metadata.file_metadata().schema_descr().root_schema();
        let mut directory = ColumnPages::new(root.get_fields()[place].clone())?;
        directory.aliases = self.aliases.as_ref().and_then(|all| all[place].clone());
        for (chunks, leaf) in directory.leaves.iter_mut().zip(self.first_leaf(place)..) {
            for (nth, rows) in &self.groups {
                let metadata = self.metadata.row_group(*nth).columns().get(leaf);
                let chunk =
                    metadata.map(|metadata| Chunk::new(rows.clone(), metadata)).transpose()?;
                let chunk = chunk.filter(|chunk| chunk.bytes.end <= self.file.file.size);
                chunks.push(chunk.ok_or_else(|| Error::input("a column lies outside the file"))?);
            }
        }
        Ok(directory)
    }
}

/// The finest statistics to parse.
#[derive(Clone, Copy)]
enum Detail {
    Pages,
    Groups,
    None,
}

async fn parse(file: &OpenFile, mut tail: bytes::Bytes, detail: Detail) -> Result<ParquetMetaData> {
    let size = file.file.size;
    let (pages, groups) = match detail {
        Detail::Pages => (PageIndexPolicy::Optional, ParquetStatisticsPolicy::KeepAll),
        Detail::Groups => (PageIndexPolicy::Skip, ParquetStatisticsPolicy::KeepAll),
        Detail::None => (PageIndexPolicy::Skip, ParquetStatisticsPolicy::SkipAll),
    };
    let options = ParquetMetaDataOptions::new().with_column_stats_policy(groups);
    loop {
        let mut reader = ParquetMetaDataReader::new()
            .with_page_index_policy(pages)
            .with_metadata_options(Some(options.clone()));
        match without_panic(|| Ok(reader.try_parse_sized(&tail, size)))? {
            Err(ParquetError::NeedMoreData(bytes))
                if bytes > tail.len() && bytes as u64 <= size =>
            {
                tail = file.read_one(size - bytes as u64..size, Purpose::Index).await?;
            }
            Ok(()) => return Ok(reader.finish()?),
            Err(error) => {
                let mended = footer_without_mistyped_fields(&tail, Some(&options));
                return Ok(mended.ok_or(error)?);
            }
        }
    }
}
