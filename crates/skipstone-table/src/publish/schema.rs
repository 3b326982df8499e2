//! A table's columns as an Iceberg schema, and the names by which files without field ids have them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skipstone_files::types::{item, plain};

use super::types::{self, UUID};
use crate::manifest::Columns;
use crate::{Error, ErrorKind, Result};

/// What writers call the items of a list, and the keys and the values of a map.
pub(super) const ELEMENT_NAMES: [&str; 2] = ["element", "item"];
pub(super) const ENTRY_NAMES: [[&str; 2]; 2] = [["key", "keys"], ["value", "values"]];

/// Iceberg numbers nested fields too, and never gives a number again.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct FieldIds {
    lineage: String,
    /// By a column's own id, and then the names on the way to the field.
    given: BTreeMap<String, i32>,
    pub(super) last: i32,
}

impl FieldIds {
    fn of(&mut self, path: &str) -> i32 {
        *self.given.entry(path.into()).or_insert_with(|| {
            self.last = self.last.saturating_add(1);
            self.last
        })
    }

    /// `own` in Iceberg's types, with its ids.
    fn field(&mut self, own: &Field, path: &str) -> Option<FieldRef> {
        let id = self.of(path);
        let data_type = match plain(own.data_type()) {
            DataType::Struct(fields) if !fields.is_empty() => {
                let child = |it: &FieldRef| self.field(it, &format!("{path}.{:?}", it.name()));
                DataType::Struct(fields.iter().map(child).collect::<Option<_>>()?)
            }
            DataType::Map(entries, _) => {
                let [key, value] = key_and_value(entries)?;
                let key = self.field(key, &format!("{path}.key"))?;
                let key = Arc::new(Field::clone(&key).with_nullable(false));
                let value = self.field(value, &format!("{path}.value"))?;
                let entries = Field::new_struct(entries.name(), [key, value], false);
                DataType::Map(Arc::new(entries), false)
            }
            other => match item(other) {
                Some(item) => DataType::List(self.field(item, &format!("{path}.element"))?),
                None => types::primitive(other)?,
            },
        };
        let mut field = with_id(Field::new(own.name(), data_type, true), id);
        if own.extension_type_name() == Some(UUID) {
            field.metadata_mut().insert("ARROW:extension:name", UUID);
        }
        Some(Arc::new(field))
    }
}

pub(super) fn with_id(field: Field, id: i32) -> Field {
    field.with_metadata(HashMap::from([(PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string())]))
}

pub(super) fn id_of(field: &Field) -> Option<i32> {
    field.metadata().get(PARQUET_FIELD_ID_META_KEY)?.parse().ok()
}

pub(super) fn key_and_value(entries: &Field) -> Option<[&FieldRef; 2]> {
    let DataType::Struct(fields) = entries.data_type() else { return None };
    let [key, value] = &fields[..] else { return None };
    Some([key, value])
}

/// One version's columns, as they are published.
pub(super) struct Schema {
    /// In the order of the table's.
    pub(super) fields: Vec<FieldRef>,
    /// The field id that each name of a column has in a file without ids. It may be a dropped one's.
    pub(super) names: BTreeMap<String, i32>,
    /// The field ids at every depth.
    pub(super) ids: HashSet<i32>,
    /// Whether two fields' names differ only in letter case, which DuckDB would take for each other.
    pub(super) has_alike_names: bool,
    /// The `fields` of Iceberg's JSON.
    pub(super) json: Vec<Value>,
}

impl Schema {
    pub(super) fn new(columns: &Columns, ids: &mut FieldIds) -> Result<Self> {
        if ids.lineage != columns.history.lineage {
            ids.lineage = columns.history.lineage.clone();
            ids.given.clear();
        }
        // Columns get their ids before nested fields do, as in a table that Iceberg creates.
        let name = |(id, own): (u32, &FieldRef)| (own.name().clone(), ids.of(&id.to_string()));
        let mut names: BTreeMap<_, _> = columns.iter().map(name).collect();
        // Some readers match names in any letter case.
        let mut taken: HashSet<_> = names.keys().map(|name| name.to_lowercase()).collect();
        for (name, id) in &columns.history.former_names {
            if taken.insert(name.to_lowercase()) {
                names.insert(name.clone(), ids.of(&id.to_string()));
            }
        }

        let (fields, field_ids, json) = Default::default();
        let mut schema = Self { fields, names, ids: field_ids, has_alike_names: false, json };
        let mut paths = HashSet::new();
        for (id, own) in columns.iter() {
            let field = ids.field(own, &id.to_string()).ok_or_else(|| no_type(own))?;
            let mut json = field_json(&field);
            if let DataType::Duration(unit) = plain(own.data_type()) {
                json["doc"] = format!("{unit:?}s").into();
            }
            schema.json.push(json);
            collect_ids(&field, &mut schema.ids);
            collect_paths(&field, field.name(), &mut paths)?;
            schema.fields.push(field);
        }
        let in_any_case: HashSet<_> = paths.iter().map(|path| path.to_lowercase()).collect();
        schema.has_alike_names = in_any_case.len() < paths.len();
        Ok(schema)
    }

    pub(super) fn field(&self, id: i32) -> Option<&FieldRef> {
        self.fields.iter().find(|field| id_of(field) == Some(id))
    }

    /// The value of the property `schema.name-mapping.default`.
    pub(super) fn name_mapping(&self) -> String {
        let mut names = BTreeMap::<i32, Vec<&str>>::new();
        for (name, id) in &self.names {
            names.entry(*id).or_default().push(name);
        }
        let mapped = |(id, names): (i32, Vec<&str>)| match self.field(id) {
            Some(field) => mapping(field, &names),
            None => json!({ "field-id": id, "names": names }),
        };
        Value::from_iter(names.into_iter().map(mapped)).to_string()
    }
}

fn no_type(own: &Field) -> Error {
    let (name, data_type) = (own.name(), own.data_type());
    let message =
        format!("column `{name}` is {data_type}, which Iceberg lacks: cast it or drop it");
    Error::new(ErrorKind::Unsupported, message)
}

/// The fields directly within `field`, each with the names that a file may give it.
pub(super) fn children(field: &Field) -> Vec<(&FieldRef, Vec<&str>)> {
    match field.data_type() {
        DataType::Struct(fields) => fields.iter().map(|it| (it, vec![&**it.name()])).collect(),
        DataType::Map(entries, _) => {
            key_and_value(entries).into_iter().flatten().zip(ENTRY_NAMES.map(Vec::from)).collect()
        }
        other => Vec::from_iter(item(other).map(|item| (item, ELEMENT_NAMES.into()))),
    }
}

pub(super) fn collect_ids(field: &Field, ids: &mut HashSet<i32>) {
    ids.extend(id_of(field));
    children(field).into_iter().for_each(|(child, _)| collect_ids(child, ids));
}

/// Iceberg knows a field by the names on the way to it, with dots between. `path` is that of `field`.
fn collect_paths(field: &Field, path: &str, paths: &mut HashSet<String>) -> Result<()> {
    if !paths.insert(path.into()) {
        let message = format!("`{path}` would name two fields in Iceberg: rename a column");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let mut within = children(field).into_iter();
    within
        .try_for_each(|(child, names)| collect_paths(child, &format!("{path}.{}", names[0]), paths))
}

fn mapping(field: &Field, names: &[&str]) -> Value {
    let mut json = json!({ "field-id": id_of(field), "names": names });
    if field.data_type().is_nested() {
        json["fields"] = children(field).iter().map(|(it, names)| mapping(it, names)).collect();
    }
    json
}

fn field_json(field: &Field) -> Value {
    json!({ "id": id_of(field), "name": field.name(), "required": false, "type": type_json(field) })
}

pub(super) fn type_json(field: &Field) -> Value {
    match (field.data_type(), &children(field)[..]) {
        (DataType::Struct(fields), _) => {
            let fields = Vec::from_iter(fields.iter().map(|it| field_json(it)));
            json!({ "type": "struct", "fields": fields })
        }
        (_, [(element, _)]) => json!({
            "type": "list",
            "element-id": id_of(element),
            "element": type_json(element),
            "element-required": false,
        }),
        (_, [(key, _), (value, _)]) => json!({
            "type": "map",
            "key-id": id_of(key),
            "key": type_json(key),
            "value-id": id_of(value),
            "value": type_json(value),
            "value-required": false,
        }),
        _ => types::name(field).into(),
    }
}
