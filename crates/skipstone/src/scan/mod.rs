//! One scan of a table: search, plan, and read on all cores, in table order.

mod morsel;
mod plan;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use skipstone_mask::{IndexExprResult, RowAddrMask};
use skipstone_table::{Catalog, FragmentReader, Io, Table, parallelism, spawn};

use crate::filter::{Filter, Found};
use crate::sql::ROW_ADDRESS;
use crate::{Counters, Error, ErrorKind, Progress, Result};
use morsel::{FragmentScan, Morsel};
use plan::{FragmentShape, ReadPlan};

/// The most rows in a batch of no column. DataFusion may make an array of that length for it.
const COUNT_ROWS: u64 = 64 << 10;

/// What a query asks of each of its scans.
#[derive(Debug, Clone, Default)]
pub(crate) struct ScanOptions {
    pub(crate) ignore_indexes: bool,
    /// The result of a search that was made before, to use in place of another.
    pub(crate) interval: Option<IndexExprResult>,
    /// What `now()` gives, if not the time at which the query starts.
    pub(crate) now: Option<chrono::DateTime<chrono::Utc>>,
    pub(crate) progress: Progress,
}

#[derive(Debug)]
pub(crate) struct Scan {
    catalog: Arc<Catalog>,
    pub(crate) table_rows: u64,
    /// The place after the last column, where addresses are.
    address_column: usize,
    /// The table's columns to return, and their schema.
    columns: Vec<usize>,
    pub(crate) schema: SchemaRef,
    pub(crate) filter: Filter,
    pub(crate) found: Found,
    pub(crate) plan: ReadPlan,
    progress: Progress,
    work: Work,
}

/// What a scan has done so far.
#[derive(Debug, Default)]
struct Work {
    io: Io,
    /// A recursive query runs one scan many times.
    runs: AtomicU64,
    certain: AtomicU64,
    rechecked: AtomicU64,
}

impl Scan {
    /// `schema` is the table's, or that [`with_address`].
    pub(crate) async fn plan(
        table: &Table,
        schema: &Schema,
        columns: Vec<usize>,
        filter: Filter,
        limit: Option<usize>,
        options: &ScanOptions,
    ) -> Result<Self> {
        let work = Work::default();
        let catalog = table.catalog(&work.io).await?;
        catalog.check_adopted_files().await?;
        let found = match &options.interval {
            _ if options.ignore_indexes => filter.unsearched(),
            Some(interval) => Found { interval: interval.clone(), ..filter.unsearched() },
            None => filter.search(table.schema(), &catalog, &work.io).await?,
        };
        let plan = ReadPlan::new(shapes(&catalog, found.interval.upper()), &found.interval, limit);
        let (schema, progress) = (Arc::new(schema.project(&columns)?), options.progress.clone());
        Ok(Self {
            catalog,
            table_rows: table.rows(),
            address_column: table.schema().fields().len(),
            columns,
            schema,
            filter,
            found,
            plan,
            progress,
            work,
        })
    }

    /// The matching rows. Dropping the stream stops the work.
    pub(crate) fn run(self: Arc<Self>) -> BoxStream<'static, Result<RecordBatch>> {
        self.work.runs.fetch_add(1, Relaxed);
        let counted = self.columns.is_empty().then(|| self.clone().count_certain());
        let mut morsels = self.morsels().peekable();
        let batches = match (morsels.next(), morsels.peek()) {
            // Handing a lone morsel to another thread would only add delay.
            (only, None) => stream::iter(only).then(Morsel::read).boxed(),
            (first, Some(_)) => {
                let reads = stream::iter(first.into_iter().chain(morsels));
                reads.map(|morsel| spawn(morsel.read())).buffered(2 * parallelism()).boxed()
            }
        };
        let batches = batches.map_ok(|batches| stream::iter(batches).map(Ok)).try_flatten();
        stream::iter(counted.into_iter().flatten()).chain(batches).boxed()
    }

    /// With no column to return, certain rows are only a number.
    fn count_certain(self: Arc<Self>) -> impl Iterator<Item = Result<RecordBatch>> {
        let certain: u64 = self.plan.0.iter().map(|fragment| fragment.certain.len()).sum();
        (0..certain).step_by(COUNT_ROWS as usize).map(move |given| {
            let rows = COUNT_ROWS.min(certain - given);
            self.work.certain.fetch_add(rows, Relaxed);
            self.batch(Vec::new(), rows as usize)
        })
    }

    fn morsels(self: Arc<Self>) -> impl Iterator<Item = Morsel> {
        let filtered = self.filter.conjuncts.iter().flat_map(|conjunct| &conjunct.columns);
        let mut columns: Vec<_> = self.columns.iter().chain(filtered).copied().collect();
        columns.sort_unstable();
        columns.dedup();
        columns.retain(|&column| column != self.address_column);
        let (columns, total): (Arc<[_]>, _) = (columns.into(), self.plan.candidates());
        (0..self.plan.0.len()).flat_map(move |nth| {
            let plan = &self.plan.0[nth];
            let FragmentShape { place, id, rows, .. } = plan.shape;
            let candidates = match self.columns.is_empty() {
                true => &plan.candidates - &plan.certain,
                false => plan.candidates.clone(),
            };
            let spans = plan::morsels(plan.shape, candidates.clone());
            let fragment = Arc::new(FragmentScan {
                scan: self.clone(),
                id,
                reader: FragmentReader::new(
                    self.catalog.clone(),
                    place,
                    columns.clone(),
                    self.work.io.clone(),
                ),
                candidates,
                certain: plan.certain.clone(),
                passes: self.found.certain.iter().map(|mask| mask.rows_in(id, rows)).collect(),
                total,
            });
            spans.map(move |spans| Morsel { fragment: fragment.clone(), spans: spans.into() })
        })
    }

    fn batch(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
    }

    /// How many of the table's rows `mask` selects.
    pub(crate) fn count(&self, mask: &RowAddrMask) -> u64 {
        let fragments = shapes(&self.catalog, mask).into_iter();
        fragments.map(|shape| mask.rows_in(shape.id, shape.rows).len()).sum()
    }

    pub(crate) fn add_to(&self, counters: &mut Counters) {
        let (work, io) = (&self.work, self.work.io.counts());
        let live = self.table_rows * work.runs.load(Relaxed).max(1);
        let (certain, rechecked) = (work.certain.load(Relaxed), work.rechecked.load(Relaxed));
        counters.rows_live += live;
        counters.rows_skipped += live - certain - rechecked;
        counters.rows_certain += certain;
        counters.rows_rechecked += rechecked;
        counters.data_bytes_read += io.data_bytes;
        counters.index_bytes_read += io.index_bytes;
        counters.requests += io.requests;
    }
}

/// `schema` with one more column, for each row's address.
pub(crate) fn with_address(schema: &Schema) -> Result<SchemaRef> {
    if schema.fields().find(ROW_ADDRESS).is_some() {
        let message = format!("the table has a column `{ROW_ADDRESS}` of its own");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let address = Arc::new(Field::new(ROW_ADDRESS, DataType::UInt64, false));
    let fields: Vec<_> = schema.fields().iter().cloned().chain([address]).collect();
    Ok(Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone())))
}

/// The fragments in which `mask` may select rows, in table order.
fn shapes(catalog: &Catalog, mask: &RowAddrMask) -> Vec<FragmentShape> {
    let mut places: Vec<_> = match mask.allow_list() {
        Some(allowed) => allowed.iter().filter_map(|(id, _)| catalog.place(id)).collect(),
        None => (0..catalog.fragments().len()).collect(),
    };
    places.sort_unstable();
    let shape = |place: usize| {
        let fragment = &catalog.fragments()[place];
        FragmentShape {
            place,
            id: fragment.id(),
            rows: fragment.rows(),
            row_bytes: fragment.row_bytes(),
        }
    };
    places.into_iter().map(shape).collect()
}
