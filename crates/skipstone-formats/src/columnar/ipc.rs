//! Arrow IPC, in its file form and its stream form.

use std::io::{BufReader, Read, Seek};
use std::sync::Arc;

use arrow::array::{Array, RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ipc::reader::{FileReader, StreamReader};

use super::batch_rows;
use crate::error::{Error, Result, contained};
use crate::files::DataFile;
use crate::pipeline::{BUDGET, Emit, Job, Jobs};
use crate::progress::{Meter, Metered};
use crate::schema::Mapping;

pub(crate) fn schema(file: &DataFile) -> Result<SchemaRef> {
    contained(&file.name, || Ok(reader(file, None)?.schema()))
}

/// One job for the file: there is little to decode, and a stream cannot be entered midway.
pub(crate) fn jobs(file: Arc<DataFile>, mapping: Mapping, meter: Meter) -> Jobs<RecordBatch> {
    let weight = file.size.saturating_mul(4).min(BUDGET as u64 / 2) as usize;
    let work = move |emit: Emit<RecordBatch>| {
        contained(&file.name, || read(&file, &mapping, &meter, emit))
    };
    Box::new(std::iter::once(Job::new(weight, work)))
}

fn read(file: &DataFile, mapping: &Mapping, meter: &Meter, emit: Emit<RecordBatch>) -> Result<()> {
    for batch in reader(file, Some(meter.clone()))? {
        let batch = batch.map_err(|error| damaged(file, &error))?;
        // The columns share one allocation, which `get_array_memory_size` would count for each.
        let sizes = batch.columns().iter().map(|column| column.to_data().get_slice_memory_size());
        let step = batch_rows(batch.num_rows(), sizes.flatten().sum(), mapping);
        for start in (0..batch.num_rows()).step_by(step) {
            let part = batch.slice(start, step.min(batch.num_rows() - start));
            if !emit(mapping.assemble(part.columns(), part.num_rows())?) {
                return Ok(());
            }
        }
    }
    meter.finish();
    Ok(())
}

fn reader(file: &DataFile, meter: Option<Meter>) -> Result<Box<dyn RecordBatchReader>> {
    let mut bytes = file.open()?;
    let mut start = [0];
    let peeked = bytes.read_exact(&mut start).and_then(|()| bytes.rewind());
    peeked.map_err(|error| Error::io(&file.name, &error))?;
    let bytes = BufReader::new(Metered(bytes, meter));
    let failed = |error| damaged(file, &error);
    Ok(match &start {
        b"A" => Box::new(FileReader::try_new(bytes, None).map_err(failed)?),
        _ => Box::new(StreamReader::try_new(bytes, None).map_err(failed)?),
    })
}

fn damaged(file: &DataFile, error: &ArrowError) -> Error {
    match error {
        // A damaged footer makes the reader seek to before the start, which is no fault of the disk.
        ArrowError::IoError(_, error) if error.kind() != std::io::ErrorKind::InvalidInput => {
            Error::io(&file.name, error)
        }
        _ => super::damaged(file, error),
    }
}
