//! A scan's matching rows, or those that LIMIT and OFFSET leave.

use std::future::ready;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use skipstone_mask::RowSet;

use super::{
    Concurrency, DynamicFilter, FilteredMorsel, FragmentPlan, Halves, ReadPlan, ReadRequest, Scan,
};
use crate::Result;

/// The most rows in a batch of no column. DataFusion may make an array of that length for it.
const COUNT_ROWS: u64 = 64 << 10;

/// Under a limit, this many rows are rechecked first, then twice as many, and so on.
const FIRST_RECHECK: u64 = 2048;

type Rows = BoxStream<'static, Result<RecordBatch>>;

/// Which of the matching rows are wanted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct RowLimit {
    pub(crate) offset: u64,
    pub(crate) limit: Option<u64>,
}

impl RowLimit {
    pub(crate) fn is_all(self) -> bool {
        self == Self::default()
    }

    /// Moves past `rows` rows, and says how many of them to pass over and then to take.
    pub(crate) fn advance(&mut self, rows: u64) -> (u64, u64) {
        let passed = self.offset.min(rows);
        let taken = self.limit.map_or(rows - passed, |limit| limit.min(rows - passed));
        (self.offset, self.limit) = (self.offset - passed, self.limit.map(|limit| limit - taken));
        (passed, taken)
    }
}

impl Scan {
    /// The rows in the scan's window. Dropping the stream stops the work.
    pub(crate) fn rows(self: Arc<Self>, dynamic_filter: Option<Arc<DynamicFilter>>) -> Rows {
        self.metrics.start();
        if let Some(dynamic_filter) = dynamic_filter {
            let narrowed = async move {
                let upper = dynamic_filter.upper().await?;
                let plan = self.plan.only(|plan| upper.rows_in(plan.shape.id, plan.shape.rows));
                Result::<_>::Ok(self.all_rows(plan, Some(dynamic_filter)))
            };
            return stream::once(narrowed).try_flatten().boxed();
        }
        if self.row_limit.is_all() {
            return self.all_rows(self.plan.clone(), None);
        }
        // The order must not depend on the window, or pages would overlap.
        let (mut certain, rest) = if self.options.in_table_order {
            let mut rest = self.plan.clone();
            (rest.split_off_front(rest.leading_certain(), |plan| &plan.certain), Some(rest))
        } else {
            (self.plan.only(|plan| plan.certain.clone()), None)
        };
        let mut row_limit = self.row_limit;
        let (passed, taken) = row_limit.advance(certain.certain());
        certain.split_off_front(passed, |plan| &plan.certain);
        let first = self.all_rows(certain.split_off_front(taken, |plan| &plan.certain), None);
        if row_limit.limit == Some(0) {
            return first;
        }
        let rest = rest.unwrap_or_else(|| self.doubtful_by_promise());
        first.chain(self.rows_in_limit(rest, row_limit)).boxed()
    }

    /// The doubtful rows, with those first that certainly pass some conjunct.
    fn doubtful_by_promise(&self) -> ReadPlan {
        let passes = |plan: &FragmentPlan| {
            let certain =
                self.found.certain.iter().map(|mask| mask.rows_in(plan.shape.id, plan.shape.rows));
            certain.fold(RowSet::new(), |all, rows| &all | &rows)
        };
        let doubtful = self.plan.only(FragmentPlan::doubtful);
        let (first, rest) =
            (doubtful.only(passes), doubtful.only(|plan| &plan.candidates - &passes(plan)));
        ReadPlan([first.0, rest.0].concat())
    }

    /// How the window is served, for people to read.
    pub(crate) fn describe_limit(&self) -> Option<String> {
        let order =
            if self.options.in_table_order { "in table order" } else { "certain rows first" };
        let parts = [
            (self.row_limit.offset > 0)
                .then(|| "OFFSET passes over certain rows without reading them".into()),
            self.row_limit.limit.map(|limit| format!("LIMIT stops after {limit} row(s), {order}")),
        ];
        parts.into_iter().flatten().reduce(|first, second: String| format!("{first}; {second}"))
    }

    fn all_rows(
        self: &Arc<Self>,
        mut plan: ReadPlan,
        dynamic_filter: Option<Arc<DynamicFilter>>,
    ) -> Rows {
        // With no column to return, certain rows are only a number.
        let mut counted = 0;
        if self.columns.is_empty() {
            (counted, plan) = (plan.certain(), plan.only(FragmentPlan::doubtful));
        }
        let scan = self.clone();
        let counted = (0..counted).step_by(COUNT_ROWS as usize).map(move |given| {
            let rows = COUNT_ROWS.min(counted - given);
            scan.metrics.trust(rows);
            scan.batch(Vec::new(), rows as usize)
        });
        let (scan, request) = (
            self.clone(),
            ReadRequest { plan, columns: self.columns.clone(), reads_all: true, dynamic_filter },
        );
        let read = self.read(request, move |morsel| {
            morsel.trust();
            scan.clone().fetch(morsel)
        });
        stream::iter(counted).chain(read).boxed()
    }

    /// Rechecks until the window is full, and fetches columns only for the rows inside it.
    fn rows_in_limit(self: Arc<Self>, mut plan: ReadPlan, row_limit: RowLimit) -> Rows {
        if let Some(limit) = row_limit.limit {
            let enough = if limit == 0 { 0 } else { row_limit.offset.saturating_add(limit) };
            plan = plan.split_off_front(enough, |plan| &plan.certain);
        }
        let is_small = row_limit.limit.is_some_and(|limit| limit <= FIRST_RECHECK);
        let (concurrency, first) =
            (Concurrency::new(&self, &plan, || is_small), FIRST_RECHECK.max(self.spare_rows()));
        let sizes = std::iter::successors(Some(first), |size| Some(size.saturating_mul(2)));
        let rounds = sizes.map(move |size| plan.split_off_front(size, |plan| &plan.candidates));
        let scan = self.clone();
        let morsel =
            stream::iter(rounds.take_while(|round| !round.0.is_empty())).flat_map(move |plan| {
                let request = ReadRequest {
                    plan,
                    columns: scan.columns.clone(),
                    reads_all: false,
                    dynamic_filter: None,
                };
                scan.read(request, |morsel| ready(Ok(vec![morsel])))
            });
        let inside =
            stream::unfold((morsel.boxed(), row_limit), |(mut rest, mut row_limit)| async move {
                if row_limit.limit == Some(0) {
                    return None;
                }
                let inside = rest.next().await?.map(|mut morsel| {
                    let (passed, taken) = row_limit.advance(morsel.rows.len() as u64);
                    morsel.rows = morsel.rows.split(passed as usize).1.split(taken as usize).0;
                    morsel.trust();
                    morsel
                });
                Some((inside, (rest, row_limit)))
            });
        let fetch = move |morsel: Result<FilteredMorsel>| {
            let scan = self.clone();
            async move { scan.fetch(morsel?).await }
        };
        concurrency.run(inside.try_filter(|morsel| ready(!morsel.rows.is_empty())).map(fetch))
    }

    /// The scan's columns of `sieved`.
    pub(crate) async fn fetch(
        self: Arc<Self>,
        mut morsel: FilteredMorsel,
    ) -> Result<Vec<RecordBatch>> {
        let mut halves = Halves::new(morsel.rows.clone());
        while let Some(rows) = halves.next() {
            let columns = morsel.columns(&self.columns, &rows).await;
            halves.settle(columns.and_then(|columns| self.batch(columns, rows.len())))?;
        }
        Ok(halves.finish())
    }

    fn batch(&self, columns: Vec<arrow::array::ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
    }
}
