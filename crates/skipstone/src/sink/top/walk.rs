//! Takes the first rows from an index that has them in order, so that about k are read.

use std::sync::Arc;

use skipstone_index::secondary::Tie;
use skipstone_mask::{RowAddr, RowAddrSet, RowSet};
use skipstone_table::Secondary;

use super::{Best, TopK};
use crate::Result;
use crate::filter::IndexWalk;
use crate::scan::{FragmentPlan, ReadPlan};

/// Rows from an index are scattered. Past one candidate in so many, and so many times k, reading the
/// key's column is cheaper.
const CANDIDATE_SHARE: u64 = 64;
const LEAST_ROUNDS: usize = 16;

/// Each round asks for so many times the rows of the one before.
const GROWTH: usize = 4;

fn rows_in(set: &RowAddrSet, plan: &FragmentPlan) -> RowSet {
    set.get(plan.shape.id).cloned().unwrap_or_default()
}

impl TopK {
    pub(super) fn index_to_walk(&self) -> Option<(&Secondary, &IndexWalk)> {
        let walk = self.scan.walk.as_ref().filter(|_| self.scan.candidates > self.k as u64)?;
        Some((&self.scan.snapshot.secondaries()[walk.index], walk))
    }

    /// Offers rows in the index's order until there are k. Gives the rows that may still matter, or
    /// `None` if there is no such index.
    pub(super) async fn walk(self: &Arc<Self>, best: &Arc<Best>) -> Result<Option<ReadPlan>> {
        let Some((index, IndexWalk { walk, is_exact, .. })) = self.index_to_walk() else {
            return Ok(None);
        };
        let scan = &self.scan;
        let io = &scan.metrics.io;
        let known = index.known_rows(io).await?;
        let others = scan.plan.only(|plan| &plan.candidates - &rows_in(&known, plan));
        let most = (LEAST_ROUNDS * self.k).max((scan.candidates / CANDIDATE_SHARE) as usize);
        let mut offered = RowAddrSet::default();
        let mut count = self.k;
        while count <= most
            && let Some(first) = index.first_rows(walk, count, io).await?
        {
            let is_new = |row: &RowAddr| {
                let place = scan.snapshot.place(row.fragment());
                let plan = place.and_then(|place| scan.plan.0.get(scan.plan.nth_of(place)));
                let is_candidate = plan.is_some_and(|it| {
                    it.shape.id == row.fragment() && it.candidates.contains(row.offset())
                });
                is_candidate && known.contains(*row) && !offered.contains(*row)
            };
            let by_address = |tie: Tie<Option<RowAddr>>| {
                let mut rows: Vec<_> = tie.rows.into_iter().flatten().filter(is_new).collect();
                rows.sort_unstable();
                rows
            };
            // Where each row matches, the winners are among the first that are still wanted.
            let wanted = if *is_exact { self.k - best.lock().len() } else { usize::MAX };
            let mut round = Vec::new();
            for tie in first.ties {
                if round.len() < wanted {
                    round.extend(by_address(tie));
                }
            }
            if self.keys.len() == 1 {
                round.truncate(wanted);
            }
            let round = RowAddrSet::from_iter(round);
            let mut plan = scan.plan.only(|plan| rows_in(&round, plan));
            if *is_exact {
                plan.0.iter_mut().for_each(|plan| plan.certain = plan.candidates.clone());
            }
            self.offer_all(plan, best).await?;
            if first.is_all || best.lock().len() == self.k {
                return Ok(Some(others));
            }
            offered = &offered | &round;
            count *= GROWTH;
        }
        // The first search spared this index, which can still narrow what is left.
        let found = scan.filter.search(scan.table.schema(), &scan.snapshot, None, io).await?;
        let rest = scan.plan.only(|plan| &plan.candidates - &rows_in(&offered, plan));
        Ok(Some(rest.within(&found.interval)))
    }
}
