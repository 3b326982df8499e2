//! Iceberg tables, of the format's versions 1 to 3.

mod deletes;
mod find;
mod manifest;
mod metadata;
mod schema;
mod value;

use std::sync::Arc;

use skipstone_files::{Error, Result};

use crate::column::{Column, Constants};
use crate::place::Place;
use crate::snapshot::DataFile;
use crate::{Snapshot, Source, is_metadata_name};
use manifest::{Content, Entry};
use metadata::Metadata;

pub(crate) struct Table {
    folder: Place,
    /// The one file that was named, or else all in the folder `metadata`.
    metadata: Vec<String>,
    metadata_folder: Place,
}

impl Table {
    pub(crate) fn at(place: &Place) -> Result<Option<Self>> {
        let location = place.location();
        if let Some((_, name)) = location.rsplit_once('/').filter(|it| is_metadata_name(it.1)) {
            let metadata_folder = place.parent()?;
            let folder = metadata_folder.parent()?;
            return Ok(Some(Self { folder, metadata: vec![name.into()], metadata_folder }));
        }
        let metadata_folder = place.join("metadata")?;
        let metadata = metadata_folder.file_names()?;
        let is_table = metadata.iter().any(|name| is_metadata_name(name));
        Ok(is_table.then(|| Self { folder: place.clone(), metadata, metadata_folder }))
    }
}

impl Source for Table {
    fn format(&self) -> &'static str {
        "Iceberg"
    }

    fn latest(&self) -> Result<Snapshot> {
        let name = find::latest(&self.metadata_folder, &self.metadata)?;
        let metadata = Metadata::read(&self.metadata_folder.join(name)?)?;
        let columns = schema::columns(metadata.current_schema()?, &metadata.name_mapping()?)?;
        let version = Version { folder: &self.folder, columns: columns.into(), metadata };

        let mut entries = manifest::entries(&version)?;
        entries.sort_by(|a, b| (a.sequence, &a.path).cmp(&(b.sequence, &b.path)));
        let (data, deletes): (Vec<_>, Vec<_>) =
            entries.iter().partition(|entry| entry.content == Content::Data);
        let mut files = data.iter().map(|it| version.file(it)).collect::<Result<Vec<_>>>()?;
        deletes::apply(&version, &deletes, &data, &mut files)?;
        let version_name = format!("`{name}`");
        Ok(Snapshot {
            folder: self.folder.clone(),
            version: version_name,
            columns: version.columns,
            files,
        })
    }
}

/// The table as one metadata file has it.
struct Version<'a> {
    folder: &'a Place,
    metadata: Metadata,
    columns: Arc<[Column]>,
}

impl Version<'_> {
    /// A table that was moved still names the `location` that it had.
    fn place_of(&self, path: &str) -> Result<Place> {
        let inside = path.strip_prefix(self.metadata.location.trim_end_matches('/'));
        match inside.filter(|rest| rest.starts_with('/')) {
            Some(rest) => self.folder.join(rest.trim_start_matches('/')),
            None => self.folder.absolute(path),
        }
    }

    fn file(&self, entry: &Entry) -> Result<DataFile> {
        Ok(DataFile {
            place: self.place_of(&entry.path)?,
            size: entry.size,
            rows: Some(entry.rows),
            constants: self.constants(entry, &self.columns)?,
            deleted: Default::default(),
        })
    }

    /// The values that the partition of `entry` gives to some of `columns`.
    fn constants(&self, entry: &Entry, columns: &[Column]) -> Result<Constants> {
        let spec = self.metadata.spec(entry.spec)?;
        if spec.len() != entry.partition.len() {
            return Err(Error::input(format_args!(
                "`{}` is in no partition of its spec",
                entry.path
            )));
        }
        let mut constants = Constants::new();
        for (field, value) in spec.iter().zip(&entry.partition) {
            let source = field.source_id.filter(|_| field.transform == "identity");
            let path = source.and_then(|id| columns.iter().find_map(|column| column.path_to(id)));
            if let Some(column) = path.and_then(|mut path| path.pop()) {
                constants.insert(column.number, value::of_partition(value, &column.field)?);
            }
        }
        Ok(constants)
    }
}
