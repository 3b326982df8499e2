//! Sets of rows across fragments.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::search::seek;
use crate::{FragmentId, RowAddr, RowSet, RowSetBuilder};

type Entry = (FragmentId, RowSet);

/// An immutable set of row addresses. Cloning it is O(1).
#[derive(Clone, Default, Eq)]
pub struct RowAddrSet {
    /// Strictly ascending by fragment, with no empty set.
    entries: Arc<[Entry]>,
}

impl RowAddrSet {
    /// The members in `fragment`, or `None` if it has none.
    pub fn get(&self, fragment: FragmentId) -> Option<&RowSet> {
        let found = self
            .entries
            .binary_search_by_key(&fragment, |entry| entry.0);
        found.ok().map(|at| &self.entries[at].1)
    }

    /// The fragments that have members, ascending.
    pub fn iter(&self) -> impl Iterator<Item = (FragmentId, &RowSet)> {
        self.entries.iter().map(|(id, rows)| (*id, rows))
    }

    /// The number of rows.
    pub fn len(&self) -> u64 {
        self.iter().map(|(_, rows)| rows.len()).sum()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether `addr` is a member.
    pub fn contains(&self, addr: RowAddr) -> bool {
        self.get(addr.fragment())
            .is_some_and(|rows| rows.contains(addr.offset()))
    }

    /// An O(1) test that implies equality.
    pub(crate) fn shares(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.entries, &other.entries) || (self.is_empty() && other.is_empty())
    }

    pub(crate) fn is_subset(&self, other: &Self) -> bool {
        self.shares(other)
            || self
                .paired_with(other)
                .all(|(_, ours, theirs)| theirs.is_some_and(|theirs| ours.is_subset(theirs)))
    }

    pub(crate) fn intersection(&self, other: &Self) -> Self {
        let (few, many) = if self.entries.len() <= other.entries.len() {
            (self, other)
        } else {
            (other, self)
        };
        few.combine(many, |ours, theirs| {
            theirs.map_or_else(RowSet::new, |theirs| ours & theirs)
        })
    }

    pub(crate) fn difference(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| {
            theirs.map_or_else(|| ours.clone(), |theirs| ours - theirs)
        })
    }

    pub(crate) fn union(&self, other: &Self) -> Self {
        let mut entries = Vec::with_capacity(self.entries.len() + other.entries.len());
        let mut rest = other.entries.iter().peekable();
        for (id, ours) in self.iter() {
            while let Some(earlier) = rest.next_if(|entry| entry.0 < id) {
                entries.push(earlier.clone());
            }
            entries.push(match rest.next_if(|entry| entry.0 == id) {
                Some((_, theirs)) => (id, ours | theirs),
                None => (id, ours.clone()),
            });
        }
        entries.extend(rest.cloned());
        Self::from_sorted(entries)
    }

    /// Maps each of our fragments, given the other set's rows in it.
    fn combine(&self, other: &Self, op: impl Fn(&RowSet, Option<&RowSet>) -> RowSet) -> Self {
        let mut entries = Vec::with_capacity(self.entries.len());
        for (id, ours, theirs) in self.paired_with(other) {
            let rows = op(ours, theirs);
            if !rows.is_empty() {
                entries.push((id, rows));
            }
        }
        Self::from_sorted(entries)
    }

    /// Each of our fragments beside the other set's rows in it, without visiting all of `other`.
    fn paired_with<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (FragmentId, &'a RowSet, Option<&'a RowSet>)> {
        let mut rest = &other.entries[..];
        self.iter().map(move |(id, ours)| {
            rest = seek(rest, |entry| entry.0 < id);
            match rest {
                [(found, theirs), later @ ..] if *found == id => {
                    rest = later;
                    (id, ours, Some(theirs))
                }
                _ => (id, ours, None),
            }
        })
    }

    fn from_sorted(entries: Vec<Entry>) -> Self {
        if entries.is_empty() {
            return Self::default();
        }
        Self {
            entries: entries.into(),
        }
    }
}

impl PartialEq for RowAddrSet {
    fn eq(&self, other: &Self) -> bool {
        self.shares(other) || self.entries == other.entries
    }
}

/// Takes fragments in any order, drops empty sets and unites those of a repeated fragment.
impl FromIterator<(FragmentId, RowSet)> for RowAddrSet {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut entries: Vec<Entry> = entries
            .into_iter()
            .filter(|entry| !entry.1.is_empty())
            .collect();
        entries.sort_unstable_by_key(|entry| entry.0);
        let united = entries
            .chunk_by(|a, b| a.0 == b.0)
            .map(|group| (group[0].0, unite(group)));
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
            builders
                .entry(addr.fragment())
                .or_default()
                .push(addr.offset());
        }
        builders
            .into_iter()
            .map(|(id, builder)| (id, builder.finish()))
            .collect()
    }
}

impl fmt::Debug for RowAddrSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map()
            .entries(self.iter().map(|(id, rows)| (id.0, rows)))
            .finish()
    }
}
