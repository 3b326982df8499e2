//! The pieces in which a fragment is read, and what they share.

use std::ops::Range;
use std::sync::Arc;

use skipstone_mask::RowSet;
use skipstone_table::{FragmentReader, Halves, Selection};

use super::checks::Checks;
use super::{FilteredMorsel, FragmentPlan, FragmentShape, ReadRequest, Scan};
use crate::Result;

/// What the morsels of one fragment share.
pub(super) struct FragmentScan {
    pub(super) scan: Arc<Scan>,
    pub(super) plan: FragmentPlan,
    pub(super) reader: FragmentReader,
    /// For each conjunct, the rows that certainly pass it.
    pub(super) passes: Vec<RowSet>,
    /// The columns that will be wanted for every matching row.
    pub(super) outputs: Arc<[usize]>,
    /// The columns that are fetched for every candidate at the start, so that one wait serves all.
    pub(super) at_once: Arc<[usize]>,
    pub(super) checks: Arc<Checks>,
}

impl FragmentScan {
    pub(super) fn morsels(scan: Arc<Scan>, request: ReadRequest) -> impl Iterator<Item = Morsel> {
        let ReadRequest { plan, mut columns, reads_all, filters, passed } = request;
        let conjuncts = &scan.filter.conjuncts;
        let checks = Arc::new(Checks::new(conjuncts.len(), &filters, scan.options.ignore_indexes));
        let outputs: Arc<[_]> = if reads_all { columns[..].into() } else { Arc::default() };
        let open = (0..conjuncts.len()).filter(|&nth| passed != Some(nth));
        columns.extend(open.flat_map(|nth| &conjuncts[nth].columns));
        columns.extend(filters.iter().map(|filter| filter.column));
        columns.sort_unstable();
        columns.dedup();
        columns.retain(|&column| column < scan.table.schema().fields().len());
        let columns: Arc<[_]> = columns.into();
        let is_few = scan.snapshot.is_remote() && plan.candidates() <= scan.spare_rows();
        let has_checks = plan.certain() < plan.candidates() || !filters.is_empty();
        let at_once = if is_few && has_checks { columns.clone() } else { Arc::default() };
        plan.0.into_iter().flat_map(move |plan| {
            let FragmentShape { place, id, rows, .. } = plan.shape;
            let spans = plan.morsels();
            let mut passes =
                Vec::from_iter(scan.found.certain.iter().map(|it| it.rows_in(id, rows)));
            if let Some(conjunct) = passed {
                passes[conjunct] = (0..rows).into();
            }
            let fragment = Arc::new(Self {
                reader: FragmentReader::new(
                    scan.snapshot.clone(),
                    place,
                    columns.clone(),
                    scan.metrics.io.clone(),
                ),
                passes,
                scan: scan.clone(),
                plan,
                outputs: outputs.clone(),
                at_once: at_once.clone(),
                checks: checks.clone(),
            });
            spans.map(move |spans| Morsel { fragment: fragment.clone(), spans })
        })
    }
}

/// A piece of one fragment, small enough to hold in memory.
pub(super) struct Morsel {
    fragment: Arc<FragmentScan>,
    spans: Vec<Range<u32>>,
}

impl Morsel {
    /// The rows that match, in order.
    pub(super) async fn filter(self) -> Result<Vec<FilteredMorsel>> {
        let FragmentScan { scan, plan, .. } = &*self.fragment;
        let candidates = Selection::new(&self.spans, &plan.candidates);
        let certain = candidates.among(&plan.certain);
        let done = scan
            .metrics
            .count_read(candidates.len() as u64, (candidates.len() - certain.len()) as u64);

        let mut halves = Halves::new(candidates);
        while let Some(rows) = halves.next() {
            let morsel = FilteredMorsel::new(self.fragment.clone(), rows, certain.clone());
            halves.settle(morsel.recheck().await)?;
        }
        scan.options.progress.report(done.min(scan.candidates), scan.candidates);
        Ok(halves.finish().into_iter().filter(|morsel| !morsel.rows.is_empty()).collect())
    }
}
