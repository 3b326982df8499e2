//! Indexes a file from its footer and page index, without reading a data page.
//!
//! These statistics are another program's claims, and a wrong bound is a wrong answer. They count
//! only from a [`Writer`] that is known, and whatever is missing, ambiguous or contradicted becomes
//! "unknown".

mod bounds;
mod claim;
mod fields;
mod leaf;
mod plain;
mod writer;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::DataType;
use parquet::basic::Type as Physical;
use parquet::file::metadata::ColumnChunkMetaData;
use skipstone_files::types::{alike, is_widening, time_digits, with_shape_of};
use skipstone_index::key::{KeyForm, KeyType};
use skipstone_index::zone_map::FragmentZones;

use super::footer::Footer;
use crate::Result;
use crate::field::{nested_fields, same_field};
use crate::manifest::Columns;
use crate::pages::{Aliases, ColumnPages};
use crate::summary::{ColumnSummary, Summary, unknown_zones};
use writer::Writer;

/// The program that wrote the file, if none of its statistics are used.
pub(super) fn doubted_writer(footer: &Footer) -> Option<String> {
    let name = footer.metadata.file_metadata().created_by();
    let shown = || name.unwrap_or("an unnamed writer").chars().take(80).collect::<String>();
    (!Writer::new(name).is_known()).then(|| shown().escape_debug().to_string())
}

/// The file's summary, and an estimate of the bytes in a decoded row.
pub(super) fn summarize(
    footer: &Footer,
    columns: &Columns,
    places: &[Option<usize>],
) -> Result<(Summary, u64)> {
    let writer = Writer::new(footer.metadata.file_metadata().created_by());
    let mut summaries = Vec::new();
    let mut row_bytes = 0_u64;
    for (field, place) in columns.schema.fields().iter().zip(places) {
        let Some(place) = *place else {
            summaries.push(ColumnSummary::of_nulls(field.data_type(), footer.rows()));
            continue;
        };
        let column = Column::new(footer, place, writer)?;
        row_bytes = row_bytes.saturating_add(column.row_bytes());
        let zones = column.zones(field.data_type(), footer.schema.field(place).data_type());
        summaries.push(ColumnSummary { zones, pages: Some(Arc::new(column.directory)) });
    }
    let summary = Summary { scanned: false, rows: footer.rows(), columns: summaries };
    Ok((summary, row_bytes))
}

/// One column of the file. Its leaves count from 0, and its groups as in [`Footer::groups`].
struct Column<'a> {
    footer: &'a Footer,
    writer: Writer,
    /// Whether its statistics are worth reading at all.
    credible: bool,
    first_leaf: usize,
    directory: ColumnPages,
}

impl<'a> Column<'a> {
    /// The column at `place`, with the pages of each chunk that has a sound offset index.
    fn new(footer: &'a Footer, place: usize, writer: Writer) -> Result<Self> {
        let mut directory = footer.directory(place)?;
        let first_leaf = footer.first_leaf(place);
        for (leaf, chunks) in directory.leaves.iter_mut().enumerate() {
            for (chunk, (nth, _)) in chunks.iter_mut().zip(&footer.groups) {
                let index = footer.metadata.page_index_for_row_group(*nth);
                let locations =
                    index.page_locations(first_leaf + leaf).filter(|_| writer.is_known());
                let pages = locations.and_then(|locations| chunk.pages_from_index(locations));
                chunk.pages = tokio::sync::OnceCell::new_with(pages);
            }
        }
        let fields = nested_fields(footer.schema.field(place).data_type());
        // A source table's files are read without their Arrow types, which would tell.
        let has_dictionary = footer.aliases.is_some()
            || (fields.iter()).any(|(_, field)| matches!(field, DataType::Dictionary(..)));
        Ok(Self {
            footer,
            writer,
            credible: writer.is_known() && !(has_dictionary && writer.miscounts_dictionaries()),
            first_leaf,
            directory,
        })
    }

    /// For each field of the type `ours`, where the file has the type `stored`.
    fn zones(&self, ours: &DataType, stored: &DataType) -> Vec<FragmentZones> {
        let rows = self.footer.rows();
        let aliases = self.directory.aliases.as_deref();
        let ours = &aliases.map_or_else(|| ours.clone(), |aliases| aliases.stored_type(ours));
        let fields = nested_fields(ours).into_iter();
        // A source table may read its files as types that their statistics do not convert to.
        let is_converted = self.footer.aliases.is_some() && !alike(stored, ours, is_widening);
        if is_converted || aliases.is_some_and(Aliases::has_defaults) {
            return fields.map(|(_, field)| unknown_zones(KeyType::of(field), rows)).collect();
        }
        // Statistics are in the order, the width and the unit of the file's own values.
        let own = with_shape_of(ours, stored);
        let known = nested_fields(&own).into_iter().zip(fields::zones(self, &own));
        let mut known: HashMap<_, _> =
            known.map(|((path, own), zones)| (path, (own, zones))).collect();
        let zones = fields.map(|(path, wide)| {
            let path = same_field(ours, &path, &own);
            let Some((own, zones)) = path.and_then(|path| known.remove(&path)) else {
                return FragmentZones::of_nulls(KeyType::of(wide), rows);
            };
            zones.widened(KeyForm::of(own).scale + time_digits(own) - time_digits(wide), wide)
        });
        zones.collect()
    }

    fn chunk(&self, leaf: usize, group: usize) -> &'a ColumnChunkMetaData {
        let group = self.footer.metadata.row_group(self.footer.groups[group].0);
        group.column(self.first_leaf + leaf)
    }

    /// The rows in each group.
    fn group_rows(&self) -> impl Iterator<Item = u32> + use<'a> {
        let groups = self.footer.groups.iter();
        groups.map(|(_, rows)| rows.end - rows.start)
    }

    fn row_bytes(&self) -> u64 {
        let of_group = |(group, rows): (usize, u32)| {
            (0..self.directory.leaves.len())
                .map(|leaf| decoded_bytes(self.chunk(leaf, group)))
                .fold(0, u64::saturating_add)
                .div_ceil(rows.into())
        };
        let widths = self.group_rows().enumerate().map(of_group);
        widths.max().unwrap_or(0)
    }
}

fn decoded_bytes(chunk: &ColumnChunkMetaData) -> u64 {
    let width = match chunk.column_type() {
        Physical::BOOLEAN => 1,
        Physical::INT32 | Physical::FLOAT | Physical::BYTE_ARRAY => 4,
        Physical::INT64 | Physical::DOUBLE | Physical::INT96 => 8,
        Physical::FIXED_LEN_BYTE_ARRAY => chunk.column_descr().type_length(),
    };
    // A dictionary hides how long the strings are, so the greatest one stands in for all.
    let guess = || {
        let sample = chunk.statistics()?.max_bytes_opt()?.len() as i64;
        (chunk.column_type() == Physical::BYTE_ARRAY)
            .then(|| chunk.num_values().saturating_mul(sample))
    };
    let strings = chunk.unencoded_byte_array_data_bytes().or_else(guess);
    let fixed = chunk.num_values().saturating_mul(width.into());
    let bytes = fixed.saturating_add(strings.unwrap_or(0));
    bytes.max(chunk.uncompressed_size()).max(0) as u64
}
