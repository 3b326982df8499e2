//! An index's entry, made ready for one version's columns.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Field, Schema};
use skipstone_index::secondary::{Index, Kind, Options};
use skipstone_index::{KINDS, kind_called};

use crate::manifest::{Columns, IndexEntry, KeyPart};
use crate::{Error, ErrorKind, FieldPath, Result, Store};

/// Knows SQL, which this crate does not.
pub trait Compiler: Send + Sync {
    /// `sql`, with the fields of `schema` that it names set apart.
    fn parse(&self, sql: &str, schema: &Schema) -> Result<Vec<KeyPart<FieldPath>>>;

    /// `sql` on the columns of `inputs`. It fails unless a row's value depends on that row alone.
    fn compile(&self, sql: &str, inputs: &Schema) -> Result<Arc<dyn Expression>>;
}

/// What a [`Compiler`] makes of an index's key.
pub trait Expression: Any + Debug + Send + Sync {
    /// Of its values.
    fn data_type(&self) -> &DataType;

    /// Names all that its values rest on beside its SQL and its inputs, such as the version of each
    /// library.
    fn meaning(&self) -> String;

    /// Its values, for a column of each input.
    fn evaluate(&self, inputs: &[ArrayRef]) -> Result<Evaluated>;
}

/// The values of a key in some rows.
#[derive(Debug)]
pub struct Evaluated {
    /// They are NULL in the rows that have `failed`.
    pub values: ArrayRef,
    /// The rows that have no value which an index could rely on, if there are any.
    pub failed: Option<BooleanBuffer>,
}

/// A field or an expression that an index is on.
#[derive(Debug, Clone)]
pub struct IndexKey {
    /// The field, or the inputs of the expression.
    pub fields: Vec<FieldPath>,
    /// Absent for a field.
    pub expression: Option<Arc<dyn Expression>>,
    /// Of its values.
    pub data_type: DataType,
    /// As `create_index` takes it.
    pub text: String,
}

/// A secondary index of a kind that this release knows.
#[derive(Debug, Clone)]
pub struct Definition {
    /// No other index of the table has it.
    pub name: String,
    /// Its kind.
    pub kind: &'static dyn Kind,
    /// There is at least one.
    pub keys: Vec<IndexKey>,
    /// How it is built and searched.
    pub index: Arc<dyn Index>,
    /// What its segments must have been built under.
    pub(super) meaning: Option<String>,
}

fn joined<F>(key: &[KeyPart<F>], mut spell: impl FnMut(&F) -> String) -> String {
    let text = |part: &KeyPart<F>| match part {
        KeyPart::Sql(sql) => sql.clone(),
        KeyPart::Field(field) => spell(field),
    };
    key.iter().map(text).collect()
}

/// A key as people write it.
pub(super) fn key_text(key: &[KeyPart<FieldPath>], schema: &Schema) -> String {
    match key {
        [KeyPart::Field(field)] => field.name(schema),
        _ => joined(key, |field| field.sql(schema)),
    }
}

impl IndexKey {
    /// The key that `parts` of a table of `schema` are.
    pub fn new(
        parts: &[KeyPart<FieldPath>],
        schema: &Schema,
        compiler: Option<&dyn Compiler>,
    ) -> Result<Self> {
        let text = key_text(parts, schema);
        if let [KeyPart::Field(field)] = parts {
            let data_type = field.data_type(schema).clone();
            return Ok(Self { fields: vec![field.clone()], expression: None, data_type, text });
        }
        let mut fields = Vec::new();
        let mut inputs = Vec::new();
        let sql = joined(parts, |field| {
            let nth = fields.iter().position(|known| known == field).unwrap_or(fields.len());
            let name = format!("_{nth}");
            if nth == fields.len() {
                let is_nullable = field.fields(schema).any(|on_the_way| on_the_way.is_nullable());
                inputs.push(Field::new(&name, field.data_type(schema).clone(), is_nullable));
                fields.push(field.clone());
            }
            format!("\"{name}\"")
        });
        let compiler = compiler.ok_or_else(|| Error::internal("a store has no compiler"))?;
        let expression = compiler.compile(&sql, &Schema::new(inputs))?;
        let data_type = expression.data_type().clone();
        Ok(Self { fields, expression: Some(expression), data_type, text })
    }

    /// The field, if it is one.
    pub fn field(&self) -> Option<&FieldPath> {
        self.fields.first().filter(|_| self.expression.is_none())
    }

    /// Its values, for a column of each of its fields.
    pub(super) fn evaluate(&self, inputs: &[ArrayRef]) -> Result<Evaluated> {
        match &self.expression {
            Some(expression) => expression.evaluate(inputs),
            None => Ok(Evaluated { values: inputs[0].clone(), failed: None }),
        }
    }
}

/// The names of the kinds that `chosen` accepts.
fn kinds(chosen: impl Fn(&dyn Kind) -> bool) -> Vec<&'static str> {
    KINDS.into_iter().filter(|kind| chosen(*kind)).map(|kind| kind.name()).collect()
}

pub(super) fn known_kind(name: &str) -> Result<&'static dyn Kind> {
    kind_called(name).ok_or_else(|| {
        let message =
            format!("`{name}` is no kind of index: there are {}", kinds(|_| true).join(", "));
        Error::new(ErrorKind::InvalidArgument, message)
    })
}

impl Definition {
    /// It fails if the kind is unknown, or does not fit these `columns`.
    pub(super) fn new(store: &Store, columns: &Columns, entry: &IndexEntry) -> Result<Self> {
        let kind = known_kind(&entry.kind)?;
        let mut keys = Vec::new();
        for key in &entry.keys {
            let parts = KeyPart::map_all(key, |field| field.path(columns));
            let parts =
                parts.ok_or_else(|| Error::input("an index is on a column that is gone"))?;
            keys.push(IndexKey::new(&parts, &columns.schema, store.compiler.as_deref())?);
        }
        let types: Vec<_> = keys.iter().map(|key| key.data_type.clone()).collect();
        let index = match kind.index(&types, &Options(entry.options.clone())) {
            Err(skipstone_index::Error::Misfit) => return Err(misfit(kind, &keys, &types)),
            index => index?,
        };
        let may_change = entry.only_field().is_none() || index.meaning().is_some();
        let meaning = may_change.then(|| meaning(&*index, &keys, &columns.schema));
        Ok(Self { name: entry.name.clone(), kind, keys, index, meaning })
    }

    /// Its keys, for people to read.
    pub fn text(&self) -> String {
        Vec::from_iter(self.keys.iter().map(|key| &*key.text)).join(", ")
    }

    /// The columns that it reads, ascending.
    pub fn columns(&self) -> Vec<usize> {
        let fields = self.keys.iter().flat_map(|key| &key.fields);
        let mut columns: Vec<_> = fields.map(|field| field.column).collect();
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// Whether it reads one of `columns`.
    pub fn reads_any(&self, columns: &[usize]) -> bool {
        self.keys.iter().flat_map(|key| &key.fields).any(|field| columns.contains(&field.column))
    }
}

/// A wider input changes where arithmetic overflows, so the types count too.
fn meaning(index: &dyn Index, keys: &[IndexKey], schema: &Schema) -> String {
    let mut words = Vec::from_iter(index.meaning());
    // The values of a lone field keep their keys under any type.
    for key in keys.iter().filter(|key| keys.len() > 1 || key.expression.is_some()) {
        words.extend(key.fields.iter().map(|field| field.data_type(schema).to_string()));
        words.extend(key.expression.iter().map(|expression| expression.meaning()));
    }
    blake3::hash(words.join("\n").as_bytes()).to_hex()[..16].into()
}

fn misfit(kind: &dyn Kind, keys: &[IndexKey], types: &[DataType]) -> Error {
    let is_field = matches!(keys, [key] if key.field().is_some());
    let has_already =
        |kind: &dyn Kind| is_field && kind.name() == skipstone_index::zone_map::ZoneMap::KIND;
    let fitting = kinds(|kind| has_already(kind) || kind.index(types, &Options::default()).is_ok());
    let each = keys.iter().map(|key| format!("`{}` is {}", key.text, key.data_type));
    let others = if fitting.is_empty() {
        "no kind does".into()
    } else {
        format!("these do: {}", fitting.join(", "))
    };
    let together = if keys.len() > 1 { " together" } else { "" };
    Error::input(format_args!(
        "{}, which no {} fits{together}: {others}",
        Vec::from_iter(each).join(" and "),
        kind.name()
    ))
}
