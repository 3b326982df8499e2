//! Numbers of 4 or 8 bytes, and decimals of a fixed length.

use arrow::array::{ArrayData, ArrayRef, make_array};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use skipstone_files::pages::Integer;

use super::{Column, Deltas, Dictionary, Picks, Values, bits, encoding, spread};

/// A number of `BYTES` bytes. Floats and unsigned integers pass as their bits.
pub(super) trait Word<const BYTES: usize>: ArrowNativeType + Integer + Into<i128> {
    fn from_bytes(bytes: [u8; BYTES]) -> Self;
}

impl Word<4> for i32 {
    fn from_bytes(bytes: [u8; 4]) -> Self {
        Self::from_le_bytes(bytes)
    }
}

impl Word<8> for i64 {
    fn from_bytes(bytes: [u8; 8]) -> Self {
        Self::from_le_bytes(bytes)
    }
}

fn array<T: ArrowNativeType>(
    values: Vec<T>,
    data_type: &DataType,
    nulls: Option<NullBuffer>,
) -> Option<ArrayRef> {
    let values = spread(values, nulls.as_ref(), T::default());
    let array = ArrayData::builder(data_type.clone()).len(values.len()).nulls(nulls);
    array.add_buffer(Buffer::from_vec(values)).build().ok().map(make_array)
}

pub(super) struct Numbers<T, const BYTES: usize> {
    values: Vec<T>,
    page: Vec<T>,
}

impl<T, const BYTES: usize> Numbers<T, BYTES> {
    pub(super) fn new(rows: usize) -> Self {
        Self { values: Vec::with_capacity(rows), page: Vec::new() }
    }
}

impl<T: Word<BYTES>, const BYTES: usize> Values for Numbers<T, BYTES> {
    fn plain(&mut self, page: &[u8], picks: &Picks) -> Option<()> {
        picks.copy(page.as_chunks().0.get(..picks.end())?, &mut self.values, T::from_bytes);
        Some(())
    }

    fn look_up(&mut self, dictionary: &Dictionary, codes: &[u32]) -> Option<()> {
        let entries = dictionary.page.buffer().as_chunks().0.get(..dictionary.len())?;
        bits::look_up(entries, codes, &mut self.values, T::from_bytes)
    }

    fn encoded(&mut self, encoding: usize, page: &[u8], count: usize, picks: &Picks) -> Option<()> {
        (encoding == encoding::DELTA_BINARY_PACKED).then_some(())?;
        let deltas = Deltas::new(page, count)?;
        let out = &mut self.values;
        match picks {
            Picks::Run(run) if run.start == 0 => deltas.extend(run.end, out).map(drop),
            Picks::Run(run) if run.len() == 1 => deltas.pick(&[run.start], out),
            Picks::Each(each) if each.len() * 128 < count => deltas.pick(each, out),
            _ => {
                self.page.clear();
                deltas.extend(picks.end(), &mut self.page)?;
                picks.copy(&self.page, out, |value| value);
                Some(())
            }
        }
    }
}

impl<T: Word<BYTES>, const BYTES: usize> Column for Numbers<T, BYTES> {
    fn finish(
        self: Box<Self>,
        data_type: &DataType,
        nulls: Option<NullBuffer>,
    ) -> Option<ArrayRef> {
        match data_type {
            DataType::Decimal128(..) => {
                array::<i128>(self.values.into_iter().map(Into::into).collect(), data_type, nulls)
            }
            DataType::Int64 if BYTES == 4 => {
                let widen = |value: T| Into::<i128>::into(value) as i64;
                array::<i64>(self.values.into_iter().map(widen).collect(), data_type, nulls)
            }
            _ => array(self.values, data_type, nulls),
        }
    }
}

/// Each is `width` bytes, big-endian.
pub(super) struct Decimals {
    values: Vec<i128>,
    width: usize,
}

impl Decimals {
    pub(super) fn new(rows: usize, width: i32) -> Self {
        Self { values: Vec::with_capacity(rows), width: width as usize }
    }

    /// Takes the `chosen` of the first `count` values of `page`.
    fn take(
        &mut self,
        page: &[u8],
        count: usize,
        chosen: impl Iterator<Item = usize>,
    ) -> Option<()> {
        let width = Some(self.width)
            .filter(|width| (1..=16).contains(width) && count * width <= page.len())?;
        self.values.extend(chosen.map(|nth| {
            let rest = &page[nth * width..];
            let padded = || std::array::from_fn(|nth| rest.get(nth).copied().unwrap_or(0));
            i128::from_be_bytes(rest.first_chunk().copied().unwrap_or_else(padded))
                >> (128 - 8 * width)
        }));
        Some(())
    }
}

impl Values for Decimals {
    fn plain(&mut self, page: &[u8], picks: &Picks) -> Option<()> {
        match picks {
            Picks::Run(run) => self.take(page, run.end, run.clone()),
            Picks::Each(each) => self.take(page, picks.end(), each.iter().copied()),
        }
    }

    fn look_up(&mut self, dictionary: &Dictionary, codes: &[u32]) -> Option<()> {
        bits::are_below(codes, dictionary.len()).then_some(())?;
        self.take(
            dictionary.page.buffer(),
            dictionary.len(),
            codes.iter().map(|&code| code as usize),
        )
    }
}

impl Column for Decimals {
    fn finish(
        self: Box<Self>,
        data_type: &DataType,
        nulls: Option<NullBuffer>,
    ) -> Option<ArrayRef> {
        array(self.values, data_type, nulls)
    }
}
