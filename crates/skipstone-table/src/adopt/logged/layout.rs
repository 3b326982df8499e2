//! Where one file of a source table has that table's columns.

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields};
use serde::{Deserialize, Serialize};
use skipstone_files::types::bare_parquet_schema;
use skipstone_files::without_panic;

use crate::adopt::Footer;
use crate::manifest::{Columns, Layout, LogEntry};
use crate::pages::Aliases;
use crate::source::{PartitionValues, SourceColumn, SourceTable};
use crate::{Error, ErrorKind, Result};

/// Stands for a file's column that the table lacks. No column gets this id.
const NO_COLUMN: u32 = 1 << 31;

/// What the log says of a file that is to be indexed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LogFacts {
    pub(crate) entry: LogEntry,
    pub(super) partition_values: PartitionValues,
    pub(super) rows: Option<u64>,
    pub(super) last_deleted: Option<u32>,
}

impl LogFacts {
    /// Also fails if the file is not as the log says.
    pub(crate) fn layout(
        &self,
        footer: &mut Footer,
        source: &SourceTable,
        columns: &Columns,
    ) -> Result<Layout> {
        let rows = footer.rows();
        if let Some(logged) = self.rows.filter(|&logged| logged != u64::from(rows)) {
            return Err(Error::input(format_args!(
                "it has {rows} rows, where its table says {logged}"
            )));
        }
        if self.last_deleted >= Some(rows) {
            return Err(Error::input("its table deletes a row past its end"));
        }
        let ids = footer.match_columns(source, columns, &self.partition_values)?;
        let constants = constants(source, columns, &self.partition_values, |id| ids.contains(&id));
        Ok(Layout { ids, constants, ..Layout::default() })
    }
}

/// By id, the values of the columns that a file lacks, unless they are NULL.
pub(super) fn constants(
    source: &SourceTable,
    columns: &Columns,
    partition_values: &PartitionValues,
    has: impl Fn(u32) -> bool,
) -> BTreeMap<u32, String> {
    let constant = |(&id, column): (&u32, &SourceColumn)| {
        let text = partition_values.get(&column.key).unwrap_or(&column.default).as_ref()?;
        (!has(id)).then(|| (id, text.clone()))
    };
    columns.ids.iter().zip(&source.columns).filter_map(constant).collect()
}

impl Footer {
    /// The file's columns, with their field ids.
    pub(super) fn bare_fields(&self) -> Result<Fields> {
        Ok(without_panic(|| bare_parquet_schema(self.metadata.file_metadata()))?.fields)
    }

    /// Has the file read as `source` reads it, and gives the id of each of its columns.
    pub(crate) fn match_columns(
        &mut self,
        source: &SourceTable,
        columns: &Columns,
        partition_values: &PartitionValues,
    ) -> Result<Vec<u32>> {
        let stored = self.bare_fields()?;
        if !source.columns.iter().any(|column| column.stored_as.can_be_sought_in(&stored)) {
            return Err(Error::input("it has no field ids, and the table no name mapping"));
        }
        let mut ids = vec![NO_COLUMN; stored.len()];
        let mut aliases = vec![None; stored.len()];
        for ((id, field), column) in columns.iter().zip(&source.columns) {
            let Some(place) = column.stored_as.place_among(&stored) else { continue };
            if ids[place] != NO_COLUMN {
                let name = stored[place].name();
                return Err(Error::input(format_args!("its `{name}` stands for two columns")));
            }
            ids[place] = id;
            let found = aliases_of(column, field, &stored[place], partition_values)?;
            aliases[place] = field.data_type().is_nested().then(|| Arc::new(found));
        }
        self.schema.fields = stored;
        self.aliases = Some(aliases);
        Ok(ids)
    }
}

/// The fields that [`SourceColumn::children`] stand for.
pub(super) fn inner_fields(data_type: &DataType) -> Fields {
    match data_type {
        DataType::Struct(fields) => fields.clone(),
        DataType::List(item) => Fields::from([item.clone()]),
        DataType::Map(entries, _) => inner_fields(entries.data_type()),
        _ => Fields::empty(),
    }
}

/// The field in `parent` that is `child`, the `nth` of its own parent. Only a struct's have names.
pub(super) fn place_within(parent: &DataType, nth: usize, child: &SourceColumn) -> Option<usize> {
    match parent {
        DataType::Struct(fields) => child.stored_as.place_among(fields),
        other => (nth < inner_fields(other).len()).then_some(nth),
    }
}

/// For a `column` that the table has as `ours`, and the file as `stored`.
fn aliases_of(
    column: &SourceColumn,
    ours: &Field,
    stored: &Field,
    partition_values: &PartitionValues,
) -> Result<Aliases> {
    let wanted = ours.data_type();
    let found = stored.data_type();
    if !can_be_read_as(found, wanted) {
        let name = ours.name();
        return Err(Error::input(format_args!("`{name}` is {found}, not {wanted}")));
    }
    let stored_fields = inner_fields(found);
    let mut children = Vec::new();
    for (nth, (child, field)) in column.children.iter().zip(&inner_fields(wanted)).enumerate() {
        children.push(match place_within(found, nth, child) {
            Some(place) => aliases_of(child, field, &stored_fields[place], partition_values)?,
            None if child.stored_as.field_id.is_some()
                && partition_values.contains_key(&child.key) =>
            {
                let name = field.name();
                let message = format!("only its partition has the nested field `{name}`");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            None => Aliases { default: child.default.clone(), ..Aliases::default() },
        });
    }
    if let DataType::Map(entries, _) = found {
        children = vec![Aliases { name: Some(entries.name().clone()), default: None, children }];
    }
    Ok(Aliases { name: Some(stored.name().clone()), default: None, children })
}

/// Arrow would cast more than this, and round or invent values.
fn can_be_read_as(found: &DataType, wanted: &DataType) -> bool {
    use DataType::*;
    let scale = |of: &DataType| match of {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            *scale
        }
        _ => 0,
    };
    match (found, wanted) {
        (Null, _) => true,
        _ if found.is_nested() || wanted.is_nested() => discriminant(found) == discriminant(wanted),
        (Float64, Float32) => false,
        _ if found.is_floating() => wanted.is_floating(),
        (_, Utf8 | Binary | Boolean) if found.is_numeric() => false,
        _ if wanted.is_numeric() => {
            found.is_numeric() && (wanted.is_floating() || scale(found) <= scale(wanted))
        }
        _ => true,
    }
}
