//! Statistics and rankings from an index that knows terms, over all its segments.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::future::try_join_all;
use skipstone_index::secondary::{Candidates, Hit, TextIndex};
use skipstone_mask::{FragmentId, RowAddrMask, RowAddrSet, RowSet};
use skipstone_text::{Matcher, Statistics, Wanted};

use super::{Definition, Secondary};
use crate::{Error, Io, Result, Snapshot, Table};

/// A version keeps so many statistics, of at most so many terms each.
const MOST_REMEMBERED: usize = 256;
const MOST_TERMS: usize = 256;

/// The statistics of recent queries on one version. Deleted and uncovered rows make them costly.
#[derive(Debug, Default)]
pub(super) struct Remembered(Mutex<HashMap<Wanted, Arc<Statistics>>>);

/// From [`Secondary::text`].
#[derive(Clone, Copy)]
pub struct TextSearcher<'a> {
    /// The index, as its kind knows it.
    pub index: &'a dyn TextIndex,
    /// The index, as the version has it.
    pub secondary: &'a Secondary,
}

impl Table {
    /// The names of the columns and struct fields that have an index of their terms.
    pub fn searchable_fields(&self) -> Vec<String> {
        let on_fields = self.manifest.indexes.iter().filter(|index| index.only_field().is_some());
        let known = on_fields
            .filter_map(|it| Definition::new(&self.store, &self.manifest.columns, it).ok());
        known.filter(|it| it.index.text().is_some()).map(|it| it.text()).collect()
    }
}

impl Secondary {
    /// Itself, if it knows the terms of its texts.
    pub fn text(&self) -> Option<TextSearcher<'_>> {
        Some(TextSearcher { index: self.definition.index.text()?, secondary: self })
    }
}

impl TextSearcher<'_> {
    fn lock(&self) -> MutexGuard<'_, HashMap<Wanted, Arc<Statistics>>> {
        self.secondary.remembered.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What [`Self::remember`] was given, if it is still kept.
    pub fn remembered(&self, wanted: &Wanted) -> Option<Arc<Statistics>> {
        self.lock().get(wanted).cloned()
    }

    /// Keeps the `statistics` of all the version's live rows.
    pub fn remember(&self, wanted: Wanted, statistics: &Arc<Statistics>) {
        let mut all = self.lock();
        if all.len() == MOST_REMEMBERED {
            all.clear();
        }
        if wanted.terms.len() + statistics.terms().len() <= MOST_TERMS {
            all.insert(wanted, statistics.clone());
        }
    }

    /// Counts over the live rows that it covers. Also gives the fragments that it does not cover.
    pub async fn statistics(
        &self,
        snapshot: &Snapshot,
        wanted: &Wanted,
        io: &Io,
    ) -> Result<(Statistics, Vec<FragmentId>)> {
        let everything = RowAddrMask::all_rows();
        let (segments, live) =
            futures::try_join!(self.secondary.open_all(io), snapshot.live_rows(&everything, io))?;
        let deleted = |id| live.block_list().and_then(|rows| rows.get(id)).cloned();
        let counts = segments.iter().map(|(segment, ids)| {
            let gone = ids.iter().zip(segment.whole_fragments()).map(|(id, rows)| match id {
                Some(id) => deleted(*id).unwrap_or_default(),
                None => RowSet::from(0..rows.len() as u32),
            });
            let gone = Vec::from_iter(gone);
            async move { Ok::<_, Error>(self.index.statistics(segment, wanted, &gone).await?) }
        });
        let mut all = Statistics::default();
        for counted in try_join_all(Vec::from_iter(counts)).await? {
            all += counted;
        }
        let covered: HashSet<_> =
            segments.iter().flat_map(|(_, ids)| ids.iter().flatten()).collect();
        let fragments = snapshot.fragments().iter().map(|fragment| fragment.id());
        Ok((all, fragments.filter(|id| !covered.contains(id)).collect()))
    }

    /// The rows that it knows to be NULL.
    pub async fn null_rows(&self, io: &Io) -> Result<RowAddrSet> {
        let mut all = RowAddrSet::default();
        for (segment, ids) in self.secondary.open_all(io).await? {
            all = &all | &segment.nulls().await?.addresses(ids);
        }
        Ok(all)
    }

    /// The `count` best matches among the `rows` of the fragments that it covers, best first.
    pub async fn best_rows(
        &self,
        matcher: &Matcher,
        rows: &(dyn Fn(FragmentId) -> RowSet + Sync),
        count: usize,
        io: &Io,
    ) -> Result<Vec<Hit>> {
        let mut among = Vec::new();
        for (segment, ids) in self.secondary.open_all(io).await? {
            let rows = Vec::from_iter(ids.iter().map(|id| id.map(rows).unwrap_or_default()));
            if !rows.iter().all(RowSet::is_empty) {
                let ids = ids.iter().map(|id| id.unwrap_or(FragmentId(0))).collect();
                among.push(Candidates { segment, ids, rows });
            }
        }
        Ok(self.index.best_rows(&among, matcher, count).await?)
    }
}
