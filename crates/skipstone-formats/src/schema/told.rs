//! The column types that the caller gave, and matching columns by name.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field};
use skipstone_files::MERGE_REMEDY;
use skipstone_files::types::leaves;

use crate::Target;
use crate::options::ReadOptions;
use crate::value::Kind;

/// Finds a name as it is written, or else in any letter case if only one name is that.
#[derive(Default)]
pub(super) struct Names {
    exact: HashMap<String, usize>,
    folded: HashMap<String, Option<usize>>,
}

impl Names {
    pub(super) fn insert(&mut self, name: &str, position: usize) {
        self.exact.insert(name.to_owned(), position);
        self.folded
            .entry(name.to_lowercase())
            .and_modify(|shared| *shared = None)
            .or_insert(Some(position));
    }

    pub(super) fn exact(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied()
    }

    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.exact(name).or_else(|| *self.folded.get(&name.to_lowercase())?)
    }
}

#[derive(Default)]
struct Columns {
    names: Names,
    columns: Vec<Field>,
}

impl Columns {
    fn new(columns: Vec<Field>) -> Self {
        let mut names = Names::default();
        columns.iter().zip(0..).for_each(|(field, position)| names.insert(field.name(), position));
        Self { names, columns }
    }

    fn find(&self, name: &str) -> Option<&Field> {
        self.columns.get(self.names.find(name)?)
    }
}

pub(crate) struct Told {
    options: Columns,
    table: Columns,
    pub(crate) may_widen: bool,
}

impl Told {
    pub(crate) fn new(options: &ReadOptions, target: Option<Target>) -> Self {
        let fields = target.iter().flat_map(|target| target.schema.fields());
        let table = fields.map(|field| Field::clone(field)).collect();
        Self {
            options: Columns::new(options.column_types.clone()),
            table: Columns::new(table),
            may_widen: target.is_some_and(|target| target.may_widen),
        }
    }

    /// The type that a column was given, unless it has had only NULLs.
    pub(crate) fn data_type(&self, name: &str) -> Option<&DataType> {
        Some(self.field(name)?.data_type()).filter(|data_type| !data_type.is_null())
    }

    fn field(&self, name: &str) -> Option<&Field> {
        self.options.find(name).or_else(|| self.table.find(name))
    }

    pub(crate) fn is_json(&self, name: &str) -> bool {
        self.field(name).is_some_and(skipstone_json::is_json)
    }

    /// Whether the values of a column have a say in its type.
    pub(crate) fn is_open(&self, name: &str) -> bool {
        let has_gaps = |data_type| leaves(data_type).iter().any(DataType::is_null);
        self.options.find(name).is_none()
            && (self.may_widen || self.data_type(name).is_none_or(has_gaps))
    }

    /// The type to parse a text column of this `kind` as, in place of inferring one.
    pub(crate) fn type_for(&self, name: &str, kind: &Kind) -> Option<DataType> {
        let told = self.data_type(name)?;
        Some(if self.is_open(name) { kind.within(told, self.may_widen) } else { told.clone() })
    }

    /// The end of a message about a value that a wider column would take.
    pub(crate) fn remedy(&self) -> Option<String> {
        (!self.may_widen && !self.table.columns.is_empty()).then(|| format!("; {MERGE_REMEDY}"))
    }

    /// Whether the table has this column, if there is a table.
    pub(super) fn table_has(&self, name: &str) -> Option<bool> {
        (!self.table.columns.is_empty()).then(|| self.table.find(name).is_some())
    }

    /// `name` as the table spells it.
    pub(super) fn spelling<'a>(&'a self, name: &'a str) -> &'a str {
        self.table.find(name).map_or(name, |field| field.name())
    }

    /// A name from the options that none of `names` answers to.
    pub(super) fn unused<'a>(&self, names: impl Iterator<Item = &'a str>) -> Option<&str> {
        let mut used = vec![false; self.options.columns.len()];
        names
            .filter_map(|name| self.options.names.find(name))
            .for_each(|position| used[position] = true);
        Some(self.options.columns[used.iter().position(|used| !used)?].name())
    }
}
