//! One scan of a table: the search, the plan, and reading planned rows on all cores.

mod concurrency;
mod dynamic_filter;
mod filtered;
mod metrics;
mod morsel;
mod plan;
mod rows;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use skipstone_mask::{IndexExprResult, RowAddrMask};
use skipstone_table::{Snapshot, Table};

use crate::expr::describe;
use crate::filter::{Filter, SearchOutcome};
use crate::{Progress, Result};
use concurrency::Concurrency;
pub(crate) use dynamic_filter::DynamicFilter;
pub(crate) use filtered::FilteredMorsel;
use metrics::ScanMetrics;
use morsel::FragmentScan;
use plan::MORSEL_BYTES;
pub(crate) use plan::{FragmentPlan, FragmentShape, ReadPlan};
pub(crate) use rows::RowLimit;
pub(crate) use skipstone_table::Halves;

/// On fewer doubtful rows, checks for overflow cost less than the proof that they are needless.
const ROWS_WORTH_A_PROOF: u64 = 1 << 16;

/// What a query asks of each of its scans.
#[derive(Debug, Clone, Default)]
pub(crate) struct ScanOptions {
    pub(crate) ignore_indexes: bool,
    /// Whether a limit must take rows in table order, and not the certain ones first.
    pub(crate) in_table_order: bool,
    /// The result of a search that was made before, to use in place of another.
    pub(crate) interval: Option<IndexExprResult>,
    /// What `now()` gives, if not the time at which the query starts.
    pub(crate) now: Option<chrono::DateTime<chrono::Utc>>,
    pub(crate) memory_limit: Option<u64>,
    pub(crate) progress: Progress,
}

impl ScanOptions {
    /// The part of the memory limit that is one in `parts`.
    pub(crate) fn memory_share(&self, parts: u64) -> u64 {
        self.memory_limit.unwrap_or(u64::MAX) / parts
    }
}

#[derive(Debug)]
pub(crate) struct Scan {
    pub(crate) table: Table,
    pub(crate) snapshot: Arc<Snapshot>,
    /// The table's columns to return, and their schema. Addresses come after the last column.
    pub(crate) columns: Vec<usize>,
    pub(crate) schema: SchemaRef,
    pub(crate) filter: Filter,
    pub(crate) found: SearchOutcome,
    pub(crate) plan: ReadPlan,
    /// How many rows the plan has.
    pub(crate) candidates: u64,
    pub(crate) row_limit: RowLimit,
    pub(crate) options: ScanOptions,
    pub(crate) metrics: ScanMetrics,
}

/// Some planned rows to read, and what for.
pub(crate) struct ReadRequest {
    pub(crate) plan: ReadPlan,
    /// The columns that may be read, beside those of the filter.
    pub(crate) columns: Vec<usize>,
    /// Whether each of those is wanted for every matching row.
    pub(crate) reads_all: bool,
    pub(crate) dynamic_filter: Option<Arc<DynamicFilter>>,
}

impl Scan {
    /// `schema` is the table's, or that [`with_address`].
    pub(crate) async fn plan(
        table: &Table,
        schema: &Schema,
        columns: Vec<usize>,
        mut filter: Filter,
        row_limit: RowLimit,
        options: &ScanOptions,
    ) -> Result<Self> {
        let metrics = ScanMetrics::default();
        let snapshot = table.snapshot(&metrics.io).await?;
        snapshot.check_adopted_files().await?;
        let found = match &options.interval {
            _ if options.ignore_indexes => filter.unsearched(),
            Some(interval) => filter.unsearched().with_interval(interval.clone()),
            None => {
                let search =
                    filter.search(table.schema(), &snapshot, RowAddrMask::all_rows(), &metrics.io);
                if snapshot.is_remote() {
                    let filters: Vec<_> =
                        filter.conjuncts.iter().flat_map(|one| one.columns.clone()).collect();
                    futures::try_join!(
                        Box::pin(search),
                        Box::pin(snapshot.read_ahead(&filters, &metrics.io))
                    )?
                    .0
                } else {
                    search.await?
                }
            }
        };
        let live =
            IndexExprResult::exact(snapshot.live_rows(found.interval.upper(), &metrics.io).await?);
        let plan = ReadPlan::new(
            shapes(&snapshot, found.interval.upper(), options),
            &(&found.interval & &live),
        );
        if !options.ignore_indexes && plan.candidates() - plan.certain() >= ROWS_WORTH_A_PROOF {
            let rows = found.interval.upper() & live.upper();
            for conjunct in &mut filter.conjuncts {
                let dropped =
                    conjunct.drop_needless_checks(table.schema(), &snapshot, &rows, &metrics.io);
                for call in dropped.await? {
                    metrics
                        .note(format!("{} cannot overflow, so it is not checked", describe(&call)));
                }
            }
        }
        let (table, schema, options) =
            (table.clone(), Arc::new(schema.project(&columns)?), options.clone());
        let candidates = plan.candidates();
        Ok(Self {
            table,
            snapshot,
            columns,
            schema,
            filter,
            found,
            plan,
            candidates,
            row_limit,
            options,
            metrics,
        })
    }

    /// Rechecks the rows of `request` morsel by morsel, and gives what `then` makes of those that
    /// match, in table order. Dropping the stream stops the work.
    pub(crate) fn read<T, F>(
        self: &Arc<Self>,
        request: ReadRequest,
        then: impl Fn(FilteredMorsel) -> F + Send + Sync + 'static,
    ) -> BoxStream<'static, Result<T>>
    where
        T: Send + 'static,
        F: Future<Output = Result<Vec<T>>> + Send + 'static,
    {
        let (concurrency, then) =
            (Concurrency::new(self, &request.plan, || request.plan.is_small()), Arc::new(then));
        let jobs = stream::iter(FragmentScan::morsels(self.clone(), request)).map(move |morsel| {
            let then = then.clone();
            async move {
                let mut results = Vec::new();
                for filtered in morsel.filter().await? {
                    results.extend(then(filtered).await?);
                }
                Ok(results)
            }
        });
        concurrency.run(jobs)
    }

    /// How many rows a search that goes in rounds should take at least in its first.
    pub(crate) fn spare_rows(&self) -> u64 {
        concurrency::spare_rows(&self.snapshot, &self.plan)
    }

    /// How many of the table's rows `mask` selects.
    pub(crate) fn count(&self, mask: &RowAddrMask) -> u64 {
        let fragments = shapes(&self.snapshot, mask, &self.options).into_iter();
        fragments.map(|shape| mask.rows_in(shape.id, shape.rows).len()).sum()
    }
}

/// What the column of addresses is called beside those of `schema`.
pub(crate) fn address_name(schema: &Schema) -> String {
    let mut name = String::from("_rowaddr");
    while schema.fields().find(&name).is_some() {
        name.push('_');
    }
    name
}

/// `schema` with one more column, for each row's address.
pub(crate) fn with_address(schema: &Schema) -> SchemaRef {
    let address = Arc::new(Field::new(address_name(schema), DataType::UInt64, false));
    let fields: Vec<_> = schema.fields().iter().cloned().chain([address]).collect();
    Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()))
}

/// The fragments in which `mask` may select rows, in table order.
fn shapes(snapshot: &Snapshot, mask: &RowAddrMask, options: &ScanOptions) -> Vec<FragmentShape> {
    let mut places: Vec<_> = match mask.allow_list() {
        Some(allowed) => allowed.iter().filter_map(|(id, _)| snapshot.place(id)).collect(),
        None => (0..snapshot.fragments().len()).collect(),
    };
    places.sort_unstable();
    let shape = |place: usize| {
        let fragment = &snapshot.fragments()[place];
        FragmentShape {
            place,
            id: fragment.id(),
            rows: fragment.rows(),
            row_bytes: fragment.row_bytes(),
            morsel_bytes: MORSEL_BYTES.min(options.memory_share(32)),
        }
    };
    places.into_iter().map(shape).collect()
}
