//! Faults that data-skipping systems have had, replayed from the files in `tests/cases`.
//!
//! A case has `columns`, `steps` that change or index the table, and `checks`: a `where` with the
//! `ids` that it matches, or `sql` with its `rows` as text. Every table also has an `id`.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StructArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};
use skipstone::{AdoptOptions, Dataset};
use tempfile::TempDir;

use crate::support::{
    KIND_SETS, append, ids, indexed, optimized, parse, uri, with_ids, write_parquet,
};

const ZONE_ROWS: u32 = 4;

enum Step {
    Append(RecordBatch),
    Index,
    Delete(String),
    Compact,
    AddColumns(Vec<Field>),
}

/// How a case's rows get into its table, and whether its index steps run.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    Seeded,
    Harvested,
    /// With these kinds of secondary index, from each index step on.
    Indexed(&'static [&'static str]),
    Scanned,
    FromFooters,
}

struct Case {
    name: String,
    steps: Vec<Step>,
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

fn fields(columns: &Value) -> Vec<Field> {
    let field = |(name, data_type): (&String, &Value)| {
        Field::new(name, data_type.as_str().unwrap().parse().unwrap(), true)
    };
    columns.as_object().unwrap().iter().map(field).collect()
}

async fn adopt(uri: &str, file: &Path, batch: &RecordBatch, from_footers: bool) {
    let properties = WriterProperties::builder()
        .set_data_page_row_count_limit(ZONE_ROWS as usize)
        .set_write_batch_size(ZONE_ROWS as usize);
    write_parquet(file, batch, properties.build());
    let mut options = AdoptOptions::default();
    (options.zone_rows, options.from_footers) = (NonZeroU32::new(ZONE_ROWS), from_footers);
    skipstone::adopt(&[file.to_str().unwrap()], uri, &options).await.unwrap();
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
        let (mut next_id, mut known) = (0, fields(&case["columns"]));
        let step = |step: &Value| match step.as_object().unwrap().iter().next().unwrap() {
            (kind, cells) if kind == "append" => {
                let columns = known.iter().map(|field| {
                    let cells = cells[field.name()].as_array().unwrap();
                    (field.name().as_str(), column(cells, field.data_type()))
                });
                let batch = with_ids(next_id, columns);
                next_id += batch.num_rows() as i64;
                Step::Append(batch)
            }
            (kind, columns) if kind == "add_column" => {
                known.extend(fields(columns));
                Step::AddColumns(fields(columns))
            }
            (kind, filter) if kind == "delete" => Step::Delete(filter.as_str().unwrap().into()),
            (kind, _) if kind == "compact" => Step::Compact,
            (kind, _) if kind == "index" => Step::Index,
            (kind, _) => panic!("`{kind}` is not a step"),
        };
        Self {
            name: path.file_stem().unwrap().to_str().unwrap().into(),
            steps: case["steps"].as_array().unwrap().iter().map(step).collect(),
            checks: case["checks"].as_array().unwrap().clone(),
        }
    }

    /// Runs the steps in `folder`, and opens the table anew.
    async fn replay(&self, folder: &TempDir, way: Way) -> Dataset {
        let uri = &uri(folder);
        for (nth, step) in self.steps.iter().enumerate() {
            let table = Dataset::open(uri);
            match step {
                Step::Append(batch)
                    if matches!(way, Way::Seeded | Way::Harvested | Way::Indexed(_)) =>
                {
                    append(uri, batch, ZONE_ROWS).await;
                }
                Step::Append(batch) => {
                    let file = folder.path().join(format!("{nth}.parquet"));
                    adopt(uri, &file, batch, way == Way::FromFooters).await;
                }
                // Optimising would replace the zones from footers.
                Step::Index if matches!(way, Way::Seeded | Way::FromFooters) => {}
                Step::Index => {
                    let kinds = if let Way::Indexed(kinds) = way { kinds } else { &[] };
                    indexed(&optimized(&table.await.unwrap()).await, kinds).await;
                }
                Step::Delete(filter) => drop(table.await.unwrap().delete(filter).await.unwrap()),
                Step::Compact => {
                    table.await.unwrap().compact(&Default::default()).await.unwrap();
                }
                Step::AddColumns(new) => {
                    table.await.unwrap().add_columns(new.clone()).await.unwrap();
                }
            }
        }
        Dataset::open(uri).await.unwrap()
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
        let folder = TempDir::new().unwrap();
        let table = case.replay(&folder, Way::Seeded).await;
        case.check(&table, false).await;
        case.check(&table, true).await;
    }
}

#[tokio::test]
async fn harvested_at_each_index_step_and_reopened() {
    for case in cases() {
        let folder = TempDir::new().unwrap();
        case.check(&case.replay(&folder, Way::Harvested).await, true).await;
    }
}

#[tokio::test]
async fn adopted_by_a_scan_and_from_footers() {
    for case in cases() {
        for way in [Way::Scanned, Way::FromFooters] {
            let folder = TempDir::new().unwrap();
            case.check(&case.replay(&folder, way).await, true).await;
        }
    }
}

#[tokio::test]
async fn under_each_kind_of_secondary_index_and_under_all() {
    for case in cases() {
        for kinds in KIND_SETS {
            let folder = TempDir::new().unwrap();
            case.check(&case.replay(&folder, Way::Indexed(kinds)).await, true).await;
        }
    }
}
