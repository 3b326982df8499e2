//! The column types that the caller gave, and matching columns by name.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Schema};

use crate::options::ReadOptions;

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
    columns: Vec<(String, DataType)>,
}

impl Columns {
    fn new(columns: Vec<(String, DataType)>) -> Self {
        let mut names = Names::default();
        columns.iter().zip(0..).for_each(|((name, _), position)| names.insert(name, position));
        Self { names, columns }
    }

    fn find(&self, name: &str) -> Option<&(String, DataType)> {
        self.columns.get(self.names.find(name)?)
    }
}

pub(crate) struct Told {
    options: Columns,
    table: Columns,
}

impl Told {
    pub(crate) fn new(options: &ReadOptions, target: Option<&Schema>) -> Self {
        let fields = target.iter().flat_map(|schema| schema.fields());
        let table = fields.map(|field| (field.name().clone(), field.data_type().clone())).collect();
        Self { options: Columns::new(options.column_types.clone()), table: Columns::new(table) }
    }

    /// The type to parse a text column as, in place of inferring one.
    pub(crate) fn data_type(&self, name: &str) -> Option<&DataType> {
        self.options.find(name).or_else(|| self.table.find(name)).map(|(_, data_type)| data_type)
    }

    /// Whether the table has this column, if there is a table.
    pub(super) fn table_has(&self, name: &str) -> Option<bool> {
        (!self.table.columns.is_empty()).then(|| self.table.find(name).is_some())
    }

    /// `name` as the table spells it.
    pub(super) fn spelling<'a>(&'a self, name: &'a str) -> &'a str {
        self.table.find(name).map_or(name, |(spelled, _)| spelled)
    }

    /// A name from the options that none of `names` answers to.
    pub(super) fn unused<'a>(&self, names: impl Iterator<Item = &'a str>) -> Option<&str> {
        let mut used = vec![false; self.options.columns.len()];
        names
            .filter_map(|name| self.options.names.find(name))
            .for_each(|position| used[position] = true);
        Some(&self.options.columns[used.iter().position(|used| !used)?].0)
    }
}
