//! Tables in every state, and the reference to hold them against.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use arrow::array::{
    Array, ArrayRef, AsArray, Int64Array, RecordBatch, RecordBatchIterator, StringArray,
};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Int64Type};
use arrow::row::{RowConverter, SortField};
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::execution::SessionState;
use datafusion::logical_expr::TableSource;
use datafusion::physical_plan::collect;
use datafusion::prelude::SessionConfig;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use skipstone::{AdoptOptions, Counters, Dataset, WriteMode, WriteOptions};
use skipstone_sql::{Binder, Catalog, Parameters, Parsed};
use tempfile::TempDir;
use tokio::sync::OnceCell;

/// A dataset in a folder that lasts as long as it does.
pub struct Fixture {
    pub dataset: Dataset,
    pub folder: TempDir,
}

impl std::ops::Deref for Fixture {
    type Target = Dataset;

    fn deref(&self) -> &Dataset {
        &self.dataset
    }
}

impl Fixture {
    pub fn path(&self) -> std::path::PathBuf {
        self.folder.path().join("table")
    }

    /// The latest version at another path, where nothing of it is cached.
    pub async fn copied(&self) -> Self {
        let folder = TempDir::new().unwrap();
        let mut copy = std::process::Command::new("cp");
        assert!(copy.arg("-r").arg(self.path()).arg(folder.path()).status().unwrap().success());
        Self { dataset: Dataset::open(&uri(&folder)).await.unwrap(), folder }
    }
}

/// The seeds `FROM..TO` in `SKIPSTONE_SEEDS`, or else in `default`.
pub fn seeds(default: &str) -> impl Iterator<Item = u64> {
    let seeds = std::env::var("SKIPSTONE_SEEDS").unwrap_or(default.into());
    let (from, to) = seeds.split_once("..").unwrap();
    from.parse().unwrap()..to.parse().unwrap()
}

/// A table in `folder` or, if `SKIPSTONE_TEST_BUCKET` is a URL, in that bucket.
pub fn uri(folder: &TempDir) -> String {
    if let Ok(bucket) = std::env::var("SKIPSTONE_TEST_BUCKET") {
        return format!("{bucket}/{}/table", folder.path().file_name().unwrap().display());
    }
    folder.path().join("table").to_str().unwrap().into()
}

/// The batch fills its fragment, so that it is not gathered with others.
pub async fn append(uri: &str, batch: &RecordBatch, zone_rows: u32) -> Dataset {
    let mut options = WriteOptions::default();
    options.max_rows_per_file = NonZeroU32::new(batch.num_rows() as u32);
    (options.mode, options.zone_rows) = (WriteMode::CreateOrAppend, NonZeroU32::new(zone_rows));
    let rows = RecordBatchIterator::new([Ok(batch.clone())], batch.schema());
    skipstone::write_dataset(rows, uri, &options).await.unwrap()
}

/// A table with a fragment for each batch.
pub async fn written(batches: &[RecordBatch], zone_rows: u32) -> Fixture {
    let folder = TempDir::new().unwrap();
    for batch in batches {
        append(&uri(&folder), batch, zone_rows).await;
    }
    Fixture { dataset: Dataset::open(&uri(&folder)).await.unwrap(), folder }
}

pub async fn set_fan_out(table: &mut Dataset, fan_out: usize) {
    let values = [("skipstone.fan_out".into(), Some(fan_out.to_string()))].into();
    table.update_config(skipstone::Pairs { values, replaces: false }).await.unwrap();
}

/// A table of small fragments, whose chunks and segments are in trees.
pub async fn in_trees(batches: &[RecordBatch], file_rows: u32, fan_out: usize) -> Fixture {
    let folder = TempDir::new().unwrap();
    let schema = batches[0].schema();
    set_fan_out(&mut append(&uri(&folder), &batches[0].slice(0, 0), 2).await, fan_out).await;
    let mut options = WriteOptions::default();
    options.mode = WriteMode::Append;
    options.max_rows_per_file = NonZeroU32::new(file_rows);
    let rows = RecordBatchIterator::new(Vec::from_iter(batches.iter().cloned().map(Ok)), schema);
    let table = skipstone::write_dataset(rows, &uri(&folder), &options).await.unwrap();
    Fixture { dataset: optimized(&table).await, folder }
}

pub fn write_parquet(path: &Path, batch: &RecordBatch, properties: WriterProperties) {
    let file = std::fs::File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}

/// A table over a file for each batch, written by the Parquet library with `properties`.
pub async fn adopted(
    batches: &[RecordBatch],
    zone_rows: u32,
    properties: &WriterProperties,
    from_footers: bool,
) -> Fixture {
    let folder = TempDir::new().unwrap();
    let files = folder.path().join("files");
    std::fs::create_dir(&files).unwrap();
    for (nth, batch) in batches.iter().enumerate() {
        write_parquet(&files.join(format!("{nth:03}.parquet")), batch, properties.clone());
    }
    let mut options = AdoptOptions::default();
    (options.zone_rows, options.from_footers) = (NonZeroU32::new(zone_rows), from_footers);
    let adopted = skipstone::adopt(&[files.to_str().unwrap()], &uri(&folder), &options).await;
    Fixture { dataset: adopted.unwrap().dataset, folder }
}

/// The same table with its seeds harvested. `table` keeps the version it had.
pub async fn optimized(table: &Dataset) -> Dataset {
    let mut table = table.clone();
    table.optimize_indices(&Default::default()).await.unwrap();
    table
}

/// Each kind of secondary index alone, and then all at once.
pub const KIND_SETS: [&[&str]; 6] = [
    &["btree"],
    &["bitmap"],
    &["bloom"],
    &["ngram"],
    &["label-list"],
    &["btree", "bitmap", "bloom", "ngram", "label-list"],
];

/// The latest version of `table`, with each of `kinds` on every column and field that it fits.
pub async fn indexed(table: &Dataset, kinds: &[&str]) -> Dataset {
    let mut table = table.latest().await.unwrap();
    for column in table.schema().fields().clone().iter() {
        let names = match column.data_type() {
            DataType::Struct(fields) => {
                fields.iter().map(|field| format!("{}.{}", column.name(), field.name())).collect()
            }
            _ => vec![column.name().clone()],
        };
        for (name, kind) in names.iter().flat_map(|name| kinds.iter().map(move |kind| (name, kind)))
        {
            if let Err(error) = table.create_scalar_index(name, kind, &Default::default()).await {
                let error = error.to_string();
                assert!(error.contains("fits: these do") || error.contains("too many"), "{error}");
            }
        }
    }
    table
}

/// The same SQL on rows in memory: no index, and none of our scans or operators.
pub struct Reference {
    table: Arc<MemTable>,
    batches: Vec<RecordBatch>,
    /// The same rows under each of [`KIND_SETS`].
    indexed: OnceCell<Vec<Fixture>>,
}

impl Catalog for Reference {
    fn table(&self, _: &str) -> datafusion::error::Result<Arc<dyn TableSource>> {
        Ok(provider_as_source(self.table.clone()))
    }
}

impl Reference {
    pub fn new(batches: &[RecordBatch]) -> Self {
        // DataFusion's `floor` and `ceil` can panic on a batch of no rows.
        let filled = batches.iter().filter(|batch| batch.num_rows() > 0).cloned().collect();
        let table = Arc::new(MemTable::try_new(batches[0].schema(), vec![filled]).unwrap());
        Self { table, batches: batches.to_vec(), indexed: OnceCell::new() }
    }

    pub async fn run(&self, sql: &str) -> datafusion::error::Result<Vec<RecordBatch>> {
        static STATE: LazyLock<SessionState> = LazyLock::new(|| {
            skipstone_sql::session(SessionConfig::new().with_target_partitions(1)).build()
        });
        let mut state = STATE.clone();
        state.mark_start_execution();
        let statement = Parsed::new(sql)?.statement;
        let plan = Binder::new(&state, self, &Parameters::default()).statement(&statement)?;
        collect(state.create_physical_plan(&plan).await?, state.task_ctx()).await
    }

    fn len(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// Asserts that `table` gives the same rows, in any order. So must a small one under indexes.
    pub async fn check(&self, table: &Dataset, sql: &str) {
        let indexed = if self.len() <= 1000 { self.indexed().await } else { &[] };
        self.check_all(indexed.iter().map(|table| &**table).chain([table]), sql).await;
    }

    pub async fn check_alone(&self, table: &Dataset, sql: &str) {
        self.check_all([table].into_iter(), sql).await;
    }

    /// As [`Self::check`], for the same rows under each kind of index and under all.
    pub async fn check_indexed(&self, sql: &str) {
        self.check_all(self.indexed().await.iter().map(|table| &**table), sql).await;
    }

    async fn check_all(&self, tables: impl Iterator<Item = &Dataset>, sql: &str) {
        let theirs = self.run(sql).await.unwrap();
        for table in tables {
            let ours = table.sql(sql).to_table().await.unwrap();
            assert!(rows(&ours) == rows(&theirs), "{sql}\n{}\n{}", show(&ours), show(&theirs));
        }
    }

    async fn indexed(&self) -> &[Fixture] {
        let build = || async {
            let mut tables = Vec::new();
            for kinds in KIND_SETS {
                let table = written(&self.batches, 3 + self.len() as u32 / 20).await;
                tables.push(Fixture { dataset: indexed(&table, kinds).await, ..table });
            }
            tables
        };
        self.indexed.get_or_init(build).await
    }
}

pub fn show(batches: &[RecordBatch]) -> String {
    arrow::util::pretty::pretty_format_batches(batches).unwrap().to_string()
}

/// Sorted rows as bytes, which tell apart what text does not: NaN payloads and the zeros.
pub fn rows(batches: &[RecordBatch]) -> Vec<Vec<u8>> {
    let mut all = Vec::new();
    for batch in batches {
        let fields =
            batch.columns().iter().map(|column| SortField::new(column.data_type().clone()));
        let rows =
            RowConverter::new(fields.collect()).unwrap().convert_columns(batch.columns()).unwrap();
        all.extend(rows.iter().map(|row| row.as_ref().to_vec()));
    }
    all.sort();
    all
}

/// The first column, as it came.
pub fn ids(batches: &[RecordBatch]) -> Vec<i64> {
    let column =
        |batch: &RecordBatch| batch.column(0).as_primitive::<Int64Type>().values().to_vec();
    batches.iter().flat_map(column).collect()
}

pub async fn work(table: &Dataset, sql: &str) -> Counters {
    let done = *table.sql(sql).analyze().await.unwrap().counters().unwrap();
    assert_eq!(done.rows_live, done.rows_skipped + done.rows_certain + done.rows_rechecked);
    done
}

/// Text as values of `data_type`. `-NaN` has its sign bit set.
pub fn parse(cells: &[Option<&str>], data_type: &DataType) -> ArrayRef {
    let strict = CastOptions { safe: false, ..Default::default() };
    let convert = |array: &dyn Array, to| cast_with_options(array, to, &strict).unwrap();
    let text = StringArray::from(cells.to_vec());
    match data_type {
        DataType::Dictionary(_, values) => convert(&parse(cells, values), data_type),
        DataType::Float16 | DataType::Float32 | DataType::Float64 => {
            let floats = cells.iter().map(|cell| cell.map(|cell| cell.parse::<f64>().unwrap()));
            convert(&floats.collect::<arrow::array::Float64Array>(), data_type)
        }
        DataType::Duration(_) => convert(&convert(&text, &DataType::Int64), data_type),
        DataType::FixedSizeBinary(_) => convert(&convert(&text, &DataType::Binary), data_type),
        _ => convert(&text, data_type),
    }
}

/// A batch of `columns`, all nullable, led by an `id` that counts from `first_id`.
pub fn with_ids<'a>(
    first_id: i64,
    columns: impl IntoIterator<Item = (&'a str, ArrayRef)>,
) -> RecordBatch {
    let columns: Vec<_> = columns.into_iter().collect();
    let ids: ArrayRef =
        Arc::new(Int64Array::from_iter_values((first_id..).take(columns[0].1.len())));
    let columns = [("id", ids)].into_iter().chain(columns);
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, values)| (name, values, true)))
        .unwrap()
}
