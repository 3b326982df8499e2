//! Delta tables. The kernel replays the log, and refuses by name the features that it lacks.

mod engine;
mod schema;

use std::collections::BTreeMap;
use std::sync::Arc;

use delta_kernel::scan::state::ScanFile;
use delta_kernel::{Engine, Snapshot as Log};
use futures::future::BoxFuture;
use object_store::ObjectMeta;
use percent_encoding::percent_decode_str;
use skipstone_files::{Error, Result};
use skipstone_mask::RowSet;
use skipstone_table::source::{
    LogReader, Logged, LoggedFile, PartitionValues, Source, SourceSnapshot, SourceTable,
    SourceVersion, Wanted,
};

use crate::column::{described, schema_of};
use crate::place::{Place, stamp};
use crate::{read_log, row_set};
use engine::Confined;
use schema::Columns;

const FORMAT: &str = "Delta";

#[derive(Clone)]
pub(crate) struct Table {
    folder: Place,
}

impl Source for Table {
    fn snapshot<'a>(
        &'a self,
        wanted: &'a Wanted,
        known: Option<&'a SourceTable>,
    ) -> BoxFuture<'a, Result<SourceSnapshot>> {
        let table = self.clone();
        let number = match wanted {
            Wanted::Version(wanted) => wanted.version.and_then(|it| it.try_into().ok()),
            Wanted::Named | Wanted::Latest => None,
        };
        let known = known.filter(|_| number.is_none()).cloned();
        read_log(FORMAT, self.folder.location(), move || match known {
            Some(known) if table.is_still_at(&known)? => Ok(None),
            _ => table.read(number).map(Some),
        })
    }
}

impl Table {
    pub(crate) fn at(place: &Place) -> Result<Option<Self>> {
        let has_log = place.may_be_folder() && place.join("_delta_log")?.has_files()?;
        Ok(has_log.then(|| Self { folder: place.clone() }))
    }

    fn commit_stamp(&self, version: i128) -> Result<Option<String>> {
        let commit = self.folder.join(&format!("_delta_log/{version:020}.json"))?;
        Ok(commit.head()?.as_ref().map(stamp))
    }

    /// Looking for the next commit would not do, since a checkpoint may stand in for that.
    fn is_still_at(&self, known: &SourceTable) -> Result<bool> {
        let Some(version) = known.version.version else { return Ok(false) };
        let files = self.folder.join("_delta_log")?.files_after(&format!("{version:020}"))?;
        let number = |file: &ObjectMeta| file.location.filename()?.split('.').next()?.parse().ok();
        Ok(files.iter().all(|file| number(file) <= Some(version))
            && files.iter().any(|file| stamp(file) == known.stamp))
    }

    /// The version of that `number`, or else the latest.
    fn read(&self, number: Option<u64>) -> Result<Logged> {
        let engine = Confined::to(&self.folder);
        let mut builder = Log::builder_for(engine::root()?);
        if let Some(number) = number {
            builder = builder.at_version(number);
        }
        let log = builder.build(&engine).map_err(from_kernel)?;
        let columns = Columns::of(&log)?;
        let mut files = list_files(log.clone(), &engine).map_err(from_kernel)?;
        files.sort_by(|a, b| (a.modification_time, &a.path).cmp(&(b.modification_time, &b.path)));
        let version = SourceVersion {
            format: FORMAT.into(),
            location: self.folder.location(),
            version: Some(log.version().into()),
            metadata_file: None,
        };
        let table = SourceTable {
            version,
            table_id: log.table_configuration().metadata().id().into(),
            folder: self.folder.location(),
            stamp: self.commit_stamp(log.version().into())?.unwrap_or_default(),
            columns: described(&columns.all)?,
        };
        Ok(Logged {
            table,
            schema: schema_of(&columns.all),
            files: files.iter().map(|file| self.file(file)).collect::<Result<_>>()?,
            reader: Arc::new(Files { engine, columns, files }),
            notes: Vec::new(),
        })
    }

    /// The log has URIs, which may be relative.
    fn place_of(&self, uri: &str) -> Result<Place> {
        let path = percent_decode_str(uri).decode_utf8().map_err(Error::input)?;
        if uri.starts_with('/') || uri.starts_with("file:/") || uri.contains("://") {
            return self.folder.absolute(&path);
        }
        self.folder.join(&path)
    }

    fn file(&self, file: &ScanFile) -> Result<LoggedFile> {
        let partition = BTreeMap::from_iter(&file.partition_values);
        // The kernel shows which vector a file has in no other way.
        let vector = file.dv_info.has_vector().then(|| format!("{:?}", file.dv_info));
        Ok(LoggedFile {
            location: self.place_of(&file.path)?.location(),
            rows: None,
            description: format!("{} {} {partition:?}", file.size, file.modification_time),
            deletes: vector.unwrap_or_default(),
        })
    }
}

/// Those of one version.
struct Files {
    engine: Confined,
    columns: Columns,
    files: Vec<ScanFile>,
}

impl LogReader for Files {
    fn partition_values(&self, file: usize) -> Result<PartitionValues> {
        self.columns.partition_values(&self.files[file].partition_values)
    }

    fn deleted_rows(&self, files: &[usize]) -> Result<Vec<RowSet>> {
        let root = engine::root_of_vectors()?;
        let read = |&file: &usize| {
            let positions = self.files[file].dv_info.get_row_indexes(&self.engine, &root);
            row_set(&positions.map_err(from_kernel)?.into_iter().flatten().collect())
        };
        files.iter().map(read).collect()
    }
}

fn list_files(log: Arc<Log>, engine: &dyn Engine) -> delta_kernel::KernelResult<Vec<ScanFile>> {
    let scan = log.scan_builder().without_row_transforms().build()?;
    let mut files = Vec::new();
    for part in scan.scan_metadata(engine)? {
        files = part?.visit_scan_files(files, Vec::push)?;
    }
    Ok(files)
}

fn from_kernel(mut error: delta_kernel::KernelError) -> Error {
    while let delta_kernel::KernelError::Backtraced { source, .. } = error {
        error = *source;
    }
    match error {
        delta_kernel::KernelError::ObjectStore(error) => error.into(),
        error => Error::input(error),
    }
}
