//! Settles one schema for all the files.

mod folders;
mod mapping;
mod told;
mod widen;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use skipstone_files::paths::Partition;

use crate::error::{Error, ErrorKind, Result, printable, shown};
use crate::value::{Kind, Readings};
pub(crate) use mapping::{Mapping, strict_cast};
use told::Names;
pub(crate) use told::Told;

/// A column of one file.
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) content: Content,
    /// What its dates show about the order of day and month.
    pub(crate) orders: Readings,
}

pub(crate) enum Content {
    /// Of a Parquet or Arrow file.
    Stored(FieldRef),
    /// Text to parse as the caller said.
    Told(DataType),
    Inferred(Kind),
}

impl Column {
    pub(crate) fn stored(field: &FieldRef) -> Self {
        Self {
            name: field.name().clone(),
            content: Content::Stored(Arc::clone(field)),
            orders: Readings::default(),
        }
    }

    fn data_type(&self) -> DataType {
        match &self.content {
            Content::Stored(field) => field.data_type().clone(),
            Content::Told(data_type) => data_type.clone(),
            Content::Inferred(kind) => kind.data_type(&DataType::Null),
        }
    }
}

/// One file, as messages name it.
pub(crate) struct Source<'a> {
    pub(crate) name: &'a str,
    pub(crate) columns: &'a [Column],
    pub(crate) partitions: &'a [Partition],
}

/// A column of the result, with each file that has it.
struct Shared<'a> {
    name: &'a str,
    parts: Vec<(&'a str, &'a Column)>,
    /// The places of the files that lack it and whose folders give it.
    folders: Vec<(usize, &'a Partition)>,
}

/// The schema, and where each file's columns go in it.
pub(crate) fn settle(
    files: &[Source],
    told: &Told,
    notes: &mut Vec<String>,
) -> Result<(SchemaRef, Vec<Mapping>)> {
    let mut shared = Vec::<Shared>::new();
    let mut names = Names::default();
    let mut placed = Vec::new();
    for &Source { name: file, columns, .. } in files {
        let mut spellings = HashMap::<String, usize>::new();
        let mut seen = HashSet::new();
        for column in columns {
            if !seen.insert(&column.name) {
                return Err(Error::input(
                    file,
                    format_args!("two columns are named {}", shown(&column.name)),
                ));
            }
            *spellings.entry(column.name.to_lowercase()).or_default() += 1;
        }
        let mut positions = Vec::new();
        for column in columns {
            // Letter case matters only in a file that uses it to tell columns apart.
            let (name, known) = match spellings.get(&column.name.to_lowercase()) {
                Some(1) => (told.spelling(&column.name), names.find(&column.name)),
                _ => (column.name.as_str(), names.exact(&column.name)),
            };
            let position = known.unwrap_or_else(|| {
                names.insert(name, shared.len());
                shared.push(Shared { name, parts: Vec::new(), folders: Vec::new() });
                shared.len() - 1
            });
            shared[position].parts.push((file, column));
            positions.push(position);
        }
        placed.push(positions);
    }
    folders::place(files, &placed, (&mut shared, &mut names), told, notes)?;
    let keys = shared.iter().filter(|column| column.parts.is_empty()).map(|column| column.name);
    let parsed = files
        .iter()
        .flat_map(|file| file.columns)
        .filter(|column| !matches!(column.content, Content::Stored(_)));
    if let Some(name) = told.unused(parsed.map(|column| column.name.as_str()).chain(keys)) {
        return Err(Error::option(format!(
            "--column-type names {}, but no CSV or JSON file has that column",
            shown(name)
        )));
    }
    if let ([], Some(file)) = (&shared[..], files.first()) {
        return Err(Error::input(file.name, "it has no columns"));
    }
    let field = |column: &Shared| {
        column.folder_field(told).map_or_else(|| column.field(files.len(), notes), Ok)
    };
    let schema = Arc::new(Schema::new(shared.iter().map(field).collect::<Result<Vec<_>>>()?));
    let constants = folders::constants(files, &shared, &schema, notes)?;
    let orders: Arc<[_]> = shared.iter().map(Shared::date_orders).collect();
    let mapping = |((file, positions), constants): ((&Source, _), _)| Mapping {
        file: file.name.to_owned(),
        constants,
        schema: Arc::clone(&schema),
        positions,
        orders: Arc::clone(&orders),
    };
    let mappings: Vec<_> = files.iter().zip(placed).zip(constants).map(mapping).collect();
    notes.extend(mappings.iter().filter_map(Mapping::note_on_missing));
    Ok((schema, mappings))
}

impl Shared<'_> {
    fn field(&self, files: usize, notes: &mut Vec<String>) -> Result<Field> {
        let nullable = |data_type| Arc::new(Field::new(self.name, data_type, true));
        let mut fixed = None::<FieldRef>;
        let mut inferred = None::<Kind>;
        for (index, (_, column)) in self.parts.iter().enumerate() {
            let conflict = || self.conflict(index);
            let field = match &column.content {
                Content::Stored(field) => Arc::clone(field),
                Content::Told(data_type) => nullable(data_type.clone()),
                Content::Inferred(kind) => {
                    inferred =
                        Some(inferred.unwrap_or(Kind::Null).join(kind).ok_or_else(conflict)?);
                    continue;
                }
            };
            fixed = Some(
                fixed
                    .map_or(Some(Arc::clone(&field)), |fixed| widen::field(&fixed, &field))
                    .ok_or_else(conflict)?,
            );
        }
        let is_json = matches!(inferred, Some(Kind::Json));
        let field = match (
            fixed.filter(|fixed| inferred.is_none() || !fixed.data_type().is_null()),
            inferred,
        ) {
            (Some(fixed), None) => fixed,
            (Some(fixed), Some(kind)) => {
                widen::field(&fixed, &nullable(kind.beside(fixed.data_type())))
                    .ok_or_else(|| self.conflict(self.parts.len() - 1))?
            }
            (None, kind) => nullable(kind.unwrap_or(Kind::Null).data_type(&DataType::Utf8)),
        };
        let typed = |(_, column): &&(&str, &Column)| {
            !matches!(column.data_type(), DataType::Null) && !column.data_type().is_string()
        };
        if field.data_type().is_string()
            && !is_json
            && let Some((file, column)) = self.parts.iter().find(typed)
        {
            let name = shown(self.name);
            let alone = column.data_type();
            notes.push(format!("{file}: column {name} is text, because other files have values that are not {alone}"));
        }
        let nullable = field.is_nullable() || self.parts.len() < files;
        let field = Field::clone(&field).with_name(self.name).with_nullable(nullable);
        Ok(if is_json { skipstone_json::json_field(field) } else { field })
    }

    /// Names two files, up to the one at `last`, whose types do not go together.
    fn conflict(&self, last: usize) -> Error {
        let clash = |a: &Column, b: &Column| match (&a.content, &b.content) {
            (Content::Inferred(a), Content::Inferred(b)) => a.join(b).is_none(),
            (Content::Inferred(kind), _) => {
                widen::widen(&kind.beside(&b.data_type()), &b.data_type()).is_none()
            }
            (_, Content::Inferred(kind)) => {
                widen::widen(&kind.beside(&a.data_type()), &a.data_type()).is_none()
            }
            _ => widen::widen(&a.data_type(), &b.data_type()).is_none(),
        };
        let mut pairs =
            (0..=last).rev().flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        let (earlier, later) =
            pairs.find(|(a, b)| clash(self.parts[*a].1, self.parts[*b].1)).unwrap_or((0, last));
        let side = |index: usize| {
            let (file, column) = self.parts[index];
            format!("{} in {file}", printable(&column.data_type().to_string(), 100))
        };
        let message = format!(
            "cannot read the files together: column {} is {}, but {}",
            shown(self.name),
            side(earlier),
            side(later)
        );
        Error::new(ErrorKind::InvalidInput, message)
    }

    /// Which orders of day and month all the files allow.
    fn date_orders(&self) -> [bool; 2] {
        [0, 1].map(|order| self.parts.iter().all(|(_, column)| column.orders.possible()[order]))
    }
}
