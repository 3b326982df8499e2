//! `min` and `max` without groups: reads zones best bound first, while they can improve.

use std::sync::Arc;

use skipstone_index::key::Keys;
use skipstone_mask::RowSet;

use super::statistics::Group;
use super::{Needs, ScanAggregation};
use crate::Result;
use crate::error::from_datafusion;
use crate::scan::ReadPlan;
use crate::sink::aggregate::AggregateSink;
use crate::sink::top::{Frontier, Piece, Rank, Round};

impl ScanAggregation<'_> {
    /// Settles each call that seeks its own rows, and gives the rows that were not read for that.
    /// A row is rechecked once, so the other calls get what they need of it too.
    pub(super) async fn seek_extremes(
        &self,
        sink: &Arc<AggregateSink>,
        needs: &Needs,
    ) -> Result<ReadPlan> {
        let scan = self.scan;
        let calls = 0..self.shortcuts.len();
        let mut searches = Vec::new();
        for call in calls.clone() {
            if let Some((field, order)) = self.seeks(call) {
                let frontier = Frontier::new(scan, &scan.plan, Some(field), order).await?;
                searches.push((call, order, frontier, Rank::NullLast));
            }
        }
        let all_seek = searches.len() == calls.len();
        let mut unread: Vec<RowSet> = scan.plan.0.iter().map(|it| it.candidates.clone()).collect();
        let mut proved = Group { keys: Vec::new(), folds: vec![Default::default(); calls.len()] };
        let mut used = Round::default();
        let mut quota = scan.spare_rows().max(1);
        while !searches.is_empty() {
            let mut round = Round::default();
            let mut needs = needs.clone();
            for (call, _, frontier, best) in &mut searches {
                let mut taken = 0;
                while taken < quota
                    && let Some(piece) = frontier
                        .next(|piece| piece.rank < *best, |piece: &Piece| piece.is_attained)
                        .await?
                {
                    let rows = piece.rows();
                    used.add(piece.nth, &rows);
                    if piece.is_attained {
                        proved.folds[*call].extreme = piece.rank.key().cloned();
                        *best = piece.rank;
                    } else {
                        let rows = &rows & &unread[piece.nth];
                        round.add(piece.nth, &rows);
                        taken += rows.len();
                    }
                }
                if taken > 0 {
                    needs[*call] = None;
                }
            }
            // A search that took nothing is over, and the others read every row of the round.
            searches.retain(|(call, ..)| needs[*call].is_none());
            let plan = round.plan(&scan.plan);
            for read in &plan.0 {
                let unread = &mut unread[scan.plan.nth_of(read.shape.place)];
                *unread = &*unread - &read.candidates;
            }
            self.read(sink, &scan.plan, plan, &needs, &[]).await?;
            for (call, order, _, best) in &mut searches {
                for value in sink.extremes(*call)? {
                    let key = Keys::from_array(&value.to_array().map_err(from_datafusion)?)?.get(0);
                    *best = Rank::of(key, *order).min(best.clone());
                }
            }
            quota = 2 * round.len;
        }
        if all_seek {
            scan.metrics.trust(used.plan(&scan.plan).certain());
        }
        self.merge(sink, &[proved])?;
        Ok(scan.plan.0.iter().zip(&unread).map(|(plan, unread)| plan.only(unread)).collect())
    }
}
