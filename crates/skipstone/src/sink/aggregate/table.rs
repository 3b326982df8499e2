//! The groups that one worker has seen, and the state of each call for each of them.

use std::sync::Arc;

use arrow::array::{ArrayRef, new_empty_array};
use datafusion::common::ScalarValue;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::logical_expr::{Accumulator, EmitTo, GroupsAccumulator};
use datafusion::physical_expr::GroupsAccumulatorAdapter;

use super::distinct_counts::DistinctCounts;
use super::inputs::{Arguments, Inputs};
use super::row_counts::{RowCounts, tally};
use super::{Aggregation, Call, States};
use crate::error::from_datafusion;
use crate::keys::Grouper;
use crate::pipeline::{CHUNK_ROWS, Chunk, Context, LEVELS, Vector};
use crate::{Error, ErrorKind, Result};

type DataFusionResult<T> = datafusion::error::Result<T>;

/// An array of text holds 2 GiB at most.
const MOST_BYTES: usize = 1 << 30;

/// Splitting a bucket that takes less of the limit than one in so many frees too little.
const SMALL_SHARE: usize = 16;

/// So does splitting one of this size, of which much is what an empty table takes.
const SMALL_BYTES: usize = 256 << 10;

pub(super) struct GroupTable {
    aggregation: Arc<Aggregation>,
    /// `None` if there are no keys.
    grouper: Option<Grouper>,
    accumulators: Vec<Accumulators>,
    /// How many columns the state of each call has.
    widths: Vec<usize>,
    reservation: MemoryReservation,
    limit: usize,
}

enum Accumulators {
    Total(Box<dyn Accumulator>),
    Groups(Box<dyn GroupsAccumulator>),
    /// There are no keys, and all rows go to its first group.
    OneGroup(Box<dyn GroupsAccumulator>),
}

/// The group of each row, and how many groups there are. Without keys there is no need to say.
struct Groups {
    of_rows: Vec<usize>,
    count: usize,
}

impl Accumulators {
    fn new(call: &Call, has_keys: bool) -> DataFusionResult<Self> {
        let function = call.function.clone();
        let of_integers = call.counts_distinct_integers();
        if let Some(data_type) = of_integers.filter(|_| function.groups_accumulator_supported()) {
            let counts =
                Box::new(DistinctCounts::new(data_type, function.create_groups_accumulator()?));
            return Ok(if has_keys { Self::Groups(counts) } else { Self::OneGroup(counts) });
        }
        Ok(if !has_keys {
            Self::Total(function.create_accumulator()?)
        } else if call.counts_rows() {
            Self::Groups(Box::<RowCounts>::default())
        } else if function.groups_accumulator_supported() {
            Self::Groups(function.create_groups_accumulator()?)
        } else {
            let one_each = GroupsAccumulatorAdapter::new(move || function.create_accumulator());
            Self::Groups(Box::new(one_each))
        })
    }

    fn update(&mut self, values: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        match self {
            Self::Total(_) if values.iter().any(|values| values.is_empty()) => Ok(()),
            Self::Total(total) => total.update_batch(values),
            Self::Groups(all) => all.update_batch(values, groups, None, count),
            Self::OneGroup(one) => one.update_batch(values, &vec![0; values[0].len()], None, 1),
        }
        .map_err(from_datafusion)
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &Groups) -> Result<()> {
        match self {
            Self::Total(total) => total.merge_batch(states),
            Self::Groups(all) => all.merge_batch(states, &groups.of_rows, groups.count),
            Self::OneGroup(one) => one.merge_batch(states, &vec![0; states[0].len()], 1),
        }
        .map_err(from_datafusion)
    }

    fn states(&mut self) -> DataFusionResult<Vec<ArrayRef>> {
        match self {
            Self::Total(total) => total.state()?.iter().map(ScalarValue::to_array).collect(),
            Self::Groups(all) | Self::OneGroup(all) => all.state(EmitTo::All),
        }
    }

    fn values(&mut self) -> DataFusionResult<Vec<ArrayRef>> {
        Ok(vec![match self {
            Self::Total(total) => total.evaluate()?.to_array()?,
            Self::Groups(all) | Self::OneGroup(all) => all.evaluate(EmitTo::All)?,
        }])
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Total(total) => total.size(),
            Self::Groups(all) | Self::OneGroup(all) => all.size(),
        }
    }
}

impl GroupTable {
    pub(super) fn new(aggregation: &Arc<Aggregation>, context: &Context) -> Result<Self> {
        let has_keys = !aggregation.key_columns().is_empty();
        let limit = context.budget.limit;
        let grouper = has_keys.then(|| Grouper::new(&aggregation.key_schema, limit / 32));
        let calls = &aggregation.calls;
        let accumulators = calls.iter().map(|call| Accumulators::new(call, has_keys));
        Ok(Self {
            aggregation: aggregation.clone(),
            grouper: grouper.transpose()?,
            accumulators: accumulators.collect::<Result<_, _>>().map_err(from_datafusion)?,
            widths: calls
                .iter()
                .map(|call| Ok(call.state_fields()?.len()))
                .collect::<Result<_>>()?,
            reservation: context.reserve("the aggregates of one group", has_keys),
            limit,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.grouper.as_ref().map_or(1, Grouper::len)
    }

    fn groups(&mut self, find: impl FnOnce(&mut Grouper) -> Result<Vec<usize>>) -> Result<Groups> {
        let of_rows = self.grouper.as_mut().map(find).transpose()?.unwrap_or_default();
        Ok(Groups { of_rows, count: self.len() })
    }

    /// Adds some rows to their groups, for those of the calls that are `chosen`.
    pub(super) fn update(&mut self, Inputs { keys, calls }: Inputs, chosen: &[bool]) -> Result<()> {
        let aggregation = self.aggregation.clone();
        if aggregation.only_counts_rows(chosen)
            && let Some((keys, counts)) = tally(&keys)
        {
            let states = chosen.iter().map(|is_chosen| is_chosen.then(|| vec![counts.clone()]));
            let groups = self.groups(|grouper| grouper.groups(&keys))?;
            return self.merge_states(&groups, &states.collect());
        }
        let mut groupings = Vec::new();
        if aggregation.sets.is_empty() {
            groupings.push(self.groups(|grouper| grouper.groups(&keys))?);
        }
        for set in &aggregation.sets {
            let keys = aggregation.keys_in(set, keys.clone())?;
            groupings.push(self.groups(|grouper| grouper.groups(&keys))?);
        }
        let count = self.len();

        for (accumulators, arguments) in self.accumulators.iter_mut().zip(calls) {
            let Some(Arguments { values, rows }) = arguments else { continue };
            for groups in &groupings {
                let of_row = |&row: &u32| groups.of_rows.get(row as usize).copied();
                let passing =
                    rows.as_ref().map(|rows| Vec::from_iter(rows.iter().map_while(of_row)));
                accumulators.update(&values, passing.as_ref().unwrap_or(&groups.of_rows), count)?;
            }
        }
        Ok(())
    }

    pub(super) fn merge(&mut self, keys: &Chunk, states: &States) -> Result<()> {
        let groups = self.groups(|grouper| grouper.by_hashing(keys))?;
        self.merge_states(&groups, states)
    }

    fn merge_states(&mut self, groups: &Groups, states: &States) -> Result<()> {
        for (accumulators, states) in self.accumulators.iter_mut().zip(states) {
            if let Some(states) = states {
                accumulators.merge(states, groups)?;
            }
        }
        Ok(())
    }

    /// Adds what [`Self::into_states`] gave.
    pub(super) fn merge_all(&mut self, states: Chunk) -> Result<()> {
        for states in states.slices(CHUNK_ROWS) {
            let (keys, states) = self.split(states)?;
            self.merge(&keys, &states)?;
        }
        Ok(())
    }

    /// Adds to each grouping set what [`Self::into_states`] gave for groups by all keys.
    pub(super) fn merge_into_sets(&mut self, states: Chunk) -> Result<()> {
        let aggregation = self.aggregation.clone();
        let (keys, states) = self.split(states)?;
        let mut sets = aggregation.sets.iter();
        sets.try_for_each(|set| self.merge(&aggregation.keys_in(set, keys.clone())?, &states))
    }

    /// The keys, and the states that follow them.
    fn split(&self, mut groups: Chunk) -> Result<(Chunk, States)> {
        let key_count = groups.columns.len() - self.widths.iter().sum::<usize>();
        let states = Chunk { columns: groups.columns.split_off(key_count), rows: groups.rows };
        let mut columns = states.arrays()?.into_iter();
        let states = self.widths.iter().map(|&width| Some(columns.by_ref().take(width).collect()));
        Ok((groups, states.collect()))
    }

    /// The value so far of a call without groups.
    pub(super) fn total(&mut self, call: usize) -> Result<ScalarValue> {
        match &mut self.accumulators[call] {
            Accumulators::Total(total) => total.evaluate().map_err(from_datafusion),
            _ => Err(Error::internal("groups have no one total")),
        }
    }

    /// Fails if it has outgrown its memory. At a `level` above 0 it holds one bucket.
    pub(super) fn reserve(&mut self, level: u32) -> Result<()> {
        let of_keys = self.grouper.as_ref().map_or(0, Grouper::bytes);
        let bytes = of_keys + self.accumulators.iter().map(Accumulators::bytes).sum::<usize>();
        if of_keys > MOST_BYTES && self.can_spill(level) {
            return Err(Error::new(ErrorKind::TooLarge, "the keys of the groups are too large"));
        }
        if level > 0 && bytes <= SMALL_BYTES.max(self.limit / SMALL_SHARE) {
            self.reservation.resize(bytes);
            return Ok(());
        }
        self.reservation.try_resize(bytes).map_err(from_datafusion)
    }

    pub(super) fn can_spill(&self, level: u32) -> bool {
        self.grouper.is_some() && level < LEVELS && (level == 0 || self.len() > 1)
    }

    /// The keys and then the states, with the memory that they take.
    pub(super) fn into_states(self) -> Result<(Chunk, MemoryReservation)> {
        self.emit(Accumulators::states)
    }

    /// The keys and then the values, with the memory that they take.
    pub(super) fn into_result(self) -> Result<(Chunk, MemoryReservation)> {
        self.emit(Accumulators::values)
    }

    fn emit(
        self,
        columns_of: fn(&mut Accumulators) -> DataFusionResult<Vec<ArrayRef>>,
    ) -> Result<(Chunk, MemoryReservation)> {
        let count = self.len();
        let mut columns = self.grouper.map(Grouper::finish).transpose()?.unwrap_or_default();
        for (call, mut accumulators) in self.aggregation.calls.iter().zip(self.accumulators) {
            // It has not heard of the groups in which it had no row.
            let types = call.arguments.iter().map(|argument| argument.data_type());
            let none = types.map(|data_type| Ok(new_empty_array(&data_type?)));
            accumulators.update(&none.collect::<Result<Vec<_>>>()?, &[], count)?;
            let arrays = columns_of(&mut accumulators).map_err(from_datafusion)?;
            columns.extend(arrays.into_iter().map(Vector::Flat));
        }
        Ok((Chunk { columns, rows: count }, self.reservation))
    }
}
