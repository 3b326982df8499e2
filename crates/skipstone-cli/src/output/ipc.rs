//! An Arrow IPC stream.

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use arrow::ipc::writer::StreamWriter;

use super::Encode;
use crate::failure::Result;

pub(super) struct Ipc(StreamWriter<Vec<u8>>);

impl Ipc {
    pub(super) fn new(schema: &Schema) -> Result<Self> {
        Ok(Self(StreamWriter::try_new(Vec::new(), schema)?))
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
}
