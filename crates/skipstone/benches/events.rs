//! The `events` queries on a written table, an adopted one and DataFusion's own Parquet source.
//!
//! `bench/run FOLDER [QUERY...]` makes the data and runs this. With the data in place:
//! `cargo bench -p skipstone --bench events -- FOLDER [QUERY...]`, where FOLDER is absolute.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};
use datafusion::prelude::{ParquetReadOptions, SessionConfig, SessionContext};
use skipstone::{AdoptOptions, Dataset, ReadOptions, WriteOptions};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const QUERIES: &str = include_str!("../../../bench/queries.tsv");
const DEFAULT_QUERIES: usize = 6;

/// A query is repeated for this long, within these counts.
const TIME_PER_QUERY: Duration = Duration::from_secs(3);
const MIN_ROUNDS: usize = 15;
const MAX_ROUNDS: usize = 501;

#[tokio::main]
async fn main() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run() -> Result<()> {
    // Cargo adds `--bench`.
    let mut args = std::env::args().skip(1).filter(|arg| arg != "--bench");
    let folder = args.next().ok_or("usage: events FOLDER [QUERY...]")?;
    let queries = Query::chosen(&args.collect::<Vec<_>>())?;
    let engines = Engines::open(&folder).await?;
    println!(
        "| Query | Rows | Written, ms | Adopted, ms | DataFusion on tuned Parquet, ms \
         | Ratio, written | Ratio, adopted |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    let mut outcomes = Vec::new();
    for query in &queries {
        let outcome = measure(&engines, query).await?;
        let [written, adopted, peer] = outcome.milliseconds;
        let mark = if outcome.peer_is_right { "" } else { " (wrong)" };
        println!(
            "| {} | {} | {written:.2} | {adopted:.2} | {peer:.2}{mark} | {:.2} | {:.2} |",
            query.name,
            outcome.rows,
            peer / written,
            peer / adopted
        );
        outcomes.push(outcome);
    }
    print_means("Geometric mean", &outcomes);
    outcomes.retain(|outcome| outcome.peer_is_right);
    if (1..queries.len()).contains(&outcomes.len()) {
        print_means("Geometric mean where DataFusion is right", &outcomes);
    }
    let cores = std::thread::available_parallelism()?;
    println!("\nMedians on {cores} cores. A ratio is DataFusion's time over Skipstone's.");
    Ok(())
}

fn print_means(label: &str, outcomes: &[Outcome]) {
    let [written, adopted, peer] = [0, 1, 2].map(|engine| {
        let times = outcomes.iter().map(|outcome| outcome.milliseconds[engine]);
        (times.map(f64::ln).sum::<f64>() / outcomes.len() as f64).exp()
    });
    println!(
        "| **{label}** | | {written:.2} | {adopted:.2} | {peer:.2} | **{:.2}** | **{:.2}** |",
        peer / written,
        peer / adopted
    );
}

#[derive(Clone)]
struct Query {
    name: &'static str,
    sql: String,
    /// The query without its LIMIT, if no ORDER BY says which of the rows to return.
    unlimited: Option<String>,
}

impl Query {
    fn parse(line: &'static str) -> Result<Self> {
        let [name, select, filter, tail] = line.split('\t').collect::<Vec<_>>()[..] else {
            return Err(format!("queries.tsv: `{line}` does not have four cells").into());
        };
        let start = format!("SELECT {select} FROM t WHERE {filter}");
        Ok(Self {
            name,
            sql: format!("{start} {tail}"),
            unlimited: tail.starts_with("LIMIT").then_some(start),
        })
    }

    fn chosen(names: &[String]) -> Result<Vec<Self>> {
        let all = QUERIES.lines().skip(1).map(Self::parse);
        if names.is_empty() {
            return all.take(DEFAULT_QUERIES).collect();
        }
        let all = all.collect::<Result<Vec<_>>>()?;
        let find = |name: &String| {
            let found = all.iter().find(|query| query.name == name).cloned();
            found.ok_or_else(|| format!("bench/queries.tsv has no query `{name}`").into())
        };
        names.iter().map(find).collect()
    }
}

#[derive(Clone, Copy, Debug)]
enum Engine {
    Written,
    Adopted,
    DataFusion,
}

const ENGINES: [Engine; 3] = [Engine::Written, Engine::Adopted, Engine::DataFusion];

struct Engines {
    written: Dataset,
    adopted: Dataset,
    datafusion: SessionContext,
}

impl Engines {
    async fn open(folder: &str) -> Result<Self> {
        let [source, tuned, written, adopted] =
            ["source", "tuned", "written", "adopted"].map(|name| format!("{folder}/{name}/"));
        if let Some(missing) = [&source, &tuned].iter().find(|at| !Path::new(at).is_dir()) {
            return Err(format!("`{missing}` does not exist: bench/run makes it").into());
        }
        if !Path::new(&written).exists() {
            let (read, write) = (ReadOptions::default(), WriteOptions::default());
            skipstone::load(&[source.clone().into()], &written, &read, &write).await?;
        }
        if !Path::new(&adopted).exists() {
            skipstone::adopt(&[&source], &adopted, &AdoptOptions::default()).await?;
        }
        let mut config = SessionConfig::new();
        let parquet = &mut config.options_mut().execution.parquet;
        parquet.pushdown_filters = true;
        parquet.reorder_filters = true;
        let datafusion = SessionContext::new_with_config(config);
        datafusion.register_parquet("t", &tuned, ParquetReadOptions::default()).await?;
        Ok(Self {
            written: Dataset::open(&written).await?,
            adopted: Dataset::open(&adopted).await?,
            datafusion,
        })
    }

    /// From the SQL's text to the whole result.
    async fn run(&self, engine: Engine, sql: &str) -> Result<Vec<RecordBatch>> {
        Ok(match engine {
            Engine::Written => self.written.sql(sql).to_table().await?,
            Engine::Adopted => self.adopted.sql(sql).to_table().await?,
            Engine::DataFusion => self.datafusion.sql(sql).await?.collect().await?,
        })
    }

    async fn reference(&self, sql: &str) -> Result<Digest> {
        let query = self.written.sql(sql).use_scalar_index(false);
        Digest::of(&query.to_table().await?)
    }
}

struct Outcome {
    rows: usize,
    peer_is_right: bool,
    /// In the order of [`ENGINES`].
    milliseconds: [f64; 3],
}

async fn measure(engines: &Engines, query: &Query) -> Result<Outcome> {
    // Checking the answers also warms every cache.
    let (rows, peer_is_right) = check(engines, query).await?;
    let mut times = ENGINES.map(|_| Vec::new());
    let began = Instant::now();
    for round in 0..MAX_ROUNDS {
        if round >= MIN_ROUNDS && began.elapsed() >= TIME_PER_QUERY {
            break;
        }
        // Taking turns spreads the machine's noise evenly, and the order rotates.
        for turn in (round..round + ENGINES.len()).map(|turn| turn % ENGINES.len()) {
            let start = Instant::now();
            let result = engines.run(ENGINES[turn], &query.sql).await?;
            times[turn].push(start.elapsed());
            drop(std::hint::black_box(result));
        }
    }
    let milliseconds = times.map(|mut times| {
        times.sort_unstable();
        times[times.len() / 2].as_secs_f64() * 1e3
    });
    Ok(Outcome { rows, peer_is_right, milliseconds })
}

/// The rows of the answer, and whether DataFusion gives it. A wrong answer of ours is an error.
async fn check(engines: &Engines, query: &Query) -> Result<(usize, bool)> {
    let mut allowed = engines.reference(&query.sql).await?;
    let rows = allowed.0.len();
    if let Some(sql) = &query.unlimited {
        allowed = engines.reference(sql).await?;
    }
    let is_right = async |engine| -> Result<bool> {
        let answer = Digest::of(&engines.run(engine, &query.sql).await?)?;
        Ok(answer.0.len() == rows && answer.is_within(&allowed))
    };
    for engine in [Engine::Written, Engine::Adopted] {
        if !is_right(engine).await? {
            let name = query.name;
            return Err(format!("{name}: {engine:?} differs from the run with no index").into());
        }
    }
    Ok((rows, is_right(Engine::DataFusion).await?))
}

/// A hash of each row, sorted, so that neither the rows' order nor their batches matter.
struct Digest(Vec<u64>);

impl Digest {
    fn of(batches: &[RecordBatch]) -> Result<Self> {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let mut hashes = Vec::new();
        for batch in batches {
            let columns = batch.columns().iter().map(plain);
            let columns = columns.collect::<Result<Vec<_>>>()?;
            let types = columns.iter().map(|column| column.data_type().clone());
            // The row format keeps every bit of a float, so a NaN's sign counts.
            let converter = RowConverter::new(types.map(SortField::new).collect())?;
            let rows = converter.convert_columns(&columns)?;
            hashes.extend(rows.iter().map(|row| hasher.hash_one(row.data())));
        }
        hashes.sort_unstable();
        Ok(Self(hashes))
    }

    /// Whether `other` has each of these rows, at least as many times.
    fn is_within(&self, other: &Self) -> bool {
        let mut others = other.0.iter();
        self.0.iter().all(|hash| others.any(|other| other == hash))
    }
}

/// Engines hold the same strings in different Arrow types.
fn plain(column: &ArrayRef) -> Result<ArrayRef> {
    match column.data_type() {
        DataType::Dictionary(_, values) => plain(&cast(column, values)?),
        DataType::Utf8View | DataType::LargeUtf8 => Ok(cast(column, &DataType::Utf8)?),
        _ => Ok(column.clone()),
    }
}
