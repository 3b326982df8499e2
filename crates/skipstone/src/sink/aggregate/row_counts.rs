//! `count(*)` by group, where few groups get most rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array};
use arrow::datatypes::Int64Type;
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};

/// Neighbours count in different lanes, so that neither waits for the other.
const LANES: usize = 8;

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
        let counts = &mut self.0[..];
        let mut rest = groups;
        if groups.len() >= 4 * LANES * group_count {
            let mut lanes = vec![[0_u32; LANES]; group_count];
            let (whole, last) = groups.as_chunks::<LANES>();
            for groups in whole {
                groups.iter().enumerate().for_each(|(lane, &group)| lanes[group][lane] += 1);
            }
            for (count, lanes) in counts.iter_mut().zip(lanes) {
                *count += lanes.into_iter().map(i64::from).sum::<i64>();
            }
            rest = last;
        }
        rest.iter().for_each(|&group| counts[group] += 1);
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
