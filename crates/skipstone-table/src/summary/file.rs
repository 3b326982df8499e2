//! Reading one segment or seed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use skipstone_index::key::KeyType;
use skipstone_index::storage::{Block, BlockSource, Decoder, Malformed, Stored};
use skipstone_index::zone_map::{self, FragmentZones, StoredZones};
use skipstone_mask::FragmentId;

use super::contents::Contents;
use super::{ColumnSummary, Summary, unknown_zones};
use crate::field::nested_fields;
use crate::io::{BlockFile, File};
use crate::manifest::{ColumnFile, Columns, Seed, Segment, Supplement, envelope};
use crate::pages::ColumnPages;
use crate::{Error, FieldPath, Io, Result, Store};

/// A remote summary up to this size is read whole, which is quicker than three requests in a row.
const WHOLE_BYTES: u64 = 4 << 20;
const TAIL_BYTES: u64 = 1 << 20;

/// A segment or a seed. It knows only the columns that it was written with: a
/// [`Snapshot`](crate::Snapshot) finds those that its fragments were given later.
pub(crate) struct SummaryFile {
    pub(crate) file: Arc<File>,
    base: u64,
    contents: Block,
    pub(crate) size: u64,
    /// How much of its end is read at once, unless all is.
    tail_bytes: u64,
    /// The id of each stored fragment; `None` where this file does not answer for it.
    pub(crate) fragments: Arc<[Option<FragmentId>]>,
    pub(crate) supplements: Vec<SummaryFile>,
    /// The zones of fields that it lacks or has in another form, once a query has needed them.
    pub(super) assembled: Mutex<HashMap<FieldPath, Option<StoredZones>>>,
}

impl std::fmt::Debug for SummaryFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("SummaryFile").field(&self.file.name).finish()
    }
}

/// The block of one column's page directory, for each fragment.
struct DirectoryList(Vec<Option<Block>>);

impl DirectoryList {
    fn decode(_: usize, bytes: &[u8]) -> Result<Self, Malformed> {
        Decoder::new(bytes).list(|input| input.option(Decoder::block)).map(Self)
    }
}

impl Stored for DirectoryList {
    fn memory_size(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

impl SummaryFile {
    fn new(file: Arc<File>, seed: Seed, fragments: Arc<[Option<FragmentId>]>) -> Self {
        let Seed { offset: base, size, contents } = seed;
        let assembled = Mutex::default();
        let supplements = Vec::new();
        Self {
            file,
            base,
            contents,
            size,
            tail_bytes: TAIL_BYTES,
            fragments,
            supplements,
            assembled,
        }
    }

    pub(crate) fn segment(
        store: &Store,
        segment: &Segment,
        fragments: Arc<[Option<FragmentId>]>,
    ) -> Self {
        let whole = |path: &str, size, contents| {
            let file = Arc::new(store.file(path, size));
            Self::new(file, Seed { offset: 0, size, contents }, fragments.clone())
        };
        let supplement = |it: &Supplement| whole(&it.path, it.size, it.contents);
        let supplements = segment.supplements.iter().map(supplement).collect();
        let tail_bytes = segment.root_bytes.unwrap_or(TAIL_BYTES).min(WHOLE_BYTES);
        Self { supplements, tail_bytes, ..whole(&segment.path, segment.size, segment.contents) }
    }

    pub(crate) fn seed(file: Arc<File>, seed: &Seed, id: FragmentId) -> Self {
        Self::new(file, *seed, [Some(id)].into())
    }

    pub(crate) fn of_column_file(store: &Store, file: &ColumnFile) -> Self {
        Self::new(store.file(&file.path, file.size).into(), file.seed, [None].into())
    }

    pub(crate) fn is_read_whole(&self) -> bool {
        self.size <= WHOLE_BYTES
    }

    pub(crate) fn blocks(&self, io: &Io) -> BlockFile {
        let tail = if self.is_read_whole() { self.size } else { self.tail_bytes };
        BlockFile::within(&self.file, self.base..self.base.saturating_add(self.size), tail, io)
    }

    pub(crate) fn source(&self, io: &Io) -> Arc<dyn BlockSource> {
        Arc::new(self.blocks(io))
    }

    pub(crate) async fn contents(&self, io: &Io) -> Result<Arc<Contents>> {
        let decode = |_, bytes: &[u8]| Contents::decode(bytes);
        let contents = self.source(io).load(&[self.contents], decode).await?.remove(0);
        envelope::require_format(&self.file.name, contents.format_version, &contents.writer)?;
        Ok(contents)
    }

    /// Whether the zones of the column `id` may be false in some fragment.
    pub(super) async fn has_doubted_zones(&self, id: u32, io: &Io) -> Result<bool> {
        let contents = self.contents(io).await?;
        let Some(column) = contents.columns.get(&id).filter(|_| contents.scanned.contains(&false))
        else {
            return Ok(false);
        };
        let lists = self.source(io).load(&[column.pages], DirectoryList::decode).await?;
        let mut directories = lists[0].0.iter().enumerate();
        Ok(directories.any(|(position, block)| block.is_some() && contents.is_doubted(position)))
    }

    /// The page directories of the columns with these `ids`, for the fragment at `position`. A
    /// column that the fragment lacks has none.
    pub(crate) async fn pages(
        &self,
        ids: &[u32],
        position: usize,
        io: &Io,
    ) -> Result<Vec<Option<Arc<ColumnPages>>>> {
        let source = self.source(io);
        let contents = self.contents(io).await?;
        let lists: Vec<_> = ids.iter().map(|id| Some(contents.columns.get(id)?.pages)).collect();
        let lists = source.load_some(&lists, DirectoryList::decode).await?;
        let blocks: Vec<_> = lists.iter().map(|list| *list.as_ref()?.0.get(position)?).collect();
        Ok(source.load_some(&blocks, |_, bytes| ColumnPages::decode(bytes)).await?)
    }

    /// The zones of `field` in the fragments at `positions`, as the type that it has now.
    pub(super) async fn field_zones(
        &self,
        columns: &Columns,
        field: &FieldPath,
        positions: &[usize],
        io: &Io,
    ) -> Result<Vec<FragmentZones>> {
        let contents = self.contents(io).await?;
        let data_type = field.data_type(&columns.schema);
        let each = |zones: fn(KeyType, u32) -> FragmentZones| {
            let of_position = |&position: &usize| {
                let rows = contents.rows.get(position).ok_or_else(|| self.lacks())?;
                Ok(zones(KeyType::of(data_type), *rows))
            };
            positions.iter().map(of_position).collect()
        };
        let Some((scale, root)) = contents.zones(columns, field) else {
            return each(FragmentZones::of_nulls);
        };
        let Some(stored) = zone_map::read(&*self.source(io), root, positions, true).await? else {
            return each(unknown_zones);
        };
        let gained = columns.digits_gained(columns.ids[field.column], &field.children);
        let widened = |zones: FragmentZones| zones.widened(scale.saturating_sub(gained), data_type);
        Ok(stored.into_iter().map(widened).collect())
    }

    /// The whole summaries of the fragments at `positions`, for columns that may since be wider.
    pub(crate) async fn read(
        &self,
        columns: &Columns,
        positions: &[usize],
        io: &Io,
    ) -> Result<Vec<Summary>> {
        let contents = self.contents(io).await?;
        let mut summaries = Vec::new();
        for &position in positions {
            let known = contents.scanned.get(position).zip(contents.rows.get(position));
            let (&scanned, &rows) = known.ok_or_else(|| self.lacks())?;
            let pages = self.pages(&columns.ids, position, io).await?.into_iter();
            let columns = pages.map(|pages| ColumnSummary { pages, zones: Vec::new() }).collect();
            summaries.push(Summary { scanned, rows, columns });
        }
        for (column, stored) in columns.schema.fields().iter().enumerate() {
            for (children, data_type) in nested_fields(stored.data_type()) {
                let field = FieldPath { column, children };
                let zones = self.field_zones(columns, &field, positions, io).await?;
                for ((summary, &position), zones) in summaries.iter_mut().zip(positions).zip(zones)
                {
                    let column = &mut summary.columns[column];
                    if column.pages.is_some() && contents.is_doubted(position) {
                        column.zones.push(unknown_zones(KeyType::of(data_type), summary.rows));
                    } else {
                        column.zones.push(zones);
                    }
                }
            }
        }
        Ok(summaries)
    }

    pub(crate) fn lacks(&self) -> Error {
        Error::damaged(&self.file.name, "it lacks a column or a fragment of the table")
    }
}
