//! One scan of a table: the search, the plan, and reading planned rows on all cores.

mod morsel;
mod narrowing;
mod pace;
mod plan;
mod rows;
mod sieved;
mod work;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use skipstone_mask::{IndexExprResult, RowAddrMask};
use skipstone_table::{Catalog, Table};

use crate::filter::{Filter, Found, describe};
use crate::{Progress, Result};
use morsel::FragmentScan;
pub(crate) use narrowing::Narrowing;
use pace::Pace;
pub(crate) use plan::{FragmentPlan, FragmentShape, ReadPlan};
pub(crate) use rows::Window;
pub(crate) use sieved::Sieved;
pub(crate) use skipstone_table::Halves;
use work::Work;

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
    pub(crate) progress: Progress,
}

#[derive(Debug)]
pub(crate) struct Scan {
    pub(crate) table: Table,
    pub(crate) catalog: Arc<Catalog>,
    /// The table's columns to return, and their schema. Addresses come after the last column.
    pub(crate) columns: Vec<usize>,
    pub(crate) schema: SchemaRef,
    pub(crate) filter: Filter,
    pub(crate) found: Found,
    pub(crate) plan: ReadPlan,
    /// How many rows the plan has.
    pub(crate) candidates: u64,
    pub(crate) window: Window,
    pub(crate) options: ScanOptions,
    pub(crate) work: Work,
}

/// Some planned rows to read, and what for.
pub(crate) struct Pass {
    pub(crate) plan: ReadPlan,
    /// The columns that may be read, beside those of the filter.
    pub(crate) columns: Vec<usize>,
    /// Whether each of those is wanted for every matching row.
    pub(crate) reads_all: bool,
    pub(crate) narrowing: Option<Arc<Narrowing>>,
}

impl Scan {
    /// `schema` is the table's, or that [`with_address`].
    pub(crate) async fn plan(
        table: &Table,
        schema: &Schema,
        columns: Vec<usize>,
        mut filter: Filter,
        window: Window,
        options: &ScanOptions,
    ) -> Result<Self> {
        let work = Work::default();
        let catalog = table.catalog(&work.io).await?;
        catalog.check_adopted_files().await?;
        let found = match &options.interval {
            _ if options.ignore_indexes => filter.unsearched(),
            Some(interval) => filter.unsearched().with_interval(interval.clone()),
            None => {
                let search =
                    filter.search(table.schema(), &catalog, RowAddrMask::all_rows(), &work.io);
                if catalog.is_remote() {
                    let filters: Vec<_> =
                        filter.conjuncts.iter().flat_map(|one| one.columns.clone()).collect();
                    futures::try_join!(
                        Box::pin(search),
                        Box::pin(catalog.read_ahead(&filters, &work.io))
                    )?
                    .0
                } else {
                    search.await?
                }
            }
        };
        let live =
            IndexExprResult::exact(catalog.live_rows(found.interval.upper(), &work.io).await?);
        let plan =
            ReadPlan::new(shapes(&catalog, found.interval.upper()), &(&found.interval & &live));
        if !options.ignore_indexes && plan.candidates() - plan.certain() >= ROWS_WORTH_A_PROOF {
            let rows = found.interval.upper() & live.upper();
            for conjunct in &mut filter.conjuncts {
                let dropped =
                    conjunct.drop_needless_checks(table.schema(), &catalog, &rows, &work.io);
                for call in dropped.await? {
                    work.note(format!("{} cannot overflow, so it is not checked", describe(&call)));
                }
            }
        }
        let (table, schema, options) =
            (table.clone(), Arc::new(schema.project(&columns)?), options.clone());
        let candidates = plan.candidates();
        Ok(Self {
            table,
            catalog,
            columns,
            schema,
            filter,
            found,
            plan,
            candidates,
            window,
            options,
            work,
        })
    }

    /// Rechecks the rows of `pass` morsel by morsel, and gives what `then` makes of those that
    /// match, in table order. Dropping the stream stops the work.
    pub(crate) fn read<T, F>(
        self: &Arc<Self>,
        pass: Pass,
        then: impl Fn(Sieved) -> F + Send + Sync + 'static,
    ) -> BoxStream<'static, Result<T>>
    where
        T: Send + 'static,
        F: Future<Output = Result<Vec<T>>> + Send + 'static,
    {
        let (pace, then) =
            (Pace::new(&self.catalog, &pass.plan, || pass.plan.is_small()), Arc::new(then));
        let jobs = stream::iter(FragmentScan::morsels(self.clone(), pass)).map(move |morsel| {
            let then = then.clone();
            async move {
                let mut results = Vec::new();
                for sieved in morsel.sieve().await? {
                    results.extend(then(sieved).await?);
                }
                Ok(results)
            }
        });
        pace.run(jobs)
    }

    /// How many rows a search that goes in rounds should take at least in its first.
    pub(crate) fn spare_rows(&self) -> u64 {
        pace::spare_rows(&self.catalog, &self.plan)
    }

    /// How many of the table's rows `mask` selects.
    pub(crate) fn count(&self, mask: &RowAddrMask) -> u64 {
        let fragments = shapes(&self.catalog, mask).into_iter();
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
