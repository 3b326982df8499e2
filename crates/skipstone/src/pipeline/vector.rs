//! One column of a chunk: flat, or in a form that is less work.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int64Array, UInt32Array, new_null_array,
};
use arrow::buffer::{BooleanBuffer, OffsetBuffer, ScalarBuffer};
use arrow::compute::{filter, take};
use arrow::datatypes::{DataType, Decimal128Type, Int64Type, UInt32Type};
use skipstone_machine::cpu::look_up;
use skipstone_table::Coded;

use crate::{Error, Result};

/// A coded column can stand for far more than it holds. A piece of a chunk has about so much.
pub(super) const MOST_FLAT_BYTES: usize = 8 << 20;

/// The places of some rows in an array.
pub(crate) type Indices = ScalarBuffer<u32>;

#[derive(Debug, Clone)]
pub(crate) enum Vector {
    Flat(ArrayRef),
    /// Each row is the entry at its code. Entries come from a dictionary page, or from rows that a
    /// filter or a join has chosen among. Some may be equal, and some may be no row's.
    Coded {
        entries: ArrayRef,
        codes: Indices,
    },
    /// The unscaled values of decimals of 128 bits, which all fit in 64.
    Short {
        values: ArrayRef,
        data_type: DataType,
    },
    /// A column that no later step reads.
    Absent,
}

impl From<Coded> for Vector {
    fn from(Coded { entries, codes }: Coded) -> Self {
        Self::Coded { entries, codes: codes.into() }
    }
}

impl Vector {
    /// The only entry of `value`, in each of `rows` rows.
    pub(crate) fn repeated(value: ArrayRef, rows: usize) -> Self {
        Self::Coded { entries: value, codes: vec![0; rows].into() }
    }

    pub(crate) fn nulls(data_type: &DataType, rows: usize) -> Self {
        Self::repeated(new_null_array(data_type, 1), rows)
    }

    pub(crate) fn flat(&self) -> Result<ArrayRef> {
        match self {
            Self::Flat(values) => Ok(values.clone()),
            Self::Coded { entries, codes } => gather(entries, codes),
            Self::Short { values, data_type } => {
                let decimals =
                    values.as_primitive::<Int64Type>().unary::<_, Decimal128Type>(i128::from);
                Ok(Arc::new(decimals.with_data_type(data_type.clone())))
            }
            Self::Absent => Err(Error::internal("a column that was left out is read")),
        }
    }

    /// With a value for each row: short, if it has few decimals that all can be.
    pub(crate) fn uncoded(&self) -> Result<Self> {
        let Self::Coded { entries, codes } = self else { return Ok(self.clone()) };
        let decimals = self.few_entries().and(entries.as_primitive_opt::<Decimal128Type>());
        match decimals.map(|decimals| decimals.try_unary::<_, Int64Type, _>(i64::try_from)) {
            Some(Ok(short)) => Ok(Self::Short {
                values: gather_short(&(Arc::new(short) as _), codes),
                data_type: entries.data_type().clone(),
            }),
            _ => self.flat().map(Self::Flat),
        }
    }

    /// The rows that are `wanted`, in the same form.
    pub(crate) fn filter(&self, wanted: &BooleanArray) -> Result<Self> {
        Ok(match self {
            Self::Flat(values) => Self::Flat(filter(values, wanted)?),
            Self::Coded { entries, codes } => {
                let kept = filter(&UInt32Array::new(codes.clone(), None), wanted)?;
                let codes = kept.as_primitive::<UInt32Type>().values().clone();
                Self::Coded { entries: entries.clone(), codes }
            }
            Self::Short { values, data_type } => {
                Self::Short { values: filter(values, wanted)?, data_type: data_type.clone() }
            }
            Self::Absent => Self::Absent,
        })
    }

    /// About what its values take, or would if it were flat.
    pub(crate) fn flat_bytes(&self) -> usize {
        let bytes = |values: &ArrayRef| values.to_data().get_slice_memory_size().unwrap_or(0);
        let (entries, codes) = match self {
            Self::Flat(values) => return bytes(values),
            Self::Coded { entries, codes } => (entries, codes),
            Self::Short { values, .. } => return size_of::<i128>() * values.len(),
            Self::Absent => return 0,
        };
        if let Some(width) = entries.data_type().primitive_width() {
            return width * codes.len();
        }
        let Some(offsets) = offsets(entries) else {
            return bytes(entries).div_ceil(entries.len().max(1)) * codes.len();
        };
        let longest = self.few_entries().and_then(|_| offsets.lengths().max());
        let bound = longest.map(|longest| longest * codes.len());
        let length = |&code: &u32| (offsets[code as usize + 1] - offsets[code as usize]) as usize;
        bound.filter(|&it| it <= MOST_FLAT_BYTES).unwrap_or_else(|| codes.iter().map(length).sum())
    }

    /// As [`Self::flat_bytes`] for texts and lists, and 0 for values of a fixed size.
    pub(super) fn unbounded_bytes(&self) -> usize {
        match self {
            Self::Flat(values) | Self::Coded { entries: values, .. }
                if !has_fixed_size(values.data_type()) =>
            {
                self.flat_bytes()
            }
            _ => 0,
        }
    }

    /// Its entries and codes, if working on the entries is less work than on the rows.
    pub(crate) fn few_entries(&self) -> Option<(&ArrayRef, &Indices)> {
        match self {
            Self::Coded { entries, codes } if 2 * entries.len() <= codes.len() => {
                Some((entries, codes))
            }
            _ => None,
        }
    }

    /// Drops the texts before the least code and after the greatest, if that leaves few. Rows that
    /// are in order of time use only a short stretch of a calendar, for example.
    pub(super) fn trim_entries(&mut self) {
        let Self::Coded { entries, codes } = self else { return };
        if 2 * entries.len() <= codes.len() || entries.data_type().is_primitive() {
            return;
        }
        let least = codes.iter().copied().min().unwrap_or(0);
        let span = (codes.iter().copied().max().unwrap_or(0) - least) as usize + 1;
        if 2 * span <= codes.len() {
            *entries = entries.slice(least as usize, span);
            *codes = codes.iter().map(|code| code - least).collect();
        }
    }

    /// Whether each row is TRUE under `test`, which may be run on entries that no row has.
    pub(crate) fn test(
        &self,
        test: impl FnOnce(&ArrayRef) -> Result<BooleanArray>,
    ) -> Result<BooleanArray> {
        match self.few_entries() {
            Some((entries, codes)) => Ok(Coded::truths(codes, &test(entries)?)),
            None => test(&self.flat()?),
        }
    }
}

pub(super) fn has_fixed_size(data_type: &DataType) -> bool {
    data_type.is_primitive() || *data_type == DataType::Boolean
}

/// Where each of `values` starts and ends, if they are text or binaries.
pub(crate) fn offsets(values: &ArrayRef) -> Option<&OffsetBuffer<i32>> {
    let of_text = values.as_string_opt::<i32>().map(|text| text.offsets());
    of_text.or(values.as_binary_opt::<i32>().map(|bytes| bytes.offsets()))
}

pub(crate) fn gather(values: &dyn Array, rows: &Indices) -> Result<ArrayRef> {
    Ok(take(values, &UInt32Array::new(rows.clone(), None), None)?)
}

/// As [`gather`], for the values of a [`Vector::Short`].
pub(super) fn gather_short(values: &ArrayRef, rows: &Indices) -> ArrayRef {
    let values = values.as_primitive::<Int64Type>();
    let all = &values.values()[..];
    let nulls = values.nulls().map(|nulls| {
        BooleanBuffer::collect_bool(rows.len(), |nth| nulls.is_valid(rows[nth] as usize)).into()
    });
    Arc::new(Int64Array::new(look_up(all, rows, |value| value).into(), nulls))
}

/// The places of the rows that are TRUE.
pub(crate) fn true_rows(truths: &BooleanArray) -> Indices {
    let bits = match truths.nulls() {
        Some(nulls) => truths.values() & nulls.inner(),
        None => truths.values().clone(),
    };
    let mut rows = Vec::with_capacity(bits.count_set_bits());
    rows.extend(bits.set_indices_u32());
    rows.into()
}
