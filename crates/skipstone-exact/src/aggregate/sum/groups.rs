//! The sums of many groups.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt64Array};
use arrow::datatypes::{Int32Type, Int64Type};
use datafusion::common::Result;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};

use super::SumCall;
use super::few_groups::few_sums;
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

    /// Adds `values` in 64 bits, if the groups are few and the sums fit. Says if it did.
    fn add_to_few_groups(&mut self, values: &[i64], groups: &[usize]) -> bool {
        let sums = S::of_integer(0).and_then(|_| few_sums(values, groups, self.tallies.len()));
        let Some(sums) = sums else { return false };
        for (tally, [sum, count]) in self.tallies.iter_mut().zip(sums) {
            let total = S::of_integer(sum).unwrap_or_default();
            *tally = tally.plus(Tally { total, count: count as u64 });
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
        let small = arguments[0].as_primitive_opt::<Int32Type>();
        let widened = small.map(|small| small.unary::<_, Int64Type>(i64::from));
        let whole = widened.as_ref().or(arguments[0].as_primitive_opt());
        if let Some(whole) = whole.filter(|whole| whole.null_count() == 0 && filter.is_none())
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
