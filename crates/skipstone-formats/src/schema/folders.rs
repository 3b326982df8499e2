//! The columns that Hive folders give to the files below them.

use std::collections::BTreeMap;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, Schema};
use skipstone_files::paths::{self, Partition};

use super::told::Names;
use super::{Shared, Source, Told};
use crate::error::{Error, Result, printable, shown};

/// Adds each file's folders to the columns that they fill, or make. `placed` has the positions of
/// each file's own columns.
pub(super) fn place<'a>(
    files: &[Source<'a>],
    placed: &[Vec<usize>],
    (shared, names): (&mut Vec<Shared<'a>>, &mut Names),
    told: &'a Told,
    notes: &mut Vec<String>,
) -> Result<()> {
    let of_file =
        |(nth, file): (usize, &Source<'a>)| file.partitions.iter().map(move |it| (nth, it));
    let mut all: Vec<(usize, &Partition)> = files.iter().enumerate().flat_map(of_file).collect();
    // Those that make columns go first, so that the others find them.
    all.sort_by_key(|(_, partition)| !partition.makes_column);
    let mut shadowed = BTreeMap::new();
    for (nth, partition) in all {
        let name = told.spelling(&partition.key);
        let in_table = told.table_has(&partition.key);
        let position = match names.find(name) {
            Some(position) => position,
            None if !partition.makes_column && in_table != Some(true) => continue,
            None if in_table == Some(false) => {
                let problem = format!(
                    "its folder gives column {}, which the table lacks: add it, or use \
                     --hive-partitioning false",
                    shown(name)
                );
                return Err(Error::input(files[nth].name, problem));
            }
            None => {
                names.insert(name, shared.len());
                shared.push(Shared { name, parts: Vec::new(), folders: Vec::new() });
                shared.len() - 1
            }
        };
        if placed[nth].contains(&position) {
            shadowed.entry(position).or_insert_with(|| partition.shadowed_note());
        } else {
            shared[position].folders.push((nth, partition));
        }
    }
    notes.extend(shadowed.into_values());
    Ok(())
}

impl Shared<'_> {
    fn folder_values(&self) -> impl Iterator<Item = &str> {
        self.folders.iter().filter_map(|(_, partition)| partition.value.as_deref())
    }

    /// The field of a column that folders fill, unless some file gives it a type.
    pub(super) fn folder_field(&self, told: &Told) -> Option<Field> {
        let is_untyped = self.parts.iter().all(|(_, column)| column.data_type() == DataType::Null);
        (is_untyped && !self.folders.is_empty()).then(|| {
            let inferred = || paths::partition_type(self.folder_values());
            Field::new(self.name, told.data_type(self.name).cloned().unwrap_or_else(inferred), true)
        })
    }
}

/// The positions that a file's folders fill, each with its one value unless that is NULL.
pub(super) type Constants = Vec<(usize, Option<ArrayRef>)>;

/// Those of each file.
pub(super) fn constants(
    files: &[Source],
    shared: &[Shared],
    schema: &Schema,
    notes: &mut Vec<String>,
) -> Result<Vec<Constants>> {
    let mut constants = vec![Vec::new(); files.len()];
    for (position, (column, field)) in shared.iter().zip(schema.fields()).enumerate() {
        if !column.folders.is_empty() {
            notes.push(paths::folder_note(field, column.folder_values()));
        }
        for &(nth, partition) in &column.folders {
            let refused = |why: String| Error::input(files[nth].name, printable(&why, 400));
            let text = partition.text_for(field.data_type()).map_err(refused)?;
            let value = text.map(|text| paths::constant(&text, field.data_type())).transpose();
            constants[nth].push((position, value.map_err(|error| refused(error.to_string()))?));
        }
    }
    Ok(constants)
}
