//! Entries and codes for a flat column that has few values, or long runs.

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, UInt32Array, make_array};
use arrow::compute::{cast, partition, take};
use arrow::datatypes::{ArrowNativeType, DataType, Float32Type, Float64Type};
use skipstone_machine::cpu::{map, range};

use super::integers::bits;
use crate::pipeline::{Indices, gather};

/// A column is taken to come in runs if its first rows have at most one for so many of them.
const ROWS_PER_RUN: usize = 8;
const SAMPLE_ROWS: usize = 128;

const FEW_VALUES: usize = 256;
const SLOTS: usize = 4 * FEW_VALUES;
const EMPTY: u32 = u32::MAX;

pub(crate) fn encode(values: &ArrayRef) -> Option<(ArrayRef, Indices)> {
    if values.len() < SAMPLE_ROWS || values.data_type().is_nested() {
        return None;
    }
    runs(values).or_else(|| whole_floats(values)).or_else(|| match values.data_type() {
        DataType::Float32 => few_values::<u32>(values),
        DataType::Interval(_) => None,
        of if of.primitive_width() == Some(8) => few_values::<u64>(values),
        _ => None,
    })
}

/// An entry for each run of equal `values`, if the runs are long.
fn runs(values: &ArrayRef) -> Option<(ArrayRef, Indices)> {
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

/// An entry for each whole number from the least of `values` to the greatest, and one for NULL, if
/// they are floats that are all whole and close together.
fn whole_floats(values: &ArrayRef) -> Option<(ArrayRef, Indices)> {
    // Adding it rounds a small double to a whole number, and leaves that in the low bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    const NOT_WHOLE: i32 = i32::MIN;
    let whole = |double: f64| {
        let whole = (double + ROUNDER).to_bits() as i32;
        if f64::from(whole) == double { whole } else { NOT_WHOLE }
    };
    let numbers = match values.data_type() {
        DataType::Float32 => {
            map(values.as_primitive::<Float32Type>().values(), |it| whole(it.into()))
        }
        DataType::Float64 => map(values.as_primitive::<Float64Type>().values(), whole),
        _ => return None,
    };
    let (low, high) = range(&numbers)?;
    (low > NOT_WHOLE.into() && high - low < values.len() as i64 / 4).then_some(())?;
    let mut codes = map(&numbers, |number| (number - low as i32) as u32);
    for (start, end) in values.nulls().map(|it| !it.inner()).iter().flat_map(|it| it.set_slices()) {
        codes[start..end].fill((high - low + 1) as u32);
    }
    let entries: Float64Array = (low..=high).map(|it| Some(it as f64)).chain([None]).collect();
    Some((cast(&entries, values.data_type()).ok()?, codes.into()))
}

/// An entry for each pattern of bits in `values`, and one for NULL, if they are few.
fn few_values<T: ArrowNativeType + Into<u64>>(values: &ArrayRef) -> Option<(ArrayRef, Indices)> {
    let mut slots = [(0, EMPTY); SLOTS];
    let mut first_rows = Vec::new();
    let mut codes = vec![0; values.len()];
    for ((row, code), &value) in (0_u32..).zip(&mut codes).zip(bits::<T>(values).iter()) {
        let value: u64 = value.into();
        let mixed = (value ^ value >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut slot = (mixed >> (64 - SLOTS.ilog2())) as usize;
        while slots[slot].0 != value || slots[slot].1 == EMPTY {
            if slots[slot].1 != EMPTY {
                slot = (slot + 1) % SLOTS;
            } else if first_rows.len() < FEW_VALUES {
                slots[slot] = (value, first_rows.len() as u32);
                first_rows.push(Some(row));
            } else {
                return None;
            }
        }
        *code = slots[slot].1;
    }
    for row in values.nulls().map(|nulls| !nulls.inner()).iter().flat_map(|it| it.set_indices()) {
        codes[row] = first_rows.len() as u32;
    }
    first_rows.push(None);
    // The first row with some bits may be NULL, and a later one not.
    let all_valid = make_array(values.to_data().into_builder().nulls(None).build().ok()?);
    Some((take(&all_valid, &UInt32Array::from(first_rows), None).ok()?, codes.into()))
}
