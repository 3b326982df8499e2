use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use arrow::ipc::convert::try_schema_from_ipc_buffer;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use skipstone_files::types::{have_same_keys, widened};
use skipstone_files::without_panic;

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

    /// Other columns of the same lineage.
    pub(crate) fn with(&self, columns: Vec<(u32, FieldRef)>, history: History) -> Self {
        let (ids, fields): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let schema = Arc::new(Schema::new_with_metadata(fields, self.schema.metadata().clone()));
        Self { schema, ids: ids.into(), history: Arc::new(history) }
    }

    /// Whether some name means another column here than in `earlier`.
    pub(crate) fn reuses_a_name_of(&self, earlier: &Self) -> bool {
        earlier.iter().any(|(id, field)| {
            self.schema.fields().find(field.name()).is_some_and(|(place, _)| self.ids[place] != id)
        })
    }

    /// Whether each column of `other` is here, with its id and its name.
    pub(crate) fn has_all_of(&self, other: &Self) -> bool {
        let names: HashMap<_, _> = self.iter().map(|(id, field)| (id, field.name())).collect();
        other.iter().all(|(id, field)| names.get(&id) == Some(&field.name()))
    }

    /// The columns that have another type in `other`: the id, our type and theirs.
    fn retyped<'a>(&'a self, other: &'a Self) -> Vec<(u32, &'a DataType, &'a DataType)> {
        let theirs: HashMap<_, _> = other.iter().collect();
        let types = |(id, ours): (u32, &'a FieldRef)| {
            Some((id, ours.data_type(), theirs.get(&id)?.data_type()))
        };
        self.iter().filter_map(types).filter(|(_, ours, theirs)| ours != theirs).collect()
    }

    /// The ids of the columns that were widened since `earlier` so that their keys have changed.
    pub(crate) fn rekeyed_since(&self, earlier: &Self) -> Vec<u32> {
        let retyped = self.retyped(earlier).into_iter();
        retyped.filter(|(_, now, was)| !have_same_keys(now, was)).map(|(id, ..)| id).collect()
    }

    /// Whether files and indexes that were written with the columns `written` serve with these.
    pub(crate) fn can_read(&self, written: &Self) -> bool {
        if self.history.lineage != written.history.lineage {
            return self.ids == written.ids && self.schema.fields() == written.schema.fields();
        }
        let holds = |&(_, ours, theirs): &(_, &DataType, &DataType)| {
            widened(ours, theirs).as_ref() == Some(ours) && have_same_keys(ours, theirs)
        };
        let is_filled = self.ids == written.ids
            || self.iter().all(|(id, field)| field.is_nullable() || written.ids.contains(&id));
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
