//! A source table's columns, and how to find them in files that were written under other schemas.

use arrow::datatypes::{Field, FieldRef, Fields};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use serde::{Deserialize, Serialize};

/// A column, or a field within one. The schema has its name and its type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceColumn {
    /// Tells it from its siblings, and outlasts a rename.
    pub key: String,
    /// How files know it.
    #[serde(flatten)]
    pub stored_as: StoredAs,
    /// Its value in files that lack it, as [`constant`](skipstone_files::paths::constant) reads it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// A struct's fields, a list's items, or a map's keys and values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<SourceColumn>,
}

/// How files know a column or a struct's field.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StoredAs {
    /// In files that have field ids.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field_id: Option<i32>,
    /// In the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
}

fn field_id(field: &Field) -> Option<i32> {
    field.metadata().get(PARQUET_FIELD_ID_META_KEY)?.parse().ok()
}

fn has_ids(stored: &Fields) -> bool {
    stored.iter().any(|field| field_id(field).is_some())
}

impl StoredAs {
    /// Whether it has what it takes to be looked for among a file's `stored` fields.
    pub fn can_be_sought_in(&self, stored: &Fields) -> bool {
        self.field_id.is_none() || !self.names.is_empty() || has_ids(stored)
    }

    /// Which of a file's `stored` fields it is.
    pub fn place_among(&self, stored: &Fields) -> Option<usize> {
        if self.field_id.is_some() && has_ids(stored) {
            return stored.iter().position(|field| field_id(field) == self.field_id);
        }
        let find = |is_same: fn(&str, &str) -> bool| {
            let is_it = |field: &FieldRef| self.names.iter().any(|it| is_same(it, field.name()));
            stored.iter().position(is_it)
        };
        let exact = find(|a, b| a == b);
        if exact.is_some() || self.field_id.is_some() {
            return exact;
        }
        // Delta, which has no ids then, takes names in any letter case.
        find(|a, b| a.to_lowercase() == b.to_lowercase())
    }
}
