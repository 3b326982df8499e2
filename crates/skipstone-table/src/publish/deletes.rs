//! A fragment's deleted rows as a file of position deletes.

use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema};

use super::copy::FileWriter;
use super::publication::Publisher;
use super::schema::with_id;
use crate::{Io, Result};

/// The field ids that Iceberg keeps for the two columns.
pub(super) const FILE_PATH_ID: i32 = 2_147_483_546;
const POSITION_ID: i32 = 2_147_483_545;

const BATCH_ROWS: usize = 8192;

impl Publisher<'_> {
    /// Writes those of the fragment at `place`, which readers know as `data`, to `path`. Gives the size.
    pub(super) async fn write_deletes(&self, place: usize, data: &str, path: &str) -> Result<u64> {
        let schema = Arc::new(Schema::new(vec![
            with_id(Field::new("file_path", DataType::Utf8, false), FILE_PATH_ID),
            with_id(Field::new("pos", DataType::Int64, false), POSITION_ID),
        ]));
        let deleted = self.snapshot.deleted(place, &Io::default()).await?;
        let positions = Int64Array::from_iter_values(Vec::from_iter(deleted.iter().map(i64::from)));
        let mut writer = FileWriter::new(self.store, path, schema.clone())?;
        for start in (0..positions.len()).step_by(BATCH_ROWS) {
            let positions = positions.slice(start, BATCH_ROWS.min(positions.len() - start));
            let paths = StringArray::new_repeated(data, positions.len());
            let batch =
                RecordBatch::try_new(schema.clone(), vec![Arc::new(paths), Arc::new(positions)])?;
            writer = writer.write(batch).await?;
        }
        writer.finish().await
    }
}
