//! The rows that each row's window function sees, in partitions that are sorted and side by side.

use std::cell::OnceCell;
use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::compute::partition;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{WindowFrame, WindowFrameBound, WindowFrameUnits};

use crate::Result;
use crate::pipeline::Indices;

/// Where a frame starts or ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Edge {
    Partition,
    /// With the rows that tie with the row.
    Peers,
    /// So many rows after it.
    Rows(isize),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Frame {
    start: Edge,
    end: Edge,
}

impl Frame {
    /// `None` if it is measured in values or in groups.
    pub(crate) fn of(frame: &WindowFrame) -> Option<Self> {
        let is_rows = frame.units == WindowFrameUnits::Rows;
        let rows = |distance: &ScalarValue| match distance {
            ScalarValue::UInt64(Some(rows)) if is_rows => isize::try_from(*rows).ok(),
            _ => None,
        };
        let edge = |bound: &WindowFrameBound| match bound {
            _ if bound.is_unbounded() => Some(Edge::Partition),
            WindowFrameBound::CurrentRow => Some(if is_rows { Edge::Rows(0) } else { Edge::Peers }),
            WindowFrameBound::Preceding(distance) => rows(distance).map(|rows| Edge::Rows(-rows)),
            WindowFrameBound::Following(distance) => rows(distance).map(Edge::Rows),
        };
        Some(Self { start: edge(&frame.start_bound)?, end: edge(&frame.end_bound)? })
    }
}

/// How some rows fall into partitions, and those into peers.
pub(super) struct Layout {
    pub(super) partitions: Vec<Range<usize>>,
    /// The keys of the order.
    keys: Vec<ArrayRef>,
    peers: OnceCell<Vec<Range<usize>>>,
}

/// The frames of some rows, where neighbours that have the same one share it.
pub(super) struct Frames {
    pub(super) ranges: Vec<Range<usize>>,
    pub(super) of_rows: Indices,
}

impl Layout {
    pub(super) fn new(partitions: Vec<Range<usize>>, keys: Vec<ArrayRef>) -> Self {
        Self { partitions, keys, peers: OnceCell::new() }
    }

    pub(super) fn rows(&self) -> usize {
        self.partitions.last().map_or(0, |last| last.end)
    }

    /// Each run of rows that tie, after its partition.
    pub(super) fn peers(&self) -> Result<impl Iterator<Item = (&Range<usize>, &Range<usize>)>> {
        if self.peers.get().is_none() {
            let mut ends: Vec<_> = self.partitions.iter().map(|rows| rows.end).collect();
            if !self.keys.is_empty() {
                ends.extend(partition(&self.keys)?.ranges().iter().map(|rows| rows.end));
            }
            ends.sort();
            ends.dedup();
            let starts = std::iter::once(0).chain(ends.iter().copied());
            self.peers.get_or_init(|| starts.zip(&ends).map(|(start, &end)| start..end).collect());
        }
        let mut nth = 0;
        Ok(self.peers.get().into_iter().flatten().map(move |peers| {
            nth += usize::from(self.partitions[nth].end <= peers.start);
            (&self.partitions[nth], peers)
        }))
    }

    pub(super) fn frames(&self, frame: Frame) -> Result<Frames> {
        let mut ranges = Vec::new();
        let mut of_rows = Vec::with_capacity(self.rows());
        let mut add = |(partition, peers): (&Range<usize>, &Range<usize>)| {
            let within = |row: usize, rows| {
                row.saturating_add_signed(rows).clamp(partition.start, partition.end)
            };
            for row in peers.clone() {
                let start = match frame.start {
                    Edge::Partition => partition.start,
                    Edge::Peers => peers.start,
                    Edge::Rows(rows) => within(row, rows),
                };
                let end = match frame.end {
                    Edge::Partition => partition.end,
                    Edge::Peers => peers.end,
                    Edge::Rows(rows) => within(row + 1, rows),
                };
                let range = start..end.max(start);
                if ranges.last() != Some(&range) {
                    ranges.push(range);
                }
                of_rows.push(ranges.len() as u32 - 1);
            }
        };
        if [frame.start, frame.end].contains(&Edge::Peers) {
            self.peers()?.for_each(add);
        } else {
            self.partitions.iter().for_each(|partition| add((partition, partition)));
        }
        Ok(Frames { ranges, of_rows: of_rows.into() })
    }
}
