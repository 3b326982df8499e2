//! Groups whose keys all have a fixed width. A row's keys are packed into a few words, which are
//! hashed and compared as a whole.

use arrow::array::{Array, ArrayData, ArrayRef, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Schema};
use datafusion::common::float_semantics::normalize_floats;

use super::integers::bits;
use super::slots::{KeyStore, Slots};
use crate::Result;

/// The first half of the first word has a bit for each key that is NULL.
const MOST_KEYS: usize = 32;

pub(super) struct PackedGroups {
    places: Vec<Place>,
    /// How many words a row has.
    width: usize,
    keys: Vec<u64>,
    slots: Slots,
}

/// Where a key lies in a row.
struct Place {
    data_type: DataType,
    /// In halves of a word.
    start: usize,
    halves: usize,
}

impl Place {
    /// The type whose bits are packed.
    fn stored_type(&self) -> &DataType {
        let is_short = self.data_type.primitive_width().is_none_or(|bytes| bytes < 4);
        if is_short { &DataType::Int32 } else { &self.data_type }
    }
}

/// `WIDTH` is that of a row, or 0 if only `width` says so.
struct Rows<'a, const WIDTH: usize> {
    known: &'a mut Vec<u64>,
    new: &'a [u64],
    width: usize,
}

impl<const WIDTH: usize> Rows<'_, WIDTH> {
    #[inline]
    fn width(&self) -> usize {
        if WIDTH == 0 { self.width } else { WIDTH }
    }

    fn ids(mut self, slots: &mut Slots) -> Vec<usize> {
        let mix = |hash: u64, word: &u64| {
            let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
            product as u64 ^ (product >> 64) as u64
        };
        let hash =
            |row: &[u64]| (mix(row.iter().fold(0x243f_6a88_85a3_08d3, mix), &0) >> 32) as u32;
        let hashes: Vec<_> = self.new.chunks_exact(self.width()).map(hash).collect();
        slots.ids(&hashes, &mut self)
    }
}

impl<const WIDTH: usize> KeyStore for Rows<'_, WIDTH> {
    #[inline]
    fn is_same(&self, id: usize, row: usize) -> bool {
        let width = self.width();
        self.known[id * width..][..width] == self.new[row * width..][..width]
    }

    #[inline]
    fn push(&mut self, row: usize) {
        let width = self.width();
        self.known.extend_from_slice(&self.new[row * width..][..width]);
    }
}

impl PackedGroups {
    /// `None` if a key has no fixed width, or they are too many.
    pub(super) fn new(schema: &Schema) -> Option<Self> {
        let halves = |data_type: &DataType| match data_type {
            DataType::Boolean => Some(1),
            DataType::Float16 | DataType::Interval(_) => None,
            _ => data_type.primitive_width().map(|bytes| bytes.div_ceil(4)),
        };
        let mut places = Vec::new();
        for field in schema.fields() {
            let data_type = field.data_type().clone();
            places.push(Place { halves: halves(&data_type)?, start: 0, data_type });
        }
        // The short keys come first, so that the others start at whole words.
        let mut end = 1_usize;
        for place in places.iter_mut().filter(|place| place.halves == 1) {
            place.start = end;
            end += 1;
        }
        end = end.next_multiple_of(2);
        for place in places.iter_mut().filter(|place| place.halves > 1) {
            place.start = end;
            end += place.halves;
        }
        let groups = Self { places, width: end / 2, keys: Vec::new(), slots: Slots::default() };
        (groups.places.len() <= MOST_KEYS).then_some(groups)
    }

    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.slots.bytes() + size_of::<u64>() * self.keys.capacity()
    }

    /// The group of each of so many `rows`.
    pub(super) fn groups(&mut self, columns: &[ArrayRef], rows: usize) -> Result<Vec<usize>> {
        let new = &self.pack(columns, rows)?;
        let known = &mut self.keys;
        let width = self.width;
        Ok(match width {
            1 => Rows::<1> { known, new, width }.ids(&mut self.slots),
            2 => Rows::<2> { known, new, width }.ids(&mut self.slots),
            3 => Rows::<3> { known, new, width }.ids(&mut self.slots),
            _ => Rows::<0> { known, new, width }.ids(&mut self.slots),
        })
    }

    fn pack(&self, columns: &[ArrayRef], rows: usize) -> Result<Vec<u64>> {
        let width = self.width;
        let mut packed = vec![0; width * rows];
        for (nth, (place, column)) in self.places.iter().zip(columns).enumerate() {
            let column = normalize_floats(&cast(column, place.stored_type())?);
            let word = place.start / 2;
            let words = place.halves / 2;
            let shift = 32 * (place.start % 2);
            let each_row = packed.chunks_exact_mut(width);
            if place.halves == 1 {
                for (row, &value) in each_row.zip(&bits::<u32>(&column)) {
                    row[word] |= u64::from(value) << shift;
                }
            } else if words == 1 {
                each_row.zip(&bits::<u64>(&column)).for_each(|(row, &value)| row[word] = value);
            } else {
                let data = column.to_data();
                let values = &data.buffers()[0].typed_data::<u64>()[data.offset() * words..];
                for (row, value) in each_row.zip(values.chunks_exact(words)) {
                    row[word..word + words].copy_from_slice(value);
                }
            }
            let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0);
            for row in nulls.map(|nulls| !nulls.inner()).iter().flat_map(|it| it.set_indices()) {
                let row = &mut packed[row * width..][..width];
                row[word..word + words].fill(0);
                row[word] &= !(u64::from(u32::MAX) << shift);
                row[0] |= 1 << nth;
            }
        }
        Ok(packed)
    }

    /// The keys of each group.
    pub(super) fn finish(self) -> Result<Vec<ArrayRef>> {
        let each_row = || self.keys.chunks_exact(self.width);
        let any_null = each_row().fold(0, |any, row| any | row[0]);
        let column = |(nth, place): (usize, &Place)| {
            let word = place.start / 2;
            let values = match place.halves {
                1 => {
                    let shift = 32 * (place.start % 2);
                    Buffer::from_vec(each_row().map(|row| (row[word] >> shift) as u32).collect())
                }
                2 => Buffer::from_vec(each_row().map(|row| row[word]).collect()),
                halves => {
                    each_row().flat_map(|row| &row[word..word + halves / 2]).copied().collect()
                }
            };
            let is_valid = |group: usize| self.keys[group * self.width] >> nth & 1 == 0;
            let nulls = (any_null >> nth & 1 == 1)
                .then(|| NullBuffer::new(BooleanBuffer::collect_bool(self.len(), is_valid)));
            let array =
                ArrayData::builder(place.stored_type().clone()).len(self.len()).nulls(nulls);
            let array = make_array(array.add_buffer(values).align_buffers(true).build()?);
            Ok(cast(&array, &place.data_type)?)
        };
        self.places.iter().enumerate().map(column).collect()
    }
}
