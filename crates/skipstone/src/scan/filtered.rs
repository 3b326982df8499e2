//! Rechecks the doubtful rows of a morsel, and fetches what is asked of those that match.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array, UInt64Array};
use arrow::compute::{filter, take};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use futures::future::{BoxFuture, try_join_all};
use skipstone_mask::RowAddr;
use skipstone_table::{Coded, Pages, Selection};

use super::FragmentShape;
use super::morsel::FragmentScan;
use crate::Result;
use crate::expr::TableExpr;

/// Rows of one morsel that match the filter.
pub(crate) struct FilteredMorsel {
    fragment: Arc<FragmentScan>,
    pub(crate) rows: Selection,
    certain: Selection,
    fetched: Vec<Loaded<Pages>>,
    decoded: Vec<Loaded<ArrayRef>>,
}

/// A column that is already loaded, and for which rows.
struct Loaded<T> {
    column: usize,
    rows: Selection,
    data: T,
}

fn covering<'a, T>(
    all: &'a [Loaded<T>],
    column: usize,
    rows: &Selection,
) -> Option<(&'a Selection, &'a T)> {
    let loaded = all.iter().find(|it| it.column == column && rows.is_within(&it.rows))?;
    Some((&loaded.rows, &loaded.data))
}

impl FilteredMorsel {
    pub(super) fn new(fragment: Arc<FragmentScan>, rows: Selection, certain: Selection) -> Self {
        Self { fragment, rows, certain, fetched: Vec::new(), decoded: Vec::new() }
    }

    pub(super) async fn recheck(mut self) -> Result<Self> {
        let fragment = self.fragment.clone();
        let (conjuncts, doubtful) =
            (&fragment.scan.filter.conjuncts, self.rows.without(&self.certain));
        if doubtful.is_empty() {
            return Ok(self);
        }
        self.fetch(fragment.at_once.iter().map(|&column| (column, self.rows.widened())).collect())
            .await?;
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
            let is_quick = conjunct.columns.len() == 1 && !fragment.scan.options.ignore_indexes;
            let wide = is_quick.then(|| doubted.widened());
            // A column is read once, for every row that may still need it.
            let wanted = conjunct.columns.iter().map(|&column| {
                let mut rows = doubted.clone();
                if fragment.outputs.contains(&column) {
                    rows = self.rows.clone();
                } else {
                    for (later, doubts) in conjuncts.iter().zip(&doubts).skip(nth + 1) {
                        if later.columns.contains(&column) {
                            rows = rows.or(&doubts.and(&self.rows));
                        }
                    }
                }
                if let Some(wide) = &wide {
                    rows = rows.or(wide);
                }
                (column, rows)
            });
            self.fetch(wanted.collect()).await?;
            match self.check(conjunct, &doubted, wide.as_ref()).await? {
                Err(_) if turn + 1 < conjuncts.len() => order.push(nth),
                passed => self.rows = self.rows.without(&doubted).or(&passed?),
            }
        }
        Ok(self)
    }

    /// Those of `rows` on which `conjunct` is TRUE; the inner error is its own. Fast paths that cannot
    /// fail are tried on the `wide` rows. `--no-index` skips them, so tests can compare against it.
    async fn check(
        &mut self,
        conjunct: &TableExpr,
        rows: &Selection,
        wide: Option<&Selection>,
    ) -> Result<Result<Selection>> {
        if let Some(wide) = wide {
            let coded = self.by_codes(conjunct, wide).await?;
            let truths =
                match coded.and_then(|coded| Some(coded.truths(coded.entries.as_boolean_opt()?))) {
                    None => conjunct.compare(&self.inputs(conjunct, wide).await?),
                    truths => truths,
                };
            if let Some(truths) = truths {
                return Ok(Ok(wide.keep(&truths).and(rows)));
            }
        }
        Ok(conjunct.check(&self.inputs(conjunct, rows).await?).map(|truths| rows.keep(&truths)))
    }

    pub(crate) fn shape(&self) -> FragmentShape {
        self.fragment.plan.shape
    }

    /// Counts the certain rows among these as returned or aggregated.
    pub(crate) fn trust(&self) {
        self.fragment.scan.metrics.trust(self.rows.and(&self.certain).len() as u64);
    }

    /// Runs an expression of one column on that column's dictionaries, where that tells the same.
    /// The entries are then its results.
    pub(crate) async fn by_codes(
        &mut self,
        expr: &TableExpr,
        rows: &Selection,
    ) -> Result<Option<Coded>> {
        let [column] = expr.columns[..] else { return Ok(None) };
        self.fetch(vec![(column, rows.clone())]).await?;
        let run = || {
            let (_, pages) =
                covering(&self.fetched, column, rows).filter(|_| !is_volatile(&expr.expr))?;
            let Coded { entries, codes } = self.fragment.reader.codes(pages, rows)?;
            let count = entries.len();
            // It may fail on an entry that none of these rows has.
            Some(Coded {
                entries: expr.evaluate(&expr.batch(vec![entries], count).ok()?).ok()?,
                codes,
            })
        };
        Ok(run())
    }

    /// Where reads take long, starts on all columns that the request wants of `rows` at once.
    pub(crate) async fn fetch_outputs(&mut self, rows: &Selection) -> Result<()> {
        let outputs =
            self.fragment.outputs.iter().filter(|_| self.fragment.scan.snapshot.is_remote());
        self.fetch(outputs.map(|&column| (column, rows.clone())).collect()).await
    }

    /// Reads the pages of some rows of each column, all at once, unless that was done.
    async fn fetch(&mut self, mut wanted: Vec<(usize, Selection)>) -> Result<()> {
        let (reader, stored) =
            (&self.fragment.reader, self.fragment.scan.table.schema().fields().len());
        wanted.retain(|(column, rows)| {
            *column < stored && covering(&self.fetched, *column, rows).is_none()
        });
        wanted.sort_by_key(|(column, _)| *column);
        wanted.dedup_by_key(|(column, _)| *column);
        let pages =
            try_join_all(wanted.iter().map(|(column, rows)| reader.fetch(*column, rows))).await?;
        self.fetched.extend(wanted.into_iter().zip(pages).map(|((column, rows), data)| Loaded {
            column,
            rows,
            data,
        }));
        Ok(())
    }

    fn decode(&mut self, column: usize, rows: &Selection) -> Result<ArrayRef> {
        match covering(&self.decoded, column, rows) {
            Some((had, values)) if had.len() == rows.len() => return Ok(values.clone()),
            Some((had, values)) => return Ok(filter(values, &rows.within(had)?)?),
            None => {}
        }
        let values = match covering(&self.fetched, column, rows) {
            Some((_, pages)) => self.fragment.reader.decode(pages, rows)?,
            // Only the column of addresses has no pages.
            None => {
                let addresses =
                    rows.offsets().map(|offset| RowAddr::new(self.shape().id, offset).into());
                Arc::new(UInt64Array::from_iter_values(addresses))
            }
        };
        self.decoded.push(Loaded { column, rows: rows.clone(), data: values.clone() });
        Ok(values)
    }

    /// The values of `columns` in `rows`.
    pub(crate) async fn columns(
        &mut self,
        columns: &[usize],
        rows: &Selection,
    ) -> Result<Vec<ArrayRef>> {
        self.fetch(columns.iter().map(|&column| (column, rows.clone())).collect()).await?;
        columns.iter().map(|&column| self.decode(column, rows)).collect()
    }

    /// What `expr` needs to run on `rows`.
    pub(crate) async fn inputs(
        &mut self,
        expr: &TableExpr,
        rows: &Selection,
    ) -> Result<RecordBatch> {
        expr.batch(self.columns(&expr.columns, rows).await?, rows.len())
    }

    /// The values of `expr` in `rows`. An operand of one column is worked out on its dictionaries.
    pub(crate) async fn evaluate(
        &mut self,
        expr: &TableExpr,
        rows: &Selection,
    ) -> Result<ArrayRef> {
        if !expr.expr.is::<Column>()
            && let Some(Coded { entries, codes }) = self.by_codes(expr, rows).await?
        {
            return Ok(take(&entries, &UInt32Array::from(codes), None)?);
        }
        let Some((operation, operands)) = expr.operands() else {
            return expr.evaluate(&self.inputs(expr, rows).await?);
        };
        self.fetch(expr.columns.iter().map(|&column| (column, rows.clone())).collect()).await?;
        let mut values = Vec::new();
        for operand in &operands {
            values.push(self.evaluate_operand(operand, rows).await?);
        }
        operation.evaluate(&operation.batch(values, rows.len())?)
    }

    fn evaluate_operand<'a>(
        &'a mut self,
        expr: &'a TableExpr,
        rows: &'a Selection,
    ) -> BoxFuture<'a, Result<ArrayRef>> {
        Box::pin(self.evaluate(expr, rows))
    }
}
