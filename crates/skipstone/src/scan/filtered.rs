//! Rechecks the doubtful rows of a morsel, and fetches what is asked of those that match.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt64Array};
use arrow::compute::and;
use futures::future::try_join_all;
use skipstone_mask::RowAddr;
use skipstone_table::{Coded, Pages, Selection};

use super::checks::Check;
use super::morsel::FragmentScan;
use super::{FragmentShape, Halves};
use crate::expr::{TableExpr, as_truths};
use crate::keys::KeyFilter;
use crate::pipeline::{Chunk, Vector, offsets};
use crate::{Error, ErrorKind, Result};

/// Decoding text and testing it costs about so many times what a number does.
const TEXT_COST: u64 = 6;

/// Codes stand for text only if that is sure to fit in one array.
const MOST_TEXT_BYTES: usize = 1 << 30;

/// Rows of one morsel that match the filter.
pub(crate) struct FilteredMorsel {
    fragment: Arc<FragmentScan>,
    pub(crate) rows: Selection,
    certain: Selection,
    /// How many certain rows the keys of joins have dropped.
    unmatched: usize,
    fetched: Loaded<Pages>,
    decoded: Loaded<Vector>,
}

/// What is already loaded of each column, and for which rows.
struct Loaded<T>(BTreeMap<usize, Vec<(Selection, T)>>);

impl<T> Loaded<T> {
    fn add(&mut self, column: usize, rows: Selection, data: T) {
        self.0.entry(column).or_default().push((rows, data));
    }

    fn covering(&self, column: usize, rows: &Selection) -> Option<&(Selection, T)> {
        self.0.get(&column)?.iter().find(|(loaded, _)| rows.is_within(loaded))
    }
}

/// The rows that passed a check, and what each row cost.
struct Checked {
    passed: Selection,
    cost: u64,
    /// Other conjuncts that they have passed too.
    also: Vec<usize>,
}

impl FilteredMorsel {
    pub(super) fn new(fragment: Arc<FragmentScan>, rows: Selection, certain: Selection) -> Self {
        Self {
            fragment,
            rows,
            certain,
            unmatched: 0,
            fetched: Loaded(BTreeMap::new()),
            decoded: Loaded(BTreeMap::new()),
        }
    }

    pub(super) async fn recheck(mut self) -> Result<Self> {
        let fragment = self.fragment.clone();
        let doubtful = self.rows.without(&self.certain);
        if doubtful.is_empty() && fragment.checks.filters.is_empty() {
            return Ok(self);
        }
        self.fetch(fragment.at_once.iter().map(|&column| (column, self.rows.widened())).collect())
            .await?;
        let mut doubts: Vec<_> =
            fragment.passes.iter().map(|rows| doubtful.without(&doubtful.among(rows))).collect();
        // A conjunct may rely on others to guard it, so those that fail run again after the rest.
        let mut failed = Vec::new();
        let certain = self.rows.len() - doubtful.len();
        let order = fragment.checks.order();
        for (turn, &check) in order.iter().enumerate() {
            if self.run(check, &order[turn + 1..], &mut doubts).await?.is_err() {
                failed.push(check);
            }
        }
        failed.sort_unstable();
        for check in failed {
            self.run(check, &[], &mut doubts).await??;
        }
        self.unmatched = certain - self.rows.and(&self.certain).len();
        Ok(self)
    }

    /// Drops the rows that fail `check`. The inner error is its own. `doubts` has the rows that each
    /// conjunct must run on.
    async fn run(
        &mut self,
        check: Check,
        later: &[Check],
        doubts: &mut [Selection],
    ) -> Result<Result<()>> {
        let fragment = self.fragment.clone();
        let conjuncts = &fragment.scan.filter.conjuncts;
        let filters = &fragment.checks.filters;
        let scope = |check| match check {
            Check::Keys(nth) => (std::slice::from_ref(&filters[nth].column), self.rows.clone()),
            Check::Conjunct(nth) => (&conjuncts[nth].columns[..], doubts[nth].and(&self.rows)),
        };
        let (columns, rows) = scope(check);
        if rows.is_empty() {
            return Ok(Ok(()));
        }
        // Fast paths that cannot fail take the near neighbours too. `--no-index` uses none, so that
        // tests can hold them against it.
        let is_quick = columns.len() == 1 && !fragment.scan.options.ignore_indexes;
        let wide = is_quick.then(|| rows.widened());
        // A column is read once, for every row that may still need it.
        let to_fetch = |&column: &usize| {
            let mut needed = wide.clone().unwrap_or_else(|| rows.clone());
            if fragment.outputs.contains(&column) {
                return (column, needed.or(&self.rows));
            }
            for (columns, rows) in later.iter().copied().map(scope) {
                if columns.contains(&column) {
                    needed = needed.or(&rows);
                }
            }
            (column, needed)
        };
        self.fetch(columns.iter().map(to_fetch).collect()).await?;
        let checked = match check {
            Check::Keys(nth) => self.check_keys(&filters[nth], wide.as_ref().unwrap_or(&rows))?,
            Check::Conjunct(nth) => match self.check(nth, later, &rows, wide.as_ref()).await? {
                Ok(checked) => checked,
                Err(error) => return Ok(Err(error)),
            },
        };
        for other in checked.also {
            doubts[other] = doubts[other].without(&rows);
        }
        let passed = checked.passed.and(&rows);
        fragment.checks.record(check, rows.len(), passed.len(), checked.cost);
        self.rows = self.rows.without(&rows).or(&passed);
        Ok(Ok(()))
    }

    fn check_keys(&mut self, filter: &KeyFilter, rows: &Selection) -> Result<Checked> {
        let values = self.vector(filter.column, rows, Form::Coded)?;
        let passed = rows.keep(&filter.wanted.test(&values)?);
        Ok(Checked { passed, cost: cost(&values), also: Vec::new() })
    }

    /// The rows on which the `nth` conjunct is TRUE, among `rows` or `wide`. The inner error is its
    /// own.
    async fn check(
        &mut self,
        nth: usize,
        later: &[Check],
        rows: &Selection,
        wide: Option<&Selection>,
    ) -> Result<Result<Checked>> {
        let fragment = self.fragment.clone();
        let conjunct = &fragment.scan.filter.conjuncts[nth];
        if let Some(wide) = wide
            && let Some(checked) = self.check_quickly(conjunct, later, wide)?
        {
            return Ok(Ok(checked));
        }
        let inputs = self.inputs(conjunct, rows).await?;
        let cost = inputs.columns.iter().map(cost).sum();
        let truths = inputs.check(&conjunct.alone());
        Ok(truths.map(|truths| Checked { passed: rows.keep(&truths), cost, also: Vec::new() }))
    }

    /// Runs a `conjunct` of one column if it compares keys, or can run on a dictionary's entries.
    /// The `later` comparisons of that column, such as the other end of a range, run with it.
    fn check_quickly(
        &mut self,
        conjunct: &TableExpr,
        later: &[Check],
        rows: &Selection,
    ) -> Result<Option<Checked>> {
        let values = self.vector(conjunct.columns[0], rows, Form::Coded)?;
        let values = Chunk { columns: vec![values], rows: rows.len() };
        let (tested, truths) = match (&values.columns[0], values.on_entries(&conjunct.alone())) {
            (Vector::Flat(flat) | Vector::Short { values: flat, .. }, _) => {
                (flat, conjunct.compare(flat))
            }
            (Vector::Coded { entries, .. }, Some(Vector::Coded { entries: truths, .. })) => {
                (entries, as_truths(&truths).ok())
            }
            _ => return Ok(None),
        };
        let Some(mut truths) = truths else { return Ok(None) };
        let mut also = Vec::new();
        for &check in later {
            let Check::Conjunct(nth) = check else { continue };
            let other = &self.fragment.scan.filter.conjuncts[nth];
            if other.columns == conjunct.columns
                && let Some(passed) = other.compare(tested)
            {
                truths = and(&truths, &passed)?;
                also.push(nth);
            }
        }
        if let Vector::Coded { codes, .. } = &values.columns[0] {
            truths = Coded::truths(codes, &truths);
        }
        Ok(Some(Checked { passed: rows.keep(&truths), cost: 1, also }))
    }

    pub(crate) fn shape(&self) -> FragmentShape {
        self.fragment.plan.shape
    }

    /// Counts the certain rows among these as returned, aggregated or joined.
    pub(crate) fn trust(&self) {
        let rows = self.rows.and(&self.certain).len() + self.unmatched;
        self.fragment.scan.metrics.trust(rows as u64);
    }

    /// Reads the pages of some rows of each column, all at once, unless that was done.
    async fn fetch(&mut self, mut wanted: Vec<(usize, Selection)>) -> Result<()> {
        let reader = &self.fragment.reader;
        let stored = self.fragment.scan.table.schema().fields().len();
        wanted.retain(|(column, rows)| {
            *column < stored && self.fetched.covering(*column, rows).is_none()
        });
        wanted.sort_by_key(|(column, _)| *column);
        wanted.dedup_by_key(|(column, _)| *column);
        let pages =
            try_join_all(wanted.iter().map(|(column, rows)| reader.fetch(*column, rows))).await?;
        for ((column, rows), data) in wanted.into_iter().zip(pages) {
            self.fetched.add(column, rows, data);
        }
        Ok(())
    }

    /// A column that has been fetched, in the `form` that is wanted. No page is decoded twice.
    fn vector(&mut self, column: usize, rows: &Selection, form: Form) -> Result<Vector> {
        let values = match self.decoded.covering(column, rows) {
            Some((had, values)) if had.len() == rows.len() => values.clone(),
            Some((had, values)) => values.filter(&rows.within(had))?,
            None => {
                let values = self.decode(column, rows, form)?;
                self.decoded.add(column, rows.clone(), values.clone());
                values
            }
        };
        if form == Form::Coded && values.few_entries().is_some() {
            return Ok(values);
        }
        values.uncoded()
    }

    fn decode(&self, column: usize, rows: &Selection, form: Form) -> Result<Vector> {
        let FragmentScan { scan, reader, .. } = &*self.fragment;
        // Only the column of addresses has no pages.
        let Some((_, pages)) = self.fetched.covering(column, rows) else {
            let address = |offset| RowAddr::new(self.shape().id, offset).into();
            let addresses = UInt64Array::from_iter_values(rows.offsets().map(address));
            return Ok(Vector::Flat(Arc::new(addresses)));
        };
        if scan.options.ignore_indexes {
            return reader.decode(pages, rows).map(Vector::Flat);
        }
        if form == Form::Coded
            && let Some(coded) = reader.codes(pages, rows)
            && longest(&coded.entries) * rows.len() <= MOST_TEXT_BYTES
        {
            return Ok(coded.into());
        }
        match reader.short_decimals(pages, rows) {
            Some(values) => {
                let data_type = scan.table.schema().field(column).data_type().clone();
                Ok(Vector::Short { values, data_type })
            }
            None => reader.decode(pages, rows).map(Vector::Flat),
        }
    }

    /// The matching rows: in several chunks, if one array cannot hold the values. Each of `columns`
    /// is a place in the table, or absent.
    pub(super) async fn into_chunks(
        mut self,
        columns: Arc<[Option<usize>]>,
        form: Form,
    ) -> Result<Vec<Chunk>> {
        let mut halves = Halves::new(self.rows.clone());
        while let Some(rows) = halves.next() {
            halves.settle(self.chunk(&columns, &rows, form).await)?;
        }
        Ok(halves.finish())
    }

    async fn chunk(
        &mut self,
        columns: &[Option<usize>],
        rows: &Selection,
        form: Form,
    ) -> Result<Chunk> {
        self.fetch(columns.iter().flatten().map(|&column| (column, rows.clone())).collect())
            .await?;
        let vector = |column: &Option<usize>| match *column {
            Some(column) => self.vector(column, rows, form),
            None => Ok(Vector::Absent),
        };
        Ok(Chunk { columns: columns.iter().map(vector).collect::<Result<_>>()?, rows: rows.len() })
    }

    /// The columns of `expr` alone, in `rows`.
    async fn inputs(&mut self, expr: &TableExpr, rows: &Selection) -> Result<Chunk> {
        self.chunk(&Vec::from_iter(expr.columns.iter().copied().map(Some)), rows, Form::Coded).await
    }

    /// The values of `expr` in `rows`. It fails as too large if they should be halved.
    pub(crate) async fn evaluate(
        &mut self,
        expr: &TableExpr,
        rows: &Selection,
    ) -> Result<ArrayRef> {
        let inputs = self.inputs(expr, rows).await?;
        let expr = expr.alone();
        if inputs.pace(&expr) < inputs.rows {
            return Err(Error::new(ErrorKind::TooLarge, "the keys of a sort are too large"));
        }
        inputs.evaluate(&expr)?.flat()
    }
}

/// How a scan gives the columns that have dictionary pages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// For a reader that wants the values.
    Flat,
    /// For steps that can work on the dictionary.
    Coded,
}

fn cost(values: &Vector) -> u64 {
    match values {
        Vector::Flat(values) if !values.data_type().is_primitive() => TEXT_COST,
        _ => 1,
    }
}

/// The bytes of the longest text or binary among `values`.
fn longest(values: &ArrayRef) -> usize {
    offsets(values).and_then(|offsets| offsets.lengths().max()).unwrap_or(0)
}
