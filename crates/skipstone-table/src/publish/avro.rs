//! Iceberg's manifests and manifest lists. The numbers are the field ids of its specification.

use std::collections::HashMap;

use apache_avro::types::Value as Avro;
use apache_avro::{Codec, Schema, Writer};
use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::bounds::Metrics;
use super::deletes::FILE_PATH_ID;
use super::entry::{Entry, PublishedFile};
use super::metadata::{partition_field, spec_fields};
use super::publication::Publisher;
use super::types;
use crate::{Error, Result};

/// The status of an entry whose file its snapshot has added.
const ADDED: i32 = 1;

/// What a manifest lists. Iceberg has the same numbers for what a file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Content {
    Data = 0,
    Deletes = 1,
}

/// One manifest, as a manifest list has it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct ManifestFile {
    /// Relative to the table, and as readers name it.
    pub(super) path: String,
    pub(super) place: String,
    pub(super) size: usize,
    pub(super) spec: usize,
    pub(super) content: Content,
    /// Of the publication that wrote it. A version is its sequence number.
    pub(super) version: u64,
    pub(super) snapshot_id: i64,
    pub(super) files: usize,
    pub(super) rows: u64,
}

fn required(id: i32, name: &str, of: impl Into<Value>) -> Value {
    json!({ "name": name, "type": of.into(), "field-id": id })
}

fn optional(id: i32, name: &str, of: impl Into<Value>) -> Value {
    json!({ "name": name, "type": ["null", of.into()], "default": null, "field-id": id })
}

fn record(name: &str, fields: Vec<Value>) -> Value {
    json!({ "type": "record", "name": name, "fields": fields })
}

/// A map from field ids, whose keys and values have the ids `key` and the next.
fn by_field(key: i32, values: &str) -> Value {
    let pair = vec![required(key, "key", "int"), required(key + 1, "value", values)];
    let items = record(&format!("k{key}_v{}", key + 1), pair);
    json!({ "type": "array", "logicalType": "map", "items": items })
}

fn entry_schema(partition: Vec<Value>) -> Value {
    let file = vec![
        required(134, "content", "int"),
        required(100, "file_path", "string"),
        required(101, "file_format", "string"),
        required(102, "partition", record("r102", partition)),
        required(103, "record_count", "long"),
        required(104, "file_size_in_bytes", "long"),
        optional(109, "value_counts", by_field(119, "long")),
        optional(110, "null_value_counts", by_field(121, "long")),
        optional(137, "nan_value_counts", by_field(138, "long")),
        optional(125, "lower_bounds", by_field(126, "bytes")),
        optional(128, "upper_bounds", by_field(129, "bytes")),
        optional(143, "referenced_data_file", "string"),
    ];
    let entry = vec![
        required(0, "status", "int"),
        optional(1, "snapshot_id", "long"),
        optional(3, "sequence_number", "long"),
        optional(4, "file_sequence_number", "long"),
        required(2, "data_file", record("r2", file)),
    ];
    record("manifest_entry", entry)
}

fn list_schema() -> Value {
    let fields = vec![
        required(500, "manifest_path", "string"),
        required(501, "manifest_length", "long"),
        required(502, "partition_spec_id", "int"),
        required(517, "content", "int"),
        required(515, "sequence_number", "long"),
        required(516, "min_sequence_number", "long"),
        required(503, "added_snapshot_id", "long"),
        required(504, "added_files_count", "int"),
        required(505, "existing_files_count", "int"),
        required(506, "deleted_files_count", "int"),
        required(512, "added_rows_count", "long"),
        required(513, "existing_rows_count", "long"),
        required(514, "deleted_rows_count", "long"),
    ];
    record("manifest_file", fields)
}

/// The `files` are those of their entries that have this `content`. A `spec` has its number and fields.
pub(super) fn manifest(
    publisher: &Publisher,
    (spec_id, spec): (usize, &[i32]),
    content: Content,
    files: &[(&Entry, &PublishedFile)],
) -> Result<Vec<u8>> {
    let partition = spec.iter().filter_map(|&source| {
        let field = publisher.schema.field(source)?;
        let of = match field.data_type() {
            DataType::Date32 => json!({ "type": "int", "logicalType": "date" }),
            _ => types::name(field).into(),
        };
        let (id, name) = partition_field(source);
        Some(optional(id, &name, of))
    });
    let entry = |&(entry, file): &(&Entry, &PublishedFile)| {
        let constant =
            |(&source, value): (&i32, &Value)| (partition_field(source).1, value.clone());
        let mut data_file = json!({
            "content": content as i32,
            "file_path": file.place,
            "file_format": "PARQUET",
            "partition": Value::Object(entry.constants.iter().map(constant).collect()),
            "record_count": file.rows,
            "file_size_in_bytes": file.size,
        });
        match content {
            Content::Data => add_metrics(&mut data_file, &entry.metrics, file.rows),
            Content::Deletes => add_referenced_file(&mut data_file, &entry.data.place, file.rows),
        }
        json!({
            "status": ADDED,
            "snapshot_id": publisher.snapshot_id,
            "sequence_number": publisher.version,
            "file_sequence_number": publisher.version,
            "data_file": data_file,
        })
    };
    let header = HashMap::from([
        ("schema", publisher.schema_json().to_string()),
        ("schema-id", publisher.schema_id.to_string()),
        ("partition-spec", spec_fields(spec).to_string()),
        ("partition-spec-id", spec_id.to_string()),
        ("content", format!("{content:?}").to_lowercase()),
    ]);
    encode(&entry_schema(partition.collect()), header, files.iter().map(entry))
}

fn add_metrics(file: &mut Value, metrics: &[Metrics], rows: u32) {
    let each = |value: &dyn Fn(&Metrics) -> Option<Value>| -> Value {
        metrics.iter().filter_map(|it| Some(json!({ "key": it.id, "value": value(it)? }))).collect()
    };
    file["value_counts"] = each(&|_| Some(rows.into()));
    file["null_value_counts"] = each(&|it| Some(it.nulls?.into()));
    file["nan_value_counts"] = each(&|it| Some(it.nans?.into()));
    file["lower_bounds"] = each(&|it| Some(it.bounds.clone()?.0.into()));
    file["upper_bounds"] = each(&|it| Some(it.bounds.clone()?.1.into()));
}

/// Readers that lack the field for this go by the bounds of the column of paths.
fn add_referenced_file(file: &mut Value, data: &str, rows: u32) {
    file["referenced_data_file"] = data.into();
    let bounds = Some((data.into(), data.into()));
    add_metrics(file, &[Metrics { id: FILE_PATH_ID, nulls: Some(0), nans: None, bounds }], rows);
}

pub(super) fn manifest_list(publisher: &Publisher, manifests: &[&ManifestFile]) -> Result<Vec<u8>> {
    let listed = |manifest: &&ManifestFile| {
        json!({
            "manifest_path": manifest.place,
            "manifest_length": manifest.size,
            "partition_spec_id": manifest.spec,
            "content": manifest.content as i32,
            "sequence_number": manifest.version,
            "min_sequence_number": manifest.version,
            "added_snapshot_id": manifest.snapshot_id,
            "added_files_count": manifest.files,
            "existing_files_count": 0,
            "deleted_files_count": 0,
            "added_rows_count": manifest.rows,
            "existing_rows_count": 0,
            "deleted_rows_count": 0,
        })
    };
    let header = HashMap::from([
        ("snapshot-id", publisher.snapshot_id.to_string()),
        ("sequence-number", publisher.version.to_string()),
    ]);
    encode(&list_schema(), header, manifests.iter().map(listed))
}

fn encode(
    schema: &Value,
    header: HashMap<&str, String>,
    records: impl Iterator<Item = Value>,
) -> Result<Vec<u8>> {
    let write = || {
        let schema = Schema::parse_str(&schema.to_string())?;
        let mut writer =
            Writer::with_codec(&schema, Vec::new(), Codec::Deflate(Default::default()))?;
        for (key, value) in header.into_iter().chain([("format-version", "2".into())]) {
            writer.add_user_metadata(key.into(), value)?;
        }
        for record in records {
            writer.append_value(Avro::try_from(record)?.resolve(&schema)?)?;
        }
        writer.into_inner()
    };
    write().map_err(Error::internal)
}
