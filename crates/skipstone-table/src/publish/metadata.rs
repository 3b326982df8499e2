//! Iceberg's table metadata.

use serde_json::{Value, json};

use super::avro::Content;
use super::layout::{FOLDER, place};
use super::publication::{Publication, Publisher};

/// Iceberg numbers partition fields after this.
const BEFORE_PARTITION_IDS: i32 = 999;

/// The id and the name of the partition field that gives the column `source` a constant.
pub(super) fn partition_field(source: i32) -> (i32, String) {
    (BEFORE_PARTITION_IDS.saturating_add(source), format!("_constant_{source}"))
}

pub(super) fn spec_fields(sources: &[i32]) -> Value {
    let field = |&source: &i32| {
        let (id, name) = partition_field(source);
        json!({ "source-id": source, "field-id": id, "name": name, "transform": "identity" })
    };
    sources.iter().map(field).collect()
}

impl Publisher<'_> {
    pub(super) fn schema_json(&self) -> Value {
        json!({ "type": "struct", "schema-id": self.schema_id, "fields": self.schema.json })
    }

    /// For a version that was committed at `milliseconds`.
    pub(super) fn metadata(&self, publication: &Publication, milliseconds: i64) -> Value {
        let specs = publication.specs.iter().map(|sources| spec_fields(sources));
        let specs =
            specs.enumerate().map(|(id, fields)| json!({ "spec-id": id, "fields": fields }));
        let snapshot = json!({
            "snapshot-id": self.snapshot_id,
            "sequence-number": self.version,
            "timestamp-ms": milliseconds,
            "manifest-list": place(self.store, &publication.manifest_list),
            "summary": summary(publication),
            "schema-id": self.schema_id,
        });
        json!({
            "format-version": 2,
            "table-uuid": publication.table_uuid,
            "location": place(self.store, FOLDER),
            "last-sequence-number": self.version,
            "last-updated-ms": milliseconds,
            "last-column-id": publication.ids.last,
            "schemas": [self.schema_json()],
            "current-schema-id": self.schema_id,
            "partition-specs": Vec::from_iter(specs),
            "default-spec-id": 0,
            "last-partition-id": partition_field(publication.ids.last).0,
            "sort-orders": [{ "order-id": 0, "fields": [] }],
            "default-sort-order-id": 0,
            "properties": {
                "schema.name-mapping.default": self.schema.name_mapping(),
                // The data files are not another engine's to remove.
                "gc.enabled": "false",
            },
            "current-snapshot-id": self.snapshot_id,
            "refs": { "main": { "snapshot-id": self.snapshot_id, "type": "branch" } },
            "snapshots": [snapshot],
            "snapshot-log": [{ "snapshot-id": self.snapshot_id, "timestamp-ms": milliseconds }],
            "metadata-log": [],
        })
    }
}

fn summary(publication: &Publication) -> Value {
    let of = |content| publication.manifests().filter(move |it| it.content == content);
    let files = |content| of(content).map(|it| it.files).sum::<usize>().to_string();
    let rows = |content| of(content).map(|it| it.rows).sum::<u64>().to_string();
    json!({
        "operation": "overwrite",
        "total-data-files": files(Content::Data),
        "total-records": rows(Content::Data),
        "total-delete-files": files(Content::Deletes),
        "total-position-deletes": rows(Content::Deletes),
        "total-equality-deletes": "0",
    })
}
