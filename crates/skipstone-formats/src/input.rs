//! The two passes: survey the files, then stream their rows.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use skipstone_machine::parallelism;

use crate::columnar::{ipc, parquet};
use crate::csv::{self, Csv};
use crate::error::{Error, Result};
use crate::files::{self, DataFile};
use crate::format::Format;
use crate::json::{self, Json};
use crate::options::ReadOptions;
use crate::pipeline::{BUDGET, Job, Jobs, Ordered};
use crate::progress::{Meter, Progress};
use crate::schema::{self, Column, Source, Told};
use crate::text::{BadLines, Request, Text};
use crate::value::Markers;

/// Opens a file for the second pass, once its turn comes.
pub(crate) type Start = Box<dyn FnOnce(Meter) -> Result<Jobs<RecordBatch>> + Send>;

/// The rows of the files, in file order and row order, as batches of one schema.
///
/// `next` blocks. Threads read a bounded way ahead, and stop when this is dropped. No batch is
/// empty, and nothing follows an error.
pub struct Input {
    schema: SchemaRef,
    notes: Vec<String>,
    /// Each with the columns that its file lacks.
    batches: Ordered<(RecordBatch, Arc<[String]>)>,
    lacking: Arc<[String]>,
    /// Until the last batch has been read.
    request: Option<Arc<Request>>,
}

/// The data files that some paths stand for, and how to read them.
#[derive(Clone)]
pub struct Listing {
    files: Vec<Arc<DataFile>>,
    options: ReadOptions,
    notes: Vec<String>,
}

/// One of the files of a [`Listing`].
#[derive(Debug, Clone, Copy)]
pub struct ListedFile<'a> {
    /// Its real path, which for a file in an archive goes through that. A pipe has none.
    pub origin: Option<&'a Path>,
    /// Where its bytes are.
    pub stored: &'a Path,
}

/// The table that is being appended to.
#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    /// Its columns.
    pub schema: &'a Schema,
    /// Whether they can gain struct fields and wider types.
    pub may_widen: bool,
}

impl Listing {
    /// A folder, a glob or a zip archive stands for its data files in name order, and `-` for
    /// standard input, which is read now.
    pub fn new(paths: &[PathBuf], options: &ReadOptions) -> Result<Self, Error> {
        let mut notes = Vec::new();
        let files = files::list(paths, options, &mut notes)?;
        Ok(Self { files, options: options.clone(), notes })
    }

    /// The files, in order.
    pub fn files(&self) -> impl Iterator<Item = ListedFile<'_>> {
        self.files.iter().map(|it| ListedFile { origin: it.origin.as_deref(), stored: &it.path })
    }

    /// Keeps those of the files that are `wanted`.
    pub fn retain(&mut self, wanted: &[bool]) {
        let mut wanted = wanted.iter();
        self.files.retain(|_| wanted.next() == Some(&true));
    }

    /// Looks through the files and settles one schema. Blocks until every CSV and JSON file has
    /// been read once.
    ///
    /// A column that the `target` has, in any letter case, takes the table's spelling, and CSV and
    /// JSON parse it as the table's type. Columns of Parquet and Arrow files keep their types, and
    /// the table's other columns are not added.
    ///
    /// `on_bytes` is told the bytes done and the bytes in total over both passes, from any thread.
    pub fn open(
        self,
        target: Option<Target>,
        on_bytes: Arc<dyn Fn(u64, u64) + Send + Sync>,
    ) -> Result<Input, Error> {
        let Self { files, options, mut notes } = self;
        let bad_lines =
            options.bad_lines.as_ref().map(|path| BadLines::new(path, &files)).transpose()?;
        let total = files.iter().map(|file| file.size * if file.format.is_text() { 2 } else { 1 });
        let progress = Progress::new(total.sum(), on_bytes);
        let request = Arc::new(Request {
            markers: Markers::new(&options),
            told: Told::new(&options, target),
            options,
            bad_lines,
        });

        let surveys = survey_all(files, &request, &progress)?;
        let sources = surveys.iter().map(|Survey { file, columns, .. }| Source {
            name: &file.name,
            columns,
            partitions: &file.partitions,
        });
        let (schema, mappings) =
            schema::settle(&Vec::from_iter(sources), &request.told, &mut notes)?;

        let mut starts = Vec::new();
        for (survey, mapping) in surveys.into_iter().zip(mappings) {
            let Survey { file, columns, reader, notes: own } = survey;
            notes.extend(own);
            let meter = progress.meter(file.size);
            let lacking: Arc<[String]> = mapping.lacking().map(String::from).collect();
            let start: Start = match reader {
                Reader::Csv(csv) => csv.plan(&columns, mapping, &request, &mut notes)?,
                Reader::Json(json) => json.plan(&columns, mapping, &request, &mut notes)?,
                Reader::Arrow => Box::new(|meter| Ok(ipc::jobs(file, mapping, meter))),
                Reader::Parquet => Box::new(|meter| parquet::jobs(file, mapping, meter)),
            };
            starts.push((start, meter, lacking));
        }
        let failed = |error| -> Jobs<RecordBatch> { Box::new(std::iter::once(Job::failed(error))) };
        let jobs = starts.into_iter().flat_map(move |(start, meter, lacking)| {
            start(meter).unwrap_or_else(failed).map(move |job| job.with(lacking.clone()))
        });
        let batches = Ordered::start(Box::new(jobs), parallelism())?;
        Ok(Input { schema, notes, batches, lacking: Arc::default(), request: Some(request) })
    }
}

impl fmt::Debug for Listing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.files()).finish()
    }
}

/// What the first pass learned of one file.
struct Survey {
    file: Arc<DataFile>,
    columns: Vec<Column>,
    reader: Reader,
    notes: Vec<String>,
}

enum Reader {
    Csv(Csv),
    Json(Json),
    Arrow,
    Parquet,
}

/// Small files are surveyed side by side. A large one takes the whole budget, and spreads its
/// chunks over the cores itself.
fn survey_all(
    files: Vec<Arc<DataFile>>,
    request: &Arc<Request>,
    progress: &Arc<Progress>,
) -> Result<Vec<Survey>> {
    let threads = files.len().min(parallelism());
    let request = Arc::clone(request);
    let progress = Arc::clone(progress);
    let jobs = files.into_iter().map(move |file| {
        let weight =
            if file.format.is_text() { file.size.saturating_mul(8).min(BUDGET as u64) } else { 0 };
        let request = Arc::clone(&request);
        let meter = progress.meter(file.size);
        Job::single(weight as usize, move || survey(file, &request, &meter))
    });
    Ordered::start(Box::new(jobs), threads)?.collect()
}

fn survey(file: Arc<DataFile>, request: &Arc<Request>, meter: &Meter) -> Result<Survey> {
    let mut notes = Vec::new();
    let stored = |schema: SchemaRef| schema.fields().iter().map(Column::stored).collect();
    let (columns, reader) = match file.format {
        Format::Parquet => (stored(parquet::schema(&file)?), Reader::Parquet),
        Format::Arrow => (stored(ipc::schema(&file, &mut notes)?), Reader::Arrow),
        Format::Csv | Format::Tsv => {
            let text = Text::new(&file, &request.options, &mut notes)?;
            let (columns, csv) = csv::survey(text, request, meter, &mut notes)?;
            (columns, Reader::Csv(csv))
        }
        Format::Json => {
            let text = Text::new(&file, &request.options, &mut notes)?;
            let (columns, json) = json::survey(text, request, meter, &mut notes)?;
            (columns, Reader::Json(json))
        }
    };
    Ok(Survey { file, columns, reader, notes })
}

impl Input {
    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// What was detected, such as the NULL marker taken: one sentence each, naming the file.
    /// One on bad lines follows the last batch.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The columns that are NULL in the latest batch because its file lacks them.
    pub fn lacking(&self) -> &[String] {
        &self.lacking
    }
}

impl Iterator for Input {
    type Item = Result<RecordBatch, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let Some(next) = self.batches.next() else {
            self.notes.extend(self.request.take()?.bad_lines.as_ref()?.note());
            return None;
        };
        Some(next.map(|(batch, lacking)| {
            self.lacking = lacking;
            batch
        }))
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Input")
            .field("schema", &self.schema)
            .field("notes", &self.notes)
            .finish_non_exhaustive()
    }
}
