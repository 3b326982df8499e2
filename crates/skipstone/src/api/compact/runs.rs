//! Which sorted runs to merge, so that a table regains its order with little work.
//!
//! Only fragments whose keys overlap are merged. A run that is far larger than all that overlap it
//! is left until they have grown, so a row is written again a logarithmic number of times.

use std::collections::HashMap;

use skipstone_index::key::Key;
use skipstone_index::zone_map::Zone;

/// A run waits while it has this many times the rows of those that overlap it.
const DOMINANCE: u64 = 4;

/// NULL and NaN sort last, and -NaN first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    Lowest,
    At(Key),
    Highest,
}

/// A fragment, with the range of its first key.
#[derive(Debug, Clone)]
pub(super) struct Piece {
    pub(super) place: usize,
    /// Absent if its own rows are in no known order.
    pub(super) run: Option<u32>,
    rows: u64,
    low: End,
    high: End,
}

impl Piece {
    /// Without a `zone`, it overlaps every other.
    pub(super) fn new(place: usize, run: Option<u32>, rows: u64, zone: Option<&Zone>) -> Self {
        let mut low = End::Lowest;
        let mut high = End::Highest;
        if let Some(zone) = zone.filter(|zone| zone.nans.count() == Some(0)) {
            if !zone.may_hold_ordinary() {
                low = End::Highest;
            }
            low = zone.min.key().cloned().map_or(low, End::At);
            high = zone.max.key().filter(|_| zone.nulls == Some(0)).cloned().map_or(high, End::At);
        }
        Self { place, run, rows, low, high }
    }

    /// Whether its rows may have to go among those of `later`, which starts no lower.
    fn overlaps(&self, later: &Self) -> bool {
        self.high >= later.low && (self.run.is_none() || self.run != later.run)
    }
}

/// The runs that there will be. Each is in order, once the pieces of each of its groups are merged.
/// Runs of up to `small` rows never wait.
pub(super) fn plan(mut pieces: Vec<Piece>, small: u64) -> Vec<Vec<Vec<Piece>>> {
    let mut runs = Vec::new();
    pieces.sort_by(|a, b| (&a.low, &a.high, a.place).cmp(&(&b.low, &b.high, b.place)));
    while !pieces.is_empty() {
        let mut run = Vec::new();
        for group in overlapping(std::mem::take(&mut pieces)) {
            let Some(dominant) = dominant(&group, small) else {
                run.push(group);
                continue;
            };
            for piece in group {
                if piece.run == Some(dominant) { run.push(vec![piece]) } else { pieces.push(piece) }
            }
        }
        runs.push(run);
    }
    runs
}

/// Cuts `pieces`, which are in the order of their low ends, wherever none overlaps a later one.
fn overlapping(pieces: Vec<Piece>) -> Vec<Vec<Piece>> {
    // Each with the highest end in it.
    let mut groups = Vec::<(End, Vec<Piece>)>::new();
    for piece in pieces {
        let near = groups.iter().enumerate().rev().take_while(|(_, (high, _))| *high >= piece.low);
        let overlapped = near.filter(|(_, (_, group))| group.iter().any(|it| it.overlaps(&piece)));
        let first = overlapped.last().map_or(groups.len(), |(nth, _)| nth);
        groups.push((piece.high.clone(), vec![piece]));
        for (high, later) in groups.split_off(first + 1) {
            let (highest, group) = &mut groups[first];
            *highest = high.max(highest.clone());
            group.extend(later);
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

fn dominant(group: &[Piece], small: u64) -> Option<u32> {
    let mut sizes = HashMap::<u32, u64>::new();
    for piece in group {
        piece.run.into_iter().for_each(|run| *sizes.entry(run).or_default() += piece.rows);
    }
    let all: u64 = group.iter().map(|piece| piece.rows).sum();
    let is_dominant = |rows: u64| rows > small && rows > DOMINANCE * (all - rows);
    sizes.into_iter().find(|&(_, rows)| is_dominant(rows)).map(|(run, _)| run)
}
