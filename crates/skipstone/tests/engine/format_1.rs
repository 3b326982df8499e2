//! What the first release stored still opens, whole.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::ipc::reader::FileReader;
use serde_json::Value;
use skipstone::{AdoptOptions, CompactOptions, Dataset};
use tempfile::TempDir;

use crate::support::ids;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1");

fn copy(from: &Path, to: &Path, root: &str) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            copy(&entry.path(), &to.join(entry.file_name()), root);
        }
        return;
    }
    let mut bytes = fs::read(from).unwrap();
    if from.extension().is_some_and(|kind| kind == "manifest" || kind == "sources") {
        let text = str::from_utf8(&bytes[9..]).unwrap().replace("/srv/format-1", root);
        bytes = format!("{:08x}\n{text}", crc32fast::hash(text.as_bytes())).into();
    }
    fs::write(to, bytes).unwrap();
    let stamp = UNIX_EPOCH + Duration::from_secs(1_767_225_600);
    File::options().write(true).open(to).unwrap().set_modified(stamp).unwrap();
}

async fn open() -> (Dataset, TempDir) {
    let folder = TempDir::new().unwrap();
    let root = folder.path().canonicalize().unwrap();
    copy(Path::new(STORED), &root, root.to_str().unwrap());
    (Dataset::open(root.join("table").to_str().unwrap()).await.unwrap(), folder)
}

/// Arrays are equal only if their floats have the same bits.
async fn assert_rows(table: &Dataset, answer: &str) {
    let file = File::open(format!("{STORED}/answers/{answer}.arrow")).unwrap();
    let expected: RecordBatch = FileReader::try_new(file, None).unwrap().next().unwrap().unwrap();
    let found = table.sql("SELECT * FROM t ORDER BY id").to_table().await.unwrap();
    assert_eq!(concat_batches(&found[0].schema(), &found).unwrap(), expected);
}

#[tokio::test]
async fn it_has_its_rows_and_its_history() {
    let (table, _folder) = open().await;
    assert_rows(&table, "latest").await;
    assert_rows(&table.checkout("first").await.unwrap(), "first").await;
    let versions = table.versions().await.unwrap();
    let operations: Vec<_> = versions.iter().map(|version| &version.operation).collect();
    assert_eq!(operations, ["create", "update", "append", "restore"]);
    assert_eq!(table.checkout(17).await.unwrap().count_rows(None).await.unwrap(), 112);
    assert_eq!(table.verify(&Default::default()).await.unwrap().problems, [""; 0]);
}

#[tokio::test]
async fn its_indexes_answer() {
    let (table, _folder) = open().await;
    for line in fs::read_to_string(format!("{STORED}/answers/filters.jsonl")).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let filter = case["filter"].as_str().unwrap();
        let query = table.sql(&format!("SELECT id FROM t WHERE {filter} ORDER BY id"));
        assert_eq!(Value::from(ids(&query.to_table().await.unwrap())), case["ids"], "{filter}");
        let report = serde_json::to_value(query.explain().await.unwrap()).unwrap();
        let parts = report["scans"][0]["predicates"].as_array().unwrap();
        let mut answers = parts.iter().flat_map(|part| part["answers"].as_array().unwrap());
        let helped = |one: &Value| one["ruled_out"] != 0 || one["certain"] != 0;
        assert!(answers.any(|one| one["index"] == case["index"] && helped(one)), "{report}");
    }
    let sums = table.sql("SELECT sum(id) FROM t").to_table().await.unwrap();
    assert_eq!(ids(&sums), [19_241]);
}

#[tokio::test]
async fn it_can_be_written_on() {
    let (mut table, _folder) = open().await;
    let refreshed = table.refresh(&Default::default()).await.unwrap();
    assert_eq!([refreshed.added, refreshed.changed, refreshed.dropped].concat(), [""; 0]);
    table = table.sql("INSERT INTO t (id) VALUES (900)").execute().await.unwrap().dataset;
    assert_eq!(table.delete("id = 900").await.unwrap().deleted, 1);
    table.optimize_indices(&Default::default()).await.unwrap();
    table.compact(&Default::default()).await.unwrap();
    assert_rows(&table, "latest").await;
    let mut options = CompactOptions::default();
    options.copy_adopted = true;
    table.compact(&options).await.unwrap();
    table.refresh(&Default::default()).await.unwrap();
    assert_rows(&table, "latest").await;
}

#[tokio::test]
async fn its_adopted_files_are_known_by_content_and_new_ones_need_trust() {
    let (mut table, folder) = open().await;
    let root = folder.path().canonicalize().unwrap();
    fs::rename(
        root.join("lake/day=2026-01-05/a.parquet"),
        root.join("lake/day=2026-01-05/z.parquet"),
    )
    .unwrap();
    assert_eq!(table.refresh(&Default::default()).await.unwrap().moved.len(), 1);
    assert_rows(&table, "latest").await;

    // The refresh has recorded them all, so now even the time may change.
    for name in ["lake/day=2026-01-06/a.parquet", "loose/b.parquet", "loose/c.parquet"] {
        let file = File::options().write(true).open(root.join(name)).unwrap();
        file.set_modified(UNIX_EPOCH).unwrap();
    }
    let refreshed = table.refresh(&Default::default()).await.unwrap();
    assert_eq!([refreshed.added, refreshed.changed, refreshed.dropped].concat(), [""; 0]);
    assert_rows(&table, "latest").await;
    assert_eq!(table.checkout(17).await.unwrap().count_rows(None).await.unwrap(), 112);

    fs::copy(root.join("loose/b.parquet"), root.join("loose/d.parquet")).unwrap();
    let mut options = AdoptOptions::default();
    assert!(table.refresh(&options).await.unwrap_err().to_string().contains("--trust"));
    options.trust = vec![root.join("loose").to_str().unwrap().into()];
    assert_eq!(table.refresh(&options).await.unwrap().added.len(), 1);
}
