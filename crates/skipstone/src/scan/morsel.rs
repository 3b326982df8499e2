//! Reads one morsel: rechecks its doubtful rows, then fetches the columns of those that are left.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use arrow::compute::filter;
use skipstone_mask::{FragmentId, RowAddr, RowSet};
use skipstone_table::{FragmentReader, Selection};

use super::Scan;
use crate::{ErrorKind, Result};

/// What the morsels of one fragment share.
pub(super) struct FragmentScan {
    pub(super) scan: Arc<Scan>,
    pub(super) id: FragmentId,
    pub(super) reader: FragmentReader,
    pub(super) candidates: RowSet,
    pub(super) certain: RowSet,
    /// For each conjunct, the rows that certainly pass it.
    pub(super) passes: Vec<RowSet>,
    /// The candidates of the whole scan, to report progress against.
    pub(super) total: u64,
}

/// A piece of one fragment, small enough to hold in memory.
pub(super) struct Morsel {
    pub(super) fragment: Arc<FragmentScan>,
    pub(super) spans: Arc<[Range<u32>]>,
}

/// The columns read so far, each with the rows that it was read for.
type Fetched = HashMap<usize, (Selection, ArrayRef)>;

impl Morsel {
    pub(super) async fn read(self) -> Result<Vec<RecordBatch>> {
        let FragmentScan { scan, candidates, certain, total, .. } = &*self.fragment;
        let candidates = self.select(candidates);
        let certain = self.select(certain).and(&candidates).len();
        let done = scan.work.certain.fetch_add(certain as u64, Relaxed)
            + scan.work.rechecked.fetch_add((candidates.len() - certain) as u64, Relaxed);
        let done = done + candidates.len() as u64;

        let (mut batches, mut pending) = (Vec::new(), vec![candidates]);
        while let Some(rows) = pending.pop() {
            match self.read_rows(rows.clone()).await {
                // More than 2 GiB of text, or more values than a dictionary's keys can number.
                Err(error) if error.kind() == ErrorKind::TooLarge && rows.len() > 1 => {
                    let (head, tail) = rows.split(rows.len() / 2);
                    pending.extend([tail, head]);
                }
                batch => batches.extend(batch?),
            }
        }
        scan.progress.report(done.min(*total), *total);
        Ok(batches)
    }

    fn select(&self, rows: &RowSet) -> Selection {
        Selection::new(self.spans.clone(), rows)
    }

    async fn read_column(&self, column: usize, rows: &Selection) -> Result<ArrayRef> {
        let FragmentScan { scan, id, reader, .. } = &*self.fragment;
        if column != scan.address_column {
            return reader.read(column, rows).await;
        }
        let addresses = rows.offsets().map(|offset| RowAddr::new(*id, offset).into());
        Ok(Arc::new(UInt64Array::from_iter_values(addresses)))
    }

    async fn read_rows(&self, mut alive: Selection) -> Result<Option<RecordBatch>> {
        let FragmentScan { scan, certain, passes, .. } = &*self.fragment;
        let conjuncts = &scan.filter.conjuncts;
        let certain = self.select(certain);
        let doubts: Vec<_> =
            passes.iter().map(|rows| alive.without(&self.select(rows).or(&certain))).collect();
        let mut fetched = Fetched::new();

        for (nth, conjunct) in conjuncts.iter().enumerate() {
            let doubted = doubts[nth].and(&alive);
            if doubted.is_empty() {
                continue;
            }
            for &column in &conjunct.columns {
                if fetched.contains_key(&column) {
                    continue;
                }
                // A column is read once, for every row that may still need it.
                let later = conjuncts.iter().zip(&doubts).skip(nth + 1);
                let rows = match scan.columns.contains(&column) {
                    true => alive.clone(),
                    false => (later.filter(|(later, _)| later.columns.contains(&column)))
                        .fold(doubted.clone(), |rows, (_, doubts)| rows.or(&doubts.and(&alive))),
                };
                let values = self.read_column(column, &rows).await?;
                fetched.insert(column, (rows, values));
            }
            let inputs = conjunct.columns.iter().map(|column| narrow(&fetched[column], &doubted));
            let passed =
                doubted.keep(&conjunct.check(inputs.collect::<Result<_>>()?, doubted.len())?);
            alive = alive.without(&doubted).or(&passed);
        }

        if alive.is_empty() {
            return Ok(None);
        }
        let mut columns = Vec::new();
        for &column in &scan.columns {
            columns.push(match fetched.get(&column) {
                Some(fetched) => narrow(fetched, &alive)?,
                None => self.read_column(column, &alive).await?,
            });
        }
        scan.batch(columns, alive.len()).map(Some)
    }
}

/// The values of `wanted`, from those read for at least these rows.
fn narrow((rows, values): &(Selection, ArrayRef), wanted: &Selection) -> Result<ArrayRef> {
    if rows.len() == wanted.len() {
        return Ok(values.clone());
    }
    Ok(filter(values, &wanted.within(rows)?)?)
}
