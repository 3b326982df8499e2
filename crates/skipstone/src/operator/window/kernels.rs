//! The common window functions, on many partitions at once. DataFusion's go row by row.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, UInt32Array, UInt64Array, make_comparator};
use arrow::compute::{SortOptions, take};
use skipstone_exact::sums_of_frames;

use super::frames::{Frame, Frames, Layout};
use crate::Result;
use crate::error::from_datafusion;
use crate::pipeline::{Chunk, Vector};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Kernel {
    RowNumber,
    Rank,
    DenseRank,
    /// The value of `column` so many `rows` later in the partition, or NULL.
    Shift {
        column: usize,
        rows: isize,
    },
    /// `count(*)` has no column.
    Count(Option<usize>, Frame),
    Aggregate(Function, usize, Frame),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Function {
    Sum,
    Average,
    Min,
    Max,
}

impl Kernel {
    /// Whether a row's value depends only on the rows up to it, and not on how many follow.
    pub(crate) fn is_ranking(self) -> bool {
        matches!(self, Self::RowNumber | Self::Rank | Self::DenseRank)
    }

    pub(super) fn run(self, rows: &Chunk, layout: &Layout) -> Result<Vector> {
        let flat = |values: Vec<u64>| Vector::Flat(Arc::new(UInt64Array::from(values)));
        let mut places = Vec::new();
        match self {
            Self::RowNumber => {
                layout.partitions.iter().for_each(|rows| places.extend(1..rows.len() as u64 + 1));
                Ok(flat(places))
            }
            Self::Rank => {
                for (partition, peers) in layout.peers()? {
                    places.resize(peers.end, (peers.start - partition.start) as u64 + 1);
                }
                Ok(flat(places))
            }
            Self::DenseRank => {
                for (partition, peers) in layout.peers()? {
                    let before = places.last().filter(|_| peers.start > partition.start);
                    places.resize(peers.end, before.copied().unwrap_or(0) + 1);
                }
                Ok(flat(places))
            }
            Self::Shift { column, rows: by } => {
                let shifted = layout.partitions.iter().flat_map(|partition| {
                    let other = move |row: usize| row.checked_add_signed(by);
                    let inside = |other: &usize| partition.contains(other);
                    partition.clone().map(move |row| other(row).filter(inside).map(|it| it as u32))
                });
                let shifted: UInt32Array = shifted.collect();
                Ok(Vector::Flat(take(&rows.columns[column].flat()?, &shifted, None)?))
            }
            Self::Count(column, frame) => {
                let values = column.map(|column| rows.columns[column].flat()).transpose()?;
                let Frames { ranges, of_rows } = layout.frames(frame)?;
                Ok(Vector::Coded { entries: counts(values.as_ref(), &ranges), codes: of_rows })
            }
            Self::Aggregate(function, column, frame) => {
                let values = rows.columns[column].flat()?;
                let Frames { ranges, of_rows } = layout.frames(frame)?;
                let entries = match function {
                    Function::Min | Function::Max => {
                        extremes(&values, &ranges, function == Function::Max)?
                    }
                    _ => sums_of_frames(&values, &ranges, function == Function::Average)
                        .map_err(from_datafusion)?,
                };
                Ok(Vector::Coded { entries, codes: of_rows })
            }
        }
    }
}

/// How many of `values` in each frame are not NULL.
fn counts(values: Option<&ArrayRef>, frames: &[Range<usize>]) -> ArrayRef {
    let Some(nulls) = values.and_then(|values| values.logical_nulls()) else {
        return Arc::new(Int64Array::from_iter_values(frames.iter().map(|it| it.len() as i64)));
    };
    let mut before = vec![0];
    nulls.iter().for_each(|is_valid| before.push(before[before.len() - 1] + i64::from(is_valid)));
    Arc::new(Int64Array::from_iter_values(
        frames.iter().map(|it| before[it.end] - before[it.start]),
    ))
}

fn extremes(values: &ArrayRef, frames: &[Range<usize>], descending: bool) -> Result<ArrayRef> {
    let compare = make_comparator(values, values, SortOptions { descending, nulls_first: false })?;
    // The rows that no later one has beaten, best first.
    let mut unbeaten = VecDeque::new();
    let mut seen = 0;
    let best = frames.iter().map(|frame| {
        for row in seen..frame.end {
            while unbeaten.pop_back_if(|other| compare(row, *other).is_le()).is_some() {}
            unbeaten.push_back(row);
        }
        seen = frame.end;
        while unbeaten.pop_front_if(|row| *row < frame.start).is_some() {}
        unbeaten.front().map(|&row| row as u32)
    });
    Ok(take(values, &best.collect::<UInt32Array>(), None)?)
}
