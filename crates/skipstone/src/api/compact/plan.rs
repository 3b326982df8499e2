//! Which fragments a compaction writes again.

use std::collections::HashSet;
use std::sync::Arc;

use skipstone_mask::FragmentId;
use skipstone_table::{Fragment, Io, RowOrder, Snapshot, Table};

use super::runs::{self, Piece};
use crate::Result;

/// A fragment that decodes to this many bytes is not small, however few its rows.
const LARGE_BYTES: u64 = 256 << 20;

/// Fragments whose rows are written together.
pub(super) struct Group {
    pub(super) ids: Vec<FragmentId>,
    pub(super) needs_sort: bool,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) groups: Vec<Group>,
    /// The runs that the fragments then form, if that is news.
    pub(super) runs: Vec<Vec<FragmentId>>,
}

pub(super) struct Planner {
    pub(super) snapshot: Arc<Snapshot>,
    /// The places of the fragments that may be touched.
    pub(super) places: Vec<usize>,
    pub(super) file_rows: u64,
}

impl Planner {
    /// Keeps the order that the rows have.
    pub(super) fn in_place(&self) -> Plan {
        let neighbours = self.places.chunk_by(|a, b| a + 1 == *b);
        let group = |places: &[usize]| {
            let pieces = places.iter().map(|&place| vec![Piece::new(place, Some(0), 0, None)]);
            self.groups(&Vec::from_iter(pieces))
        };
        Plan { groups: neighbours.flat_map(group).collect(), runs: Vec::new() }
    }

    /// Sorts all the rows together.
    pub(super) fn afresh(&self) -> Plan {
        if self.places.is_empty() {
            return Plan::default();
        }
        let ids = Vec::from_iter(self.places.iter().map(|&place| self.fragment(place).id()));
        Plan { runs: vec![ids.clone()], groups: vec![Group { ids, needs_sort: true }] }
    }

    /// Brings back the `order` that the `table` remembers.
    pub(super) async fn restoring(&self, table: &Table, order: &RowOrder) -> Result<Plan> {
        let known = table.runs(order, self.snapshot.fragments());
        let zones = self.snapshot.field_zones(&order.fields[0], &Io::default()).await?;
        let piece = |&place: &usize| {
            // Each run of a clustering has a curve of its own.
            let zone = zones.rollup(place).filter(|_| !order.is_clustering);
            Piece::new(place, known[place], self.fragment(place).live_rows(), zone)
        };
        let runs = runs::plan(self.places.iter().map(piece).collect(), 2 * self.file_rows);
        let groups = Vec::from_iter(runs.iter().flat_map(|run| self.groups(run)));
        let known: HashSet<_> = self.places.iter().map(|&place| known[place]).collect();
        if groups.is_empty() && known.len() <= runs.len() {
            return Ok(Plan::default());
        }
        let ids = |run: &Vec<Vec<Piece>>| run.iter().flatten().map(|it| self.id(it)).collect();
        Ok(Plan { groups, runs: runs.iter().map(ids).collect() })
    }

    /// Joins the neighbours in `run` that are small, or must be written anyway.
    fn groups(&self, run: &[Vec<Piece>]) -> Vec<Group> {
        let must_go = |pieces: &[Piece]| match pieces {
            [Piece { place, run: Some(_), .. }] => {
                let one = self.fragment(*place);
                one.is_adopted() || self.has_gaps(one)
            }
            _ => true,
        };
        let is_due =
            |pieces: &[Piece]| must_go(pieces) || self.is_small(self.fragment(pieces[0].place));
        let joined = run.chunk_by(|a, b| is_due(a) && is_due(b));
        let group = |joined: &[Vec<Piece>]| {
            let first = joined[0][0].run;
            Group {
                ids: joined.iter().flatten().map(|piece| self.id(piece)).collect(),
                needs_sort: first.is_none() || joined.iter().flatten().any(|it| it.run != first),
            }
        };
        joined.filter(|joined| joined.len() > 1 || must_go(&joined[0])).map(group).collect()
    }

    pub(super) fn has_gaps(&self, one: &Fragment) -> bool {
        one.live_rows() < one.rows().into() || self.snapshot.holds_dropped_column(one)
    }

    fn is_small(&self, one: &Fragment) -> bool {
        2 * one.live_rows() < self.file_rows && one.live_rows() * one.row_bytes() < LARGE_BYTES
    }

    fn fragment(&self, place: usize) -> &Fragment {
        &self.snapshot.fragments()[place]
    }

    fn id(&self, piece: &Piece) -> FragmentId {
        self.fragment(piece.place).id()
    }
}
