//! Faults that data-skipping systems have had, replayed from the files in `tests/cases`.
//!
//! A case has `columns`, `steps` that append rows or index them, and `checks`: a `where` with the
//! `ids` that it matches, or `sql` with its `rows` as text. Every table also has an `id`.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StructArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};
use skipstone::Dataset;
use tempfile::TempDir;

use crate::support::{adopted, append, ids, optimized, parse, uri, with_ids, written};

const ZONE_ROWS: u32 = 4;

struct Case {
    name: String,
    /// The rows of each append, or `None` for a step that indexes.
    steps: Vec<Option<RecordBatch>>,
    checks: Vec<Value>,
}

fn cases() -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let files = std::fs::read_dir(folder).unwrap();
    let cases: Vec<_> = files.map(|file| Case::read(&file.unwrap().path())).collect();
    assert!(!cases.is_empty());
    cases
}

fn column(cells: &[Value], data_type: &DataType) -> ArrayRef {
    let DataType::Struct(fields) = data_type else {
        return parse(&cells.iter().map(Value::as_str).collect::<Vec<_>>(), data_type);
    };
    let children = fields.iter().map(|field| {
        let cells: Vec<_> = cells.iter().map(|cell| cell[field.name()].clone()).collect();
        column(&cells, field.data_type())
    });
    let valid = cells.iter().map(|cell| !cell.is_null()).collect();
    Arc::new(StructArray::new(fields.clone(), children.collect(), Some(valid)))
}

fn as_text(batches: &[RecordBatch]) -> Value {
    let mut rows = Vec::new();
    for batch in batches {
        let text = |column: &ArrayRef| cast(column, &DataType::Utf8).unwrap();
        let columns: Vec<_> = batch.columns().iter().map(text).collect();
        for row in 0..batch.num_rows() {
            let cell = |column: &ArrayRef| json!(column.as_string::<i32>().iter().nth(row));
            rows.push(columns.iter().map(cell).collect());
        }
    }
    Value::Array(rows)
}

impl Case {
    fn read(path: &Path) -> Self {
        let case: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let mut next_id = 0;
        let step = |step: &Value| {
            if step.get("index").is_some() {
                return None;
            }
            let columns = case["columns"].as_object().unwrap().iter();
            let columns = columns.map(|(name, data_type)| {
                let cells = step["append"][name].as_array().unwrap();
                let data_type = data_type.as_str().unwrap().parse().unwrap();
                (name.as_str(), column(cells, &data_type))
            });
            let batch = with_ids(next_id, columns);
            next_id += batch.num_rows() as i64;
            Some(batch)
        };
        Self {
            name: path.file_stem().unwrap().to_str().unwrap().into(),
            steps: case["steps"].as_array().unwrap().iter().map(step).collect(),
            checks: case["checks"].as_array().unwrap().clone(),
        }
    }

    fn batches(&self) -> Vec<RecordBatch> {
        self.steps.iter().flatten().cloned().collect()
    }

    async fn check(&self, table: &Dataset, use_index: bool) {
        for check in &self.checks {
            let sql = match check["where"].as_str() {
                Some(filter) => format!("SELECT id FROM t WHERE {filter}"),
                None => check["sql"].as_str().unwrap().into(),
            };
            let found = table.sql(&sql).use_scalar_index(use_index).to_table().await;
            let found = found.unwrap_or_else(|error| panic!("{}: {sql}: {error}", self.name));
            if let Some(expected) = check.get("ids") {
                let mut found = ids(&found);
                found.sort_unstable();
                assert_eq!(&json!(found), expected, "{}: {sql}", self.name);
            } else {
                assert_eq!(as_text(&found), check["rows"], "{}: {sql}", self.name);
            }
        }
    }
}

#[tokio::test]
async fn with_no_index_and_with_seeds() {
    for case in cases() {
        let table = written(&case.batches(), ZONE_ROWS).await;
        case.check(&table, false).await;
        case.check(&table, true).await;
    }
}

#[tokio::test]
async fn harvested_at_each_index_step_and_reopened() {
    for case in cases() {
        let folder = TempDir::new().unwrap();
        for step in &case.steps {
            match step {
                Some(batch) => append(&uri(&folder), batch, ZONE_ROWS).await,
                None => optimized(&Dataset::open(&uri(&folder)).await.unwrap()).await,
            };
        }
        let reopened = Dataset::open(&uri(&folder)).await.unwrap();
        case.check(&reopened, true).await;
    }
}

#[tokio::test]
async fn adopted_by_a_scan_and_from_footers() {
    let properties = WriterProperties::builder()
        .set_data_page_row_count_limit(ZONE_ROWS as usize)
        .set_write_batch_size(ZONE_ROWS as usize)
        .build();
    for case in cases() {
        for from_footers in [false, true] {
            let table = adopted(&case.batches(), ZONE_ROWS, &properties, from_footers).await;
            case.check(&table, true).await;
        }
    }
}
