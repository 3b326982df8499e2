//! A scan's matching rows, or those that LIMIT and OFFSET leave.

use std::fmt;
use std::future::ready;
use std::sync::Arc;

use futures::stream;
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use skipstone_mask::RowSet;

use super::workers::workers;
use super::{FilteredMorsel, Form, FragmentPlan, ReadPlan, ReadRequest, Scan};
use crate::Result;
use crate::keys::KeyFilter;
use crate::pipeline::{Chunk, Pipeline};

/// The most rows in a chunk of no column. A later step may make an array of that length for it.
const COUNT_ROWS: u64 = 64 << 10;

/// Under a limit, this many rows are rechecked first, then twice as many, and so on.
const FIRST_RECHECK: u64 = 2048;

/// The places of some columns in the table. Those that are not wanted have none.
type Columns = Arc<[Option<usize>]>;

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

    /// The rows that `outer` leaves of those that this one does.
    pub(crate) fn then(self, outer: Self) -> Self {
        let left = self.limit.map(|limit| limit.saturating_sub(outer.offset));
        let limit = [left, outer.limit].into_iter().flatten().min();
        Self { offset: self.offset.saturating_add(outer.offset), limit }
    }

    /// How many rows there are up to the last that is wanted.
    pub(crate) fn end(self) -> Option<usize> {
        self.limit.map(|limit| limit.saturating_add(self.offset) as usize)
    }

    /// About how many are left of so many `rows`.
    pub(crate) fn estimate(self, rows: f64) -> f64 {
        (rows - self.offset as f64).clamp(0.0, self.limit.unwrap_or(u64::MAX) as f64)
    }

    /// Moves past `rows` rows, and says how many of them to pass over and then to take.
    pub(crate) fn advance(&mut self, rows: u64) -> (u64, u64) {
        let passed = self.offset.min(rows);
        let taken = self.limit.map_or(rows - passed, |limit| limit.min(rows - passed));
        self.offset -= passed;
        self.limit = self.limit.map(|limit| limit - taken);
        (passed, taken)
    }
}

impl fmt::Display for RowLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "offset={}", self.offset)?;
        self.limit.map_or(Ok(()), |limit| write!(f, ", limit={limit}"))
    }
}

impl Scan {
    /// The table's `columns`, for the rows within the limit. Only a scan with none has `filters`.
    pub(crate) async fn rows(
        self: &Arc<Self>,
        columns: &[usize],
        form: Form,
        filters: &[KeyFilter],
    ) -> Result<Pipeline> {
        self.metrics.start();
        let columns: Columns = columns.iter().copied().map(Some).collect();
        if self.row_limit.is_all() {
            return Ok(self.all_rows(self.narrowed(filters).await?, columns, form, filters));
        }
        // The order must not depend on the limit, or pages would overlap.
        let mut rest = self.options.in_table_order.then(|| self.plan.clone());
        let mut certain = match &mut rest {
            Some(rest) => rest.split_off_front(rest.leading_certain(), |plan| &plan.certain),
            None => self.plan.only(|plan| plan.certain.clone()),
        };
        let mut row_limit = self.row_limit;
        let (passed, taken) = row_limit.advance(certain.certain());
        certain.split_off_front(passed, |plan| &plan.certain);
        let first = certain.split_off_front(taken, |plan| &plan.certain);
        let first = self.all_rows(first, columns.clone(), form, &[]);
        if row_limit.limit == Some(0) {
            return Ok(first);
        }
        let rest = rest.unwrap_or_else(|| self.doubtful_by_promise());
        Ok(Pipeline::concat(vec![first, self.rows_in_limit(rest, row_limit, columns, form)]))
    }

    /// The doubtful rows, with those first that certainly pass some conjunct.
    fn doubtful_by_promise(&self) -> ReadPlan {
        let passes = |plan: &FragmentPlan| {
            let certain =
                self.found.certain.iter().map(|mask| mask.rows_in(plan.shape.id, plan.shape.rows));
            certain.fold(RowSet::new(), |all, rows| &all | &rows)
        };
        let doubtful = self.plan.only(FragmentPlan::doubtful);
        let first = doubtful.only(passes);
        let rest = doubtful.only(|plan| &plan.candidates - &passes(plan));
        ReadPlan([first.0, rest.0].concat())
    }

    /// How the limit is served, for people to read.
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
        plan: ReadPlan,
        columns: Columns,
        form: Form,
        filters: &[KeyFilter],
    ) -> Pipeline {
        if !columns.is_empty() {
            return self.chunks(plan, columns, form, filters, FilteredMorsel::trust);
        }
        // With no column to return, certain rows are only a number.
        let certain = plan.certain();
        let scan = self.clone();
        let counted = (0..certain).step_by(COUNT_ROWS as usize).map(move |given| {
            let rows = COUNT_ROWS.min(certain - given);
            scan.metrics.trust(rows);
            Ok(Chunk { columns: Vec::new(), rows: rows as usize })
        });
        let doubtful = plan.only(FragmentPlan::doubtful);
        let read = self.chunks(doubtful, columns, form, filters, FilteredMorsel::trust);
        Pipeline::concat(vec![Pipeline::of_morsel(stream::iter(counted).boxed()), read])
    }

    /// The matching rows of `plan`, for a reader that counts the certain ones itself.
    pub(crate) fn untrusted_chunks(
        self: &Arc<Self>,
        plan: ReadPlan,
        columns: Vec<Option<usize>>,
        filters: &[KeyFilter],
    ) -> Pipeline {
        self.chunks(plan, columns.into(), Form::Coded, filters, |_| ())
    }

    fn chunks(
        self: &Arc<Self>,
        plan: ReadPlan,
        columns: Columns,
        form: Form,
        filters: &[KeyFilter],
        count: fn(&FilteredMorsel),
    ) -> Pipeline {
        let workers = workers(self, &plan, || plan.is_small());
        let request = ReadRequest {
            passed: None,
            plan,
            columns: columns.iter().flatten().copied().collect(),
            reads_all: true,
            filters: filters.to_vec(),
        };
        let jobs = self.jobs(request, move |morsel| {
            count(&morsel);
            morsel.into_chunks(columns.clone(), form)
        });
        let morsels = jobs.map(|job| {
            Ok(job.map_ok(|chunks| stream::iter(chunks).map(Ok)).try_flatten_stream().boxed())
        });
        Pipeline::new(stream::iter(morsels), workers)
    }

    /// Rechecks until the limit is reached, and fetches columns only for the rows inside it.
    fn rows_in_limit(
        self: &Arc<Self>,
        mut plan: ReadPlan,
        row_limit: RowLimit,
        columns: Columns,
        form: Form,
    ) -> Pipeline {
        if let Some(end) = row_limit.end() {
            plan = plan.split_off_front(end as u64, |plan| &plan.certain);
        }
        let is_small = row_limit.limit.is_some_and(|limit| limit <= FIRST_RECHECK);
        let workers = workers(self, &plan, || is_small);
        let first = FIRST_RECHECK.max(self.spare_rows());
        let sizes = std::iter::successors(Some(first), |size| Some(size.saturating_mul(2)));
        let rounds = sizes.map(move |size| plan.split_off_front(size, |plan| &plan.candidates));
        let scan = self.clone();
        let wanted: Vec<_> = columns.iter().flatten().copied().collect();
        let recheck = move |plan| {
            let request = ReadRequest { plan, columns: wanted.clone(), ..Default::default() };
            scan.read(request, |morsel| ready(Ok(vec![morsel])))
        };
        let matching =
            stream::iter(rounds.take_while(|round| !round.0.is_empty())).flat_map(recheck);
        let inside =
            stream::unfold((matching.boxed(), row_limit), |(mut rest, mut row_limit)| async move {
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
        let fetch = move |morsel: FilteredMorsel| {
            let chunks = morsel.into_chunks(columns.clone(), form);
            chunks.map_ok(|chunks| stream::iter(chunks).map(Ok)).try_flatten_stream().boxed()
        };
        let filled = inside.try_filter(|morsel| ready(!morsel.rows.is_empty()));
        Pipeline::new(filled.map_ok(fetch), workers)
    }
}
