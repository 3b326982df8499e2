//! `count(DISTINCT ...)` of integers by group, with a bit for each value while those are close together.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array, ListArray};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{cast, max, min};
use arrow::datatypes::{DataType, Field, Int64Type};
use arrow::util::bit_iterator::BitIndexIterator;
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use skipstone_machine::cpu::count_ones;

/// The bits may take so many words, and one more for each value that has come.
const FREE_WORDS: usize = 1 << 14;
const MOST_WORDS: usize = 1 << 21;

/// It is given no filter, and emits all groups at once.
pub(super) struct DistinctCounts {
    data_type: DataType,
    /// `None` once the values have spread too far.
    sets: Option<BitSets>,
    /// It takes over then.
    general: Box<dyn GroupsAccumulator>,
}

/// For each of some groups, a bit for each value in the same `width` words.
#[derive(Default)]
struct BitSets {
    /// The value of the first bit, over 64.
    first_word: i64,
    width: usize,
    groups: usize,
    words: Vec<u64>,
    values_seen: usize,
}

impl BitSets {
    /// Makes room for `values` in so many `groups`, unless that would take too much.
    fn cover(&mut self, values: &Int64Array, groups: usize) -> Option<()> {
        self.values_seen += values.len();
        let own =
            (self.width > 0).then(|| [0, self.width as i64 - 1].map(|it| self.first_word + it));
        let new = min(values).zip(max(values)).map(|(low, high)| [low >> 6, high >> 6]);
        let ends = || own.into_iter().chain(new).flatten();
        let first_word = ends().min().unwrap_or(0);
        let mut width = ends().max().map_or(0, |last| (last - first_word + 1) as usize);
        let most = MOST_WORDS.min(FREE_WORDS + self.values_seen);
        // Values that keep rising would otherwise have the bits copied for each batch.
        if self.width > 0 && width > self.width {
            width = width.max((width + width / 2).min(most / groups.max(1) / 2));
        }
        let size = width.checked_mul(groups).filter(|&size| size <= most)?;
        if width > self.width {
            let mut wider = vec![0; size];
            for group in (0..self.groups).filter(|_| self.width > 0) {
                let start = group * width + (self.first_word - first_word) as usize;
                wider[start..start + self.width].copy_from_slice(self.of(group));
            }
            self.words = wider;
        }
        self.words.resize(size, 0);
        self.first_word = first_word;
        self.width = width;
        self.groups = groups;
        Some(())
    }

    fn of(&self, group: usize) -> &[u64] {
        &self.words[group * self.width..][..self.width]
    }

    fn insert(&mut self, values: &Int64Array, groups: &[usize]) {
        for (value, group) in values.iter().zip(groups) {
            if let Some(value) = value {
                let word = group * self.width + ((value >> 6) - self.first_word) as usize;
                self.words[word] |= 1 << (value & 63);
            }
        }
    }

    /// The values of each group.
    fn lists(&self, data_type: &DataType) -> Result<ArrayRef> {
        let mut values = Vec::new();
        let mut lengths = Vec::new();
        for group in 0..self.groups {
            let bytes: Vec<_> = self.of(group).iter().flat_map(|word| word.to_le_bytes()).collect();
            let before = values.len();
            let bits = BitIndexIterator::new(&bytes, 0, 8 * bytes.len());
            values.extend(bits.map(|bit| 64 * self.first_word + bit as i64));
            lengths.push(values.len() - before);
        }
        let item = Arc::new(Field::new_list_field(data_type.clone(), true));
        let values = cast(&Int64Array::from(values), data_type)?;
        Ok(Arc::new(ListArray::try_new(item, OffsetBuffer::from_lengths(lengths), values, None)?))
    }
}

impl DistinctCounts {
    pub(super) fn new(data_type: DataType, general: Box<dyn GroupsAccumulator>) -> Self {
        Self { data_type, sets: Some(BitSets::default()), general }
    }

    /// Says if the bits took `values`. If not, all values so far have moved to the general way.
    fn insert(&mut self, values: &ArrayRef, groups: &[usize], count: usize) -> Result<bool> {
        let Some(sets) = &mut self.sets else { return Ok(false) };
        let values = cast(values, &DataType::Int64)?;
        let values = values.as_primitive::<Int64Type>();
        if sets.cover(values, count).is_some() {
            sets.insert(values, groups);
            return Ok(true);
        }
        let all = Vec::from_iter(0..sets.groups);
        self.general.merge_batch(&[sets.lists(&self.data_type)?], &all, count)?;
        self.sets = None;
        Ok(false)
    }
}

impl GroupsAccumulator for DistinctCounts {
    fn update_batch(
        &mut self,
        arguments: &[ArrayRef],
        groups: &[usize],
        _: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        if !self.insert(&arguments[0], groups, count)? {
            self.general.update_batch(arguments, groups, None, count)?;
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        if self.sets.is_none() {
            return self.general.merge_batch(states, groups, count);
        }
        let lists = states[0].as_list::<i32>();
        let repeated = |(&group, length)| std::iter::repeat_n(group, length);
        let groups: Vec<_> =
            groups.iter().zip(lists.offsets().lengths()).flat_map(repeated).collect();
        let values = lists.values().slice(lists.offsets()[0] as usize, groups.len());
        self.update_batch(&[values], &groups, None, count)
    }

    fn convert_to_state(&self, _: &[ArrayRef], _: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        internal_err!("rows are always grouped")
    }

    fn state(&mut self, groups: EmitTo) -> Result<Vec<ArrayRef>> {
        match &self.sets {
            Some(sets) => Ok(vec![sets.lists(&self.data_type)?]),
            None => self.general.state(groups),
        }
    }

    fn evaluate(&mut self, groups: EmitTo) -> Result<ArrayRef> {
        let Some(sets) = &self.sets else { return self.general.evaluate(groups) };
        let count = |group| count_ones(sets.of(group).iter().copied()) as i64;
        Ok(Arc::new(Int64Array::from_iter_values((0..sets.groups).map(count))))
    }

    fn size(&self) -> usize {
        self.general.size() + self.sets.as_ref().map_or(0, |sets| size_of_val(&sets.words[..]))
    }
}
