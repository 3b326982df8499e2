//! Secondary indexes: creating, dropping and listing them.

mod build;
mod definition;
mod secondary;
mod text;
mod upkeep;

use std::collections::BTreeMap;

use arrow::datatypes::DataType;
use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::Value;
use skipstone_index::secondary::Options;
use skipstone_index::zone_map::ZoneMap;

use crate::commit::{Action, Change, Operation};
use crate::manifest::{FieldId, IndexEntry, KeyPart};
use crate::{Error, ErrorKind, FieldPath, Io, Progress, Result, Table};
use build::{Build, Part};
pub use definition::{Compiler, Definition, Evaluated, Expression, IndexKey};
use definition::{key_text, known_kind};
pub use secondary::{IndexPart, Secondary};
pub use text::TextSearcher;
pub(crate) use upkeep::{
    build_again, carried_over, catch_up, cover_new_fragments, drop_stale_segments, rows_behind,
};

const MOST_NAME_BYTES: usize = 255;
const MOST_KEYS: usize = 16;

/// For an index's keys together, and again for its options. Every manifest repeats them.
const MOST_TEXT_BYTES: usize = 16 << 10;

/// How to build an index.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct IndexOptions {
    /// Its name. Another index of that name is replaced.
    pub name: Option<String>,
    /// The options of its kind, by name. A number may be given as a string.
    pub parameters: BTreeMap<String, Value>,
    /// Short for the parameter of this name, which a bloom filter has.
    pub false_positive_rate: Option<f64>,
    /// Fails if the table has an index of that kind on those keys, or another of that name.
    pub must_be_new: bool,
    /// Hears how many rows are read.
    pub progress: Progress,
}

/// One index of a table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct IndexInfo {
    /// Its keys, joined by commas.
    pub column: String,
    /// Each is a column, a struct's field as `parent.field`, or an expression.
    #[serde(skip_serializing_if = "is_one")]
    pub keys: Vec<String>,
    /// The zone map that each column has lacks one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its kind, as `index create` takes it.
    pub kind: String,
    /// The options that it was given.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, Value>,
    /// The size of its files. The zone maps of columns share theirs, and have none here.
    pub bytes: Option<u64>,
    /// The share of the live rows that it covers, from 0 to 1.
    pub covered: f64,
    /// How many files it has.
    #[serde(skip)]
    pub segments: usize,
    /// How many fragments it does not cover.
    #[serde(skip)]
    pub uncovered_fragments: usize,
}

fn is_one(keys: &[String]) -> bool {
    keys.len() == 1
}

fn wrong_call<T>(message: impl std::fmt::Display) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidArgument, message))
}

/// The column of exactly that name, or else a struct's field, or else an expression.
fn parse_key(table: &Table, text: &str) -> Result<Vec<KeyPart<FieldId>>> {
    let columns = &table.manifest.columns;
    let parts = match (FieldPath::find(&columns.schema, text), &table.store.compiler) {
        (Ok(field), _) => vec![KeyPart::Field(field)],
        (Err(no_column), None) => return Err(no_column),
        (Err(no_column), Some(compiler)) => {
            let may_be_name = text.chars().all(|it| it.is_alphanumeric() || "_. ".contains(it));
            let parsed = compiler.parse(text, &columns.schema);
            parsed.map_err(|error| if may_be_name { no_column } else { error })?
        }
    };
    Ok(KeyPart::map_all(&parts, |field| Some(FieldId::of(field, columns))).unwrap_or_default())
}

fn parse_keys(table: &Table, keys: &[String]) -> Result<Vec<Vec<KeyPart<FieldId>>>> {
    if !(1..=MOST_KEYS).contains(&keys.len()) {
        return wrong_call(format_args!(
            "an index has from 1 to {MOST_KEYS} keys, not {}",
            keys.len()
        ));
    }
    if keys.iter().map(String::len).sum::<usize>() > MOST_TEXT_BYTES {
        return wrong_call("the keys of an index are longer than the limit of 16 KiB");
    }
    keys.iter().map(|key| parse_key(table, key)).collect()
}

/// Builds an index of `kind` on `keys`, in place of any that is there. Gives `None` for the zone
/// map of a field, which every table has.
pub fn create_index<'a>(
    table: &'a Table,
    keys: &'a [String],
    kind: &'a str,
    options: &'a IndexOptions,
) -> BoxFuture<'a, Result<Option<Table>>> {
    Box::pin(async move {
        let Some(mut change) = begin(table, keys, kind, options)? else { return Ok(None) };
        let places = Vec::from_iter(0..table.snapshot(&Io::default()).await?.fragments().len());
        let built = build_new(table, &mut change, &places, &options.progress).await;
        Ok(Some(change.commit(built, &table.store, Some(table.clone())).await?.table))
    })
}

/// The change that creates an index, with no segments yet. It is `None` as for [`create_index`].
pub(crate) fn begin(
    table: &Table,
    keys: &[String],
    kind: &str,
    options: &IndexOptions,
) -> Result<Option<Change>> {
    let keys = parse_keys(table, keys)?;
    let kind = known_kind(kind)?;
    // As text, since JSON has no NaN for the kind to refuse.
    let rate = options.false_positive_rate.map(|rate| {
        let value = if rate.is_finite() { Value::from(rate) } else { rate.to_string().into() };
        ("false_positive_rate".into(), value)
    });
    let index = IndexEntry {
        name: options.name.clone().unwrap_or_default(),
        kind: kind.name().into(),
        keys,
        segments: Vec::new(),
        options: options.parameters.clone().into_iter().chain(rate).collect(),
    };
    if options.name.as_ref().is_some_and(|name| !(1..=MOST_NAME_BYTES).contains(&name.len())) {
        return wrong_call(format_args!(
            "the name of an index has from 1 to {MOST_NAME_BYTES} bytes"
        ));
    }
    if Value::Object(index.options.clone()).to_string().len() > MOST_TEXT_BYTES {
        return wrong_call("the options of an index are longer than the limit of 16 KiB");
    }
    if kind.name() == ZoneMap::KIND && index.only_field().is_some() {
        kind.index(&[DataType::Int64], &Options(index.options))?;
        return Ok(None);
    }
    let definition = Definition::new(&table.store, &table.manifest.columns, &index)?;
    let is_replaced = |old: &IndexEntry| old.is(&index) || old.name == index.name;
    if options.must_be_new && table.manifest.indexes.iter().any(is_replaced) {
        let message =
            format!("the {} index on `{}` would replace another", index.kind, definition.text());
        return Err(Error::new(ErrorKind::AlreadyExists, message));
    }
    let mut change = Change::to(table, Operation::Index);
    change.push(Action::CreateIndex(index));
    Ok(Some(change))
}

/// Covers the fragments at `places` in the index that `change` creates.
pub(crate) async fn build_new(
    table: &Table,
    change: &mut Change,
    places: &[usize],
    progress: &Progress,
) -> Result<()> {
    let snapshot = table.snapshot(&Io::default()).await?;
    for entry in &change.new_indexes() {
        let definition = &Definition::new(&table.store, &change.columns, entry)?;
        let parts = places.iter().map(|&place| Part::existing(&snapshot, place)).collect();
        let built = Build { entry, definition, progress }.build(change, parts).await;
        built
            .map_err(|error| error.context(format_args!("cannot index `{}`", definition.text())))?;
    }
    Ok(())
}

/// Drops the secondary index of `kind` on `keys`, or else all on those. An index's own name may
/// stand for both.
pub async fn drop_index(table: &Table, keys: &[String], kind: Option<&str>) -> Result<Table> {
    let indexes = &table.manifest.indexes;
    let kind = kind.map(|name| skipstone_index::kind_called(name).map_or(name, |kind| kind.name()));
    let of_kind = || indexes.iter().filter(|index| kind.is_none_or(|kind| kind == index.kind));
    let mut meant: Vec<_> = of_kind().filter(|index| keys == [index.name.as_str()]).collect();
    if meant.is_empty() {
        let parsed = parse_keys(table, keys).map_err(|error| {
            let message = format!("no index is called `{}`, and {error}", keys.join(", "));
            Error::new(error.kind(), message)
        })?;
        meant.extend(of_kind().filter(|index| index.keys == parsed));
    }
    if meant.is_empty() {
        let kind = kind.unwrap_or("secondary");
        let message = format!("`{}` has no {kind} index that can be dropped", keys.join(", "));
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    let mut change = Change::to(table, Operation::Index);
    change.actions.extend(meant.into_iter().cloned().map(Action::DropIndex));
    Ok(change.commit(Ok(()), &table.store, Some(table.clone())).await?.table)
}

/// Each column's zone map, and then the secondary indexes.
pub async fn list_indexes(table: &Table) -> Result<Vec<IndexInfo>> {
    let snapshot = table.snapshot(&Io::default()).await?;
    let schema = table.schema();
    let zone_map = |field: &arrow::datatypes::FieldRef| IndexInfo {
        column: field.name().clone(),
        keys: vec![field.name().clone()],
        name: None,
        kind: ZoneMap::KIND.into(),
        parameters: BTreeMap::new(),
        bytes: None,
        covered: 1.0,
        segments: 0,
        uncovered_fragments: 0,
    };
    let secondary = |index: &IndexEntry| {
        let known = snapshot.secondaries.iter().find(|known| known.entry.is(index));
        let uncovered = known.map_or(table.rows(), |known| {
            known.uncovered.iter().map(|&place| snapshot.fragments()[place].live_rows()).sum()
        });
        let text = |key: &Vec<KeyPart<FieldId>>| {
            Some(key_text(&KeyPart::map_all(key, |field| field.path(&snapshot.columns))?, schema))
        };
        let keys: Vec<_> = index.keys.iter().map(text).collect::<Option<_>>()?;
        Some(IndexInfo {
            column: keys.join(", "),
            keys,
            name: Some(index.name.clone()).filter(|name| !name.is_empty()),
            kind: index.kind.clone(),
            parameters: index.options.clone().into_iter().collect(),
            bytes: Some(index.segments.iter().map(|segment| segment.size).sum()),
            covered: 1.0 - uncovered as f64 / table.rows().max(1) as f64,
            segments: index.segments.len(),
            uncovered_fragments: known.map_or(snapshot.fragments().len(), |it| it.uncovered.len()),
        })
    };
    let secondaries = table.manifest.indexes.iter().filter_map(secondary);
    Ok(schema.fields().iter().map(zone_map).chain(secondaries).collect())
}
