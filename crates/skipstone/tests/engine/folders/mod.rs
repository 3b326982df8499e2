//! Folders of files as people have them: globs, Hive keys, and schemas that drift.

mod drift;
mod hive;
mod paths;

use std::num::NonZeroU32;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::DataType;
use parquet::file::properties::WriterProperties;
use skipstone::{AdoptOptions, Dataset, Result, Written};
use tempfile::TempDir;

use crate::support::{Reference, parse, uri, write_parquet};

/// Files, and the place of a table over them.
struct Lake {
    files: TempDir,
    table: TempDir,
    options: AdoptOptions,
}

impl Lake {
    fn new(from_footers: bool) -> Self {
        let mut options = AdoptOptions::default();
        (options.zone_rows, options.from_footers) = (NonZeroU32::new(2), from_footers);
        Self { files: TempDir::new().unwrap(), table: TempDir::new().unwrap(), options }
    }

    fn path(&self, name: &str) -> String {
        self.files.path().join(name).to_str().unwrap().into()
    }

    fn mark(&self, name: &str) {
        let path = self.files.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "{}").unwrap();
    }

    fn put(&self, name: &str, batch: &RecordBatch) {
        self.mark(name);
        let groups = WriterProperties::builder().set_max_row_group_row_count(Some(64));
        write_parquet(self.path(name).as_ref(), batch, groups.build());
    }

    async fn try_adopt(&self, path: &str) -> Result<Written> {
        skipstone::adopt(&[self.path(path)], &uri(&self.table), &self.options).await
    }

    async fn adopt(&self, path: &str) -> Dataset {
        self.try_adopt(path).await.unwrap().dataset
    }

    async fn refuses(&self, path: &str, parts: &[&str]) {
        assert_has(&self.try_adopt(path).await.unwrap_err().to_string(), parts);
    }
}

#[track_caller]
fn assert_has(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in: {message}");
}

/// Values between spaces, where `_` is NULL.
fn column(data_type: &str, cells: &str) -> ArrayRef {
    let cells: Vec<_> = cells.split(' ').map(|cell| (cell != "_").then_some(cell)).collect();
    match data_type.parse().unwrap() {
        DataType::Null => arrow::array::new_null_array(&DataType::Null, cells.len()),
        data_type => parse(&cells, &data_type),
    }
}

/// Asserts that `table` is sound, and answers `queries` as the `expected` rows do.
async fn check(table: &Dataset, expected: &[RecordBatch], queries: &[impl AsRef<str>]) {
    assert_eq!(table.schema().fields(), expected[0].schema().fields());
    let reference = Reference::new(expected);
    for sql in queries.iter().map(AsRef::as_ref).chain(["SELECT * FROM t"]) {
        reference.check_alone(table, sql).await;
    }
    let found = table.verify(&Default::default()).await.unwrap();
    assert!(found.problems.is_empty(), "{found:?}");
}
