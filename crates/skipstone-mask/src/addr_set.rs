//! Sets of rows across fragments.

use std::collections::BTreeMap;
use std::ops::{BitOr, Sub};
use std::sync::Arc;
use std::{fmt, mem};

use crate::search::seek;
use crate::{FragmentId, RowAddr, RowSet, RowSetBuilder};

type Entry = (FragmentId, RowSet);

/// An immutable set of row addresses. Cloning it is O(1).
#[derive(Clone, Default, Eq)]
pub struct RowAddrSet {
    /// Strictly ascending by fragment, with no empty set. `None` if there are no entries, because
    /// most intervals have an empty end, and even an empty `Arc` is counted atomically.
    entries: Option<Arc<[Entry]>>,
}

impl RowAddrSet {
    /// The members in `fragment`, or `None` if it has none.
    pub fn get(&self, fragment: FragmentId) -> Option<&RowSet> {
        let found = self.entries().binary_search_by_key(&fragment, |entry| entry.0);
        found.ok().map(|at| &self.entries()[at].1)
    }

    /// The fragments that have members, ascending.
    pub fn iter(&self) -> impl Iterator<Item = (FragmentId, &RowSet)> {
        self.entries().iter().map(|(id, rows)| (*id, rows))
    }

    /// The number of rows.
    pub fn len(&self) -> u64 {
        self.iter().map(|(_, rows)| rows.len()).sum()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.entries.is_none()
    }

    /// Whether `addr` is a member.
    pub fn contains(&self, addr: RowAddr) -> bool {
        self.get(addr.fragment()).is_some_and(|rows| rows.contains(addr.offset()))
    }

    /// An O(1) test that implies equality.
    pub(crate) fn shares(&self, other: &Self) -> bool {
        std::ptr::eq(self.entries(), other.entries()) || (self.is_empty() && other.is_empty())
    }

    pub(crate) fn is_subset(&self, other: &Self) -> bool {
        let mut theirs = other.cursor();
        self.shares(other)
            || self.iter().all(|(id, ours)| theirs(id).is_some_and(|theirs| ours.is_subset(theirs)))
    }

    pub(crate) fn is_disjoint(&self, other: &Self) -> bool {
        self.clone().intersection(other.clone()).is_empty()
    }

    pub(crate) fn intersection(self, other: Self) -> Self {
        let cost = |set: &Self| (set.entries().len(), set.has_other_owners());
        let (few, many) = if cost(&self) <= cost(&other) { (self, other) } else { (other, self) };
        few.combine(&many, |ours, theirs| {
            theirs.map_or_else(RowSet::new, |theirs| ours.into_intersection(theirs))
        })
    }

    pub(crate) fn difference(self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| match theirs {
            Some(theirs) => ours.into_difference(theirs),
            None => ours,
        })
    }

    pub(crate) fn union(mut self, mut other: Self) -> Self {
        if self.has_other_owners() {
            mem::swap(&mut self, &mut other);
        }
        let mut entries = Vec::with_capacity(self.entries().len() + other.entries().len());
        let mut rest = other.entries().iter().peekable();
        for (id, ours) in self.entries_mut() {
            let id = *id;
            let ours = mem::take(ours);
            while let Some(earlier) = rest.next_if(|entry| entry.0 < id) {
                entries.push(earlier.clone());
            }
            entries.push(match rest.next_if(|entry| entry.0 == id) {
                Some((_, theirs)) => (id, ours.into_union(theirs)),
                None => (id, ours),
            });
        }
        entries.extend(rest.cloned());
        Self::from_sorted(entries)
    }

    #[inline]
    fn entries(&self) -> &[Entry] {
        self.entries.as_deref().unwrap_or_default()
    }

    /// Copies the entries first if they have other owners.
    fn entries_mut(&mut self) -> &mut [Entry] {
        self.entries.as_mut().map_or(&mut [], Arc::make_mut)
    }

    fn has_other_owners(&self) -> bool {
        self.entries.as_ref().is_some_and(|entries| Arc::strong_count(entries) > 1)
    }

    /// Maps each of our fragments, given the other set's rows in it.
    fn combine(mut self, other: &Self, op: impl Fn(RowSet, Option<&RowSet>) -> RowSet) -> Self {
        let mut theirs = other.cursor();
        for (id, ours) in self.entries_mut() {
            *ours = op(mem::take(ours), theirs(*id));
        }
        let has_rows = |entry: &&Entry| !entry.1.is_empty();
        if self.entries().iter().all(|entry| has_rows(&entry)) {
            return self;
        }
        Self::from_sorted(self.entries().iter().filter(has_rows).cloned().collect())
    }

    /// [`get`](Self::get) for strictly ascending fragments, which resumes where it left off.
    fn cursor<'a>(&'a self) -> impl FnMut(FragmentId) -> Option<&'a RowSet> {
        let mut rest = self.entries();
        move |id| {
            rest = seek(rest, |entry| entry.0 < id);
            match rest {
                [(found, rows), later @ ..] if *found == id => {
                    rest = later;
                    Some(rows)
                }
                _ => None,
            }
        }
    }

    fn from_sorted(entries: Vec<Entry>) -> Self {
        Self { entries: (!entries.is_empty()).then(|| entries.into()) }
    }
}

impl BitOr for &RowAddrSet {
    type Output = RowAddrSet;

    fn bitor(self, other: Self) -> RowAddrSet {
        self.clone().union(other.clone())
    }
}

impl Sub for &RowAddrSet {
    type Output = RowAddrSet;

    fn sub(self, other: Self) -> RowAddrSet {
        self.clone().difference(other)
    }
}

impl PartialEq for RowAddrSet {
    fn eq(&self, other: &Self) -> bool {
        self.shares(other) || self.entries() == other.entries()
    }
}

/// Takes fragments in any order, drops empty sets and unites those of a repeated fragment.
impl FromIterator<(FragmentId, RowSet)> for RowAddrSet {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut entries: Vec<Entry> =
            entries.into_iter().filter(|entry| !entry.1.is_empty()).collect();
        entries.sort_unstable_by_key(|entry| entry.0);
        let united = entries.chunk_by(|a, b| a.0 == b.0).map(|group| (group[0].0, unite(group)));
        Self::from_sorted(united.collect())
    }
}

/// Unites by halves: folding many sets one by one would copy the growing result each time.
fn unite(group: &[Entry]) -> RowSet {
    match group {
        [] => RowSet::new(),
        [(_, rows)] => rows.clone(),
        _ => {
            let (left, right) = group.split_at(group.len() / 2);
            &unite(left) | &unite(right)
        }
    }
}

/// Takes addresses in any order. The offset `u32::MAX` names no row and is ignored.
impl FromIterator<RowAddr> for RowAddrSet {
    fn from_iter<I: IntoIterator<Item = RowAddr>>(addrs: I) -> Self {
        let mut builders = BTreeMap::<FragmentId, RowSetBuilder>::new();
        for addr in addrs {
            builders.entry(addr.fragment()).or_default().push(addr.offset());
        }
        builders.into_iter().map(|(id, builder)| (id, builder.finish())).collect()
    }
}

impl fmt::Debug for RowAddrSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|(id, rows)| (id.0, rows))).finish()
    }
}
