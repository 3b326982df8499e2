//! The tables of `information_schema`.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use skipstone_exact::type_name;
use skipstone_table::{Table, list_indexes};

use crate::planner::Planner;
use crate::{Error, Result};

/// A table or a view, and what SQL calls it.
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) table: Table,
    pub(super) is_temporary: bool,
}

impl Entry {
    fn kind(&self) -> &'static str {
        match self.table.view() {
            Some(_) => "VIEW",
            None if self.is_temporary => "LOCAL TEMPORARY",
            None => "BASE TABLE",
        }
    }
}

type Column = (&'static str, ArrayRef);

fn texts<Text: AsRef<str>>(
    name: &'static str,
    values: impl Iterator<Item = Option<Text>>,
) -> Column {
    (name, Arc::new(StringArray::from_iter(values)))
}

/// Those that say which table each row is about.
fn owners<'a>(entries: impl Iterator<Item = &'a Entry> + Clone) -> Vec<Column> {
    vec![
        texts(
            "table_schema",
            entries.clone().map(|it| Some(if it.is_temporary { "temp" } else { "main" })),
        ),
        texts("table_name", entries.map(|it| Some(&it.name))),
    ]
}

pub(super) async fn table(
    name: &str,
    planner: &Planner,
    entries: Vec<Entry>,
) -> Result<RecordBatch> {
    let columns = match name {
        "tables" => [
            owners(entries.iter()),
            vec![texts("table_type", entries.iter().map(|it| Some(it.kind())))],
        ]
        .concat(),
        "views" => {
            let views = entries.iter().filter(|it| it.table.view().is_some());
            let queries = views.clone().map(|it| Some(&it.table.view()?.sql));
            [owners(views), vec![texts("view_definition", queries)]].concat()
        }
        "columns" => columns(&entries),
        "indexes" => indexes(&entries).await?,
        "routines" => {
            let functions = BTreeSet::from_iter(skipstone_sql::functions(planner.state()));
            vec![
                texts("routine_name", functions.iter().map(|(name, _)| Some(name))),
                texts("function_type", functions.iter().map(|(_, kind)| Some(kind))),
            ]
        }
        _ => {
            return Err(Error::input(format_args!(
                "information_schema has tables, views, columns, indexes and routines, and no `{name}`"
            )));
        }
    };
    Ok(RecordBatch::try_from_iter(columns)?)
}

fn columns(entries: &[Entry]) -> Vec<Column> {
    let all = entries.iter().flat_map(|entry| {
        entry
            .table
            .schema()
            .fields()
            .iter()
            .enumerate()
            .map(move |(place, field)| (entry, place, field))
    });
    let positions = Int64Array::from_iter_values(all.clone().map(|(_, place, _)| place as i64 + 1));
    let own = vec![
        texts("column_name", all.clone().map(|(.., field)| Some(field.name()))),
        ("ordinal_position", Arc::new(positions)),
        texts(
            "column_default",
            all.clone().map(|(entry, place, _)| Some(&entry.table.column_default(place)?.sql)),
        ),
        texts(
            "is_nullable",
            all.clone().map(|(.., field)| Some(if field.is_nullable() { "YES" } else { "NO" })),
        ),
        texts("data_type", all.clone().map(|(.., field)| Some(type_name(field.data_type())))),
    ];
    [owners(all.map(|(entry, ..)| entry)), own].concat()
}

/// Those that were made, and not the zone map that each column has.
async fn indexes(entries: &[Entry]) -> Result<Vec<Column>> {
    let mut all = Vec::new();
    for entry in entries.iter().filter(|it| it.table.view().is_none()) {
        let named =
            list_indexes(&entry.table).await?.into_iter().filter(|index| index.name.is_some());
        all.extend(named.map(|index| (entry, index)));
    }
    let own = vec![
        texts("index_name", all.iter().map(|(_, index)| index.name.as_ref())),
        texts("index_type", all.iter().map(|(_, index)| Some(&index.kind))),
        texts("index_keys", all.iter().map(|(_, index)| Some(&index.column))),
    ];
    Ok([owners(all.iter().map(|(entry, _)| *entry)), own].concat())
}
