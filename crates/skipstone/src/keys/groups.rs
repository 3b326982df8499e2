//! Finds the group of each row.
//!
//! Where each key is a code or a small integer, those are the digits of a number. A table then
//! remembers the group of each number, and only the first row that has a number is hashed.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Schema;
use skipstone_machine::cpu::{look_up, map_pairs, test_each};

use super::encode::encode;
use super::hashed::HashedGroups;
use super::integers::{Digit, Integers};
use crate::Result;
use crate::pipeline::{Chunk, Indices, Vector};

/// Each row that is grouped pays for clearing so many slots of the table.
const SLOTS_PER_ROW: usize = 16;
const MOST_SLOTS: usize = 1 << 22;

/// With more entries than this, the range of the rows is quicker to find than that of the entries.
const ENTRIES_PER_ROW: usize = 8;

const UNKNOWN: u32 = u32::MAX;

pub(crate) struct Grouper {
    hashed: HashedGroups,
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
    pub(crate) fn new(schema: &Schema, spare_bytes: usize) -> Result<Self> {
        Ok(Self {
            hashed: HashedGroups::new(schema)?,
            layout: Vec::new(),
            known: Vec::new(),
            most_slots: MOST_SLOTS.min(spare_bytes / size_of::<u32>()),
            credit: 0,
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.hashed.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.hashed.bytes() + size_of_val(&self.known[..])
    }

    /// The keys of each group.
    pub(crate) fn finish(self) -> Result<Vec<Vector>> {
        self.hashed.finish()
    }

    /// The group of each row. Groups are numbered in the order in which they first come.
    pub(crate) fn groups(&mut self, keys: &Chunk) -> Result<Vec<usize>> {
        let is_constant =
            |key: &Vector| matches!(key, Vector::Coded { entries, .. } if entries.len() == 1);
        if keys.rows > 0 && keys.columns.iter().all(is_constant) {
            return Ok(vec![self.by_hashing(&keys.slice(0, 1))?[0]; keys.rows]);
        }
        self.credit = self.most_slots.min(self.credit + SLOTS_PER_ROW * keys.rows);
        let Some(numbers) = self.numbers(keys) else { return self.by_hashing(keys) };
        let groups = look_up(&self.known, &numbers, |group| group as usize);
        let is_unknown = test_each(&groups, |group| group == UNKNOWN as usize);
        if is_unknown.iter().all(|&word| word == 0) {
            return Ok(groups);
        }
        self.learn(keys, &numbers, &BooleanBuffer::new(is_unknown.into(), 0, keys.rows))?;
        Ok(look_up(&self.known, &numbers, |group| group as usize))
    }

    /// As [`Self::groups`], for rows that seldom repeat.
    pub(crate) fn by_hashing(&mut self, keys: &Chunk) -> Result<Vec<usize>> {
        self.hashed.groups(keys)
    }

    /// Finds the group of each of `numbers` that `is_unknown`.
    fn learn(&mut self, keys: &Chunk, numbers: &[u32], is_unknown: &BooleanBuffer) -> Result<()> {
        let mut first_rows = Vec::new();
        for (start, end) in is_unknown.set_slices() {
            for (row, &number) in (start as u32..).zip(&numbers[start..end]) {
                if self.known[number as usize] == UNKNOWN {
                    self.known[number as usize] = 0;
                    first_rows.push(row);
                }
            }
        }
        let first_rows = Indices::from(first_rows);
        let groups = self.by_hashing(&keys.select(&first_rows))?;
        for (&row, group) in first_rows.iter().zip(groups) {
            self.known[numbers[row as usize] as usize] = group as u32;
        }
        Ok(())
    }

    /// The number of each row, unless there could be too many.
    fn numbers(&mut self, keys: &Chunk) -> Option<Indices> {
        let mut layout = Vec::new();
        let mut all_digits = Vec::new();
        for key in &keys.columns {
            let (meaning, digits) = self.digits(key, keys, &all_digits)?;
            layout.push(meaning);
            all_digits.push(digits);
        }
        self.adopt(layout)?;
        let mut numbers = None::<Indices>;
        for (meaning, digits) in self.layout.iter().zip(all_digits) {
            let base = meaning.base() as u32;
            let digits = match (meaning, digits) {
                (Meaning::Range(digit), Digits::Integers(values)) => values.digits(*digit).into(),
                (_, Digits::Codes(codes)) if base > 1 => codes,
                _ => continue,
            };
            numbers = Some(match numbers {
                Some(numbers) => map_pairs(&numbers, &digits, |it, digit| it * base + digit).into(),
                None => digits,
            });
        }
        Some(numbers.unwrap_or_else(|| vec![0; keys.rows].into()))
    }

    /// `key` is one of `keys`, and `earlier` are the digits of those before it.
    fn digits(&self, key: &Vector, keys: &Chunk, earlier: &[Digits]) -> Option<(Meaning, Digits)> {
        if let Vector::Coded { entries, codes } = key {
            let is_same = |other: &Digits| matches!(other, Digits::Codes(it) if it.ptr_eq(codes));
            if let Some(first) = earlier.iter().position(is_same) {
                return Some((Meaning::SameCodes(entries.clone(), first), Digits::None));
            }
            let is_alone = keys.columns.len() == 1 && key.few_entries().is_some();
            if is_alone || entries.len() == 1 || !has_narrow_ranges(keys, codes, entries.len()) {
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
        let (entries, codes) = encode(&values)?;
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
