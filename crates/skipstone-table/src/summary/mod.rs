//! A fragment's *summary*: the zones and the page directory of each column.
//!
//! A seed stores one summary and a segment stores many, in the same form, so a query reads either
//! alike and harvesting touches no data page.

mod contents;
mod file;
mod lookup;
mod rollups;
mod unknown;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use skipstone_files::paths;
use skipstone_index::key::{KeyForm, KeyType};
use skipstone_index::storage::{Block, BlockWriter, Encoder, Stored};
use skipstone_index::zone_map::{self, FragmentZones};

use crate::Result;
use crate::field::{nested_fields, nested_values, same_field};
use crate::manifest::Columns;
use crate::pages::ColumnPages;
use contents::{ColumnContents, Contents};
pub(crate) use file::SummaryFile;
pub(crate) use rollups::rollups_of;
pub(crate) use unknown::{unbounded, unknown_zones};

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
                let zones = |values: &ArrayRef| FragmentZones::of_constant(values, self.rows);
                column.zones =
                    nested_values(&value)?.iter().map(zones).collect::<Result<_, _>>()?;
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

/// Some summaries, as they are stored.
pub(crate) struct Encoded {
    pub(crate) bytes: Vec<u8>,
    /// The block that lists what they hold.
    pub(crate) contents: Block,
    /// How many of the last bytes are the roll-ups, and say where the other blocks are.
    pub(crate) root_bytes: u64,
}

pub(crate) fn encode(columns: &Columns, summaries: &[Summary]) -> Result<Encoded> {
    encode_part(columns, columns, summaries)
}

/// As [`encode`], for summaries of only some of the `table`'s columns and struct fields.
pub(crate) fn encode_part(
    table: &Columns,
    columns: &Columns,
    summaries: &[Summary],
) -> Result<Encoded> {
    let in_table: BTreeMap<_, _> = table.iter().collect();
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
    let roots = columns.iter().enumerate().map(|(at, (id, field))| {
        let root = |(nth, (path, data_type)): (usize, (Vec<usize>, &DataType))| {
            let zones: Vec<&FragmentZones> =
                summaries.iter().map(|one| &one.columns[at].zones[nth]).collect();
            let KeyForm { key_type, scale } = KeyForm::of(data_type);
            let whole = in_table.get(&id).unwrap_or(&field).data_type();
            let path = same_field(field.data_type(), &path, whole).unwrap_or(path);
            let scale = scale + table.digits_gained(id, &path);
            (path, scale, zone_map::write(&mut out, key_type, &zones))
        };
        Vec::from_iter(nested_fields(field.data_type()).into_iter().enumerate().map(root))
    });
    let roots: Vec<_> = roots.collect();
    // What every query needs comes last, to be read with the contents.
    let roots_start = out.end();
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
    Ok(Encoded { root_bytes: out.end() - roots_start, bytes: out.finish(), contents })
}
