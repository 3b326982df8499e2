//! `ORDER BY ... LIMIT k`: visits zones best bound first, until none can enter the top k.

mod frontier;
mod leaders;
mod ranked;
mod walk;

use std::collections::{BTreeMap, BinaryHeap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::{SortOptions, filter};
use arrow::row::{OwnedRow, Row, RowConverter, SortField};
use datafusion::execution::memory_pool::MemoryReservation;
use futures::TryStreamExt;
use skipstone_index::batches::gather;
use skipstone_index::key::{KeyType, Keys};
use skipstone_mask::{FragmentId, RowAddr, RowSet};
use skipstone_table::Selection;

use crate::error::from_datafusion;
use crate::expr::{TableExpr, describe};
use crate::pipeline::Chunk;
use crate::scan::{FilteredMorsel, FragmentPlan, Halves, ReadPlan, ReadRequest, Scan};
use crate::{Error, Result};
pub(crate) use frontier::{Frontier, Piece, Rank};

/// The most rows in a batch of the result.
const BATCH_ROWS: usize = 8192;

/// Reading so many values takes less time than waking other threads.
const FEW_CELLS: usize = 32;

/// What a winner takes beside its columns.
const ENTRY_BYTES: u64 = 192;

/// Rows from an index are scattered. Past one candidate in so many, and so many times k, reading the
/// key's column is cheaper.
const CANDIDATE_SHARE: u64 = 64;
const LEAST_ROUNDS: usize = 16;

/// Each round asks an index for so many times the rows of the one before.
const GROWTH: usize = 4;

/// Rows that tie are ordered by address, so that pages neither overlap nor miss a row.
#[derive(Debug)]
pub(crate) struct TopK {
    pub(crate) scan: Arc<Scan>,
    keys: Vec<(TableExpr, SortOptions)>,
    converter: RowConverter,
    /// How many rows to find, and how many of those to pass over.
    k: usize,
    offset: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    keys: OwnedRow,
    address: RowAddr,
    /// Of the first key, if it has an order that zones know.
    rank: Option<Rank>,
}

/// The best rows so far, with the worst of them on top.
struct Best {
    entries: Mutex<BinaryHeap<Entry>>,
    /// For the keys that are longer than [`ENTRY_BYTES`] allows for.
    long_keys: MemoryReservation,
}

impl Best {
    fn lock(&self) -> MutexGuard<'_, BinaryHeap<Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What a row must beat, once there are `k`.
    fn bar(&self, k: usize) -> Option<(Rank, RowAddr)> {
        let best = self.lock();
        best.peek()
            .filter(|_| best.len() == k)
            .and_then(|worst| Some((worst.rank.clone()?, worst.address)))
    }
}

/// The top rows, in order.
pub(crate) struct Winners {
    pub(crate) chunks: Vec<Chunk>,
    /// Their first keys, if those are scores.
    pub(crate) scores: Option<ArrayRef>,
}

/// Rows to read next, by which of a plan's fragments they are in.
#[derive(Default)]
pub(crate) struct Round {
    rows: BTreeMap<usize, RowSet>,
    pub(crate) len: u64,
}

impl Round {
    pub(crate) fn add(&mut self, nth: usize, rows: &RowSet) {
        let all = self.rows.entry(nth).or_default();
        (*all, self.len) = (&*all | rows, self.len + rows.len());
    }

    pub(crate) fn plan(&self, whole: &ReadPlan) -> ReadPlan {
        self.rows.iter().map(|(&nth, rows)| whole.0[nth].only(rows)).collect()
    }
}

impl TopK {
    /// `None` if the keys cannot be sorted here, or the winners would not fit in memory.
    pub(crate) fn new(
        scan: &Arc<Scan>,
        mut keys: Vec<(TableExpr, SortOptions)>,
        k: usize,
        offset: usize,
    ) -> Option<Self> {
        let row_bytes = scan.plan.0.iter().map(|plan| plan.shape.row_bytes).max().unwrap_or(0);
        let winners = scan.candidates.min(k as u64);
        if winners.saturating_mul(ENTRY_BYTES + 2 * row_bytes) > scan.memory_share(2) {
            return None;
        }
        let is_address = |(key, order): &(TableExpr, SortOptions)| {
            key.columns == [scan.table.schema().fields().len()]
                && key.expr.children().is_empty()
                && !order.descending
        };
        if keys.len() > 1 && keys.last().is_some_and(is_address) {
            keys.pop();
        }
        let field = |(key, order): &(TableExpr, _)| {
            Some(SortField::new_with_options(key.expr.data_type(&key.schema).ok()?, *order))
        };
        let converter = RowConverter::new(keys.iter().map(field).collect::<Option<_>>()?).ok()?;
        (k > 0 && !keys.is_empty()).then(|| Self { scan: scan.clone(), keys, converter, k, offset })
    }

    /// Tells `explain` how it searches.
    pub(crate) fn describe(&self) {
        let (first, _) = &self.keys[0];
        let how = match first.field(&first.expr, self.scan.table.schema()) {
            _ if let Some(ranking) = &self.scan.ranking => self.describe_ranking(ranking),
            _ if let Some((index, _)) = self.index_to_walk() => format!(
                "reads them in order from the {} index `{}`",
                index.definition.kind.name(),
                index.definition.name
            ),
            Some(_) => format!(
                "visits zones best `{}` first, and stops when none can improve on them",
                describe(&first.expr)
            ),
            None => "reads the keys of every matching row".into(),
        };
        self.scan.metrics.note(format!(
            "the search for the top {} row(s) {how}; other columns are read for the winners only",
            self.k
        ));
    }

    /// For each of the scan's columns, `columns` has its place in the table if it is wanted.
    pub(crate) async fn run(self: Arc<Self>, columns: &[Option<usize>]) -> Result<Winners> {
        let scan = &self.scan;
        let (first, order) = &self.keys[0];
        let long_keys = scan.context.reserve("the keys of the first rows of an order", false);
        let best = Arc::new(Best { entries: Mutex::default(), long_keys });
        scan.metrics.start();
        let field = first.field(&first.expr, scan.table.schema());
        let rest = match &scan.ranking {
            Some(ranking) => Some(Box::pin(self.rank(ranking, &best)).await?),
            None => self.walk(&best).await?,
        };
        let plan = rest.as_ref().unwrap_or(&scan.plan);
        let mut frontier = Frontier::new(scan, plan, field.as_ref(), *order).await?;
        let mut quota = (self.k as u64).max(4 * scan.spare_rows());
        loop {
            let bar = best.bar(self.k);
            let mut round = Round::default();
            let may_enter = |piece: &Piece| match &bar {
                Some((rank, address)) if self.keys.len() == 1 => {
                    (&piece.rank, piece.first) < (rank, *address)
                }
                Some((rank, _)) => piece.rank <= *rank,
                None => true,
            };
            while round.len < quota
                && let Some(piece) = frontier.next(may_enter, |_| false).await?
            {
                round.add(piece.nth, &piece.rows());
            }
            if round.len == 0 {
                break;
            }
            quota = round.len.saturating_mul(2);
            self.offer_all(round.plan(plan), &best).await?;
        }
        let winners = std::mem::take(&mut *best.lock()).into_sorted_vec();
        let winners = winners.get(self.offset..).unwrap_or_default();
        let mut scores = None;
        if scan.ranking.is_some() {
            let keys =
                self.converter.convert_rows(winners.iter().map(|winner| winner.keys.row()))?;
            scores = keys.into_iter().next();
        }
        let addresses = winners.iter().map(|winner| winner.address).collect();
        Ok(Winners { chunks: self.fetch(addresses, columns).await?, scores })
    }

    /// The most rows that are worth taking from an index.
    fn most_from_index(&self) -> usize {
        (LEAST_ROUNDS * self.k).max((self.scan.candidates / CANDIDATE_SHARE) as usize)
    }

    fn candidates_in(&self, fragment: FragmentId) -> RowSet {
        let scan = &self.scan;
        let plan =
            scan.snapshot.place(fragment).and_then(|it| scan.plan.0.get(scan.plan.nth_of(it)));
        let plan = plan.filter(|plan| plan.shape.id == fragment);
        plan.map(|plan| plan.candidates.clone()).unwrap_or_default()
    }

    /// The scan's own search spared the index that gives the order, which can still narrow `rest`.
    async fn searched_fully(&self, rest: ReadPlan) -> Result<ReadPlan> {
        let Scan { filter, table, snapshot, metrics, .. } = &*self.scan;
        let found = Box::pin(filter.search(table.schema(), snapshot, None, &metrics.io)).await?;
        Ok(rest.within(&found.interval))
    }

    /// Offers the rows of `plan` that match.
    async fn offer_all(self: &Arc<Self>, plan: ReadPlan, best: &Arc<Best>) -> Result<()> {
        let columns = self.keys.iter().flat_map(|(key, _)| key.columns.clone()).collect();
        let request =
            ReadRequest { plan, columns, reads_all: self.keys.len() == 1, ..Default::default() };
        let top = self.clone();
        let best = best.clone();
        self.scan
            .read(request, move |morsel| top.clone().offer(morsel, best.clone()))
            .try_collect()
            .await
    }

    async fn offer(
        self: Arc<Self>,
        mut morsel: FilteredMorsel,
        best: Arc<Best>,
    ) -> Result<Vec<()>> {
        morsel.trust();
        let mut halves = Halves::new(morsel.rows.clone());
        while let Some(rows) = halves.next() {
            halves.settle(self.offer_rows(&mut morsel, rows, &best).await)?;
        }
        Ok(Vec::new())
    }

    async fn offer_rows(
        &self,
        morsel: &mut FilteredMorsel,
        mut rows: Selection,
        best: &Best,
    ) -> Result<()> {
        let (first, order) = &self.keys[0];
        let mut keys = vec![morsel.evaluate(first, &rows).await?];
        let is_ordered = KeyType::of(keys[0].data_type()) != KeyType::Unordered;
        if is_ordered {
            let bar = best.bar(self.k).map(|(rank, _)| rank);
            let leaders =
                leaders::leaders(&Keys::from_array(&keys[0])?, *order, self.k, bar.as_ref());
            (rows, keys[0]) = (rows.keep(&leaders), filter(&keys[0], &leaders)?);
        }
        for (key, _) in &self.keys[1..] {
            keys.push(morsel.evaluate(key, &rows).await?);
        }
        let id = morsel.shape().id;
        self.enter(&keys, rows.offsets().map(|offset| RowAddr::new(id, offset)), best)
    }

    /// Offers matching rows, given their `keys`.
    fn enter(
        &self,
        keys: &[ArrayRef],
        rows: impl Iterator<Item = RowAddr>,
        best: &Best,
    ) -> Result<()> {
        let (_, order) = &self.keys[0];
        let is_ordered = KeyType::of(keys[0].data_type()) != KeyType::Unordered;
        let firsts = Keys::from_array(&keys[0])?;
        let keys = self.converter.convert_columns(keys)?;
        let long_keys = &best.long_keys;
        let excess = |keys: Row| keys.data().len().saturating_sub(ENTRY_BYTES as usize);
        let mut best = best.lock();
        for (nth, address) in rows.enumerate() {
            if best.len() == self.k {
                if best.peek().is_some_and(|worst| {
                    (worst.keys.row(), worst.address) < (keys.row(nth), address)
                }) {
                    continue;
                }
                best.pop().inspect(|worst| long_keys.shrink(excess(worst.keys.row())));
            }
            long_keys.try_grow(excess(keys.row(nth))).map_err(from_datafusion)?;
            let rank = is_ordered.then(|| Rank::of(firsts.get(nth), *order));
            best.push(Entry { keys: keys.row(nth).owned(), address, rank });
        }
        Ok(())
    }

    async fn fetch(&self, winners: Vec<RowAddr>, columns: &[Option<usize>]) -> Result<Vec<Chunk>> {
        let scan = &self.scan;
        let places = Vec::from_iter((0..columns.len()).filter(|&place| columns[place].is_some()));
        if places.is_empty() {
            let rows = Chunk { columns: Vec::new(), rows: winners.len() };
            return Ok(vec![rows.placed(&places, columns.len())]);
        }
        let locate = |row: &RowAddr| {
            (scan.plan.nth_of(scan.snapshot.place(row.fragment()).unwrap_or(0)), row.offset())
        };
        let winners: Vec<_> = winners.iter().map(locate).collect();
        let mut in_table_order = winners.clone();
        in_table_order.sort_unstable();
        let plan = in_table_order.chunk_by(|a, b| a.0 == b.0).map(|rows| {
            let offsets: RowSet = rows.iter().map(|row| row.1).collect();
            FragmentPlan {
                shape: scan.plan.0[rows[0].0].shape,
                candidates: offsets.clone(),
                certain: offsets,
            }
        });
        let wanted = places.iter().map(|&place| columns[place]).collect();
        let schema = Arc::new(scan.schema.project(&places)?);
        let mut rows = scan.untrusted_chunks(plan.collect(), wanted, &[]);
        // The pages of our own files are small.
        let is_written = |&(nth, _): &(usize, u32)| {
            !scan.snapshot.fragments()[scan.plan.0[nth].shape.place].is_adopted()
        };
        let are_few = winners.len() * places.len() <= FEW_CELLS;
        if are_few && !scan.snapshot.is_remote() && winners.iter().all(is_written) {
            rows.workers = 0;
        }
        let batches: Vec<RecordBatch> =
            rows.into_batches(&schema, &scan.context).try_collect().await?;

        let cells = batches
            .iter()
            .enumerate()
            .flat_map(|(nth, batch)| (0..batch.num_rows()).map(move |row| (nth, row)));
        let cells: Vec<_> = cells.collect();
        let batches = Vec::from_iter(&batches);
        let cell =
            |row| in_table_order.binary_search(row).ok().and_then(|nth| cells.get(nth).copied());
        let order: Option<Vec<_>> = winners.iter().map(cell).collect();
        let order = order.ok_or_else(|| Error::internal("a winner was not read"))?;
        let in_order = order.chunks(BATCH_ROWS).flat_map(|rows| gather(&batches, rows));
        Ok(in_order.map(|batch| Chunk::from(batch).placed(&places, columns.len())).collect())
    }
}
