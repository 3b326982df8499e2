//! What a manifest records of a secondary index.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Columns, Manifest, Segment};
use crate::FieldPath;

/// One of an unknown kind is not used, but is carried forward with its files.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "StoredIndex", into = "StoredIndex")]
pub(crate) struct IndexEntry {
    /// It is empty until the commit gives it one.
    pub(crate) name: String,
    pub(crate) kind: String,
    /// There is at least one, and each has a field.
    pub(crate) keys: Vec<Vec<KeyPart<FieldId>>>,
    pub(crate) segments: Vec<Segment>,
    /// For its kind to parse.
    pub(crate) options: Map<String, Value>,
}

/// An index's key is one field, or SQL with fields in it. Since no name is stored, it follows renames.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum KeyPart<Field> {
    /// Some of the SQL.
    Sql(String),
    /// A column, or a field of a struct.
    Field(Field),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FieldId {
    /// The column's id.
    pub(crate) column: u32,
    /// The place of each struct field on the way down from the column.
    #[serde(default)]
    pub(crate) children: Vec<usize>,
}

impl<Field> KeyPart<Field> {
    pub(crate) fn field(&self) -> Option<&Field> {
        if let Self::Field(field) = self { Some(field) } else { None }
    }

    /// The `key` with what `map` makes of each field, if it makes something of all.
    pub(crate) fn map_all<Other>(
        key: &[Self],
        map: impl Fn(&Field) -> Option<Other>,
    ) -> Option<Vec<KeyPart<Other>>> {
        let mapped = |part: &Self| match part {
            Self::Sql(sql) => Some(KeyPart::Sql(sql.clone())),
            Self::Field(field) => map(field).map(KeyPart::Field),
        };
        key.iter().map(mapped).collect()
    }
}

impl FieldId {
    pub(crate) fn of(field: &FieldPath, columns: &Columns) -> Self {
        Self { column: columns.ids[field.column], children: field.children.clone() }
    }

    /// Where it is among `columns`, if they have it.
    pub(crate) fn path(&self, columns: &Columns) -> Option<FieldPath> {
        let column = columns.ids.iter().position(|&id| id == self.column)?;
        let path = FieldPath { column, children: self.children.clone() };
        (path.fields(&columns.schema).count() > self.children.len()).then_some(path)
    }
}

impl IndexEntry {
    pub(crate) fn fields(&self) -> impl Iterator<Item = &FieldId> {
        self.keys.iter().flatten().filter_map(KeyPart::field)
    }

    /// Its field, if it has one key and that is no expression.
    pub(crate) fn only_field(&self) -> Option<&FieldId> {
        if let [key] = &self.keys[..]
            && let [part] = &key[..]
        {
            part.field()
        } else {
            None
        }
    }

    /// Whether `columns` have each column that it reads.
    pub(crate) fn is_within(&self, columns: &Columns) -> bool {
        self.fields().all(|field| columns.ids.contains(&field.column))
    }

    /// The same index with no segments, on what `map` makes of its fields.
    pub(crate) fn moved(&self, map: impl Fn(&FieldId) -> Option<FieldId>) -> Option<Self> {
        let keys =
            self.keys.iter().map(|key| KeyPart::map_all(key, &map)).collect::<Option<_>>()?;
        Some(Self { keys, segments: Vec::new(), ..self.clone() })
    }

    /// Whether both are of one kind on the same keys, so that a table has only one of them.
    pub(crate) fn is(&self, other: &Self) -> bool {
        let scope = || skipstone_index::kind_called(&self.kind)?.scope_option();
        (&self.kind, &self.keys) == (&other.kind, &other.keys)
            && scope().is_none_or(|scope| self.options.get(scope) == other.options.get(scope))
    }
}

impl Manifest {
    /// Gives a name to each index that has none: `COLUMN_idx` as in Lance, where that is free.
    pub(crate) fn name_indexes(&mut self) {
        let mut taken: HashSet<_> = self.indexes.iter().map(|index| index.name.clone()).collect();
        let is_known = |index: &IndexEntry| skipstone_index::kind_called(&index.kind).is_some();
        for index in self.indexes.iter_mut().filter(|it| it.name.is_empty() && is_known(it)) {
            let fields = index.fields().filter_map(|field| field.path(&self.columns));
            let mut words: Vec<_> = fields.map(|field| field.name(&self.columns.schema)).collect();
            words.dedup();
            words.extend(index.keys.iter().any(|key| key.len() > 1).then(|| "expr".into()));
            let stem = words.join("_");
            let longer = format!("{stem}_{}_idx", index.kind);
            let numbered = (2..).map(|number| format!("{longer}{number}"));
            let mut names = [format!("{stem}_idx"), longer.clone()].into_iter().chain(numbered);
            index.name = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
        }
    }
}

/// An index on one field has `column` and `children`, and any other has `keys`.
#[derive(Serialize, Deserialize)]
struct StoredIndex {
    kind: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<u32>,
    #[serde(default)]
    children: Vec<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    keys: Vec<Vec<KeyPart<FieldId>>>,
    segments: Vec<Segment>,
    #[serde(flatten)]
    options: Map<String, Value>,
}

impl From<IndexEntry> for StoredIndex {
    fn from(index: IndexEntry) -> Self {
        let field = index.only_field().cloned();
        let IndexEntry { name, kind, keys, segments, options } = index;
        let column = field.as_ref().map(|field| field.column);
        let keys = if field.is_some() { Vec::new() } else { keys };
        let children = field.map(|field| field.children).unwrap_or_default();
        Self { kind, name, column, children, keys, segments, options }
    }
}

impl TryFrom<StoredIndex> for IndexEntry {
    type Error = &'static str;

    fn try_from(stored: StoredIndex) -> Result<Self, Self::Error> {
        let StoredIndex { kind, name, column, children, mut keys, segments, options } = stored;
        if let Some(column) = column {
            keys = vec![vec![KeyPart::Field(FieldId { column, children })]];
        }
        let has_field = |key: &Vec<KeyPart<_>>| key.iter().any(|part| part.field().is_some());
        if keys.is_empty() || !keys.iter().all(has_field) {
            return Err("an index is on no column");
        }
        Ok(Self { name, kind, keys, segments, options })
    }
}
