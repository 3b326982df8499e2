//! Arrow IPC, in its file form and its stream form.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ipc::reader::{FileReader, StreamReader};

use super::batch_rows;
use crate::error::{Error, Result, contained};
use crate::files::DataFile;
use crate::pipeline::{BUDGET, Emit, Job, Jobs};
use crate::progress::{Meter, Metered};
use crate::schema::Mapping;

/// In the metadata of a stream's schema, this key promises that the stream ends with its marker.
/// Other writers may leave that out.
pub const END_MARKER_KEY: &str = "skipstone.ends_with_marker";

const END_MARKER: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];

pub(crate) fn schema(file: &DataFile, notes: &mut Vec<String>) -> Result<SchemaRef> {
    let reader = contained(&file.name, || Reader::new(file, None))?;
    if matches!(reader, Reader::Stream(_)) && !has_end_marker(file)? {
        notes.push(format!(
            "{}: the stream has no end marker, so it cannot show that it is whole",
            file.name
        ));
    }
    Ok(reader.schema())
}

fn has_end_marker(file: &DataFile) -> Result<bool> {
    let mut bytes = file.open()?;
    let mut end = [0; END_MARKER.len()];
    let read = bytes.seek(SeekFrom::End(-8)).and_then(|_| bytes.read_exact(&mut end));
    read.map_err(|error| Error::io(&file.name, &error))?;
    Ok(end == END_MARKER)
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
    let mut reader = Reader::new(file, Some(meter.clone()))?;
    while let Some(batch) = reader.next(file)? {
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

type Bytes = BufReader<Metered<File>>;

enum Reader {
    File(FileReader<Bytes>),
    Stream(StreamReader<Bytes>),
}

impl Reader {
    fn new(file: &DataFile, meter: Option<Meter>) -> Result<Self> {
        let mut bytes = file.open()?;
        let mut start = [0];
        let peeked = bytes.read_exact(&mut start).and_then(|()| bytes.rewind());
        peeked.map_err(|error| Error::io(&file.name, &error))?;
        let bytes = BufReader::new(Metered(bytes, meter));
        let reader = match &start {
            b"A" => FileReader::try_new(bytes, None).map(Self::File),
            _ => StreamReader::try_new(bytes, None).map(Self::Stream),
        };
        reader.map_err(|error| damaged(file, &error))
    }

    fn schema(&self) -> SchemaRef {
        match self {
            Self::File(reader) => reader.schema(),
            Self::Stream(reader) => reader.schema(),
        }
    }

    fn next(&mut self, file: &DataFile) -> Result<Option<RecordBatch>> {
        let failed = |error| damaged(file, &error);
        let stream = match self {
            Self::File(reader) => return reader.next().transpose().map_err(failed),
            Self::Stream(stream) => stream,
        };
        let position = |stream: &mut StreamReader<Bytes>| {
            stream.get_mut().stream_position().map_err(|error| Error::io(&file.name, &error))
        };
        let start = position(stream)?;
        if let Some(batch) = stream.next().transpose().map_err(failed)? {
            return Ok(Some(batch));
        }
        // The library ends at a marker, and also wherever the bytes run out between messages.
        if position(stream)? < file.size {
            return Err(Error::input(
                &file.name,
                "more bytes follow the end of its stream; load each stream apart",
            ));
        }
        let is_whole = if start == file.size {
            !stream.schema().metadata().contains_key(END_MARKER_KEY)
        } else {
            has_end_marker(file)?
        };
        if is_whole {
            Ok(None)
        } else {
            Err(super::damaged(file, "the stream stops before its end"))
        }
    }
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
