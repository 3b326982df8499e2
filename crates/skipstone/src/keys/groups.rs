//! Finds the group of each row.
//!
//! Where each key is a code or a small integer, those are the digits of a number. A table then
//! remembers the group of each number, and only the first row that has a number is hashed.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::compute::partition;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::logical_expr::EmitTo;
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupClustering;

use super::integers::{Digit, Integers};
use super::interner::Interner;
use crate::Result;
use crate::error::from_datafusion;
use crate::pipeline::{Chunk, Indices, Vector, conform, gather};

/// Each row that is grouped pays for clearing so many slots of the table.
const SLOTS_PER_ROW: usize = 16;
const MOST_SLOTS: usize = 1 << 22;

/// A column is taken to come in runs if its first rows have at most one for so many of them.
const ROWS_PER_RUN: usize = 8;
const SAMPLE_ROWS: usize = 128;

/// With more entries than this, the range of the rows is quicker to find than that of the entries.
const ENTRIES_PER_ROW: usize = 8;

const UNKNOWN: u32 = u32::MAX;

pub(crate) struct Grouper {
    /// For each key, if it is text and not the only key.
    interners: Vec<Option<Interner>>,
    /// With ids in place of such texts.
    schema: SchemaRef,
    values: Box<dyn GroupValues>,
    /// What the numbers are made of, and the group of each.
    layout: Vec<Meaning>,
    known: Vec<u32>,
    most_slots: usize,
    /// How many slots may be cleared.
    credit: usize,
}

/// What a key adds to a number.
enum Meaning {
    /// The code of one of these entries.
    Entries(ArrayRef),
    /// Nothing, since it has these entries under the codes of the key at that place.
    SameCodes(ArrayRef, usize),
    Range(Digit),
}

impl Meaning {
    fn base(&self) -> usize {
        match self {
            Self::Entries(entries) => entries.len(),
            Self::SameCodes(..) => 1,
            Self::Range(digit) => digit.base(),
        }
    }

    /// What serves the rows of both, unless each of its numbers must then change its group.
    fn union(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Entries(ours), Self::Entries(theirs)) if Arc::ptr_eq(ours, theirs) => {
                Some(Self::Entries(ours.clone()))
            }
            (Self::SameCodes(ours, key), Self::SameCodes(theirs, other_key))
                if Arc::ptr_eq(ours, theirs) && key == other_key =>
            {
                Some(Self::SameCodes(ours.clone(), *key))
            }
            (Self::Range(ours), Self::Range(theirs)) => ours.union(*theirs).map(Self::Range),
            _ => None,
        }
    }
}

enum Digits {
    Codes(Indices),
    Integers(Integers),
    None,
}

fn slots(layout: &[Meaning]) -> usize {
    layout.iter().fold(1, |slots, meaning| slots.saturating_mul(meaning.base()))
}

impl Grouper {
    /// It takes about `spare_bytes` at most beside its keys.
    pub(crate) fn new(schema: &SchemaRef, spare_bytes: usize) -> Result<Self> {
        let mut interners = Vec::new();
        let mut fields = Vec::new();
        for field in schema.fields() {
            let is_text = matches!(field.data_type(), DataType::Utf8 | DataType::Binary);
            let has_ids = is_text && schema.fields().len() > 1;
            interners.push(has_ids.then(|| Interner::new(field.data_type())).transpose()?);
            let data_type = if has_ids { Interner::ID } else { field.data_type().clone() };
            fields.push(Field::new("", data_type, true));
        }
        let schema = Arc::new(Schema::new(fields));
        let values = new_group_values(schema.clone(), &GroupClustering::None);
        Ok(Self {
            interners,
            schema,
            values: values.map_err(from_datafusion)?,
            layout: Vec::new(),
            known: Vec::new(),
            most_slots: MOST_SLOTS.min(spare_bytes / size_of::<u32>()),
            credit: 0,
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        let of_texts: usize = self.interners.iter().flatten().map(Interner::bytes).sum();
        of_texts + self.values.size() + size_of_val(&self.known[..])
    }

    /// The keys of each group.
    pub(crate) fn finish(mut self) -> Result<Vec<Vector>> {
        let columns = self.values.emit(EmitTo::All).map_err(from_datafusion)?;
        let key = |(column, interner): (ArrayRef, Option<Interner>)| match interner {
            Some(interner) => interner.into_texts(&column),
            None => Ok(Vector::Flat(column)),
        };
        columns.into_iter().zip(self.interners).map(key).collect()
    }

    fn with_ids(&mut self, keys: &Chunk) -> Result<Chunk> {
        let mut keys = keys.clone();
        for (column, interner) in keys.columns.iter_mut().zip(&mut self.interners) {
            if let Some(interner) = interner {
                *column = interner.ids(column)?;
            }
        }
        Ok(keys)
    }

    /// The group of each row. Groups are numbered in the order in which they first come.
    pub(crate) fn groups(&mut self, keys: &Chunk) -> Result<Vec<usize>> {
        let keys = &self.with_ids(keys)?;
        self.credit = self.most_slots.min(self.credit + SLOTS_PER_ROW * keys.rows);
        let Some(mut groups) = self.numbers(keys) else { return self.hash(keys) };
        if groups.iter().any(|&number| self.known[number] == UNKNOWN) {
            self.learn(keys, &groups)?;
        }
        for group in &mut groups {
            *group = self.known[*group] as usize;
        }
        Ok(groups)
    }

    /// As [`Self::groups`], for rows that seldom repeat.
    pub(crate) fn by_hashing(&mut self, keys: &Chunk) -> Result<Vec<usize>> {
        let keys = self.with_ids(keys)?;
        self.hash(&keys)
    }

    fn hash(&mut self, keys: &Chunk) -> Result<Vec<usize>> {
        let mut columns = keys.arrays()?;
        for (column, field) in columns.iter_mut().zip(self.schema.fields()) {
            *column = conform(column, field.data_type())?;
        }
        let mut groups = Vec::with_capacity(keys.rows);
        self.values.intern(&columns, &mut groups).map_err(from_datafusion)?;
        Ok(groups)
    }

    /// Finds the group of each of `numbers` that has none yet.
    fn learn(&mut self, keys: &Chunk, numbers: &[usize]) -> Result<()> {
        let mut first_rows = Vec::new();
        for (row, &number) in (0_u32..).zip(numbers) {
            if self.known[number] == UNKNOWN {
                self.known[number] = 0;
                first_rows.push(row);
            }
        }
        let first_rows = Indices::from(first_rows);
        let groups = self.hash(&keys.select(&first_rows))?;
        for (&row, group) in first_rows.iter().zip(groups) {
            self.known[numbers[row as usize]] = group as u32;
        }
        Ok(())
    }

    /// The number of each row, unless there could be too many.
    fn numbers(&mut self, keys: &Chunk) -> Option<Vec<usize>> {
        let mut layout = Vec::new();
        let mut all_digits = Vec::new();
        for key in &keys.columns {
            let (meaning, digits) = self.digits(key, keys, &all_digits)?;
            layout.push(meaning);
            all_digits.push(digits);
        }
        self.adopt(layout)?;
        let mut numbers = vec![0; keys.rows];
        for (meaning, digits) in self.layout.iter().zip(all_digits) {
            let base = meaning.base();
            match (meaning, digits) {
                (Meaning::Range(digit), Digits::Integers(values)) => {
                    values.append_to(&mut numbers, *digit);
                }
                (_, Digits::Codes(codes)) => {
                    for (number, &code) in numbers.iter_mut().zip(&codes) {
                        *number = *number * base + code as usize;
                    }
                }
                _ => {}
            }
        }
        Some(numbers)
    }

    /// `key` is one of `keys`, and `earlier` are the digits of those before it.
    fn digits(&self, key: &Vector, keys: &Chunk, earlier: &[Digits]) -> Option<(Meaning, Digits)> {
        if let Vector::Coded { entries, codes } = key {
            let is_same = |other: &Digits| matches!(other, Digits::Codes(it) if it.ptr_eq(codes));
            if let Some(first) = earlier.iter().position(is_same) {
                return Some((Meaning::SameCodes(entries.clone(), first), Digits::None));
            }
            let is_alone = keys.columns.len() == 1 && key.few_entries().is_some();
            if is_alone || !has_narrow_ranges(keys, codes, entries.len()) {
                return Some((Meaning::Entries(entries.clone()), Digits::Codes(codes.clone())));
            }
            if entries.len() <= ENTRIES_PER_ROW * codes.len() {
                let digit = Integers::of(entries)?.digit()?;
                let values = Integers::of(&key.flat().ok()?)?;
                return Some((Meaning::Range(digit), Digits::Integers(values)));
            }
        }
        let values = key.flat().ok()?;
        if let Some(integers) = Integers::of(&values)
            && let Some(digit) = integers.digit().filter(|digit| digit.base() <= self.credit)
        {
            return Some((Meaning::Range(digit), Digits::Integers(integers)));
        }
        let (entries, codes) = runs(&values)?;
        Some((Meaning::Entries(entries), Digits::Codes(codes)))
    }

    /// Makes the table fit rows of `layout`, unless that costs too much.
    fn adopt(&mut self, layout: Vec<Meaning>) -> Option<()> {
        let both: Option<Vec<_>> =
            self.layout.iter().zip(&layout).map(|(old, new)| old.union(new)).collect();
        let both = both.filter(|both| !both.is_empty());
        if both.as_ref().is_some_and(|both| slots(both) == self.known.len()) {
            return Some(());
        }
        // A range that stays about as wide will soon hold every key. One that moves on never will.
        let is_steady = |both: &Vec<_>| slots(both) <= self.credit.min(slots(&layout) / 2 * 3);
        let layout = both.filter(is_steady).unwrap_or(layout);
        self.credit = self.credit.checked_sub(slots(&layout))?;
        self.known.clear();
        self.known.resize(slots(&layout), UNKNOWN);
        self.layout = layout;
        Some(())
    }
}

/// Whether those of `keys` that have `codes` make about as few numbers by their values as by their
/// `entry_count` codes. Values are then better, since they outlast a dictionary.
fn has_narrow_ranges(keys: &Chunk, codes: &Indices, entry_count: usize) -> bool {
    let mut slots = 1_usize;
    keys.columns.iter().all(|key| {
        let values = match key {
            Vector::Coded { codes: own, .. } if !own.ptr_eq(codes) => return true,
            Vector::Coded { entries, .. } if entry_count <= ENTRIES_PER_ROW * codes.len() => {
                Some(entries.clone())
            }
            Vector::Coded { .. } => key.flat().ok(),
            _ => return true,
        };
        let digit = values.and_then(|values| Integers::of(&values)?.digit());
        slots = slots.saturating_mul(digit.map_or(usize::MAX, Digit::base));
        slots <= 2 * entry_count + 16
    })
}

/// An entry for each run of equal `values`, and each row's run, if the runs are long.
fn runs(values: &ArrayRef) -> Option<(ArrayRef, Indices)> {
    if values.len() < SAMPLE_ROWS || values.data_type().is_nested() {
        return None;
    }
    let sample = partition(&[values.slice(0, SAMPLE_ROWS)]).ok()?;
    if sample.len() * ROWS_PER_RUN > SAMPLE_ROWS {
        return None;
    }
    let mut starts = Vec::new();
    let mut codes = Vec::with_capacity(values.len());
    for run in partition(std::slice::from_ref(values)).ok()?.ranges() {
        codes.resize(run.end, starts.len() as u32);
        starts.push(run.start as u32);
    }
    Some((gather(values, &starts.into()).ok()?, codes.into()))
}
