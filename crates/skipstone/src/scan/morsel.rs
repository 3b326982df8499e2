//! Reads one morsel: rechecks its doubtful rows, then fetches what is asked of those that match.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use arrow::compute::filter;
use skipstone_mask::{RowAddr, RowSet};
use skipstone_table::{FragmentReader, Halves, Selection};

use super::{FragmentPlan, FragmentShape, Narrowing, Pass, Scan};
use crate::Result;
use crate::table_expr::TableExpr;

/// What the morsels of one fragment share.
pub(super) struct FragmentScan {
    scan: Arc<Scan>,
    plan: FragmentPlan,
    reader: FragmentReader,
    /// For each conjunct, the rows that certainly pass it.
    passes: Vec<RowSet>,
    /// The columns that will be wanted for every matching row.
    outputs: Arc<[usize]>,
    narrowing: Option<Arc<Narrowing>>,
}

impl FragmentScan {
    pub(super) fn morsels(scan: Arc<Scan>, pass: Pass) -> impl Iterator<Item = Morsel> {
        let Pass { plan, mut columns, reads_all, narrowing } = pass;
        let outputs: Arc<[_]> = if reads_all { columns[..].into() } else { Arc::default() };
        columns.extend(scan.filter.conjuncts.iter().flat_map(|conjunct| &conjunct.columns));
        columns.sort_unstable();
        columns.dedup();
        columns.retain(|&column| column < scan.table.schema().fields().len());
        let columns: Arc<[_]> = columns.into();
        plan.0.into_iter().flat_map(move |plan| {
            let (FragmentShape { place, id, rows, .. }, spans) = (plan.shape, plan.morsels());
            let fragment = Arc::new(Self {
                reader: FragmentReader::new(
                    scan.catalog.clone(),
                    place,
                    columns.clone(),
                    scan.work.io.clone(),
                ),
                passes: scan.found.certain.iter().map(|mask| mask.rows_in(id, rows)).collect(),
                scan: scan.clone(),
                plan,
                outputs: outputs.clone(),
                narrowing: narrowing.clone(),
            });
            spans.map(move |spans| Morsel { fragment: fragment.clone(), spans: spans.into() })
        })
    }
}

/// A piece of one fragment, small enough to hold in memory.
pub(super) struct Morsel {
    fragment: Arc<FragmentScan>,
    spans: Arc<[Range<u32>]>,
}

impl Morsel {
    /// The rows that match, in order.
    pub(super) async fn sieve(self) -> Result<Vec<Sieved>> {
        let FragmentScan { scan, plan, narrowing, .. } = &*self.fragment;
        let mut candidates = Selection::new(self.spans, &plan.candidates);
        if let Some(narrowing) = narrowing {
            candidates =
                candidates.among(&narrowing.upper().await?.rows_in(plan.shape.id, plan.shape.rows));
        }
        let certain = candidates.among(&plan.certain);
        let done =
            scan.work.take_up(candidates.len() as u64, (candidates.len() - certain.len()) as u64);

        let mut halves = Halves::new(candidates);
        while let Some(rows) = halves.next() {
            let (fragment, certain) = (self.fragment.clone(), certain.clone());
            halves
                .settle(Sieved { fragment, rows, certain, fetched: Vec::new() }.recheck().await)?;
        }
        scan.options.progress.report(done.min(scan.candidates), scan.candidates);
        Ok(halves.finish().into_iter().filter(|sieved| !sieved.rows.is_empty()).collect())
    }
}

/// Rows of one morsel that match the filter.
pub(crate) struct Sieved {
    fragment: Arc<FragmentScan>,
    pub(crate) rows: Selection,
    certain: Selection,
    /// The columns read so far, each with the rows that it was read for.
    fetched: Vec<(usize, Selection, ArrayRef)>,
}

impl Sieved {
    async fn recheck(mut self) -> Result<Self> {
        let fragment = self.fragment.clone();
        let (conjuncts, doubtful) =
            (&fragment.scan.filter.conjuncts, self.rows.without(&self.certain));
        if doubtful.is_empty() {
            return Ok(self);
        }
        let doubts: Vec<_> =
            fragment.passes.iter().map(|rows| doubtful.without(&doubtful.among(rows))).collect();
        // DataFusion may run conjuncts in another order, so one that fails is tried again after the rest.
        let mut order = Vec::from_iter(0..conjuncts.len());
        for turn in 0.. {
            let Some((&nth, conjunct)) = order.get(turn).map(|nth| (nth, &conjuncts[*nth])) else {
                break;
            };
            let doubted = doubts[nth].and(&self.rows);
            if doubted.is_empty() {
                continue;
            }
            for &column in &conjunct.columns {
                // A column is read once, for every row that may still need it.
                let later = conjuncts.iter().zip(&doubts).skip(nth + 1);
                let rows = match fragment.outputs.contains(&column) {
                    true => self.rows.clone(),
                    false => (later.filter(|(later, _)| later.columns.contains(&column)))
                        .fold(doubted.clone(), |rows, (_, doubts)| {
                            rows.or(&doubts.and(&self.rows))
                        }),
                };
                self.fetch(column, &rows).await?;
            }
            match conjunct.check(&self.inputs(conjunct, &doubted).await?) {
                Err(_) if turn + 1 < conjuncts.len() => order.push(nth),
                passed => self.rows = self.rows.without(&doubted).or(&doubted.keep(&passed?)),
            }
        }
        Ok(self)
    }

    pub(crate) fn shape(&self) -> FragmentShape {
        self.fragment.plan.shape
    }

    /// Counts the certain rows among these as returned or aggregated.
    pub(crate) fn trust(&self) {
        self.fragment.scan.work.trust(self.rows.and(&self.certain).len() as u64);
    }

    /// Reads `column` for `rows`, unless that was done, and says where in `fetched` it is.
    async fn fetch(&mut self, column: usize, rows: &Selection) -> Result<usize> {
        let covers =
            |(ours, read, _): &(usize, Selection, _)| *ours == column && rows.is_within(read);
        if let Some(nth) = self.fetched.iter().position(covers) {
            return Ok(nth);
        }
        let FragmentScan { scan, plan, reader, .. } = &*self.fragment;
        let values = if column < scan.table.schema().fields().len() {
            reader.read(column, rows).await?
        } else {
            let addresses = rows.offsets().map(|offset| RowAddr::new(plan.shape.id, offset).into());
            Arc::new(UInt64Array::from_iter_values(addresses))
        };
        self.fetched.push((column, rows.clone(), values));
        Ok(self.fetched.len() - 1)
    }

    /// The values of `columns` in `rows`.
    pub(crate) async fn columns(
        &mut self,
        columns: &[usize],
        rows: &Selection,
    ) -> Result<Vec<ArrayRef>> {
        let mut all = Vec::with_capacity(columns.len());
        for &column in columns {
            let nth = self.fetch(column, rows).await?;
            let (_, read, values) = &self.fetched[nth];
            all.push(if read.len() == rows.len() {
                values.clone()
            } else {
                filter(values, &rows.within(read)?)?
            });
        }
        Ok(all)
    }

    /// What `expr` needs to run on `rows`.
    pub(crate) async fn inputs(
        &mut self,
        expr: &TableExpr,
        rows: &Selection,
    ) -> Result<RecordBatch> {
        expr.batch(self.columns(&expr.columns, rows).await?, rows.len())
    }

    pub(crate) async fn evaluate(
        &mut self,
        expr: &TableExpr,
        rows: &Selection,
    ) -> Result<ArrayRef> {
        expr.evaluate(&self.inputs(expr, rows).await?)
    }
}
