//! One secondary index of one version, over all its segments.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::try_join_all;
use skipstone_index::key::Key;
use skipstone_index::secondary::{self, Kind, Lookup, Rows, Segment};
use skipstone_mask::{FragmentId, NullableIndexExprResult, RowAddrMask, RowSet};

use crate::io::{BlockFile, File};
use crate::manifest::{Columns, IndexEntry};
use crate::{Error, FieldPath, Fragment, Io, Result, Snapshot, Store};

/// Each distinct value that a fragment has, with its rows; NULL has no key.
type Groups = Vec<(Option<Key>, RowSet)>;

/// A secondary index of a kind that this release knows.
#[derive(Debug)]
pub struct Secondary {
    /// What it is on.
    pub field: FieldPath,
    /// How it is searched.
    pub kind: &'static dyn Kind,
    pub(crate) entry: IndexEntry,
    /// For each segment, its file, and the fragment at each position if it answers for that.
    pub(crate) segments: Vec<(Arc<File>, Vec<Option<FragmentId>>)>,
    /// The places of the fragments that no segment covers.
    pub(crate) uncovered: Vec<usize>,
    /// For each fragment, the segment that answers for it.
    homes: Vec<Option<usize>>,
    /// How many rows each segment answers for.
    rows: Vec<u64>,
}

pub(super) fn field(columns: &Columns, index: &IndexEntry) -> Option<FieldPath> {
    Some(FieldPath {
        column: columns.ids.iter().position(|&id| id == index.column)?,
        children: index.children.clone(),
    })
}

impl Secondary {
    pub(crate) fn new(
        store: &Store,
        columns: &Columns,
        fragments: &[Fragment],
        entry: &IndexEntry,
    ) -> Option<Self> {
        let field = field(columns, entry)?;
        let kind = super::kind_called(&entry.kind)?;
        kind.key_type(field.data_type(&columns.schema))?;
        let mut left: HashMap<_, _> = fragments.iter().map(Fragment::id).zip(0..).collect();
        let mut homes = vec![None; fragments.len()];
        let mut rows = vec![0; entry.segments.len()];
        let mut segments = Vec::new();
        // Where two cover one fragment, the later one answers.
        for (nth, segment) in entry.segments.iter().enumerate().rev() {
            let claim = |id| {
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
        Some(Self { field, kind, entry: entry.clone(), segments, uncovered, homes, rows })
    }

    /// Whether every fragment is in one of its segments.
    pub fn covers_all(&self) -> bool {
        self.uncovered.is_empty()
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

    pub(crate) async fn open(
        &self,
        snapshot: &Snapshot,
        nth: usize,
        io: &Io,
    ) -> Result<Option<Segment>> {
        let source = Arc::new(BlockFile::new(&self.segments[nth].0, io));
        let data_type = self.field.data_type(&snapshot.columns.schema);
        Ok(Segment::open(self.kind, source, self.entry.segments[nth].contents, data_type).await?)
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

    /// Bounds the predicate on every row, unless no segment is worth searching for the `doubted` ones.
    pub async fn search(
        &self,
        snapshot: &Snapshot,
        lookup: Lookup<'_>,
        doubted: &RowAddrMask,
        io: &Io,
    ) -> Result<Option<NullableIndexExprResult>> {
        let doubted = self.rows_among(snapshot, doubted).into_iter().enumerate();
        let search = doubted.map(|(nth, doubted)| async move {
            let segment = if doubted > 0 { self.open(snapshot, nth, io).await? } else { None };
            let Some(segment) = segment else { return Ok(None) };
            let lookup = Lookup { worth: lookup.worth.min(doubted), ..lookup };
            Ok::<_, Error>(
                secondary::search(self.kind, &segment, &self.segments[nth].1, lookup).await?,
            )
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

    /// The groups of each covered fragment, if this kind keeps them.
    pub async fn groups(
        &self,
        snapshot: &Snapshot,
        io: &Io,
    ) -> Result<HashMap<FragmentId, Groups>> {
        let mut all = HashMap::<_, Groups>::new();
        for (nth, (_, ids)) in self.segments.iter().enumerate() {
            let Some(segment) = self.open(snapshot, nth, io).await? else { continue };
            let Some(groups) = segment.groups(self.kind).await? else { break };
            let nulls = (None, Arc::new(segment.nulls().await?));
            for (key, rows) in
                groups.into_iter().map(|(key, rows)| (Some(key), rows)).chain([nulls])
            {
                let Rows(rows) = &*rows;
                for (id, rows) in rows
                    .iter()
                    .filter_map(|(position, rows)| Some(((*ids.get(*position as usize)?)?, rows)))
                {
                    all.entry(id).or_default().push((key.clone(), rows.clone()));
                }
            }
        }
        Ok(all)
    }
}
