//! The block that lists what a seed or a segment holds.

use std::collections::BTreeMap;

use skipstone_index::storage::{Block, Decoder, Encoder, Malformed, Stored};

use crate::FieldPath;
use crate::manifest::{Columns, FORMAT_VERSION, WRITER};

#[derive(Debug)]
pub(crate) struct Contents {
    pub(super) format_version: u32,
    pub(super) writer: String,
    /// [`Summary::scanned`](super::Summary::scanned), for each fragment.
    pub(crate) scanned: Vec<bool>,
    /// How many rows each fragment has.
    pub(super) rows: Vec<u32>,
    /// By column id. The files of these fragments lack a column or a struct field that is absent.
    pub(super) columns: BTreeMap<u32, ColumnContents>,
    /// Whether the zones that came from footers are only those of writers known to get them right.
    /// The first release took any writer's.
    pub(super) are_footers_vetted: bool,
}

#[derive(Debug)]
pub(super) struct ColumnContents {
    /// Lists the block of each fragment's page directory, if it has the column.
    pub(super) pages: Block,
    /// For the column and each struct field in it: its path, its scale and its zone map's root.
    pub(super) zones: Vec<(Vec<usize>, i8, Block)>,
}

impl Contents {
    pub(super) fn new(scanned: Vec<bool>, rows: Vec<u32>) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            writer: WRITER.into(),
            scanned,
            rows,
            columns: BTreeMap::new(),
            are_footers_vetted: true,
        }
    }

    /// Whether the zones of the columns that the fragment at `position` has may be false.
    pub(super) fn is_doubted(&self, position: usize) -> bool {
        !self.are_footers_vetted && self.scanned.get(position) == Some(&false)
    }

    /// Whether it describes a column that is not among `columns`.
    pub(crate) fn has_others_than(&self, columns: &Columns) -> bool {
        self.columns.keys().any(|id| !columns.ids.contains(id))
    }

    /// The scale of the keys of `field`, and the root of its zone map.
    pub(crate) fn zones(&self, columns: &Columns, field: &FieldPath) -> Option<(i8, Block)> {
        let zones = &self.columns.get(&columns.ids[field.column])?.zones;
        zones
            .iter()
            .find(|(path, ..)| *path == field.children)
            .map(|&(_, scale, root)| (scale, root))
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = Encoder::default();
        out.number(self.format_version);
        out.bytes(self.writer.as_bytes());
        out.list(&self.scanned, |out, &scanned| out.number(scanned));
        out.list(&self.rows, |out, &rows| out.number(rows));
        out.list(&self.columns.iter().collect::<Vec<_>>(), |out, &(&id, column)| {
            out.number(id);
            out.block(column.pages);
            out.list(&column.zones, |out, (path, scale, root)| {
                out.list(path, |out, &child| out.number(child as u64));
                out.signed((*scale).into());
                out.block(*root);
            });
        });
        out.number(self.are_footers_vetted);
        out.finish()
    }

    /// Of another format, only the version and the writer are read.
    pub(super) fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut input = Decoder::new(bytes);
        let mut contents = Self::new(Vec::new(), Vec::new());
        contents.format_version = input.number()?;
        contents.writer = String::from_utf8_lossy(input.bytes()?).into();
        if contents.format_version == FORMAT_VERSION {
            contents.scanned = input.list(Decoder::flag)?;
            contents.rows = input.list(Decoder::number)?;
            contents.columns.extend(input.list(|input| {
                let (id, pages): (u32, _) = (input.number()?, input.block()?);
                let zones = input.list(|input| {
                    let path = input.list(Decoder::number)?;
                    let scale = input.signed()?;
                    Ok((path, scale.try_into().map_err(Malformed::new)?, input.block()?))
                })?;
                Ok((id, ColumnContents { pages, zones }))
            })?);
            contents.are_footers_vetted = input.flag().unwrap_or(false);
        }
        Ok(contents)
    }
}

impl Stored for Contents {
    fn memory_size(&self) -> usize {
        let fields: usize = self.columns.values().map(|column| 1 + column.zones.len()).sum();
        5 * self.scanned.len() + fields * size_of::<ColumnContents>()
    }
}
