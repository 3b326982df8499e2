//! `count(*)` by group, where few groups get most rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array};
use arrow::datatypes::Int64Type;
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};

use crate::keys::encode;
use crate::pipeline::{Chunk, Indices, Vector, gather};

/// Neighbours count in different lanes, so that neither waits for the other.
const LANES: usize = 8;

/// So many rows are counted at once if they are all in one group.
const BLOCK_ROWS: usize = 256;

/// Adds one to the count at the `place` of each of `rows`.
pub(super) fn count_each<T: Copy + Eq>(rows: &[T], place: impl Fn(T) -> usize, counts: &mut [i64]) {
    if rows.len() < 4 * LANES * counts.len() {
        return rows.iter().for_each(|&row| counts[place(row)] += 1);
    }
    let mut lanes = vec![[0_u32; LANES]; counts.len()];
    let (blocks, rest) = rows.as_chunks::<BLOCK_ROWS>();
    for block in blocks {
        if block[1..] == block[..BLOCK_ROWS - 1] {
            counts[place(block[0])] += BLOCK_ROWS as i64;
            continue;
        }
        for rows in block.as_chunks::<LANES>().0 {
            rows.iter().enumerate().for_each(|(lane, &row)| lanes[place(row)][lane] += 1);
        }
    }
    rest.iter().for_each(|&row| counts[place(row)] += 1);
    for (count, lanes) in counts.iter_mut().zip(lanes) {
        *count += lanes.into_iter().map(i64::from).sum::<i64>();
    }
}

/// The rows of `keys` that differ, and how many there are of each, if only one key varies and that
/// has codes or can be given some.
pub(super) fn tally(keys: &Chunk) -> Option<(Chunk, ArrayRef)> {
    let is_constant =
        |key: &Vector| matches!(key, Vector::Coded { entries, .. } if entries.len() == 1);
    let mut varying = (0..keys.columns.len()).filter(|&nth| !is_constant(&keys.columns[nth]));
    let nth = varying.next().filter(|_| varying.next().is_none())?;
    let (entries, codes) = match &keys.columns[nth] {
        Vector::Flat(values) => encode(values)?,
        coded => coded.few_entries().map(|(entries, codes)| (entries.clone(), codes.clone()))?,
    };
    let mut counts = vec![0; entries.len()];
    count_each(&codes, |code| code as usize, &mut counts);
    let present: Indices = (0_u32..).zip(&counts).filter(|it| *it.1 > 0).map(|it| it.0).collect();
    counts.retain(|&count| count > 0);
    let mut distinct = keys.slice(0, present.len());
    distinct.columns[nth] = Vector::Flat(gather(&entries, &present).ok()?);
    Some((distinct, Arc::new(Int64Array::from(counts))))
}

/// It is given no filter.
#[derive(Default)]
pub(super) struct RowCounts(Vec<i64>);

impl GroupsAccumulator for RowCounts {
    fn update_batch(
        &mut self,
        _: &[ArrayRef],
        groups: &[usize],
        _: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.0.resize(group_count, 0);
        count_each(groups, |group| group, &mut self.0);
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.0.resize(count, 0);
        let counts = states[0].as_primitive::<Int64Type>().values();
        groups.iter().zip(counts).for_each(|(&group, count)| self.0[group] += count);
        Ok(())
    }

    fn convert_to_state(&self, _: &[ArrayRef], _: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        internal_err!("rows are always grouped")
    }

    fn state(&mut self, groups: EmitTo) -> Result<Vec<ArrayRef>> {
        self.evaluate(groups).map(|counts| vec![counts])
    }

    fn evaluate(&mut self, groups: EmitTo) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from(groups.take_needed(&mut self.0))))
    }

    fn size(&self) -> usize {
        size_of::<i64>() * self.0.capacity()
    }
}
