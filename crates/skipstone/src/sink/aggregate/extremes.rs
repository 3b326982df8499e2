//! `min` and `max` without groups: reads zones best bound first, while they can improve.

use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::TryStreamExt;
use skipstone_index::key::Keys;
use skipstone_mask::RowSet;

use super::Aggregation;
use super::accumulate::Needs;
use super::statistics::Group;
use crate::Result;
use crate::sink::top::{Frontier, Piece, Rank, Round};

impl Aggregation {
    /// Settles each call that seeks its own rows, and takes what was read out of `unread`. A row
    /// is rechecked once, so the other calls get what they need of it too.
    pub(super) async fn seek_extremes(
        self: &Arc<Self>,
        needs: &Needs,
        unread: &mut [RowSet],
    ) -> Result<Vec<RecordBatch>> {
        let (scan, mut searches) = (&self.scan, Vec::new());
        for (nth, call) in self.calls.iter().enumerate() {
            if let Some((field, order)) = self.seeks(call) {
                searches.push((
                    nth,
                    order,
                    Frontier::new(scan, Some(field), order).await?,
                    Rank::NullLast,
                ));
            }
        }
        let mut proved = Group(Vec::new(), vec![Default::default(); self.calls.len()]);
        let (mut states, mut used, mut quota) =
            (Vec::new(), Round::default(), scan.spare_rows().max(1));
        while !searches.is_empty() {
            let (mut round, mut needs) = (Round::default(), needs.clone());
            for (nth, _, frontier, best) in &mut searches {
                let mut taken = 0;
                while taken < quota
                    && let Some(piece) = frontier
                        .next(|piece| piece.rank < *best, |piece: &Piece| piece.is_attained)
                        .await?
                {
                    let rows = piece.rows();
                    used.add(piece.nth, &rows);
                    if piece.is_attained {
                        (proved.1[*nth].extreme, *best) = (piece.rank.key().cloned(), piece.rank);
                    } else {
                        let rows = &rows & &unread[piece.nth];
                        round.add(piece.nth, &rows);
                        taken += rows.len();
                    }
                }
                if taken > 0 {
                    needs[*nth] = None;
                }
            }
            // A search that took nothing is over, and the others read every row of the round.
            searches.retain(|(nth, ..)| needs[*nth].is_none());
            let plan = round.plan(&scan.plan);
            for read in &plan.0 {
                let unread = &mut unread[scan.plan.nth_of(read.shape.place)];
                *unread = &*unread - &read.candidates;
            }
            let found: Vec<_> = self.read_plan(plan, needs).try_collect().await?;
            for (nth, order, _, best) in &mut searches {
                for batch in &found {
                    let value =
                        Keys::from_array(batch.column(self.calls[*nth].state.start))?.get(0);
                    *best = Rank::of(value, *order).min(best.clone());
                }
            }
            states.extend(found);
            quota = 2 * round.len;
        }
        if self.calls.iter().all(|call| self.seeks(call).is_some()) {
            scan.metrics.trust(used.plan(&scan.plan).certain());
        }
        states.extend(self.group_states(&[proved])?);
        Ok(states)
    }
}
