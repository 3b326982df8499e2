//! Secondary indexes: creating, dropping and listing them.

mod build;
mod secondary;
mod upkeep;

use futures::future::BoxFuture;
use serde::Serialize;
use skipstone_index::KINDS;
use skipstone_index::secondary::Kind;

use crate::commit::{Action, Change, Operation};
use crate::manifest::IndexEntry;
use crate::{Error, ErrorKind, FieldPath, Io, Progress, Result, Table};
use build::{Build, Part};
pub use secondary::Secondary;
pub(crate) use upkeep::{
    build_again, carried_over, catch_up, cover_new_fragments, drop_stale_segments, rows_behind,
};

const FALSE_POSITIVE_RATE: &str = "false_positive_rate";
const NAME: &str = "name";
const MOST_NAME_BYTES: usize = 255;

fn name_of(index: &IndexEntry) -> Option<&str> {
    index.details.get(NAME)?.as_str()
}

/// How to build an index.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct IndexOptions {
    /// For a bloom filter, the share of zones without a value that may still be read for it:
    /// 0.001 unless given.
    pub false_positive_rate: Option<f64>,
    /// A name by which it can be dropped. Another index of that name is replaced.
    pub name: Option<String>,
    /// Fails if the column has an index of that kind, or if another has that name.
    pub must_be_new: bool,
    /// Hears how many rows are read.
    pub progress: Progress,
}

/// One index of a table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct IndexInfo {
    /// The column, or a struct's field as `parent.field`.
    pub column: String,
    /// The name that it was given, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its kind, as `index create` takes it.
    pub kind: String,
    /// The size of its files. Zone maps share theirs, and have none here.
    pub bytes: Option<u64>,
    /// The share of the live rows that it covers, from 0 to 1.
    pub covered: f64,
}

/// Kinds are also known in capitals, and by Lance's names.
pub fn kind_name(name: &str) -> String {
    match &*name.to_ascii_lowercase().replace(['-', '_'], "") {
        "bloomfilter" => "bloom".into(),
        "labellist" => "label-list".into(),
        plain => plain.into(),
    }
}

fn kind_called(name: &str) -> Option<&'static dyn Kind> {
    KINDS.into_iter().find(|kind| kind.name() == name)
}

fn entry(table: &Table, field: &FieldPath, kind: &str) -> IndexEntry {
    let column = table.manifest.columns.ids[field.column];
    let children = field.children.clone();
    IndexEntry {
        kind: kind.into(),
        column,
        children,
        segments: Vec::new(),
        details: Default::default(),
    }
}

/// Builds an index of `kind` on `column`, in place of any that is there.
pub fn create_index<'a>(
    table: &'a Table,
    column: &'a str,
    kind: &'a str,
    options: &'a IndexOptions,
) -> BoxFuture<'a, Result<Table>> {
    Box::pin(async move {
        let mut change = begin(table, column, kind, options)?;
        let places = Vec::from_iter(0..table.snapshot(&Io::default()).await?.fragments().len());
        let built = build_new(table, &mut change, &places, &options.progress).await;
        Ok(change.commit(built, &table.store, Some(table.clone())).await?.table)
    })
}

/// The change that creates an index, with no segments yet.
pub(crate) fn begin(
    table: &Table,
    column: &str,
    kind: &str,
    options: &IndexOptions,
) -> Result<Change> {
    let field = FieldPath::find(table.schema(), column)?;
    let data_type = field.data_type(table.schema());
    let names = |fit: bool| {
        let kinds = KINDS.iter().filter(|kind| !fit || kind.key_type(data_type).is_some());
        ["zonemap"].into_iter().chain(kinds.map(|kind| kind.name())).collect::<Vec<_>>().join(", ")
    };
    let wrong_call = |message: String| Err(Error::new(ErrorKind::InvalidArgument, message));
    let Some(kind) = kind_called(&kind_name(kind)) else {
        return wrong_call(format!("`{kind}` is no kind of index: there are {}", names(false)));
    };
    if kind.key_type(data_type).is_none() {
        return Err(Error::input(format_args!(
            "`{column}` is {data_type}, which no {} fits: these do: {}",
            kind.name(),
            names(true)
        )));
    }
    let mut index = entry(table, &field, kind.name());
    let is_same = |old: &IndexEntry| {
        (old.column, &old.children, &old.kind) == (index.column, &index.children, &index.kind)
            || name_of(old).is_some_and(|name| Some(name) == options.name.as_deref())
    };
    if options.must_be_new && table.manifest.indexes.iter().any(is_same) {
        let message = format!("the {} index on `{column}` would replace another", kind.name());
        return Err(Error::new(ErrorKind::AlreadyExists, message));
    }
    match options.false_positive_rate {
        Some(_) if kind.name() != "bloom" => {
            return wrong_call("only a bloom filter has a false-positive rate".into());
        }
        Some(rate) if !(rate > 0.0 && rate < 1.0) => {
            return wrong_call(format!(
                "the false-positive rate must be between 0 and 1, not {rate}"
            ));
        }
        rate => index.details.extend(rate.map(|rate| (FALSE_POSITIVE_RATE.into(), rate.into()))),
    }

    let mut change = Change::to(table, Operation::Index);
    if let Some(name) = &options.name {
        if !(1..=MOST_NAME_BYTES).contains(&name.len()) {
            return wrong_call(format!(
                "the name of an index has from 1 to {MOST_NAME_BYTES} bytes"
            ));
        }
        let namesakes = table.manifest.indexes.iter().filter(|it| name_of(it) == Some(name));
        change.actions.extend(namesakes.cloned().map(Action::DropIndex));
        index.details.insert(NAME.into(), name.as_str().into());
    }
    change.push(Action::CreateIndex(index));
    Ok(change)
}

/// Covers the fragments at `places` in the index that `change` creates.
pub(crate) async fn build_new(
    table: &Table,
    change: &mut Change,
    places: &[usize],
    progress: &Progress,
) -> Result<()> {
    let snapshot = table.snapshot(&Io::default()).await?;
    for index in &change.new_indexes() {
        let known = kind_called(&index.kind).zip(secondary::field(&change.columns, index));
        let (kind, field) = &known.ok_or_else(|| Error::internal("an index of no known kind"))?;
        let parts = places.iter().map(|&place| Part::existing(&snapshot, place)).collect();
        let built = Build { index, kind: *kind, field, progress }.build(change, parts).await;
        built.map_err(|error| {
            error.context(format_args!("cannot index `{}`", field.name(table.schema())))
        })?;
    }
    Ok(())
}

/// Drops the secondary index of `kind` on `column`, or else all that it has. An index's own name
/// may stand for both.
pub async fn drop_index(table: &Table, column: &str, kind: Option<&str>) -> Result<Table> {
    let mut change = Change::to(table, Operation::Index);
    let named = table.manifest.indexes.iter().find(|index| name_of(index) == Some(column));
    if let Some(index) = named.filter(|_| kind.is_none()) {
        change.push(Action::DropIndex(index.clone()));
        return Ok(change.commit(Ok(()), &table.store, Some(table.clone())).await?.table);
    }
    let field = FieldPath::find(table.schema(), column)?;
    let kind = kind.map(kind_name);
    let is_meant =
        |index: &&IndexEntry| index.is(&entry(table, &field, kind.as_ref().unwrap_or(&index.kind)));
    change
        .actions
        .extend(table.manifest.indexes.iter().filter(is_meant).cloned().map(Action::DropIndex));
    if change.actions.is_empty() {
        let message = format!(
            "`{column}` has no {} index that can be dropped",
            kind.as_deref().unwrap_or("secondary")
        );
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    Ok(change.commit(Ok(()), &table.store, Some(table.clone())).await?.table)
}

/// Each column's zone map, and then the secondary indexes.
pub async fn list_indexes(table: &Table) -> Result<Vec<IndexInfo>> {
    let snapshot = table.snapshot(&Io::default()).await?;
    let schema = table.schema();
    let zone_map = |field: &arrow::datatypes::FieldRef| IndexInfo {
        column: field.name().clone(),
        name: None,
        kind: "zonemap".into(),
        bytes: None,
        covered: 1.0,
    };
    let secondary = |index: &IndexEntry| {
        let known = snapshot.secondaries.iter().find(|known| known.entry.is(index));
        let uncovered = known.map_or(table.rows(), |known| {
            known.uncovered.iter().map(|&place| snapshot.fragments()[place].live_rows()).sum()
        });
        Some(IndexInfo {
            column: secondary::field(&snapshot.columns, index)?.name(schema),
            name: name_of(index).map(String::from),
            kind: index.kind.clone(),
            bytes: Some(index.segments.iter().map(|segment| segment.size).sum()),
            covered: 1.0 - uncovered as f64 / table.rows().max(1) as f64,
        })
    };
    Ok(schema
        .fields()
        .iter()
        .map(zone_map)
        .chain(table.manifest.indexes.iter().filter_map(secondary))
        .collect())
}
