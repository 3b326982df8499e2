//! Manifests as a later release might write them.

use serde_json::{Value, json};
use skipstone::{Dataset, Error, ErrorKind};
use tempfile::TempDir;

use super::{Files, all_ids, no_grace, numbered, numbers, reader};
use crate::support::uri;

/// The name, header and body of the latest manifest.
fn latest(files: &Files) -> (String, Value, Value) {
    let name = files.under("_versions/").remove(0);
    let lines: Vec<_> = str::from_utf8(&files.0[&name]).unwrap().lines().collect();
    (name, lines[1].parse().unwrap(), lines[2].parse().unwrap())
}

impl Files {
    /// Calls `edit` with the header and the body of the latest manifest, and seals them again.
    pub fn edit_latest(&mut self, edit: impl FnOnce(&mut Value, &mut Value, &mut Self)) {
        let (name, mut header, mut body) = latest(self);
        edit(&mut header, &mut body, self);
        let lines = format!("{header}\n{body}\n");
        self.0.insert(name, format!("{:08x}\n{lines}", crc32fast::hash(lines.as_bytes())).into());
    }
}

/// A table of the ids 0 to 3, after `edit` of the header and body of its latest manifest.
async fn edited(edit: impl FnOnce(&mut Value, &mut Value, &mut Files)) -> TempDir {
    let (folder, mut table) = numbered(2, 2).await;
    table.optimize_indices(&Default::default()).await.unwrap();
    let mut files = Files::read(&uri(&folder));
    files.edit_latest(edit);
    files.copy()
}

fn refuses_by_name(error: Error) {
    assert!(
        error.kind() == ErrorKind::Unsupported && error.to_string().contains("`teleport`"),
        "{error}"
    );
}

#[tokio::test]
async fn an_unknown_reader_feature_is_refused_by_name() {
    let folder = edited(|header, body, _| {
        header["reader_features"] = json!(["teleport"]);
        *body = json!("of another shape");
    });
    let folder = folder.await;
    refuses_by_name(Dataset::open(&uri(&folder)).await.unwrap_err());
    assert_eq!(all_ids(&Dataset::open_at(&uri(&folder), 1).await.unwrap()).await, [0, 1]);
}

#[tokio::test]
async fn an_unknown_writer_feature_allows_reads_and_refuses_every_write() {
    let folder = edited(|_, body, _| body["writer_features"] = json!(["teleport"])).await;
    let (before, latest) =
        (Files::read(&uri(&folder)), Dataset::open(&uri(&folder)).await.unwrap());
    assert_eq!(all_ids(&latest).await, [0, 1, 2, 3]);
    refuses_by_name(latest.create_tag("tag").await.unwrap_err());
    for mut table in [latest.checkout(2).await.unwrap(), latest] {
        refuses_by_name(table.insert(reader(numbers(4..5))).await.unwrap_err());
        refuses_by_name(table.sql("INSERT INTO t VALUES (4, 4)").execute().await.unwrap_err());
        refuses_by_name(table.delete("id = 1").await.unwrap_err());
        refuses_by_name(table.drop_columns(&["k"]).await.unwrap_err());
        refuses_by_name(table.compact(&Default::default()).await.unwrap_err());
        refuses_by_name(table.restore().await.unwrap_err());
        refuses_by_name(table.vacuum(&no_grace()).await.unwrap_err());
    }
    assert!(Files::read(&uri(&folder)) == before);
}

#[tokio::test]
async fn an_unknown_index_is_unused_carried_forward_and_never_vacuumed() {
    let mut entry = Value::Null;
    let folder = edited(|_, body, files| {
        // The name is one that a vacuum takes for the table's own.
        let mut segment = body["segments"][0].clone();
        let path = segment["path"].as_str().unwrap().replace(".segment", ".teleport");
        files.0.insert(path.clone(), b"not a segment".into());
        segment["path"] = json!(path);
        entry = json!({"kind": "teleport", "column": 1, "children": [], "segments": [segment], "range": {"far": true}});
        body["indexes"] = json!([entry]);
        body["a_later_field"] = json!(1);
    });
    let folder = folder.await;
    let mut table = Dataset::open(&uri(&folder)).await.unwrap();
    assert_eq!(table.count_rows(Some("k = 10")).await.unwrap(), 1);
    table.insert(reader(numbers(4..6))).await.unwrap();
    table.delete("k = 10").await.unwrap();
    table.rename_columns(&[("k", "tens")]).await.unwrap();
    table.optimize_indices(&Default::default()).await.unwrap();
    assert_eq!(table.repair(&Default::default()).await.unwrap().problems, [""; 0]);
    table.vacuum(&no_grace()).await.unwrap();

    let files = Files::read(&uri(&folder));
    assert_eq!(latest(&files).2["indexes"], json!([entry]));
    assert!(files.0.contains_key(entry["segments"][0]["path"].as_str().unwrap()));
    assert_eq!(all_ids(&table).await, [0, 2, 3, 4, 5]);
}
