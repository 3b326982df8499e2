//! The two passes: survey the files, then stream their rows.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};

use crate::columnar::{ipc, parquet};
use crate::error::{Error, Result};
use crate::format::Format;
use crate::options::ReadOptions;
use crate::pipeline::{CORES, Job, Jobs, Ordered};
use crate::progress::Progress;
use crate::{files, schema};

/// The rows of the files, in order.
pub struct Input {
    schema: SchemaRef,
    notes: Vec<String>,
    batches: Ordered<RecordBatch>,
}

/// Looks through the files and settles one schema.
pub fn open(
    paths: &[PathBuf],
    options: &ReadOptions,
    _target: Option<&Schema>,
    on_bytes: Arc<dyn Fn(u64, u64) + Send + Sync>,
) -> Result<Input, Error> {
    let mut notes = Vec::new();
    let files = files::list(paths, options, &mut notes)?;
    let progress = Progress::new(files.iter().map(|file| file.size).sum(), on_bytes);
    let schemas = files
        .iter()
        .map(|file| match file.format {
            Format::Parquet => parquet::schema(file),
            Format::Arrow => ipc::schema(file),
            _ => Err(Error::input(
                &file.name,
                "only Parquet and Arrow files can be read",
            )),
        })
        .collect::<Result<Vec<_>>>()?;
    let (schema, mappings) = schema::settle(&files, &schemas)?;
    let jobs =
        files
            .into_iter()
            .zip(mappings)
            .flat_map(move |(file, mapping)| -> Jobs<RecordBatch> {
                let meter = progress.meter(file.size);
                match file.format {
                    Format::Arrow => ipc::jobs(file, mapping, meter),
                    _ => parquet::jobs(file, mapping, meter)
                        .unwrap_or_else(|error| Box::new(std::iter::once(Job::failed(error)))),
                }
            });
    Ok(Input {
        schema,
        notes,
        batches: Ordered::start(Box::new(jobs), *CORES)?,
    })
}

impl Input {
    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// What was detected, one sentence each, naming the file.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

impl Iterator for Input {
    type Item = Result<RecordBatch, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.batches.next()
    }
}
