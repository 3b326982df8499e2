//! Changes to a table's columns.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use skipstone_files::paths::constant;
use skipstone_files::types::is_widening;

use crate::manifest::{Columns, Filled, History};
use crate::write::fit::table_schema;
use crate::{ColumnDefault, Error, FieldPath, Pairs, Result};

/// One change to the columns.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum ColumnChange {
    /// Adds a column at the end. It may be NULL, and is in the rows that the table has, unless it
    /// is filled.
    Add(Field),
    /// Drops the column of this name.
    Drop(String),
    /// Gives the column of the first name the second.
    Rename(String, String),
    /// Gives the column of this name a default for later rows, or takes it away.
    SetDefault(String, Option<ColumnDefault>),
    /// Makes a column this field of the same name, as which its files can be read.
    Widen(Field),
    /// Puts this field, which is to be filled, in the place of the column of the same name.
    Replace(Field),
    /// Changes the schema's own metadata.
    SetMetadata(Pairs),
}

impl Columns {
    /// The place of the column called `name`.
    pub(crate) fn find(&self, name: &str) -> Result<usize> {
        match FieldPath::find(&self.schema, name)? {
            FieldPath { column, children } if children.is_empty() => Ok(column),
            _ => Err(Error::input(format_args!("`{name}` is a field of a struct, not a column"))),
        }
    }

    pub(crate) fn altered(&self, change: &ColumnChange) -> Result<Self> {
        let mut columns: Vec<_> = self.iter().map(|(id, field)| (id, field.clone())).collect();
        let mut history = History::clone(&self.history);
        let mut metadata = self.schema.metadata().clone();
        match change {
            ColumnChange::Add(field) => {
                columns.push((history.next_id, Arc::new(field.clone().with_nullable(true))));
                history.next_id += 1;
            }
            ColumnChange::Drop(name) => {
                let (id, _) = columns.remove(self.find(name)?);
                history.former_names.entry(name.clone()).or_insert(id);
                history.defaults.retain(|(of, _)| *of != id);
            }
            ColumnChange::SetDefault(name, default) => {
                let id = self.ids[self.find(name)?];
                history.defaults.retain(|(of, _)| *of != id);
                history.defaults.extend(default.clone().map(|default| (id, default)));
            }
            ColumnChange::Rename(_, to) if to.is_empty() => {
                return Err(Error::input("a column needs a name"));
            }
            ColumnChange::Rename(from, to) => {
                let (id, field) = &mut columns[self.find(from)?];
                history.former_names.entry(from.clone()).or_insert(*id);
                *field = Arc::new(Field::clone(field).with_name(to));
            }
            ColumnChange::Widen(wide) => {
                let (_, field) = &mut columns[self.find(wide.name())?];
                if !is_widening(field.data_type(), wide.data_type()) {
                    return Err(Error::internal("a column is narrowed in place"));
                }
                *field = Arc::new(wide.clone());
            }
            ColumnChange::Replace(new) => {
                let place = self.find(new.name())?;
                history.replace(self.ids[place], new)?;
                columns[place] = (history.next_id - 1, Arc::new(new.clone()));
            }
            ColumnChange::SetMetadata(pairs) => {
                let mut map: BTreeMap<_, _> =
                    metadata.iter().map(|(k, v)| (k.clone(), v.clone())).collect();
                pairs.apply(&mut map);
                metadata = map.into_iter().collect();
            }
        }
        let mut new = self.with(columns, history);
        new.schema = table_schema(&Arc::new(Schema::clone(&new.schema).with_metadata(metadata)))?;
        Ok(new)
    }
}

impl History {
    /// Gives the next id, and all that hangs on the column `old`, to the `new` one in its place.
    fn replace(&mut self, old: u32, new: &Field) -> Result<()> {
        let id = self.next_id;
        self.next_id += 1;
        self.filled.push(Filled { id, replaces: Some(old) });
        self.former_names.values_mut().filter(|of| **of == old).for_each(|of| *of = id);
        for (of, default) in self.defaults.iter_mut().filter(|(of, _)| *of == old) {
            *of = id;
            if default
                .constant
                .as_ref()
                .is_some_and(|text| constant(text, new.data_type()).is_err())
            {
                let name = new.name();
                let data_type = new.data_type();
                return Err(Error::input(format_args!(
                    "the DEFAULT of `{name}` is no value of {data_type}: drop it first"
                )));
            }
        }
        Ok(())
    }
}
