use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::ipc::convert::try_schema_from_ipc_buffer;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

/// A table's schema, and the id by which stored files know each column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "StoredColumns", into = "StoredColumns")]
pub(crate) struct Columns {
    pub(crate) schema: SchemaRef,
    pub(crate) ids: Arc<[u32]>,
}

impl Columns {
    pub(crate) fn new(schema: SchemaRef) -> Self {
        Self { ids: (0..schema.fields().len() as u32).collect(), schema }
    }
}

#[derive(Serialize, Deserialize)]
struct StoredColumns {
    /// An Arrow IPC schema message in base 64, as Parquet files hold it.
    arrow_schema: String,
    ids: Arc<[u32]>,
}

impl From<Columns> for StoredColumns {
    fn from(Columns { schema, ids }: Columns) -> Self {
        Self { arrow_schema: parquet::arrow::encode_arrow_schema(&schema), ids }
    }
}

impl TryFrom<StoredColumns> for Columns {
    type Error = Box<dyn std::error::Error>;

    fn try_from(stored: StoredColumns) -> Result<Self, Self::Error> {
        let schema = try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(stored.arrow_schema)?)?;
        if schema.fields().len() != stored.ids.len() {
            return Err("the columns and their ids differ in number".into());
        }
        Ok(Self { schema: Arc::new(schema), ids: stored.ids })
    }
}
