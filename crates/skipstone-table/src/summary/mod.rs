//! A fragment's *summary*: the zones and the page directory of each column.
//!
//! A seed stores one summary and a segment stores many, in the same form, so a query reads either
//! alike and harvesting touches no data page.

mod contents;
mod unknown;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use skipstone_files::paths;
use skipstone_index::key::{KeyForm, KeyType};
use skipstone_index::storage::{
    Block, BlockSource, BlockWriter, Decoder, Encoder, Malformed, Stored,
};
use skipstone_index::zone_map::{self, FragmentZones, StoredZones};
use skipstone_mask::FragmentId;

use crate::field::nested_fields;
use crate::io::{BlockFile, File};
use crate::manifest::{Columns, Seed, Segment, envelope};
use crate::pages::ColumnPages;
use crate::{Error, FieldPath, Io, Result, Store};
use contents::{ColumnContents, Contents};
pub(crate) use unknown::{unbounded, unknown_zones};

/// A remote summary up to this size is read whole, which is quicker than three requests in a row.
const WHOLE_BYTES: u64 = 4 << 20;
const TAIL_BYTES: u64 = 1 << 20;

#[derive(Debug)]
pub(crate) struct Summary {
    /// Whether the zones come from the values, and not from the file's own statistics.
    pub(crate) scanned: bool,
    pub(crate) rows: u32,
    /// In the order of the table's columns.
    pub(crate) columns: Vec<ColumnSummary>,
}

impl Summary {
    /// The rows in a zone, if the zones come from the values.
    pub(crate) fn zone_rows(&self) -> Option<std::num::NonZeroU32> {
        let column = self.columns.iter().find(|column| column.pages.is_some() && self.scanned)?;
        column.zones.first()?.zones().first()?.rows.try_into().ok()
    }

    /// Gives the columns that are `constants`, and so have no pages, the zones of their values.
    pub(crate) fn with_constants(
        mut self,
        columns: &Columns,
        constants: &BTreeMap<u32, String>,
    ) -> Result<Self> {
        for (column, (id, field)) in self.columns.iter_mut().zip(columns.iter()) {
            if let Some(text) = constants.get(&id) {
                let value = paths::constant(text, field.data_type())?;
                column.zones = vec![FragmentZones::of_constant(&value, self.rows)?];
            }
        }
        Ok(self)
    }

    /// About how many bytes it takes when stored.
    pub(crate) fn stored_size(&self) -> u64 {
        let column = |column: &ColumnSummary| {
            let zones: usize = column.zones.iter().map(FragmentZones::stored_size).sum();
            zones + column.pages.as_ref().map_or(0, |pages| pages.memory_size() / 4)
        };
        self.columns.iter().map(column).sum::<usize>() as u64
    }
}

#[derive(Debug)]
pub(crate) struct ColumnSummary {
    /// `None` if the file lacks the column.
    pub(crate) pages: Option<Arc<ColumnPages>>,
    /// For each of the column's [`nested_fields`].
    pub(crate) zones: Vec<FragmentZones>,
}

impl ColumnSummary {
    /// Of a column that a file of so many `rows` lacks.
    pub(crate) fn of_nulls(data_type: &DataType, rows: u32) -> Self {
        let zones = nested_fields(data_type)
            .into_iter()
            .map(|(_, field)| FragmentZones::of_nulls(KeyType::of(field), rows));
        Self { pages: None, zones: zones.collect() }
    }
}

/// Stores `summaries`, and says which block of the bytes lists their contents.
pub(crate) fn encode(columns: &Columns, summaries: &[Summary]) -> Result<(Vec<u8>, Block)> {
    let mut out = BlockWriter::default();
    // A query wants the pages of several columns of few fragments, but the zones of few columns
    // of several fragments. Each kind is laid out so that those blocks are neighbours.
    let mut directories = vec![Vec::new(); columns.ids.len()];
    for summary in summaries {
        for (blocks, column) in directories.iter_mut().zip(&summary.columns) {
            let bytes = column.pages.as_ref().map(|pages| pages.encode()).transpose()?;
            blocks.push(bytes.map(|bytes| out.push(&bytes)));
        }
    }
    let roots = columns.schema.fields().iter().enumerate().map(|(at, field)| {
        let root = |(nth, (path, data_type)): (usize, (_, &DataType))| {
            let zones: Vec<&FragmentZones> =
                summaries.iter().map(|one| &one.columns[at].zones[nth]).collect();
            let KeyForm { key_type, scale } = KeyForm::of(data_type);
            (path, scale, zone_map::write(&mut out, key_type, &zones))
        };
        Vec::from_iter(nested_fields(field.data_type()).into_iter().enumerate().map(root))
    });
    let roots: Vec<_> = roots.collect();
    // What every query needs comes last, to be read with the contents.
    let (scanned, rows) = summaries.iter().map(|summary| (summary.scanned, summary.rows)).unzip();
    let mut contents = Contents::new(scanned, rows);
    for ((&id, blocks), roots) in columns.ids.iter().zip(directories).zip(roots) {
        let mut list = Encoder::default();
        list.list(&blocks, |list, block| list.option(*block, Encoder::block));
        let zones =
            roots.into_iter().map(|(path, scale, root)| (path, scale, out.push(&root))).collect();
        contents.columns.insert(id, ColumnContents { pages: out.push(&list.finish()), zones });
    }
    let contents = out.push(&contents.encode());
    Ok((out.finish(), contents))
}

/// A segment or a seed.
#[derive(Debug)]
pub(crate) struct SummaryFile {
    pub(crate) file: Arc<File>,
    base: u64,
    contents: Block,
    pub(crate) size: u64,
    /// The id of each stored fragment; `None` where this file does not answer for it.
    pub(crate) fragments: Arc<[Option<FragmentId>]>,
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
    pub(crate) fn segment(
        store: &Store,
        segment: &Segment,
        fragments: Arc<[Option<FragmentId>]>,
    ) -> Self {
        let file = Arc::new(store.file(&segment.path, segment.size));
        Self { file, base: 0, contents: segment.contents, size: segment.size, fragments }
    }

    pub(crate) fn seed(file: Arc<File>, seed: &Seed, id: FragmentId) -> Self {
        let Seed { offset, size, contents } = *seed;
        Self { file, base: offset, contents, size, fragments: [Some(id)].into() }
    }

    pub(crate) fn source(&self, io: &Io) -> Arc<dyn BlockSource> {
        let tail = if self.size <= WHOLE_BYTES { self.size } else { TAIL_BYTES };
        Arc::new(BlockFile::within(
            &self.file,
            self.base..self.base.saturating_add(self.size),
            tail,
            io,
        ))
    }

    pub(crate) async fn contents(&self, io: &Io) -> Result<Arc<Contents>> {
        let decode = |_, bytes: &[u8]| Contents::decode(bytes);
        let contents = self.source(io).load(&[self.contents], decode).await?.remove(0);
        envelope::require_format(&self.file.name, contents.format_version, &contents.writer)?;
        Ok(contents)
    }

    /// The zones of `field`, unless they are stored under other keys or some may be false.
    pub(crate) async fn zones(
        &self,
        columns: &Columns,
        field: &FieldPath,
        io: &Io,
    ) -> Result<Option<StoredZones>> {
        let (contents, KeyForm { key_type, scale }) =
            (self.contents(io).await?, KeyForm::of(field.data_type(&columns.schema)));
        if !contents.are_footers_vetted
            && self.has_doubted_zones(columns.ids[field.column], io).await?
        {
            return Ok(None);
        }
        Ok(match contents.zones(columns, field) {
            Some((stored, _)) if stored != scale => None,
            Some((_, root)) => StoredZones::open(self.source(io), root, key_type).await?,
            None if contents.columns.contains_key(&columns.ids[field.column]) => None,
            None => StoredZones::of_nulls(key_type, &contents.rows).await?,
        })
    }

    async fn has_doubted_zones(&self, id: u32, io: &Io) -> Result<bool> {
        let contents = self.contents(io).await?;
        let Some(column) = contents.columns.get(&id).filter(|_| contents.scanned.contains(&false))
        else {
            return Ok(false);
        };
        let lists = self.source(io).load(&[column.pages], DirectoryList::decode).await?;
        let mut directories = lists[0].0.iter().enumerate();
        Ok(directories.any(|(position, block)| block.is_some() && contents.is_doubted(position)))
    }

    /// The page directories of the table's columns at `wanted`, for the fragment at `position`.
    /// A column that the fragment lacks has none.
    pub(crate) async fn pages(
        &self,
        columns: &Columns,
        wanted: &[usize],
        position: usize,
        io: &Io,
    ) -> Result<Vec<Option<Arc<ColumnPages>>>> {
        let source = self.source(io);
        let contents = self.contents(io).await?;
        let lists: Vec<_> = wanted
            .iter()
            .map(|&column| Some(contents.columns.get(&columns.ids[column])?.pages))
            .collect();
        let lists = source.load_some(&lists, DirectoryList::decode).await?;
        let blocks: Vec<_> = lists.iter().map(|list| *list.as_ref()?.0.get(position)?).collect();
        Ok(source.load_some(&blocks, |_, bytes| ColumnPages::decode(bytes)).await?)
    }

    /// The whole summaries of the fragments at `positions`, for columns that may since be wider.
    pub(crate) async fn read(
        &self,
        columns: &Columns,
        positions: &[usize],
        io: &Io,
    ) -> Result<Vec<Summary>> {
        let source = self.source(io);
        let contents = self.contents(io).await?;
        let all: Vec<_> = (0..columns.ids.len()).collect();
        let mut summaries = Vec::new();
        for &position in positions {
            let (&scanned, &rows) = contents
                .scanned
                .get(position)
                .zip(contents.rows.get(position))
                .ok_or_else(|| self.lacks())?;
            let column = |(pages, (id, field)): (_, (u32, &FieldRef))| {
                if contents.columns.contains_key(&id) {
                    ColumnSummary { pages, zones: Vec::new() }
                } else {
                    ColumnSummary::of_nulls(field.data_type(), rows)
                }
            };
            let pages = self.pages(columns, &all, position, io).await?.into_iter();
            summaries.push(Summary {
                scanned,
                rows,
                columns: pages.zip(columns.iter()).map(column).collect(),
            });
        }
        for field in FieldPath::all(&columns.schema) {
            if !contents.columns.contains_key(&columns.ids[field.column]) {
                continue;
            }
            let (scale, root) = contents.zones(columns, &field).ok_or_else(|| self.lacks())?;
            let data_type = field.data_type(&columns.schema);
            let zones = zone_map::read(&*source, root, positions, true).await?;
            let zones = zones.ok_or_else(|| self.lacks())?;
            for ((summary, &position), zones) in summaries.iter_mut().zip(positions).zip(zones) {
                let column = &mut summary.columns[field.column];
                if column.pages.is_some() && contents.is_doubted(position) {
                    column.zones.push(unknown_zones(KeyType::of(data_type), summary.rows));
                } else {
                    column.zones.push(zones.widened(scale, data_type));
                }
            }
        }
        Ok(summaries)
    }

    pub(crate) fn lacks(&self) -> Error {
        Error::damaged(&self.file.name, "it lacks a column or a fragment of the table")
    }
}
