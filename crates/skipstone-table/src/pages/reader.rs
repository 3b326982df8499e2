//! Reads chosen rows of a fragment, fetching only the pages that hold them.

use std::sync::{Arc, PoisonError};

use arrow::array::{Array, ArrayRef, new_null_array};
use arrow::datatypes::DataType;
use futures::future::{BoxFuture, try_join_all};
use skipstone_files::paths;
use skipstone_files::without_panic;
use tokio::sync::OnceCell;

use super::fetch::{FetchedChunk, fetch_leaf, readers};
use super::runs::runs_to_decode;
use super::{Coded, ColumnDecoder, ColumnPages, Halves, Selection};
use crate::io::OpenFile;
use crate::{Error, ErrorKind, Io, Result, Snapshot};

/// The pages of one column that hold some rows: read and checked, but not yet decoded.
pub struct Pages {
    column: usize,
    /// `None` if there are no rows, or the file lacks the column.
    fetched: Option<Fetched>,
}

struct Fetched {
    directory: Arc<ColumnPages>,
    leaves: Vec<Vec<FetchedChunk>>,
}

/// Reads one fragment for one query. It does nothing until the first read.
#[derive(Debug)]
pub struct FragmentReader {
    snapshot: Arc<Snapshot>,
    place: usize,
    /// The columns that may be read, ascending.
    columns: Arc<[usize]>,
    io: Io,
    directories: OnceCell<Vec<Option<Arc<ColumnPages>>>>,
    file: OnceCell<OpenFile>,
    column_files: Vec<OnceCell<OpenFile>>,
}

impl FragmentReader {
    /// A reader for the fragment at `place`, and for the table's `columns`, which ascend.
    pub fn new(snapshot: Arc<Snapshot>, place: usize, columns: Arc<[usize]>, io: Io) -> Self {
        let column_files = vec![OnceCell::new(); snapshot.fragments()[place].column_files.len()];
        let directories = OnceCell::new();
        Self { snapshot, place, columns, io, directories, file: OnceCell::new(), column_files }
    }

    /// The values of `column` in `rows`.
    pub async fn read(&self, column: usize, rows: &Selection) -> Result<ArrayRef> {
        self.decode(&self.fetch(column, rows).await?, rows)
    }

    /// Reads the pages of `column` that hold `rows`.
    pub fn fetch<'a>(&'a self, column: usize, rows: &'a Selection) -> BoxFuture<'a, Result<Pages>> {
        Box::pin(async move {
            let snapshot = &self.snapshot;
            let place = self.place;
            let fragment = &snapshot.fragments()[place];
            let id = snapshot.columns.ids[column];
            let column_file = fragment.column_file_with(id);
            if rows.is_empty() || column_file.is_none() && !fragment.has_column(id) {
                return Ok(Pages { column, fetched: None });
            }
            let read = || Box::pin(snapshot.directories(place, &self.columns, &self.io));
            let directories = self.directories.get_or_try_init(read).await?;
            let cell = column_file.map_or(&self.file, |nth| &self.column_files[nth]);
            let file =
                cell.get_or_try_init(|| Box::pin(self.open(column_file, directories))).await?;
            let nth = self
                .columns
                .binary_search(&column)
                .map_err(|_| Error::internal("an unplanned read"))?;
            let lacks = || snapshot.summaries[snapshot.homes[place].0].lacks();
            let directory = directories[nth].as_ref().ok_or_else(lacks)?;
            let mut leaves = fetch_leaves(file, directory, rows).await;
            // A remote file shows only now that it was touched or moved.
            if let Err(error) = &leaves
                && error.kind() == ErrorKind::Damaged
                && fragment.is_adopted()
                && column_file.is_none()
                && let Ok(file) = Box::pin(snapshot.open_again(place, file, &self.io)).await
            {
                leaves = Box::pin(fetch_leaves(&file, directory, rows)).await;
            }
            let leaves = leaves.map_err(|error| self.failed(column, error))?;
            Ok(Pages { column, fetched: Some(Fetched { directory: directory.clone(), leaves }) })
        })
    }

    /// The values in `rows`, which are some of those that `pages` were fetched for.
    pub fn decode(&self, pages: &Pages, rows: &Selection) -> Result<ArrayRef> {
        let data_type = self.snapshot.columns.schema.field(pages.column).data_type();
        let Some(fetched) = pages.fetched.as_ref().filter(|_| !rows.is_empty()) else {
            let id = self.snapshot.columns.ids[pages.column];
            let Some(text) = self.snapshot.fragments()[self.place].constants.get(&id) else {
                return Ok(new_null_array(data_type, rows.len()));
            };
            let value = paths::constant(text, data_type);
            let value = value.map_err(|error| self.failed(pages.column, Error::input(error)))?;
            // Long text in many rows can outgrow an array.
            return paths::repeated(&value, rows.len())
                .map_err(|error| Error::new(ErrorKind::TooLarge, error));
        };
        without_panic(|| fetched.decode(data_type, rows))
            .map_err(|error| self.failed(pages.column, error))
    }

    /// As [`Self::decode`], as dictionary codes, if the pages have those and they are few.
    pub fn codes(&self, pages: &Pages, rows: &Selection) -> Option<Coded> {
        let fetched = pages.fetched.as_ref()?;
        let field = self.snapshot.columns.schema.field(pages.column);
        let decoder = fetched.decoder(field.data_type()).ok()?;
        let flat = decoder.flat.as_ref()?;
        let coded = without_panic(|| Ok(flat.codes(&fetched.leaves[0], rows))).ok()??;
        Some(Coded { entries: decoder.conform(coded.entries).ok()?, ..coded })
    }

    /// As [`Self::decode`], as 64-bit integers, if the column has decimals that are stored so.
    pub fn short_decimals(&self, pages: &Pages, rows: &Selection) -> Option<ArrayRef> {
        let data_type = self.snapshot.columns.schema.field(pages.column).data_type();
        let fetched =
            pages.fetched.as_ref().filter(|_| matches!(data_type, DataType::Decimal128(..)))?;
        let decoder = fetched.decoder(data_type).ok()?;
        let flat = decoder.flat.as_ref().filter(|flat| flat.data_type == *data_type)?;
        without_panic(|| Ok(flat.short(&fetched.leaves[0], rows))).ok()?
    }

    fn failed(&self, column: usize, error: Error) -> Error {
        let name = self.snapshot.columns.schema.field(column).name();
        let fragment = &self.snapshot.fragments()[self.place];
        let file = match fragment.column_file_with(self.snapshot.columns.ids[column]) {
            Some(nth) => self.snapshot.store.name(&fragment.column_files[nth].path),
            None => self.snapshot.files[self.place].name.clone(),
        };
        error.context(format_args!("cannot read column `{name}` of `{file}`"))
    }

    /// Every row, deleted or not, in slices that are small enough to hold.
    pub(crate) fn slices(&self) -> impl Iterator<Item = Selection> + use<> {
        let fragment = &self.snapshot.fragments()[self.place];
        let rows = fragment.rows;
        let step = 1_u32
            << ((32 << 20) / fragment.row_bytes().max(1))
                .clamp(Selection::ALIGNMENT.into(), 1 << 17)
                .ilog2();
        (0..rows).step_by(step as usize).map(move |start| {
            let span = start..rows.min(start.saturating_add(step));
            Selection::new(&[span], &skipstone_mask::RowSet::full())
        })
    }

    /// As [`Self::read`], in several arrays if one cannot hold the values.
    pub(crate) async fn read_in_pieces(
        &self,
        column: usize,
        rows: Selection,
    ) -> Result<Vec<ArrayRef>> {
        let mut halves = Halves::new(rows);
        while let Some(rows) = halves.next() {
            halves.settle(self.read(column, &rows).await)?;
        }
        Ok(halves.finish())
    }

    /// Opens that `column_file`, or else the fragment's first file.
    async fn open(
        &self,
        column_file: Option<usize>,
        directories: &[Option<Arc<ColumnPages>>],
    ) -> Result<OpenFile> {
        let snapshot = &self.snapshot;
        if let Some(nth) = column_file {
            let file = &snapshot.fragments()[self.place].column_files[nth];
            return Arc::new(snapshot.store.file(&file.path, file.size)).open(&self.io).await;
        }
        // Nothing else would show that pages without checksums are not those that were adopted.
        let has_checksums = directories.iter().flatten().all(|pages| pages.has_checksums);
        snapshot.open_file(self.place, !has_checksums, &self.io).await
    }
}

async fn fetch_leaves(
    file: &OpenFile,
    directory: &Arc<ColumnPages>,
    rows: &Selection,
) -> Result<Vec<Vec<FetchedChunk>>> {
    match directory.leaves.len() {
        1 => Ok(vec![fetch_leaf(file, directory, 0, rows).await?]),
        leaves => {
            try_join_all((0..leaves).map(|leaf| fetch_leaf(file, directory, leaf, rows))).await
        }
    }
}

impl Fetched {
    fn decoder(&self, data_type: &DataType) -> Result<Arc<ColumnDecoder>> {
        let mut kept = self.directory.decoder.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(decoder) = kept.as_ref().filter(|decoder| decoder.data_type == *data_type) {
            return Ok(decoder.clone());
        }
        let decoder = without_panic(|| ColumnDecoder::new(&self.directory, data_type))?;
        Ok(kept.insert(Arc::new(decoder)).clone())
    }

    fn decode(&self, data_type: &DataType, rows: &Selection) -> Result<ArrayRef> {
        let decoder = self.decoder(data_type)?;
        if let Some(values) =
            decoder.flat.as_ref().and_then(|flat| flat.decode(&self.leaves[0], rows))
        {
            return decoder.conform(values);
        }
        let (runs, keep) = runs_to_decode(&self.directory, rows);
        let leaves = self.leaves.iter().zip(self.directory.schema().columns());
        let leaves = leaves.map(|(chunks, leaf)| readers(chunks, leaf)).collect::<Result<_>>()?;
        let decoded = decoder.decode(leaves, &runs, keep.len())?.next().transpose()?;
        let mut decoded = (decoded.filter(|decoded| decoded.len() == keep.len()))
            .ok_or_else(|| Error::input("its pages hold fewer rows than was recorded"))?;
        if decoded.len() != rows.len() {
            decoded = arrow::compute::filter(&decoded, &keep)?;
        }
        decoder.conform(decoded)
    }
}
