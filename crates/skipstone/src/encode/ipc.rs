//! An Arrow IPC stream.

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use arrow::ipc::writer::StreamWriter;
use skipstone_formats::END_MARKER_KEY;

use super::Encode;
use crate::Result;

pub(super) struct Ipc(StreamWriter<Vec<u8>>);

impl Ipc {
    pub(super) fn new(schema: &Schema) -> Result<Self> {
        let mut schema = schema.clone();
        schema.metadata.insert(END_MARKER_KEY.to_owned(), "true".to_owned());
        Ok(Self(StreamWriter::try_new(Vec::new(), &schema)?))
    }
}

impl Encode for Ipc {
    fn encode(&mut self, batch: &RecordBatch) -> Result<Vec<u8>> {
        self.0.write(batch)?;
        Ok(std::mem::take(self.0.get_mut()))
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        Ok(self.0.into_inner()?)
    }

    /// Readers take a stream that stops between two messages for whole.
    fn bytes_to_hold(&self) -> usize {
        1
    }
}
