//! The union of a table's columns and those of some files.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use skipstone_files::types::{changes_unit, has_seconds, plain, widened, with_wide_keys};

use crate::manifest::{Columns, History, Layout};
use crate::write::fit::table_schema;
use crate::{Error, Result};

/// Where the types that a table has were met.
const TABLE: &str = "the table";

pub(super) struct Union<'a> {
    old: Option<&'a Columns>,
    columns: Vec<Column>,
    /// The place of each id that was not dropped.
    places: HashMap<u32, usize>,
    /// By name in lower case, each spelling with its id. Former names come first.
    names: HashMap<String, Vec<(String, u32)>>,
    next_id: u32,
}

struct Column {
    id: u32,
    field: Field,
    /// Each type that it has, and where that was first met.
    types: Vec<(DataType, String)>,
}

impl<'a> Union<'a> {
    pub(super) fn new(old: Option<&'a Columns>) -> Self {
        let (columns, places, names) = Default::default();
        let next_id = old.map_or(0, |old| old.history.next_id);
        let mut union = Self { old, columns, places, names, next_id };
        for (name, &id) in old.iter().flat_map(|old| &old.history.former_names) {
            union.names.entry(name.to_lowercase()).or_default().push((name.clone(), id));
        }
        for (id, field) in old.iter().flat_map(|old| old.iter()) {
            union.insert(id, Field::clone(field), TABLE);
        }
        union
    }

    fn insert(&mut self, id: u32, field: Field, origin: &str) {
        let name = field.name();
        self.names.entry(name.to_lowercase()).or_default().push((name.clone(), id));
        self.places.insert(id, self.columns.len());
        let types = vec![(field.data_type().clone(), origin.into())];
        self.columns.push(Column { id, field, types });
    }

    /// Adds a column, with room for the values of other files, and gives its id.
    pub(super) fn push(&mut self, field: Field, origin: &str) -> u32 {
        self.insert(self.next_id, field.with_nullable(true), origin);
        self.next_id += 1;
        self.next_id - 1
    }

    /// The column that has this id, unless it was dropped.
    pub(super) fn field(&mut self, id: u32) -> Option<&mut Field> {
        Some(&mut self.columns[*self.places.get(&id)?].field)
    }

    pub(super) fn data_type(&self, id: u32) -> Option<&DataType> {
        Some(self.columns[*self.places.get(&id)?].field.data_type())
    }

    fn is_replaced(&self, id: u32) -> bool {
        self.old.is_some_and(|old| old.history.filled.iter().any(|it| it.replaces == Some(id)))
    }

    /// The id that `name` stands for, as it is spelled or else, if it `folds`, in any letter case.
    /// Whoever writes the files knows nothing of our renaming and dropping, so former names count,
    /// but a dropped column yields to a present one unless an earlier form of the file `had` it.
    pub(super) fn find(&self, name: &str, folds: bool, had: &[u32]) -> Result<Option<u32>> {
        let known = self.names.get(&name.to_lowercase()).map_or(&[][..], Vec::as_slice);
        let id_of = |name: &str| {
            let mut ids = known.iter().filter(|(known, _)| known == name).map(|&(_, id)| id);
            ids.clone().find(|id| self.places.contains_key(id) || had.contains(id)).or(ids.next())
        };
        let exact = id_of(name);
        let (Some((first, _)), None, true) = (known.first(), exact, folds) else {
            return Ok(exact);
        };
        match known.iter().find(|(other, _)| id_of(other) != id_of(first)) {
            Some((second, _)) => {
                Err(Error::input(format_args!("column `{name}` could be `{first}` or `{second}`")))
            }
            None => Ok(id_of(first)),
        }
    }

    /// Takes in the columns of `file`, which `had` a layout if it has been in the table, and gives
    /// their ids.
    pub(super) fn add(&mut self, schema: &Schema, file: &str, had: &Layout) -> Result<Vec<u32>> {
        let mut spellings = HashMap::<String, usize>::new();
        for field in table_schema(&Arc::new(schema.clone()))?.fields() {
            *spellings.entry(field.name().to_lowercase()).or_default() += 1;
        }
        let origin = format!("`{file}`");
        let mut ids = Vec::new();
        let mut seen = HashSet::new();
        for (nth, found) in schema.fields().iter().enumerate() {
            let name = found.name();
            let data_type = with_wide_keys(found.data_type());
            // Letter case matters only in a file that uses it to tell columns apart.
            let id = self.find(name, spellings[&name.to_lowercase()] == 1, &had.ids)?;
            // The same rows must not get back the values that the table has replaced.
            let is_replaced = |old: &&u32| had.next_id > 0 && self.is_replaced(**old);
            let id = had.ids.get(nth).filter(is_replaced).copied().or(id);
            let field = || Field::clone(found).with_data_type(data_type.clone());
            let id = id.unwrap_or_else(|| self.push(field(), &origin));
            ids.push(id);
            let Some(column) = self.places.get(&id).map(|&place| &mut self.columns[place]) else {
                continue;
            };
            if !seen.insert(id) {
                return Err(Error::input(format_args!("two of its columns stand for `{name}`")));
            }
            if found.is_nullable() && !column.field.is_nullable() {
                return Err(Error::input(format_args!(
                    "column `{name}` may be NULL, which the table does not allow"
                )));
            }
            if column.types.iter().all(|(known, there)| *known != data_type || there == TABLE) {
                column.types.push((data_type, origin.clone()));
            }
        }
        match self.old {
            Some(old) if ids.iter().all(|&id| id >= old.history.next_id) => {
                Err(Error::input("it has none of the table's columns"))
            }
            _ => Ok(ids),
        }
    }

    /// Gives each column a type that holds all of its values.
    pub(super) fn widen(&mut self) -> Result<()> {
        for Column { field, types, .. } in &mut self.columns {
            // Two integers may together need 64 bits, which no float holds, though one holds each.
            types.sort_by_key(|(data_type, _)| !plain(data_type).is_floating());
            let mut wide = types[0].0.clone();
            for (nth, (next, origin)) in types.iter().enumerate().skip(1) {
                // Parquet has no seconds, so a file that records them holds plain integers.
                let keeps_seconds = |wider: &DataType| {
                    let mut files = types[..=nth].iter().filter(|(_, origin)| origin != TABLE);
                    files.all(|(own, _)| !has_seconds(own) || !changes_unit(own, wider))
                };
                let fits = |ours: &DataType| widened(ours, next).filter(keeps_seconds);
                wide = fits(&wide).ok_or_else(|| {
                    let clash = types[..nth].iter().find(|(other, _)| fits(other).is_none());
                    let (name, (other, there)) = (field.name(), clash.unwrap_or(&types[0]));
                    Error::input(format_args!(
                        "cannot adopt the files together: column `{name}` is {other} in {there}, \
                         but {next} in {origin}, and no type holds every value of both: --leave-out does without a file"
                    ))
                })?;
            }
            field.set_data_type(wide);
        }
        Ok(())
    }

    /// A new table takes the `metadata`.
    pub(super) fn finish(self, metadata: impl Into<arrow::datatypes::Metadata>) -> Result<Columns> {
        let columns = self.columns.into_iter().map(|column| (column.id, Arc::new(column.field)));
        let columns = match self.old {
            Some(old) => old.with(
                columns.collect(),
                History { next_id: self.next_id, ..(*old.history).clone() },
            ),
            None => {
                let fields: Vec<_> = columns.map(|(_, field)| field).collect();
                Columns::new(Arc::new(Schema::new_with_metadata(fields, metadata)))
            }
        };
        table_schema(&columns.schema).map(|_| columns)
    }
}
