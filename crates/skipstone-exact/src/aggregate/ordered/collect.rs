//! Keeps the values of each group that are not NULL. The partial state is the list of them.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, LargeListArray, UInt64Array, new_empty_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{concat, filter, take};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{Accumulator, EmitTo, GroupsAccumulator};

use super::Summary;
use crate::aggregate::counted_rows;

/// Values in the order that they came.
#[derive(Debug)]
struct Values {
    item: FieldRef,
    arrays: Vec<ArrayRef>,
    bytes: usize,
}

impl Values {
    fn push(&mut self, array: ArrayRef) {
        // An array may be a small slice of a large one.
        self.bytes += array.to_data().get_slice_memory_size().unwrap_or_default();
        self.arrays.push(array);
    }

    fn take_all(&mut self) -> Result<ArrayRef> {
        self.bytes = 0;
        let arrays = std::mem::take(&mut self.arrays);
        if arrays.is_empty() {
            return Ok(new_empty_array(self.item.data_type()));
        }
        Ok(concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
    }

    fn lists(
        &self,
        values: ArrayRef,
        lengths: impl IntoIterator<Item = usize>,
    ) -> Result<LargeListArray> {
        Ok(LargeListArray::try_new(
            self.item.clone(),
            OffsetBuffer::from_lengths(lengths),
            values,
            None,
        )?)
    }
}

/// The rows of `values` that are not NULL and pass `condition`, and a mask of them.
fn counted(
    values: &ArrayRef,
    condition: Option<&BooleanArray>,
) -> Result<(ArrayRef, impl Iterator<Item = bool> + use<>)> {
    let rows = counted_rows(values, condition);
    let kept = match &rows {
        Some(rows) => filter(values, &BooleanArray::new(rows.inner().clone(), None))?,
        None => values.clone(),
    };
    Ok((
        kept,
        (0..values.len()).map(move |row| rows.as_ref().is_none_or(|rows| rows.is_valid(row))),
    ))
}

/// The values of many groups, which are sorted into their groups only at the end.
pub(super) struct Collected {
    summary: Summary,
    values: Values,
    /// The group of each value.
    groups: Vec<usize>,
    group_count: usize,
}

impl Collected {
    pub(super) fn new(summary: Summary, data_type: &DataType) -> Self {
        let item = Arc::new(Field::new_list_field(data_type.clone(), true));
        let values = Values { item, arrays: Vec::new(), bytes: 0 };
        Self { summary, values, groups: Vec::new(), group_count: 0 }
    }

    pub(super) fn into_single(self) -> impl Accumulator {
        SingleGroup { summary: self.summary, values: self.values }
    }

    /// Removes the groups to emit, and returns the list of each.
    fn emit(&mut self, emit: EmitTo) -> Result<LargeListArray> {
        let emitted = match emit {
            EmitTo::All => self.group_count,
            EmitTo::First(count) => count,
        };
        let groups = std::mem::take(&mut self.groups);
        let mut lengths = vec![0; emitted];
        for &group in groups.iter().filter(|group| **group < emitted) {
            lengths[group] += 1;
        }
        let mut next_places = Vec::with_capacity(emitted);
        let mut total = 0;
        for length in &lengths {
            next_places.push(total);
            total += length;
        }

        let mut leaving = vec![0; total];
        let mut staying = Vec::new();
        for (row, group) in groups.into_iter().enumerate() {
            if let Some(place) = next_places.get_mut(group) {
                leaving[*place] = row as u64;
                *place += 1;
            } else {
                staying.push(row as u64);
                self.groups.push(group - emitted);
            }
        }
        let values = self.values.take_all()?;
        self.values.push(take(&values, &UInt64Array::from(staying), None)?);
        self.group_count -= emitted;
        self.values.lists(take(&values, &UInt64Array::from(leaving), None)?, lengths)
    }
}

impl GroupsAccumulator for Collected {
    fn update_batch(
        &mut self,
        arguments: &[ArrayRef],
        groups: &[usize],
        condition: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.group_count = group_count;
        let (values, mask) = counted(&arguments[0], condition)?;
        self.values.push(values);
        self.groups.extend(
            groups.iter().zip(mask).filter_map(|(group, is_kept)| is_kept.then_some(*group)),
        );
        Ok(())
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        group_count: usize,
    ) -> Result<()> {
        self.group_count = group_count;
        let lists = states[0].as_list::<i64>();
        self.values.push(items(lists));
        for (group, length) in groups.iter().zip(lists.offsets().lengths()) {
            self.groups.extend(std::iter::repeat_n(*group, length));
        }
        Ok(())
    }

    fn convert_to_state(
        &self,
        arguments: &[ArrayRef],
        condition: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let (values, mask) = counted(&arguments[0], condition)?;
        Ok(vec![Arc::new(self.values.lists(values, mask.map(usize::from))?)])
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![Arc::new(self.emit(emit)?)])
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        let lists = self.emit(emit)?;
        self.summary.of(&lists)
    }

    fn size(&self) -> usize {
        self.values.bytes + self.groups.capacity() * size_of::<usize>()
    }
}

/// The items of all of `lists`, which may be a slice.
fn items(lists: &LargeListArray) -> ArrayRef {
    let start = lists.offsets()[0] as usize;
    let end = lists.offsets()[lists.len()] as usize;
    lists.values().slice(start, end - start)
}

#[derive(Debug)]
struct SingleGroup {
    summary: Summary,
    values: Values,
}

impl SingleGroup {
    /// Keeps the values, since a growing window frame is evaluated again and again.
    fn list(&mut self) -> Result<LargeListArray> {
        let values = self.values.take_all()?;
        self.values.push(values.clone());
        let length = values.len();
        self.values.lists(values, [length])
    }
}

impl Accumulator for SingleGroup {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        let (values, _) = counted(&arguments[0], None)?;
        self.values.push(values);
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.values.push(items(states[0].as_list()));
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![ScalarValue::LargeList(Arc::new(self.list()?))])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let list = self.list()?;
        ScalarValue::try_from_array(&self.summary.of(&list)?, 0)
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.values.bytes
    }
}
