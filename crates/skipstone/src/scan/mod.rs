//! One scan of a table: the search, the plan, and reading planned rows on all cores.

mod address;
mod checks;
mod filtered;
mod join_keys;
mod load;
mod metrics;
mod morsel;
mod output;
mod plan;
mod rows;
mod workers;

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::SchemaRef;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use skipstone_mask::{IndexExprResult, RowAddrMask};
use skipstone_table::{Io, Snapshot, Table};

use crate::expr::{TableExpr, describe};
use crate::filter::{Filter, IndexWalk, Ranking, SearchOutcome};
use crate::keys::KeyFilter;
use crate::pipeline::Context;
use crate::wording::counted;
use crate::{Progress, Result};
pub(crate) use address::{
    ROW_ID, address_name, is_address, mentions_address, whole_fragments, with_address,
};
pub(crate) use filtered::{FilteredMorsel, Form};
use metrics::ScanMetrics;
use morsel::FragmentScan;
pub(crate) use output::{ScanOutput, names_in_table_order};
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

/// A scan before its search.
#[derive(Debug, Clone)]
pub(crate) struct ScanRequest {
    pub(crate) table: Table,
    pub(crate) filter: Filter,
    pub(crate) row_limit: RowLimit,
    /// The first key of a top k that will read it.
    pub(crate) order: Option<(TableExpr, SortOptions)>,
    pub(crate) options: ScanOptions,
    pub(crate) io: Io,
}

#[derive(Debug)]
pub(crate) struct Scan {
    pub(crate) table: Table,
    pub(crate) snapshot: Arc<Snapshot>,
    /// The columns that are read.
    pub(crate) schema: SchemaRef,
    pub(crate) filter: Filter,
    pub(crate) found: SearchOutcome,
    /// As in the request, and an index that gives the rows in that order.
    pub(crate) order: Option<TableExpr>,
    pub(crate) walk: Option<IndexWalk>,
    pub(crate) ranking: Option<Ranking>,
    pub(crate) plan: ReadPlan,
    /// How many rows the plan has.
    pub(crate) candidates: u64,
    pub(crate) row_limit: RowLimit,
    pub(crate) options: ScanOptions,
    pub(crate) metrics: ScanMetrics,
    pub(crate) context: Arc<Context>,
}

/// Some planned rows to read, and what for.
#[derive(Default)]
pub(crate) struct ReadRequest {
    pub(crate) plan: ReadPlan,
    /// The columns that may be read, beside those of the filters.
    pub(crate) columns: Vec<usize>,
    /// Whether each of those is wanted for every matching row.
    pub(crate) reads_all: bool,
    /// On the table's columns.
    pub(crate) filters: Vec<KeyFilter>,
    /// A conjunct that is known to hold for all these rows.
    pub(crate) passed: Option<usize>,
}

impl ScanRequest {
    /// Asks the indexes, for a scan that will read the columns of `schema`.
    pub(crate) async fn search(mut self, schema: SchemaRef, context: Arc<Context>) -> Result<Scan> {
        self.filter.fill_in_subqueries()?;
        let snapshot = self.snapshot().await?;
        if self.asks_indexes() && self.table.store().is_remote() {
            Box::pin(load::read_ahead(&self.table, &snapshot, &self.filter, &schema, &self.io))
                .await?;
        }
        let Self { table, mut filter, row_limit, order, options, io } = self;
        let indexes = snapshot.secondaries();
        let wanted = order.as_ref().filter(|_| options.interval.is_none());
        let walk =
            wanted.and_then(|(key, order)| filter.walk(key, *order, indexes, table.schema()));
        let mut ranking =
            wanted.and_then(|(key, order)| filter.ranking(key, *order, indexes, table.schema()));
        let search = async {
            let schema = table.schema();
            match (&options.interval, &mut ranking) {
                _ if options.ignore_indexes => Ok(filter.unsearched()),
                (Some(interval), _) => Ok(filter.unsearched().with_interval(interval.clone())),
                (None, Some(ranking)) => {
                    Box::pin(filter.search_beside(ranking, schema, &snapshot, &io)).await
                }
                (None, None) => {
                    filter.search(schema, &snapshot, walk.as_ref().map(|it| it.index), &io).await
                }
            }
        };
        let mut found = search.await?;
        let unloaded = table.fragment_count() - snapshot.fragments().len();
        if unloaded > 0 {
            found = load::confined(found, &snapshot);
        }
        let upper = found.interval.upper();
        let live = IndexExprResult::exact(snapshot.live_rows(upper, &io).await?);
        let plan = ReadPlan::new(shapes(&snapshot, upper, &context), &(&found.interval & &live));
        let candidates = plan.candidates();
        let metrics = ScanMetrics::new(io);
        if unloaded > 0 {
            let fragments = counted(unloaded as u64, "fragment");
            metrics.note(format!("the roll-ups of their segments ruled out {fragments} unread"));
        }
        if !options.ignore_indexes && candidates - plan.certain() >= ROWS_WORTH_A_PROOF {
            let rows = upper & live.upper();
            for conjunct in &mut filter.conjuncts {
                let dropped =
                    conjunct.drop_needless_checks(table.schema(), &snapshot, &rows, &metrics.io);
                for call in dropped.await? {
                    metrics
                        .note(format!("{} cannot overflow, so it is not checked", describe(&call)));
                }
            }
        }
        Ok(Scan {
            table,
            snapshot,
            schema,
            filter,
            found,
            order: order.map(|(key, _)| key),
            walk,
            ranking,
            plan,
            candidates,
            row_limit,
            options,
            metrics,
            context,
        })
    }
}

impl Scan {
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
        let workers = workers::workers(self, &request.plan, || request.plan.is_small());
        let jobs = stream::iter(self.jobs(request, then));
        let context = self.context.clone();
        let results = match workers {
            0 => jobs.then(|job| job).boxed(),
            _ => jobs.map(move |job| context.spawn(job)).buffered(2 * workers).boxed(),
        };
        results.map_ok(|results| stream::iter(results).map(Ok)).try_flatten().boxed()
    }

    /// For each morsel of `request`, the work of rechecking it and of `then`.
    fn jobs<T, F, Then>(
        self: &Arc<Self>,
        request: ReadRequest,
        then: Then,
    ) -> impl Iterator<Item = BoxFuture<'static, Result<Vec<T>>>> + use<T, F, Then>
    where
        T: Send + 'static,
        F: Future<Output = Result<Vec<T>>> + Send + 'static,
        Then: Fn(FilteredMorsel) -> F + Send + Sync + 'static,
    {
        let then = Arc::new(then);
        FragmentScan::morsels(self.clone(), request).map(move |morsel| {
            let then = then.clone();
            async move {
                let mut results = Vec::new();
                for filtered in morsel.filter().await? {
                    results.extend(then(filtered).await?);
                }
                Ok(results)
            }
            .boxed()
        })
    }

    /// How many rows a search that goes in rounds should take at least in its first.
    pub(crate) fn spare_rows(&self) -> u64 {
        workers::spare_rows(&self.snapshot, &self.plan)
    }

    /// The part of the memory limit that is one in `parts`.
    pub(crate) fn memory_share(&self, parts: u64) -> u64 {
        self.context.budget.limit as u64 / parts
    }

    /// How many of the table's rows `mask` selects.
    pub(crate) fn count(&self, mask: &RowAddrMask) -> u64 {
        let fragments = shapes(&self.snapshot, mask, &self.context).into_iter();
        fragments.map(|shape| mask.rows_in(shape.id, shape.rows).len()).sum()
    }
}

/// The fragments in which `mask` may select rows, in table order.
fn shapes(snapshot: &Snapshot, mask: &RowAddrMask, context: &Context) -> Vec<FragmentShape> {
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
            morsel_bytes: MORSEL_BYTES.min(context.budget.limit as u64 / 32),
        }
    };
    places.into_iter().map(shape).collect()
}
