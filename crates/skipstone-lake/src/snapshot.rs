//! One version of a source, in terms that all formats share.

use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{Schema, SchemaRef};
use roaring::RoaringTreemap;
use skipstone_files::{Error, Result};
use skipstone_table::Progress;

use crate::column::{Column, Constants, fields_of};
use crate::file::FileRows;
use crate::place::Place;

/// One version of a Delta or an Iceberg table.
#[derive(Debug, Clone)]
pub struct Snapshot {
    pub(crate) folder: Place,
    /// Which version, in the words of its format.
    pub(crate) version: String,
    pub(crate) columns: Arc<[Column]>,
    /// Oldest first.
    pub(crate) files: Vec<DataFile>,
}

#[derive(Debug, Clone)]
pub(crate) struct DataFile {
    pub(crate) place: Place,
    pub(crate) size: u64,
    /// With the deleted ones, if the source counts them.
    pub(crate) rows: Option<u64>,
    pub(crate) constants: Constants,
    /// The positions of the deleted rows.
    pub(crate) deleted: RoaringTreemap,
}

impl Snapshot {
    /// Its columns.
    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(fields_of(&self.columns)))
    }

    /// Which version it is, and whether it has files elsewhere.
    pub fn notes(&self) -> Vec<String> {
        let folder = self.folder.location();
        let places = self.files.iter().map(|file| file.place.location());
        let mut outside = places.filter(|place| !place.starts_with(&format!("{folder}/")));
        let outside =
            outside.next().map(|it| format!("it has files outside its folder, such as `{it}`"));
        [format!("read {} of `{folder}`", self.version)].into_iter().chain(outside).collect()
    }

    /// Its rows. `progress` hears how many bytes of files are read.
    pub fn rows(self, progress: Progress) -> impl Iterator<Item = Result<RecordBatch>> + Send {
        let total = self.files.iter().fold(0_u64, |sum, file| sum.saturating_add(file.size));
        let mut done = 0_u64;
        self.files.into_iter().flat_map(move |file| {
            progress.report(done, total);
            done = done.saturating_add(file.size);
            live_rows(file, &self.columns)
        })
    }
}

fn live_rows(
    file: DataFile,
    columns: &Arc<[Column]>,
) -> Box<dyn Iterator<Item = Result<RecordBatch>> + Send> {
    let mut batches = match FileRows::open(&file.place, columns, &file.constants) {
        Ok(batches) => batches,
        Err(error) => return Box::new(std::iter::once(Err(error))),
    };
    let mut read = 0;
    let mut expected = file.rows;
    let mut next = move || {
        let Some(batch) = batches.next().transpose()? else {
            return match expected.take().filter(|&rows| rows != read) {
                Some(rows) => Err(Error::input(format_args!(
                    "`{}` has {read} rows, where its table says {rows}",
                    file.place.location()
                ))),
                None => Ok(None),
            };
        };
        let positions = read..read + batch.num_rows() as u64;
        read = positions.end;
        if file.deleted.is_empty() {
            return Ok(Some(batch));
        }
        let are_live = positions.map(|position| !file.deleted.contains(position));
        Ok(Some(filter_record_batch(&batch, &BooleanArray::from_iter(are_live))?))
    };
    Box::new(std::iter::from_fn(move || next().transpose()))
}
