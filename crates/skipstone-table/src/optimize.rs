//! Brings every index up to date, and merges small segments.

use futures::future::BoxFuture;

use crate::commit::{Change, Member, Operation};
use crate::harvest::Harvest;
use crate::{Io, Progress, Result, Table};

/// What optimising a table's indexes did. If all are 0, there was nothing to do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Optimized {
    /// Fragments whose seeds were gathered.
    pub harvested: usize,
    /// Fragments whose zones came from footers, and now come from their values.
    pub scanned: usize,
    /// Fragments that joined a secondary index, counted once for each.
    pub indexed: usize,
    /// Segments that were merged.
    pub merged: usize,
}

/// Harvests every seed and merges small segments, without reading a data page. Zones that came
/// from footers are replaced by a scan, and secondary indexes take in what they lack. `progress`
/// hears of the rows read for those two, and what this reads is counted in `io`.
pub fn optimize<'a>(
    table: &'a Table,
    progress: &'a Progress,
    io: &'a Io,
) -> BoxFuture<'a, Result<(Table, Optimized)>> {
    Box::pin(async move {
        let store = &table.store;
        let snapshot = table.snapshot(io).await?;
        let mut to_scan = Vec::new();
        for place in snapshot.adopted_places() {
            if !snapshot.is_scanned(place, io).await? {
                to_scan.push(place);
            }
        }
        let is_stale = |nth: usize| to_scan.iter().any(|&place| snapshot.homes[place].0 == nth);
        let is_small = |nth: usize| snapshot.segments[nth].is_small(table.manifest.fan_out());
        let mut merged: Vec<_> =
            (0..snapshot.segments.len()).filter(|&n| is_small(n) || is_stale(n)).collect();
        let harvested = table.unharvested_fragments();
        if harvested == 0 && to_scan.is_empty() && merged.len() < 2 {
            merged.clear();
        }

        let mut change = Change::to(table, Operation::Optimize);
        change.drop_segments(merged.iter().map(|&nth| snapshot.segments[nth].path.clone()));
        let mut scanned = 0;
        let total = snapshot.rows_of(&to_scan) + crate::indexes::rows_behind(&snapshot);
        let prepared = async {
            let mut revisions = Vec::new();
            let mut harvest = Harvest::new(store, &mut change);
            for (place, &(nth, position)) in snapshot.homes.iter().enumerate() {
                let member = Member::Existing(snapshot.fragments()[place].id);
                if to_scan.binary_search(&place).is_ok() {
                    let (summary, revision) = crate::adopt::rescan(table, place, None, io).await?;
                    revisions.extend(revision);
                    harvest.add(member, summary).await?;
                    scanned += snapshot.rows_of(&[place]);
                    progress.report(scanned, total);
                } else if nth >= snapshot.segments.len() || merged.binary_search(&nth).is_ok() {
                    for summary in snapshot.read_summaries(nth, &[position], io).await? {
                        harvest.add(member, summary).await?;
                    }
                }
            }
            harvest.flush().await?;
            change.revise(revisions);
            crate::indexes::catch_up(table, &mut change, false, &progress.step(scanned, total))
                .await
        };
        let prepared = prepared.await;
        let (indexed, also_merged) = prepared.clone().unwrap_or_default();
        let done = Optimized {
            harvested,
            scanned: to_scan.len(),
            indexed,
            merged: merged.len() + also_merged,
        };
        if prepared.is_ok() && done == Optimized::default() {
            return Ok((table.unchanged(), done));
        }
        Ok((change.commit(prepared.map(drop), store, Some(table.clone())).await?.table, done))
    })
}
