//! A scan's matching rows, or those that LIMIT and OFFSET leave.

use std::future::ready;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use skipstone_mask::RowSet;

use super::{FragmentPlan, Halves, Narrowing, Pace, Pass, ReadPlan, Scan, Sieved};
use crate::Result;

/// The most rows in a batch of no column. DataFusion may make an array of that length for it.
const COUNT_ROWS: u64 = 64 << 10;

/// Under a limit, this many rows are rechecked first, then twice as many, and so on.
const FIRST_RECHECK: u64 = 2048;

type Rows = BoxStream<'static, Result<RecordBatch>>;

/// Which of the matching rows are wanted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Window {
    pub(crate) offset: u64,
    pub(crate) limit: Option<u64>,
}

impl Window {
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
    pub(crate) fn rows(self: Arc<Self>, narrowing: Option<Arc<Narrowing>>) -> Rows {
        self.work.start();
        if let Some(narrowing) = narrowing {
            let narrowed = async move {
                let upper = narrowing.upper().await?;
                let plan = self.plan.only(|plan| upper.rows_in(plan.shape.id, plan.shape.rows));
                Result::<_>::Ok(self.all_rows(plan, Some(narrowing)))
            };
            return stream::once(narrowed).try_flatten().boxed();
        }
        if self.window.is_all() {
            return self.all_rows(self.plan.clone(), None);
        }
        // The order must not depend on the window, or pages would overlap.
        let (mut certain, rest) = if self.options.in_table_order {
            let mut rest = self.plan.clone();
            (rest.split_off_front(rest.leading_certain(), |plan| &plan.certain), Some(rest))
        } else {
            (self.plan.only(|plan| plan.certain.clone()), None)
        };
        let mut window = self.window;
        let (passed, taken) = window.advance(certain.certain());
        certain.split_off_front(passed, |plan| &plan.certain);
        let first = self.all_rows(certain.split_off_front(taken, |plan| &plan.certain), None);
        if window.limit == Some(0) {
            return first;
        }
        let rest = rest.unwrap_or_else(|| self.doubtful_by_promise());
        first.chain(self.rows_in_window(rest, window)).boxed()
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
    pub(crate) fn describe_window(&self) -> Option<String> {
        let order =
            if self.options.in_table_order { "in table order" } else { "certain rows first" };
        let parts = [
            (self.window.offset > 0)
                .then(|| "OFFSET passes over certain rows without reading them".into()),
            self.window.limit.map(|limit| format!("LIMIT stops after {limit} row(s), {order}")),
        ];
        parts.into_iter().flatten().reduce(|first, second: String| format!("{first}; {second}"))
    }

    fn all_rows(self: &Arc<Self>, mut plan: ReadPlan, narrowing: Option<Arc<Narrowing>>) -> Rows {
        // With no column to return, certain rows are only a number.
        let mut counted = 0;
        if self.columns.is_empty() {
            (counted, plan) = (plan.certain(), plan.only(FragmentPlan::doubtful));
        }
        let scan = self.clone();
        let counted = (0..counted).step_by(COUNT_ROWS as usize).map(move |given| {
            let rows = COUNT_ROWS.min(counted - given);
            scan.work.trust(rows);
            scan.batch(Vec::new(), rows as usize)
        });
        let (scan, pass) = (
            self.clone(),
            Pass { plan, columns: self.columns.clone(), reads_all: true, narrowing },
        );
        let read = self.read(pass, move |sieved| {
            sieved.trust();
            scan.clone().fetch(sieved)
        });
        stream::iter(counted).chain(read).boxed()
    }

    /// Rechecks until the window is full, and fetches columns only for the rows inside it.
    fn rows_in_window(self: Arc<Self>, mut plan: ReadPlan, window: Window) -> Rows {
        if let Some(limit) = window.limit {
            let enough = if limit == 0 { 0 } else { window.offset.saturating_add(limit) };
            plan = plan.split_off_front(enough, |plan| &plan.certain);
        }
        let is_small = window.limit.is_some_and(|limit| limit <= FIRST_RECHECK);
        let (pace, first) =
            (Pace::new(&self.catalog, &plan, || is_small), FIRST_RECHECK.max(self.spare_rows()));
        let sizes = std::iter::successors(Some(first), |size| Some(size.saturating_mul(2)));
        let rounds = sizes.map(move |size| plan.split_off_front(size, |plan| &plan.candidates));
        let scan = self.clone();
        let sieved =
            stream::iter(rounds.take_while(|round| !round.0.is_empty())).flat_map(move |plan| {
                let pass =
                    Pass { plan, columns: scan.columns.clone(), reads_all: false, narrowing: None };
                scan.read(pass, |sieved| ready(Ok(vec![sieved])))
            });
        let inside =
            stream::unfold((sieved.boxed(), window), |(mut rest, mut window)| async move {
                if window.limit == Some(0) {
                    return None;
                }
                let inside = rest.next().await?.map(|mut sieved| {
                    let (passed, taken) = window.advance(sieved.rows.len() as u64);
                    sieved.rows = sieved.rows.split(passed as usize).1.split(taken as usize).0;
                    sieved.trust();
                    sieved
                });
                Some((inside, (rest, window)))
            });
        let fetch = move |sieved: Result<Sieved>| {
            let scan = self.clone();
            async move { scan.fetch(sieved?).await }
        };
        pace.run(inside.try_filter(|sieved| ready(!sieved.rows.is_empty())).map(fetch))
    }

    /// The scan's columns of `sieved`.
    pub(crate) async fn fetch(self: Arc<Self>, mut sieved: Sieved) -> Result<Vec<RecordBatch>> {
        let mut halves = Halves::new(sieved.rows.clone());
        while let Some(rows) = halves.next() {
            let columns = sieved.columns(&self.columns, &rows).await;
            halves.settle(columns.and_then(|columns| self.batch(columns, rows.len())))?;
        }
        Ok(halves.finish())
    }

    fn batch(&self, columns: Vec<arrow::array::ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
    }
}
