use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use arrow::ipc::convert::try_schema_from_ipc_buffer;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use skipstone_files::types::{have_same_keys, is_widening, time_digits};
use skipstone_files::without_panic;

use crate::field::nested_fields;

/// A table's schema, and the id by which stored files know each column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "StoredColumns", into = "StoredColumns")]
pub(crate) struct Columns {
    pub(crate) schema: SchemaRef,
    pub(crate) ids: Arc<[u32]>,
    pub(crate) history: Arc<History>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct History {
    /// Within one lineage an id always means one column. Creating and overwriting start another.
    pub(crate) lineage: String,
    pub(crate) next_id: u32,
    /// The ids of columns that were renamed or dropped, by the names that adopted files still use.
    pub(crate) former_names: BTreeMap<String, u32>,
    /// With the id of its column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) defaults: Vec<(u32, ColumnDefault)>,
    /// The columns that were given values in rows which the table already had, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) filled: Vec<Filled>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) rescaled: Vec<Rescaled>,
}

/// Values never change under an id, so new values for a column are a new column in its place.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Filled {
    pub(crate) id: u32,
    pub(crate) replaces: Option<u32>,
}

/// A field of times whose unit is finer by so many `digits` than the first that it had. Summaries
/// store that number as the scale of their keys.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rescaled {
    column: u32,
    children: Vec<usize>,
    pub(super) digits: i8,
}

/// What a column gets in new rows that have no value for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ColumnDefault {
    /// The expression, which the caller of this crate evaluates.
    pub sql: String,
    /// Its value as [`constant`](skipstone_files::paths::constant) reads it, if it has only one. Adopted
    /// files that lack the column get this.
    pub constant: Option<String>,
}

impl Columns {
    pub(crate) fn new(schema: SchemaRef) -> Self {
        let history = History {
            lineage: uuid::Uuid::new_v4().simple().to_string(),
            next_id: schema.fields().len() as u32,
            former_names: BTreeMap::new(),
            defaults: Vec::new(),
            filled: Vec::new(),
            rescaled: Vec::new(),
        };
        Self { ids: (0..history.next_id).collect(), schema, history: Arc::new(history) }
    }

    pub(crate) fn default_of(&self, id: u32) -> Option<&ColumnDefault> {
        self.history.defaults.iter().find(|(of, _)| *of == id).map(|(_, default)| default)
    }

    /// Takes over the defaults of the `old` columns that are here with the same name and type.
    pub(crate) fn keep_defaults_of(&mut self, old: &Self) {
        for (id, field) in old.iter() {
            if let Some(default) = old.default_of(id)
                && let Some((place, new)) = self.schema.fields().find(field.name())
                && new.data_type() == field.data_type()
            {
                Arc::make_mut(&mut self.history).defaults.push((self.ids[place], default.clone()));
            }
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &FieldRef)> {
        self.ids.iter().copied().zip(self.schema.fields())
    }

    /// The place of the column `id`, or of the one that has replaced it.
    pub(crate) fn place_of(&self, mut id: u32) -> Option<usize> {
        for filled in &self.history.filled {
            if filled.replaces == Some(id) {
                id = filled.id;
            }
        }
        self.ids.iter().position(|&ours| ours == id)
    }

    /// Other columns of the same lineage. Those that keep their ids are at least as wide.
    pub(crate) fn with(&self, columns: Vec<(u32, FieldRef)>, history: History) -> Self {
        let mut new = Self { history: Arc::new(history), ..self.part(columns) };
        let mut finer = Vec::new();
        for (column, narrow, wide) in self.retyped(&new) {
            let wide = nested_fields(wide);
            for (children, was) in nested_fields(narrow) {
                let now = wide.iter().find(|(path, _)| *path == children && !was.is_null());
                let gain = now.map_or(0, |(_, now)| time_digits(now) - time_digits(was));
                if gain > 0 {
                    let digits = self.digits_gained(column, &children) + gain;
                    finer.push(Rescaled { column, children, digits });
                }
            }
        }
        Arc::make_mut(&mut new.history).rescaled.extend(finer);
        new
    }

    /// Some of the columns, as one file has them.
    pub(crate) fn part(&self, columns: Vec<(u32, FieldRef)>) -> Self {
        let (ids, fields): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let schema = Arc::new(Schema::new_with_metadata(fields, self.schema.metadata().clone()));
        Self { schema, ids: ids.into(), history: self.history.clone() }
    }

    /// Those of the columns that have these `ids`.
    pub(crate) fn only(&self, ids: &[u32]) -> Self {
        let chosen = self.iter().filter(|(id, _)| ids.contains(id));
        self.part(chosen.map(|(id, field)| (id, field.clone())).collect())
    }

    /// As in [`Rescaled`], and 0 for any other field.
    pub(crate) fn digits_gained(&self, column: u32, children: &[usize]) -> i8 {
        let is_it = |one: &&Rescaled| one.column == column && one.children == children;
        self.history.rescaled.iter().rfind(is_it).map_or(0, |one| one.digits)
    }

    /// The columns that have been filled since `earlier`.
    pub(crate) fn filled_since<'a>(
        &'a self,
        earlier: &'a Self,
    ) -> impl Iterator<Item = &'a Filled> {
        self.history.filled.iter().filter(|filled| !earlier.history.filled.contains(filled))
    }

    /// Whether some name means another column here than in `earlier`.
    pub(crate) fn reuses_a_name_of(&self, earlier: &Self) -> bool {
        earlier.iter().any(|(id, field)| {
            let place = self.schema.fields().find(field.name()).map(|(place, _)| place);
            place.is_some_and(|place| self.ids[place] != id && self.place_of(id) != Some(place))
        })
    }

    /// Whether each column of `other` is here, with its id and its name.
    pub(crate) fn has_all_of(&self, other: &Self) -> bool {
        let names: HashMap<_, _> = self.iter().map(|(id, field)| (id, field.name())).collect();
        other.iter().all(|(id, field)| names.get(&id) == Some(&field.name()))
    }

    /// The columns that have another type in `other`: the id, our type and theirs.
    pub(crate) fn retyped<'a>(&'a self, other: &'a Self) -> Vec<(u32, &'a DataType, &'a DataType)> {
        let theirs: HashMap<_, _> = other.iter().collect();
        let types = |(id, ours): (u32, &'a FieldRef)| {
            Some((id, ours.data_type(), theirs.get(&id)?.data_type()))
        };
        self.iter().filter_map(types).filter(|(_, ours, theirs)| ours != theirs).collect()
    }

    /// The ids of the columns that were widened since `earlier` so that their keys have changed.
    pub(crate) fn rekeyed_since(&self, earlier: &Self) -> Vec<u32> {
        let retyped = self.retyped(earlier).into_iter();
        retyped.filter(|(_, now, was)| !have_same_keys(was, now)).map(|(id, ..)| id).collect()
    }

    /// Whether files and indexes that were written with the columns `written` serve with these.
    pub(crate) fn can_read(&self, written: &Self) -> bool {
        if self.history.lineage != written.history.lineage {
            return self.ids == written.ids && self.schema.fields() == written.schema.fields();
        }
        let holds = |&(_, ours, theirs): &(_, &DataType, &DataType)| {
            is_widening(theirs, ours) && have_same_keys(theirs, ours)
        };
        let required = |columns: &Self| -> HashSet<u32> {
            columns.iter().filter(|(_, field)| !field.is_nullable()).map(|(id, _)| id).collect()
        };
        let is_filled = required(self).is_subset(&required(written));
        is_filled && self.retyped(written).iter().all(holds)
    }
}

#[derive(Serialize, Deserialize)]
struct StoredColumns {
    /// An Arrow IPC schema message in base 64, as Parquet files hold it.
    arrow_schema: String,
    ids: Arc<[u32]>,
    #[serde(flatten)]
    history: Arc<History>,
}

impl From<Columns> for StoredColumns {
    fn from(Columns { schema, ids, history }: Columns) -> Self {
        Self { arrow_schema: parquet::arrow::encode_arrow_schema(&schema), ids, history }
    }
}

impl TryFrom<StoredColumns> for Columns {
    type Error = Box<dyn std::error::Error>;

    fn try_from(stored: StoredColumns) -> Result<Self, Self::Error> {
        let message = BASE64_STANDARD.decode(stored.arrow_schema)?;
        let schema = without_panic(|| Ok(try_schema_from_ipc_buffer(&message)?))?;
        if schema.fields().len() != stored.ids.len() {
            return Err("the columns and their ids differ in number".into());
        }
        Ok(Self { schema: Arc::new(schema), ids: stored.ids, history: stored.history })
    }
}
