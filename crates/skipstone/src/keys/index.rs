//! Numbers the distinct keys of some rows, and finds those of other rows among them.

use arrow::array::{Array, ArrayRef, BooleanArray, DynComparator, make_comparator};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::SortOptions;
use datafusion::common::float_semantics::normalize_floats;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use hashbrown::HashTable;

use super::integers::{Digit, Integers};
use super::rank::RankedBits;
use crate::error::from_datafusion;
use crate::pipeline::{Chunk, conform};
use crate::{Error, Result};

/// For a row whose key is not there, or matches nothing.
pub(crate) const NO_KEY: u32 = u32::MAX;

#[derive(Debug)]
pub(crate) struct KeyIndex {
    /// With 0.0 for -0.0.
    pub(super) columns: Vec<ArrayRef>,
    lookup: Lookup,
    /// The number of each row's key.
    pub(crate) row_keys: Vec<u32>,
    /// For each key, a row that has it.
    pub(crate) key_rows: Vec<u32>,
}

#[derive(Debug)]
enum Lookup {
    /// Integers that are close together.
    Dense(Vec<Digit>, RankedBits),
    /// Other integers that fit in one number.
    Sparse(Vec<Digit>, HashTable<(usize, u32)>),
    /// Keys by their hashes. A match is then compared with the key's row.
    Hashed(HashTable<(u64, u32)>),
}

/// Whether a bit for each number below `end` costs less than hashing so many `rows`.
fn is_dense(end: usize, rows: usize) -> bool {
    end <= ((1 << 16) + 8192 * rows).min(1 << 23) || end <= 64 * rows
}

#[inline]
fn mix(number: usize) -> u64 {
    let product = number as u128 * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

fn hashes(columns: &[ArrayRef], rows: usize) -> Result<Vec<u64>> {
    let mut hashes = vec![0; rows];
    create_hashes(columns, &RandomState::default(), &mut hashes).map_err(from_datafusion)?;
    Ok(hashes)
}

fn numbers(columns: &[ArrayRef], digits: &[Digit], rows: usize) -> Result<Vec<usize>> {
    let mut numbers = vec![0; rows];
    for (column, digit) in columns.iter().zip(digits) {
        integers(column)?.append_to(&mut numbers, *digit);
    }
    Ok(numbers)
}

fn integers(column: &ArrayRef) -> Result<Integers> {
    Integers::of(column).ok_or_else(|| Error::internal("the keys of a join differ in type"))
}

/// Tells whether a row of one set of columns equals a row of another. NULL equals NULL.
struct Equality(Vec<DynComparator>);

impl Equality {
    fn new(left: &[ArrayRef], right: &[ArrayRef]) -> Result<Self> {
        let compare = |(left, right): (&ArrayRef, &ArrayRef)| {
            make_comparator(left, right, SortOptions::default())
        };
        Ok(Self(left.iter().zip(right).map(compare).collect::<Result<_, _>>()?))
    }

    fn holds(&self, left: usize, right: usize) -> bool {
        self.0.iter().all(|compare| compare(left, right).is_eq())
    }
}

impl KeyIndex {
    /// A row with a NULL has no key, unless `nulls_match` says so for that column.
    pub(crate) fn new(keys: &Chunk, nulls_match: &[bool]) -> Result<Self> {
        let rows = keys.rows;
        let columns: Vec<_> = keys.arrays()?.iter().map(normalize_floats).collect();
        let strict = columns.iter().zip(nulls_match).filter(|(_, nulls_match)| !**nulls_match);
        let nulls = strict.fold(None, |nulls: Option<NullBuffer>, (column, _)| {
            NullBuffer::union(nulls.as_ref(), column.logical_nulls().as_ref())
        });
        let keyed_rows =
            || (0..rows).filter(|&row| nulls.as_ref().is_none_or(|it| it.is_valid(row)));

        let digits: Option<Vec<_>> =
            columns.iter().map(|column| Integers::of(column)?.digit()).collect();
        let packed = digits.and_then(|digits| {
            let end =
                digits.iter().try_fold(1_usize, |end, digit| end.checked_mul(digit.base()))?;
            Some((digits, end))
        });
        let mut row_keys = vec![NO_KEY; rows];
        let mut key_rows = Vec::new();
        let lookup = match packed {
            Some((digits, end)) if is_dense(end, rows) => {
                let numbers = numbers(&columns, &digits, rows)?;
                let bits = RankedBits::new(keyed_rows().map(|row| numbers[row]), end);
                key_rows.resize(bits.len, 0);
                for row in keyed_rows() {
                    row_keys[row] = bits.rank_or(numbers[row], NO_KEY);
                    key_rows[row_keys[row] as usize] = row as u32;
                }
                Lookup::Dense(digits, bits)
            }
            Some((digits, _)) => {
                let numbers = numbers(&columns, &digits, rows)?;
                let mut table = HashTable::<(usize, u32)>::with_capacity(rows);
                for row in keyed_rows() {
                    let number = numbers[row];
                    let entry = table.entry(mix(number), |it| it.0 == number, |it| mix(it.0));
                    row_keys[row] =
                        entry.or_insert_with(|| (number, add(&mut key_rows, row))).get().1;
                }
                Lookup::Sparse(digits, table)
            }
            None => {
                let hashes = hashes(&columns, rows)?;
                let equality = Equality::new(&columns, &columns)?;
                let mut table = HashTable::<(u64, u32)>::with_capacity(rows);
                for row in keyed_rows() {
                    let hash = hashes[row];
                    let is_same = |&(other, key): &(u64, u32)| {
                        other == hash && equality.holds(key_rows[key as usize] as usize, row)
                    };
                    let entry = table.entry(hash, is_same, |it| it.0);
                    row_keys[row] =
                        entry.or_insert_with(|| (hash, add(&mut key_rows, row))).get().1;
                }
                Lookup::Hashed(table)
            }
        };
        Ok(Self { columns, lookup, row_keys, key_rows })
    }

    /// How many keys there are.
    pub(crate) fn len(&self) -> usize {
        self.key_rows.len()
    }

    /// The number of each row's key.
    pub(crate) fn find(&self, keys: &Chunk) -> Result<Vec<u32>> {
        if let [column] = &keys.columns[..]
            && let Some((entries, codes)) = column.few_entries()
        {
            let found = self.find_flat(std::slice::from_ref(entries), entries.len())?;
            return Ok(codes.iter().map(|&code| found[code as usize]).collect());
        }
        self.find_flat(&keys.arrays()?, keys.rows)
    }

    /// Whether each of `values` is one of the keys, which have one column and no NULL.
    pub(super) fn contains(&self, values: &ArrayRef) -> Result<BooleanArray> {
        if let Lookup::Dense(digits, bits) = &self.lookup {
            let found = integers(values)?.test(digits[0], |number| bits.contains(number));
            return Ok(BooleanArray::new(found, values.nulls().cloned()));
        }
        let keys = self.find_flat(std::slice::from_ref(values), values.len())?;
        Ok(BooleanBuffer::collect_bool(keys.len(), |row| keys[row] != NO_KEY).into())
    }

    fn find_flat(&self, columns: &[ArrayRef], rows: usize) -> Result<Vec<u32>> {
        Ok(match &self.lookup {
            Lookup::Dense(digits, bits) => bits.ranks_or(&numbers(columns, digits, rows)?, NO_KEY),
            Lookup::Sparse(digits, table) => {
                let find = |&number: &usize| {
                    table.find(mix(number), |it| it.0 == number).map_or(NO_KEY, |it| it.1)
                };
                numbers(columns, digits, rows)?.iter().map(find).collect()
            }
            Lookup::Hashed(table) => {
                let alike = |(column, own): (&ArrayRef, &ArrayRef)| {
                    conform(&normalize_floats(column), own.data_type())
                };
                let columns: Vec<_> =
                    columns.iter().zip(&self.columns).map(alike).collect::<Result<_>>()?;
                let equality = Equality::new(&self.columns, &columns)?;
                let find = |(row, hash): (usize, u64)| {
                    let is_same = |&(other, key): &(u64, u32)| {
                        other == hash && equality.holds(self.key_rows[key as usize] as usize, row)
                    };
                    table.find(hash, is_same).map_or(NO_KEY, |it| it.1)
                };
                hashes(&columns, rows)?.into_iter().enumerate().map(find).collect()
            }
        })
    }
}

/// Gives the key of `row` the next number.
fn add(key_rows: &mut Vec<u32>, row: usize) -> u32 {
    key_rows.push(row as u32);
    key_rows.len() as u32 - 1
}
