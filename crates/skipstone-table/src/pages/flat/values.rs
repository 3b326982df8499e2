//! The values of flat pages that are not NULL: numbers of 4 or 8 bytes, and strings.

use arrow::array::ArrayData;
use arrow::array::{ArrayRef, BinaryArray, StringArray, make_array};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use std::sync::Arc;

use super::{Picks, bits};
use crate::pages::fetch::Dictionary;

/// Gathers the picked values of pages. Each method gives `None` if its bytes are not as expected.
pub(super) trait Values {
    fn with_capacity(rows: usize) -> Self;
    fn plain(&mut self, page: &[u8], picks: &Picks) -> Option<()>;
    /// The page holds `count` values.
    fn delta(&mut self, page: &[u8], count: usize, picks: &Picks) -> Option<()>;
    fn look_up(&mut self, dictionary: &Dictionary, codes: &[u32]) -> Option<()>;
    /// Spreads the values over the valid rows.
    fn finish(self, data_type: &DataType, nulls: Option<NullBuffer>) -> Option<ArrayRef>;
}

/// A number of `BYTES` bytes. Floats and unsigned integers pass as their bits.
pub(super) trait Word<const BYTES: usize>: ArrowNativeType + Into<i128> {
    fn from_bytes(bytes: [u8; BYTES]) -> Self;
    fn wrap(value: u64) -> Self;
}

impl Word<4> for i32 {
    fn from_bytes(bytes: [u8; 4]) -> Self {
        Self::from_le_bytes(bytes)
    }

    fn wrap(value: u64) -> Self {
        value as Self
    }
}

impl Word<8> for i64 {
    fn from_bytes(bytes: [u8; 8]) -> Self {
        Self::from_le_bytes(bytes)
    }

    fn wrap(value: u64) -> Self {
        value as Self
    }
}

pub(super) struct Numbers<T, const BYTES: usize> {
    values: Vec<T>,
    page: Vec<T>,
}

impl<T: Word<BYTES>, const BYTES: usize> Values for Numbers<T, BYTES> {
    fn with_capacity(rows: usize) -> Self {
        Self { values: Vec::with_capacity(rows), page: Vec::new() }
    }

    fn plain(&mut self, page: &[u8], picks: &Picks) -> Option<()> {
        picks.copy(page.as_chunks().0.get(..picks.end())?, &mut self.values, T::from_bytes);
        Some(())
    }

    fn delta(&mut self, page: &[u8], count: usize, picks: &Picks) -> Option<()> {
        self.page.resize(picks.end(), T::default());
        bits::deltas(page, count, &mut self.page, T::wrap)?;
        picks.copy(&self.page, &mut self.values, |value| value);
        Some(())
    }

    fn look_up(&mut self, dictionary: &Dictionary, codes: &[u32]) -> Option<()> {
        let entries = dictionary.page.buffer().as_chunks().0;
        let entries = entries.get(..dictionary.page.num_values() as usize)?;
        entries.get(codes.iter().fold(0, |most, &code| code.max(most)) as usize)?;
        self.values.extend(codes.iter().map(|&code| T::from_bytes(entries[code as usize])));
        Some(())
    }

    fn finish(self, data_type: &DataType, nulls: Option<NullBuffer>) -> Option<ArrayRef> {
        let mut values = self.values;
        if let Some(nulls) = &nulls {
            let (dense, mut taken) =
                (std::mem::replace(&mut values, vec![T::default(); nulls.len()]), 0);
            for (from, to) in nulls.valid_slices() {
                values[from..to].copy_from_slice(&dense[taken..taken + to - from]);
                taken += to - from;
            }
        }
        let array = ArrayData::builder(data_type.clone()).len(values.len()).nulls(nulls);
        let values = match data_type {
            DataType::Decimal128(..) => {
                Buffer::from_vec::<i128>(values.into_iter().map(Into::into).collect())
            }
            _ => Buffer::from_vec(values),
        };
        array.add_buffer(values).build().ok().map(make_array)
    }
}

pub(super) struct Strings {
    bytes: Vec<u8>,
    /// Where each value ends, after a 0.
    offsets: Vec<i32>,
    /// The same for the page at hand.
    page: Vec<u32>,
}

/// Where each of the first `count` plain strings starts with its length, and where the last ends.
fn plain_offsets(page: &[u8], count: usize, offsets: &mut Vec<u32>) -> Option<()> {
    let mut end = 0_u32;
    offsets.clear();
    offsets.push(0);
    for _ in 0..count {
        let len = u32::from_le_bytes(*page.get(end as usize..)?.first_chunk()?);
        end = end.checked_add(len)?.checked_add(4)?;
        offsets.push(end);
    }
    (end as usize <= page.len()).then_some(())
}

impl Strings {
    /// Takes the `chosen` values, each of which lies between its `offsets` after `header` bytes.
    fn gather(
        &mut self,
        (page, offsets, header): (&[u8], &[u32], usize),
        chosen: impl Iterator<Item = usize> + Clone,
    ) -> Option<()> {
        const SHORT: usize = 16;
        let place = |nth: usize| {
            Some(*offsets.get(nth)? as usize + header..*offsets.get(nth + 1)? as usize)
        };
        let mut end = self.bytes.len();
        let total = chosen.clone().try_fold(end, |total, nth| Some(total + place(nth)?.len()))?;
        i32::try_from(total).ok()?;
        self.bytes.resize(total + SHORT, 0);
        let out = &mut self.bytes[..];
        self.offsets.extend(chosen.map(|nth| {
            let value = place(nth).unwrap_or_default();
            // A copy of a fixed size needs no call. What it copies too much is overwritten.
            match page[value.start..].first_chunk::<SHORT>() {
                Some(bytes) if value.len() <= SHORT => out[end..end + SHORT].copy_from_slice(bytes),
                _ => out[end..end + value.len()].copy_from_slice(&page[value.clone()]),
            }
            end += value.len();
            end as i32
        }));
        self.bytes.truncate(total);
        Some(())
    }

    /// Takes values from `page`, in which they lie as `self.page` says.
    fn pick(&mut self, page: &[u8], header: usize, picks: &Picks) -> Option<()> {
        let offsets = std::mem::take(&mut self.page);
        match picks {
            Picks::Run(run) if header == 0 => {
                let (from, to) = (offsets[run.start] as usize, offsets[run.end] as usize);
                let before = self.bytes.len();
                i32::try_from(before + to - from).ok()?;
                let moved = |&end: &u32| (end as usize - from + before) as i32;
                self.offsets.extend(offsets[run.start + 1..=run.end].iter().map(moved));
                self.bytes.extend_from_slice(&page[from..to]);
            }
            Picks::Run(run) => self.gather((page, &offsets, header), run.clone())?,
            Picks::Each(each) => self.gather((page, &offsets, header), each.iter().copied())?,
        }
        self.page = offsets;
        Some(())
    }
}

impl Values for Strings {
    fn with_capacity(rows: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { bytes: Vec::with_capacity(16 * rows), offsets, page: Vec::new() }
    }

    fn plain(&mut self, page: &[u8], picks: &Picks) -> Option<()> {
        plain_offsets(page, picks.end(), &mut self.page)?;
        self.pick(page, 4, picks)
    }

    fn delta(&mut self, page: &[u8], count: usize, picks: &Picks) -> Option<()> {
        self.page.resize(picks.end() + 1, 0);
        let (page, mut end) =
            (bits::deltas(page, count, &mut self.page[1..], |len| len as u32)?, 0);
        for offset in &mut self.page {
            end += u64::from(*offset);
            *offset = end as u32;
        }
        (end <= page.len() as u64).then(|| self.pick(page, 0, picks))?
    }

    fn look_up(&mut self, dictionary: &Dictionary, codes: &[u32]) -> Option<()> {
        let page = dictionary.page.buffer();
        let offsets = dictionary.offsets.get_or_init(|| {
            let mut offsets = Vec::new();
            plain_offsets(page, dictionary.page.num_values() as usize, &mut offsets)
                .map(|()| offsets)
        });
        self.gather((page, offsets.as_ref()?, 4), codes.iter().map(|&code| code as usize))
    }

    fn finish(self, data_type: &DataType, nulls: Option<NullBuffer>) -> Option<ArrayRef> {
        let mut offsets = self.offsets;
        if let Some(nulls) = &nulls {
            let mut taken = 0;
            let ends = nulls.iter().map(|is_valid| {
                taken += usize::from(is_valid);
                offsets[taken]
            });
            offsets = std::iter::once(0).chain(ends).collect();
        }
        let (offsets, mut bytes) = (OffsetBuffer::new(offsets.into()), self.bytes);
        bytes.shrink_to_fit();
        Some(match data_type {
            DataType::Utf8 => Arc::new(StringArray::try_new(offsets, bytes.into(), nulls).ok()?),
            _ => Arc::new(BinaryArray::try_new(offsets, bytes.into(), nulls).ok()?),
        })
    }
}
