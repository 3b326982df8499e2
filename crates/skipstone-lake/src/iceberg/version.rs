//! The table as one metadata file has it.

use std::sync::Arc;

use arrow::array::ArrayRef;
use skipstone_files::{Error, Result};
use skipstone_mask::RowSet;
use skipstone_table::source::{
    LogReader, Logged, LoggedFile, PartitionValues, SourceTable, SourceVersion,
};

use super::deletes::Deletes;
use super::file::Constants;
use super::manifest::{self, Content, Entry};
use super::metadata::Metadata;
use super::{schema, value};
use crate::column::{Column, described, schema_of};
use crate::place::{Place, plain_location};
use crate::row_set;

pub(super) struct Version {
    folder: Place,
    pub(super) metadata: Metadata,
    columns: Vec<Column>,
}

impl Version {
    pub(super) fn new(folder: Place, metadata: Metadata) -> Result<Self> {
        let columns = schema::columns(metadata.current_schema()?, &metadata.name_mapping()?)?;
        Ok(Self { folder, metadata, columns })
    }

    /// Reads its manifests.
    pub(super) fn logged(self, version: SourceVersion, stamp: String) -> Result<Logged> {
        let mut entries = manifest::entries(&self)?;
        entries.sort_by(|a, b| (a.sequence, &a.path).cmp(&(b.sequence, &b.path)));
        let (data, deletes): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| entry.content == Content::Data);
        let deletes = Deletes::new(&self, deletes)?;
        let file = |entry: &Entry| {
            let Entry { size, rows, sequence, spec, partition, .. } = entry;
            Ok(LoggedFile {
                location: self.place_of(&entry.path)?.location(),
                rows: Some(*rows),
                description: format!("{size} {rows} {sequence} {spec} {partition:?}"),
                deletes: deletes.digest(&self, entry)?,
            })
        };
        let table = SourceTable {
            version,
            table_id: self.metadata.table_id().into(),
            folder: self.folder.location(),
            stamp,
            columns: described(&self.columns)?,
        };
        Ok(Logged {
            table,
            schema: schema_of(&self.columns),
            files: data.iter().map(file).collect::<Result<_>>()?,
            reader: Arc::new(Files { version: self, data, deletes }),
            notes: Vec::new(),
        })
    }

    /// A table that was moved still names the `location` that it had.
    pub(super) fn place_of(&self, path: &str) -> Result<Place> {
        let location = plain_location(&self.metadata.location);
        let plain = plain_location(path);
        let inside = plain.strip_prefix(location.trim_end_matches('/'));
        match inside.filter(|rest| rest.starts_with('/')) {
            Some(rest) => self.folder.join(rest.trim_start_matches('/')),
            None => self.folder.absolute(path),
        }
    }

    /// Names the partition of `entry`, if it is in one.
    pub(super) fn partition_of(&self, entry: &Entry) -> Result<Option<String>> {
        let is_partitioned =
            self.metadata.spec(entry.spec)?.iter().any(|it| it.transform != "void");
        let values = Vec::from_iter(entry.partition.iter().map(value::widest));
        Ok(is_partitioned.then(|| format!("{} {values:?}", entry.spec)))
    }

    /// The values that the partition of `entry` gives to some of `columns`.
    pub(super) fn constants(&self, entry: &Entry, columns: &[Column]) -> Result<Constants> {
        let values = self.partition_values(entry, columns)?.into_iter();
        Ok(values.map(|(column, value)| (column.key.clone(), value)).collect())
    }

    fn partition_values<'a>(
        &self,
        entry: &Entry,
        columns: &'a [Column],
    ) -> Result<Vec<(&'a Column, ArrayRef)>> {
        let spec = self.metadata.spec(entry.spec)?;
        if spec.len() != entry.partition.len() {
            let path = &entry.path;
            return Err(Error::input(format_args!("`{path}` is in no partition of its spec")));
        }
        let mut values = Vec::new();
        for (field, value) in spec.iter().zip(&entry.partition) {
            let source = field.source_id.filter(|_| field.transform == "identity");
            let path = source.and_then(|id| columns.iter().find_map(|column| column.path_to(id)));
            if let Some(column) = path.and_then(|mut path| path.pop()) {
                values.push((column, value::of_partition(value, &column.field)?));
            }
        }
        Ok(values)
    }
}

/// Those of one version.
struct Files {
    version: Version,
    data: Vec<Entry>,
    deletes: Deletes,
}

impl LogReader for Files {
    fn partition_values(&self, file: usize) -> Result<PartitionValues> {
        let values = self.version.partition_values(&self.data[file], &self.version.columns)?;
        let text =
            |(column, value): (&Column, _)| Ok((column.key.clone(), column.text_of(&value)?));
        values.into_iter().map(text).collect()
    }

    fn deleted_rows(&self, files: &[usize]) -> Result<Vec<RowSet>> {
        let data = Vec::from_iter(files.iter().map(|&file| &self.data[file]));
        self.deletes.positions(&self.version, &data)?.iter().map(row_set).collect()
    }
}
