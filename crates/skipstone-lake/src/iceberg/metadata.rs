//! The parts of a metadata file that decide the rows.

use std::collections::HashMap;
use std::io::Read;

use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use skipstone_files::{Error, Result};

use super::schema::{MappedField, Schema};
use crate::place::{MOST_BYTES, Place};
use crate::unsupported;

const LAST_FORMAT_VERSION: u32 = 3;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Metadata {
    format_version: u32,
    pub(super) location: String,
    /// Version 1 may lack it.
    table_uuid: Option<String>,
    #[serde(default)]
    pub(super) last_updated_ms: i64,
    #[serde(default)]
    pub(super) last_sequence_number: i64,
    #[serde(default)]
    schemas: Vec<Schema>,
    current_schema_id: Option<i32>,
    #[serde(default)]
    partition_specs: Vec<Spec>,
    /// Version 1 may have only these two.
    schema: Option<Schema>,
    partition_spec: Option<Vec<PartitionField>>,
    #[serde(default)]
    properties: HashMap<String, String>,
    /// Absent or -1 in a table that has none yet. Some writers' ids are unsigned.
    current_snapshot_id: Option<i128>,
    snapshots: Option<Vec<Snapshot>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Spec {
    spec_id: i32,
    fields: Vec<PartitionField>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct PartitionField {
    /// Absent for a transform of several columns.
    pub(super) source_id: Option<i32>,
    pub(super) transform: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Snapshot {
    pub(super) snapshot_id: i128,
    pub(super) manifest_list: Option<String>,
    /// Version 1 may have these in place of a list.
    pub(super) manifests: Option<Vec<String>>,
    /// Present if the list is encrypted.
    key_id: Option<String>,
}

impl Metadata {
    pub(super) fn read(place: &Place) -> Result<Self> {
        let name = place.location();
        let wrong = |error: &dyn std::fmt::Display| Error::input(format_args!("`{name}`: {error}"));
        let mut bytes = place.read()?;
        if name.ends_with(".gz") || name.ends_with(".gz.metadata.json") {
            let mut plain = Vec::new();
            let mut reader = MultiGzDecoder::new(&*bytes).take(MOST_BYTES + 1);
            if reader.read_to_end(&mut plain).map_err(|it| wrong(&it))? as u64 > MOST_BYTES {
                return Err(place.too_large());
            }
            bytes = plain.into();
        }
        let metadata: Self = serde_json::from_slice(&bytes).map_err(|it| wrong(&it))?;
        match metadata.format_version {
            1..=LAST_FORMAT_VERSION => Ok(metadata),
            other => Err(unsupported(format_args!("it is in format version {other}"))),
        }
    }

    pub(super) fn table_id(&self) -> &str {
        self.table_uuid.as_ref().unwrap_or(&self.location)
    }

    pub(super) fn current_schema(&self) -> Result<&Schema> {
        let current = self.schemas.iter().find(|it| it.schema_id == self.current_schema_id);
        current.or(self.schema.as_ref()).ok_or_else(|| Error::input("it lacks its current schema"))
    }

    /// The current one, and then the others from the latest on.
    pub(super) fn all_schemas(&self) -> impl Iterator<Item = &Schema> {
        self.current_schema().ok().into_iter().chain(self.schemas.iter().rev())
    }

    pub(super) fn name_mapping(&self) -> Result<Vec<MappedField>> {
        let text = self.properties.get("schema.name-mapping.default").map_or("[]", String::as_str);
        serde_json::from_str(text).map_err(|it| Error::input(it).context("its name mapping"))
    }

    pub(super) fn spec(&self, id: i32) -> Result<&[PartitionField]> {
        let listed = self.partition_specs.iter().find(|spec| spec.spec_id == id);
        let fields = listed.map(|spec| &spec.fields).or(self.partition_spec.as_ref());
        let lacking = || Error::input(format_args!("it lacks partition spec {id}"));
        fields.map(Vec::as_slice).ok_or_else(lacking)
    }

    pub(super) fn current_snapshot(&self) -> Result<Option<&Snapshot>> {
        let Some(id) = self.current_snapshot_id.filter(|&id| id != -1) else { return Ok(None) };
        match self.snapshots.iter().flatten().find(|snapshot| snapshot.snapshot_id == id) {
            Some(Snapshot { key_id: Some(_), .. }) => Err(unsupported("it is encrypted")),
            Some(snapshot) => Ok(Some(snapshot)),
            None => Err(Error::input(format_args!("it lacks its current snapshot, {id}"))),
        }
    }
}
