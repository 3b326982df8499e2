//! Takes the first rows from an index that has them in order, so that about k are read.

use std::sync::Arc;

use skipstone_index::secondary::Tie;
use skipstone_mask::{RowAddr, RowAddrSet};
use skipstone_table::Secondary;

use super::{Best, GROWTH, TopK};
use crate::Result;
use crate::filter::IndexWalk;
use crate::scan::ReadPlan;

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
        let others = scan.plan.without(&known);
        let mut offered = RowAddrSet::default();
        let mut count = self.k;
        while count <= self.most_from_index()
            && let Some(first) = index.first_rows(walk, count, io).await?
        {
            let is_new = |row: &RowAddr| {
                let candidates = self.candidates_in(row.fragment());
                candidates.contains(row.offset()) && known.contains(*row) && !offered.contains(*row)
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
            let mut plan = scan.plan.among(&round);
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
        self.searched_fully(scan.plan.without(&offered)).await.map(Some)
    }
}
