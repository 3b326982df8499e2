//! The partial states that partitions exchange: a column of totals, NULL where there was no
//! value, and for an average a column of counts.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeBinaryArray, PrimitiveArray, UInt64Array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::datatypes::{
    DataType, Decimal128Type, Decimal256Type, FieldRef, Float64Type, UInt64Type, i256,
};
use datafusion::common::{Result, internal_err};

use super::total::{Pieces, Summand, Tally, Total};

const PIECE_BYTES: usize = 32;
const PIECES_BYTES: i32 = 96;

/// How a total is held in an array.
pub(super) trait State: Total {
    fn state_type() -> DataType;

    fn to_array(totals: Vec<Self>, nulls: Option<NullBuffer>) -> ArrayRef;

    fn from_array(array: &dyn Array) -> Cow<'_, [Self]>;
}

macro_rules! primitive_state {
    ($total:ty, $arrow:ty, $data_type:expr) => {
        impl State for $total {
            fn state_type() -> DataType {
                $data_type
            }

            fn to_array(totals: Vec<Self>, nulls: Option<NullBuffer>) -> ArrayRef {
                Arc::new(
                    PrimitiveArray::<$arrow>::new(totals.into(), nulls).with_data_type($data_type),
                )
            }

            fn from_array(array: &dyn Array) -> Cow<'_, [Self]> {
                Cow::Borrowed(array.as_primitive::<$arrow>().values())
            }
        }
    };
}

primitive_state!(i128, Decimal128Type, DataType::Decimal128(38, 0));
primitive_state!(i256, Decimal256Type, DataType::Decimal256(76, 0));
primitive_state!(f64, Float64Type, DataType::Float64);

impl State for Pieces {
    fn state_type() -> DataType {
        DataType::FixedSizeBinary(PIECES_BYTES)
    }

    fn to_array(totals: Vec<Self>, nulls: Option<NullBuffer>) -> ArrayRef {
        let bytes: Vec<u8> = totals.into_iter().flatten().flat_map(i256::to_le_bytes).collect();
        Arc::new(FixedSizeBinaryArray::new(PIECES_BYTES, Buffer::from_vec(bytes), nulls))
    }

    fn from_array(array: &dyn Array) -> Cow<'_, [Self]> {
        let array = array.as_fixed_size_binary();
        let total = |row| {
            let (pieces, _) = array.value(row).as_chunks::<PIECE_BYTES>();
            std::array::from_fn(|piece| i256::from_le_bytes(pieces[piece]))
        };
        (0..array.len()).map(total).collect()
    }
}

/// NULL for each tally of no values.
pub(super) fn nulls_of<T>(tallies: &[Tally<T>]) -> Option<NullBuffer> {
    let has_values = BooleanBuffer::collect_bool(tallies.len(), |row| tallies[row].count > 0);
    Some(NullBuffer::new(has_values)).filter(|nulls| nulls.null_count() > 0)
}

pub(super) fn write_states<T: State>(tallies: &[Tally<T>], with_counts: bool) -> Vec<ArrayRef> {
    let totals = tallies.iter().map(|tally| tally.total).collect();
    let mut states = vec![T::to_array(totals, nulls_of(tallies))];
    if with_counts {
        states
            .push(Arc::new(UInt64Array::from_iter_values(tallies.iter().map(|tally| tally.count))));
    }
    states
}

/// Calls `visit` with each row of `states` that has values. Without counts, a row counts as one.
pub(super) fn read_states<T: State>(states: &[ArrayRef], mut visit: impl FnMut(usize, Tally<T>)) {
    let totals = T::from_array(&states[0]);
    let counts = states.get(1).map(|counts| counts.as_primitive::<UInt64Type>().values());
    let visit = |row: usize| {
        visit(row, Tally { total: totals[row], count: counts.map_or(1, |counts| counts[row]) })
    };
    match states[0].nulls() {
        Some(nulls) => nulls.valid_indices().for_each(visit),
        None => (0..totals.len()).for_each(visit),
    }
}

/// The exact sum of some integers, or of the unscaled values of some decimals.
#[derive(Debug, Clone, Copy)]
pub struct KnownSum {
    /// It must not have wrapped.
    pub sum: i256,
    /// How many values are in it.
    pub count: u64,
}

/// A partial state of `sum` or `avg` for each of `sums`, given the call's state `fields`.
pub fn states_of_sums(sums: &[KnownSum], fields: &[FieldRef]) -> Result<Vec<ArrayRef>> {
    fn write<T: State>(
        sums: &[KnownSum],
        with_counts: bool,
        total: fn(i256) -> T,
    ) -> Vec<ArrayRef> {
        let tally = |known: &KnownSum| Tally { total: total(known.sum), count: known.count };
        write_states(&sums.iter().map(tally).collect::<Vec<_>>(), with_counts)
    }
    let with_counts = fields.len() > 1;
    match fields.first().map(|field| field.data_type()) {
        Some(DataType::Decimal128(..)) => Ok(write(sums, with_counts, i256::as_i128)),
        Some(DataType::Decimal256(..)) => Ok(write(sums, with_counts, |sum| sum)),
        Some(DataType::FixedSizeBinary(_)) => Ok(write(sums, with_counts, Decimal256Type::widen)),
        _ => internal_err!("the state is not that of an exact sum"),
    }
}

/// As [`states_of_sums`], for the sums of floats and how many values are in each.
pub fn states_of_float_sums(sums: &[(f64, u64)], fields: &[FieldRef]) -> Vec<ArrayRef> {
    let tallies: Vec<_> = sums.iter().map(|&(total, count)| Tally { total, count }).collect();
    write_states(&tallies, fields.len() > 1)
}
