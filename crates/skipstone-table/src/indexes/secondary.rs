//! One secondary index of one version, over all its segments.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::ArrayRef;
use futures::future::try_join_all;
use skipstone_index::key::Key;
use skipstone_index::secondary::{self, FirstRows, Lookup, Plan, Rows, Segment, StandIns, Walk};
use skipstone_mask::{
    FragmentId, NullableIndexExprResult, RowAddr, RowAddrMask, RowAddrSet, RowSet,
};

use super::Definition;
use super::text::Remembered;
use crate::io::{BlockFile, File};
use crate::manifest::{Columns, IndexEntry};
use crate::{Error, Fragment, Io, Result, Runs, Snapshot, Store};

/// Each distinct value that a fragment has, with its rows; NULL has no key.
type Groups = Vec<(Option<Key>, RowSet)>;

/// A secondary index that this release can use.
#[derive(Debug)]
pub struct Secondary {
    /// What it is, and what it is on.
    pub definition: Definition,
    pub(crate) entry: IndexEntry,
    /// For each segment, its file, and the fragment at each position if it answers for that.
    pub(crate) segments: Vec<(Arc<File>, Vec<Option<FragmentId>>)>,
    /// The places of the fragments that no segment covers.
    pub(crate) uncovered: Vec<usize>,
    /// For each fragment, the segment that answers for it.
    homes: Vec<Option<usize>>,
    /// How many rows each segment answers for.
    rows: Vec<u64>,
    pub(super) remembered: Remembered,
}

impl Secondary {
    pub(crate) fn new(
        store: &Store,
        columns: &Columns,
        fragments: &[Fragment],
        entry: &IndexEntry,
    ) -> Option<Self> {
        let definition = Definition::new(store, columns, entry).ok()?;
        let mut left: HashMap<_, _> = fragments.iter().map(Fragment::id).zip(0..).collect();
        let mut homes = vec![None; fragments.len()];
        let mut rows = vec![0; entry.segments.len()];
        let mut segments = Vec::new();
        // Where two cover one fragment, the later one answers.
        for (nth, segment) in entry.segments.iter().enumerate().rev() {
            let claim = |id| {
                (segment.meaning == definition.meaning).then_some(())?;
                let place: usize = left.remove(&FragmentId(id))?;
                homes[place] = Some(nth);
                rows[nth] += u64::from(fragments[place].rows);
                Some(FragmentId(id))
            };
            let file = Arc::new(store.file(&segment.path, segment.size));
            segments.push((file, segment.ids().map(claim).collect()));
        }
        segments.reverse();
        let uncovered = (0..fragments.len()).filter(|&place| homes[place].is_none()).collect();
        Some(Self {
            definition,
            entry: entry.clone(),
            segments,
            uncovered,
            homes,
            rows,
            remembered: Remembered::default(),
        })
    }

    /// Whether every fragment is in one of its segments.
    pub fn covers_all(&self) -> bool {
        self.uncovered.is_empty()
    }

    /// What `then` makes of the key ranges of its segments.
    pub fn with_key_ranges<T>(&self, snapshot: &Snapshot, then: impl FnOnce(&Runs) -> T) -> T {
        let rollups = Vec::from_iter(self.entry.segments.iter().map(|segment| &segment.rollups));
        Runs::of(&snapshot.columns, &rollups, then)
    }

    /// How many rows each segment answers for.
    pub fn segment_rows(&self) -> &[u64] {
        &self.rows
    }

    /// Whether segment `nth` answers for any row.
    pub(crate) fn is_used(&self, nth: usize) -> bool {
        self.rows[nth] > 0
    }

    pub(crate) fn covers(&self, place: usize) -> bool {
        self.homes[place].is_some()
    }

    /// The places of the fragments that segment `nth` answers for.
    pub(super) fn places<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        nth: usize,
    ) -> impl Iterator<Item = usize> + 'a {
        self.segments[nth].1.iter().filter_map(|id| snapshot.place((*id)?))
    }

    /// Whether segment `nth` was built under functions or types that have changed since.
    pub(super) fn is_outdated(&self, nth: usize) -> bool {
        self.entry.segments[nth].meaning != self.definition.meaning
    }

    pub(crate) async fn open(&self, nth: usize, io: &Io) -> Result<Option<Segment>> {
        if self.is_outdated(nth) {
            return Ok(None);
        }
        let Definition { index, keys, .. } = &self.definition;
        let source = Arc::new(BlockFile::new(&self.segments[nth].0, io));
        let header = self.entry.segments[nth].contents;
        Ok(Segment::open(&**index, source, header, &keys[0].data_type).await?)
    }

    /// The segments that answer for any row, each with the ids of its fragments.
    pub(super) async fn open_all(&self, io: &Io) -> Result<Vec<(Segment, &[Option<FragmentId>])>> {
        let open =
            (0..self.segments.len()).filter(|&nth| self.is_used(nth)).map(|nth| async move {
                Ok::<_, Error>(self.open(nth, io).await?.map(|it| (it, &self.segments[nth].1[..])))
            });
        Ok(try_join_all(Vec::from_iter(open)).await?.into_iter().flatten().collect())
    }

    /// How many rows of `mask` each segment has. This visits only the fragments that it lists.
    fn rows_among(&self, snapshot: &Snapshot, mask: &RowAddrMask) -> Vec<u64> {
        let mut listed = vec![0; self.rows.len()];
        for (id, rows) in mask.allow_list().or(mask.block_list()).iter().flat_map(|set| set.iter())
        {
            if let Some(place) = snapshot.place(id)
                && let Some(nth) = self.homes[place]
            {
                listed[nth] += rows.count_in(0..snapshot.fragments()[place].rows);
            }
        }
        match mask.allow_list() {
            Some(_) => listed,
            None => self.rows.iter().zip(listed).map(|(all, blocked)| all - blocked).collect(),
        }
    }

    /// Bounds the answer on every row, unless no segment is worth searching for the `doubted` ones.
    pub async fn search(
        &self,
        snapshot: &Snapshot,
        plan: &Plan,
        lookup: Lookup,
        doubted: &RowAddrMask,
        io: &Io,
    ) -> Result<Option<NullableIndexExprResult>> {
        let doubted = self.rows_among(snapshot, doubted).into_iter().enumerate();
        let search = doubted.map(|(nth, doubted)| async move {
            let segment = if doubted > 0 { self.open(nth, io).await? } else { None };
            let Some(segment) = segment else { return Ok(None) };
            let lookup = Lookup { worth: lookup.worth.min(doubted), ..lookup };
            Ok::<_, Error>(plan.run(&segment, &self.segments[nth].1, lookup).await?)
        });
        let answers = try_join_all(search).await?;
        let passed_over = (0..answers.len())
            .filter(|&nth| answers[nth].is_none())
            .flat_map(|nth| self.places(snapshot, nth));
        let unknown = passed_over
            .chain(self.uncovered.iter().copied())
            .map(|place| &snapshot.fragments()[place]);
        let unknown =
            RowAddrMask::allow(unknown.map(|one| (one.id(), (0..one.rows).into())).collect());
        let found = answers.into_iter().flatten().reduce(|all, more| all | more);
        Ok(found.map(|found| found | NullableIndexExprResult::at_most(unknown.into())))
    }

    /// The groups of each fragment whose every value it knows, if this kind keeps them.
    pub async fn groups(&self, io: &Io) -> Result<HashMap<FragmentId, Groups>> {
        let mut all = HashMap::<_, Groups>::new();
        for (segment, ids) in self.open_all(io).await? {
            let Some(groups) = segment.groups(&*self.definition.index).await? else { break };
            let nulls = (None, Arc::new(segment.nulls().await?));
            for (key, rows) in
                groups.into_iter().map(|(key, rows)| (Some(key), rows)).chain([nulls])
            {
                for (id, rows) in Rows::clone(&rows).addresses(ids).iter() {
                    all.entry(id).or_default().push((key.clone(), rows.clone()));
                }
            }
            for (id, _) in segment.failures().await?.addresses(ids).iter() {
                all.remove(&id);
            }
        }
        Ok(all)
    }

    /// The rows whose keys it knows, deleted ones included.
    pub async fn known_rows(&self, io: &Io) -> Result<RowAddrSet> {
        let mut known = RowAddrSet::default();
        for (segment, ids) in self.open_all(io).await? {
            let all = segment.parts().fold(Rows::default(), |all, part| all + &part.rows());
            known = &known | &(all - &segment.failures().await?).addresses(ids);
        }
        Ok(known)
    }

    /// The first `count` rows of `walk` and their ties, unless those are too many. They include
    /// deleted rows and those that are not [known](Self::known_rows), and `None` for rows that are gone.
    pub async fn first_rows(
        &self,
        walk: &Walk,
        count: usize,
        io: &Io,
    ) -> Result<Option<FirstRows<Option<RowAddr>>>> {
        let segments = self.open_all(io).await?;
        Ok(secondary::first_rows(&*self.definition.index, &segments, walk, count).await?)
    }

    /// The parts of all its segments.
    pub async fn parts(&self, io: &Io) -> Result<Vec<IndexPart>> {
        let mut parts = Vec::new();
        for (segment, ids) in self.open_all(io).await? {
            let starts = ids.iter().zip(segment.whole_fragments());
            let starts = starts.filter_map(|(id, rows)| Some(((*id)?, rows.start)));
            let starts = Arc::new(starts.collect());
            let ids: Arc<[_]> = ids.into();
            parts.extend(segment.parts().map(|segment| IndexPart {
                segment,
                ids: ids.clone(),
                starts: Arc::clone(&starts),
            }));
        }
        Ok(parts)
    }
}

/// One part of a segment, and the fragments that it answers for.
pub struct IndexPart {
    /// The part.
    pub segment: Segment,
    ids: Arc<[Option<FragmentId>]>,
    /// The segment's row at which each fragment starts.
    starts: Arc<HashMap<FragmentId, u32>>,
}

impl IndexPart {
    /// The addresses of its rows, but for `others`.
    pub fn rows_without(&self, others: &Rows) -> RowAddrSet {
        (self.segment.rows() - others).addresses(&self.ids)
    }

    /// As [`StandIns::at`], for some of its rows, which are in one fragment.
    pub fn stand_ins_at(
        &self,
        all: &dyn StandIns,
        addresses: &[u64],
    ) -> Result<(ArrayRef, Vec<u32>)> {
        let fragment = addresses.first().map(|&first| RowAddr::from(first).fragment());
        let start = fragment.and_then(|id| self.starts.get(&id)).copied().unwrap_or(0);
        let rows: Vec<_> =
            addresses.iter().map(|&row| start + RowAddr::from(row).offset()).collect();
        Ok(all.at(&rows)?)
    }
}
