//! Delta tables. The kernel replays the log, and refuses by name the features that it lacks.

mod engine;
mod schema;

use std::sync::Arc;

use delta_kernel::scan::state::ScanFile;
use delta_kernel::{Engine, Snapshot as Log};
use percent_encoding::percent_decode_str;
use skipstone_files::{Error, Result};

use crate::place::Place;
use crate::snapshot::DataFile;
use crate::{Snapshot, Source};
use schema::Columns;

pub(crate) struct Table {
    folder: Place,
}

impl Table {
    pub(crate) fn at(place: &Place) -> Result<Option<Self>> {
        let is_folder = !crate::is_metadata_name(&place.location());
        let has_log = is_folder && place.join("_delta_log")?.has_files()?;
        Ok(has_log.then(|| Self { folder: place.clone() }))
    }

    /// The log has URIs, which may be relative.
    fn place_of(&self, uri: &str) -> Result<Place> {
        let path = percent_decode_str(uri).decode_utf8().map_err(Error::input)?;
        if uri.starts_with('/') || uri.starts_with("file:/") || uri.contains("://") {
            return self.folder.absolute(&path);
        }
        self.folder.join(&path)
    }

    fn file(&self, file: &ScanFile, columns: &Columns, engine: &dyn Engine) -> Result<DataFile> {
        let deleted =
            file.dv_info.get_row_indexes(engine, &engine::root()?).map_err(from_kernel)?;
        Ok(DataFile {
            place: self.place_of(&file.path)?,
            size: file.size.try_into().unwrap_or(0),
            rows: None,
            constants: columns.partition_values(&file.partition_values)?,
            deleted: deleted.into_iter().flatten().collect(),
        })
    }
}

impl Source for Table {
    fn format(&self) -> &'static str {
        "Delta"
    }

    fn latest(&self) -> Result<Snapshot> {
        let engine = &engine::Confined::to(&self.folder);
        let log = Log::builder_for(engine::root()?).build(engine).map_err(from_kernel)?;
        let columns = Columns::of(&log)?;
        let mut listed = list_files(log.clone(), engine).map_err(from_kernel)?;
        listed.sort_by(|a, b| (a.modification_time, &a.path).cmp(&(b.modification_time, &b.path)));
        let files = listed.iter().map(|file| self.file(file, &columns, engine));
        Ok(Snapshot {
            folder: self.folder.clone(),
            version: format!("version {}", log.version()),
            files: files.collect::<Result<_>>()?,
            columns: columns.all.into(),
        })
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
