//! Pairs the files that a table knows with those that are there now.
//!
//! The same bytes are the same file. Each file is in at most one pair, so two that are present
//! together stay two, even with equal bytes.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};

use super::content::Probe;
use super::find::Found;
use crate::io::{File, Record};
use crate::manifest::Former;
use crate::{Io, Result, Snapshot};

const COMPARISONS_IN_FLIGHT: usize = 16;

/// An adopted file that the table has, or had.
pub(super) enum Known {
    Fragment { place: usize, record: Record },
    Former(Former),
}

impl Known {
    pub(super) fn record(&self) -> &Record {
        match self {
            Self::Fragment { record, .. } => record,
            Self::Former(former) => &former.file,
        }
    }
}

/// Files with one size and one end of their paths, as indexes.
#[derive(Default)]
struct Candidates {
    known: Vec<usize>,
    found: Vec<usize>,
}

pub(super) struct Matcher<'a> {
    snapshot: &'a Snapshot,
    known: &'a [Known],
    found: &'a [Found],
    /// For each of `found`.
    pub(super) probes: Vec<Probe>,
    io: &'a Io,
}

/// The last `count` names of `path`, if it has so many.
fn ending(path: &str, count: usize) -> Option<&str> {
    let mut starts = std::iter::once(path.len()).chain(path.rmatch_indices('/').map(|(at, _)| at));
    starts.nth(count).map(|start| &path[start..])
}

/// Those folders of `path` that have keys, if any has.
fn hive_folders(path: &str) -> Option<Vec<&str>> {
    let folders: Vec<_> = path.rsplit('/').skip(1).filter(|name| name.contains('=')).collect();
    (!folders.is_empty()).then_some(folders)
}

impl<'a> Matcher<'a> {
    pub(super) fn new(
        snapshot: &'a Snapshot,
        known: &'a [Known],
        found: &'a [Found],
        io: &'a Io,
    ) -> Result<Self> {
        let mut probes = Vec::new();
        for one in found {
            probes.push(Probe::new(&Arc::new(File::adopted(&snapshot.store, &one.record)?), io));
        }
        Ok(Self { snapshot, known, found, probes, io })
    }

    /// For each known file, which found one it is. Among equal files, one at the same path goes
    /// first, then one in the same folder, then one with the same Hive keys. Of those that are
    /// left, the paths that end most alike go first, as when a whole folder has moved.
    pub(super) async fn pairs(&self) -> Result<Vec<Option<usize>>> {
        let mut pairs = vec![None; self.known.len()];
        self.pair_by(&mut pairs, Some).await?;
        self.pair_by(&mut pairs, |path| Some(path.rsplit_once('/')?.0)).await?;
        let depths = self.found.iter().map(|found| found.record.path.matches('/').count());
        let counts = (0..=depths.max().unwrap_or(0)).rev();
        for count in counts.clone() {
            self.pair_by(&mut pairs, |path| Some((hive_folders(path)?, ending(path, count)?)))
                .await?;
        }
        for count in counts {
            self.pair_by(&mut pairs, |path| ending(path, count)).await?;
        }
        Ok(pairs)
    }

    /// Adds the pairs among files whose paths have the same `key`.
    async fn pair_by<K: Eq + Hash>(
        &self,
        pairs: &mut [Option<usize>],
        key: impl Fn(&'a str) -> Option<K>,
    ) -> Result<()> {
        if !pairs.contains(&None) {
            return Ok(());
        }
        let mut is_taken = vec![false; self.found.len()];
        pairs.iter().flatten().for_each(|&nth| is_taken[nth] = true);
        let mut groups = HashMap::<_, Candidates>::new();
        for (nth, known) in self.known.iter().enumerate().filter(|(nth, _)| pairs[*nth].is_none()) {
            let Record { path, size, .. } = known.record();
            if let Some(key) = key(path) {
                groups.entry((*size, key)).or_default().known.push(nth);
            }
        }
        for (nth, found) in self.found.iter().enumerate().filter(|(nth, _)| !is_taken[*nth]) {
            let Record { path, size, .. } = &found.record;
            if let Some(group) = key(path).and_then(|key| groups.get_mut(&(*size, key))) {
                group.found.push(nth);
            }
        }
        let searches: Vec<_> = groups.into_values().map(|group| self.pair_among(group)).collect();
        let mut searches = futures::stream::iter(searches).buffer_unordered(COMPARISONS_IN_FLIGHT);
        while let Some(more) = searches.try_next().await? {
            more.into_iter().for_each(|(known, found)| pairs[known] = Some(found));
        }
        Ok(())
    }

    async fn pair_among(&self, mut group: Candidates) -> Result<Vec<(usize, usize)>> {
        let mut pairs = Vec::new();
        for known in group.known {
            for at in 0..group.found.len() {
                if self.is_same(&self.known[known], group.found[at]).await? {
                    pairs.push((known, group.found.remove(at)));
                    break;
                }
            }
        }
        Ok(pairs)
    }

    async fn is_same(&self, known: &Known, found: usize) -> Result<bool> {
        let now = &self.found[found].record;
        if now.has_stamp() && known.record().is_untouched(now) {
            return Ok(true);
        }
        let probe = &self.probes[found];
        match (&known.record().content, known) {
            (Some(content), _) => {
                Ok(probe.has_tail(content).await? && probe.has_pages(content).await?)
            }
            (None, Known::Fragment { place, .. }) => {
                probe.has_chunks(&self.snapshot.checksums(*place, self.io).await?).await
            }
            (None, Known::Former(_)) => Ok(false),
        }
    }
}
