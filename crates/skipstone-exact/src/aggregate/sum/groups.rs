//! The sums of many groups.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt64Array};
use arrow::datatypes::Int64Type;
use datafusion::common::Result;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};

use super::SumCall;
use super::result::Finish;
use super::state::{State, read_states, write_states};
use super::total::{Summand, Tally};
use crate::aggregate::counted_rows;

pub(super) struct GroupSums<S: Summand> {
    call: SumCall,
    tallies: Vec<Tally<S::Total>>,
}

impl<S: Summand> GroupSums<S> {
    pub(super) fn new(call: SumCall) -> Self {
        Self { call, tallies: Vec::new() }
    }

    /// Most values are small enough for their sums in one batch to fit in 64 bits. Says if these were.
    fn add_to_few_groups(&mut self, values: &[i64], groups: &[usize]) -> bool {
        const MOST_ROWS: usize = 1 << 15;
        const VALUE_BITS: u32 = 48;
        // Neighbours add to different lanes, so that neither waits for the other.
        const LANES: usize = 4;
        if values.len() > MOST_ROWS || values.len() < 8 * LANES * self.tallies.len() {
            return false;
        }
        let shifted = |all, value: &i64| all | value.wrapping_add(1 << (VALUE_BITS - 1));
        if values.iter().fold(0, shifted) >> VALUE_BITS != 0 || S::of_integer(0).is_none() {
            return false;
        }
        let mut sums = vec![[[0_i64; 2]; LANES]; self.tallies.len()];
        let mut add = |values: &[i64], groups: &[usize]| {
            for (lane, (value, &group)) in values.iter().zip(groups).enumerate() {
                let [sum, count] = sums[group][lane];
                sums[group][lane] = [sum + value, count + 1];
            }
        };
        let (whole_values, last_values) = values.as_chunks::<LANES>();
        let (whole_groups, last_groups) = groups.as_chunks::<LANES>();
        whole_values.iter().zip(whole_groups).for_each(|(values, groups)| add(values, groups));
        add(last_values, last_groups);
        for (tally, lanes) in self.tallies.iter_mut().zip(sums) {
            let total = S::of_integer(lanes.iter().map(|[sum, _]| sum).sum()).unwrap_or_default();
            let count = lanes.iter().map(|[_, count]| *count as u64).sum();
            *tally = tally.plus(Tally { total, count });
        }
        true
    }
}

impl<S: Summand> GroupsAccumulator for GroupSums<S> {
    fn update_batch(
        &mut self,
        arguments: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.tallies.resize(group_count, Tally::default());
        let whole = arguments[0].as_primitive_opt::<Int64Type>().filter(|it| it.null_count() == 0);
        if let Some(whole) = whole.filter(|_| filter.is_none())
            && self.add_to_few_groups(whole.values(), groups)
        {
            return Ok(());
        }
        let array = self.call.summands(arguments)?;
        let summands = array.as_primitive::<S>();
        let values = summands.values();
        let tallies = &mut self.tallies[..];
        if filter.is_none()
            && let [first, .., last] = groups
            && first == last
            && groups.iter().fold(true, |all, group| all & (group == first))
        {
            let count = (array.len() - array.null_count()) as u64;
            tallies[*first] = tallies[*first].plus(Tally { total: S::sum_array(summands), count });
            return Ok(());
        }
        let mut add = |group: usize, value| {
            tallies[group] = tallies[group].plus(Tally::of(S::widen(value)));
        };
        match counted_rows(&array, filter) {
            Some(rows) => rows.valid_indices().for_each(|row| add(groups[row], values[row])),
            None => groups.iter().zip(values.iter()).for_each(|(group, value)| add(*group, *value)),
        }
        Ok(())
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        group_count: usize,
    ) -> Result<()> {
        self.tallies.resize(group_count, Tally::default());
        read_states(states, |row, tally| {
            let sum = &mut self.tallies[groups[row]];
            *sum = sum.plus(tally);
        });
        Ok(())
    }

    fn convert_to_state(
        &self,
        arguments: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let array = self.call.summands(arguments)?;
        let totals = array.as_primitive::<S>().values().iter().map(|value| S::widen(*value));
        let mut states = vec![S::Total::to_array(totals.collect(), counted_rows(&array, filter))];
        if self.call.is_average {
            states.push(Arc::new(UInt64Array::from_value(1, array.len())));
        }
        Ok(states)
    }

    fn state(&mut self, groups: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(write_states(&groups.take_needed(&mut self.tallies), self.call.is_average))
    }

    fn evaluate(&mut self, groups: EmitTo) -> Result<ArrayRef> {
        S::Total::finish(&groups.take_needed(&mut self.tallies), &self.call)
    }

    fn size(&self) -> usize {
        self.tallies.capacity() * size_of::<Tally<S::Total>>()
    }
}
