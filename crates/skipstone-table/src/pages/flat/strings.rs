//! Text and binaries.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, StringArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType;

use super::{Column, Deltas, Dictionary, Picks, Values, encoding};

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
    pub(super) fn new(rows: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { bytes: Vec::with_capacity(16 * rows), offsets, page: Vec::new() }
    }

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
                let from = offsets[run.start] as usize;
                let to = offsets[run.end] as usize;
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
    fn plain(&mut self, page: &[u8], picks: &Picks) -> Option<()> {
        plain_offsets(page, picks.end(), &mut self.page)?;
        self.pick(page, 4, picks)
    }

    fn encoded(&mut self, encoding: usize, page: &[u8], count: usize, picks: &Picks) -> Option<()> {
        (encoding == encoding::DELTA_LENGTH_BYTE_ARRAY).then_some(())?;
        self.page.clear();
        self.page.push(0);
        let lengths = Deltas::new(page, count)?;
        let page = lengths.extend(picks.end(), &mut self.page)?;
        let mut end = 0;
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
            plain_offsets(page, dictionary.len(), &mut offsets).map(|()| offsets)
        });
        self.gather((page, offsets.as_ref()?, 4), codes.iter().map(|&code| code as usize))
    }
}

impl Column for Strings {
    fn finish(
        self: Box<Self>,
        data_type: &DataType,
        nulls: Option<NullBuffer>,
    ) -> Option<ArrayRef> {
        let mut offsets = self.offsets;
        if let Some(nulls) = &nulls {
            let mut taken = 0;
            let ends = nulls.iter().map(|is_valid| {
                taken += usize::from(is_valid);
                offsets[taken]
            });
            offsets = std::iter::once(0).chain(ends).collect();
        }
        let offsets = OffsetBuffer::new(offsets.into());
        let mut bytes = self.bytes;
        if bytes.capacity() > 2 * bytes.len() {
            bytes.shrink_to_fit();
        }
        let is_whole = offsets[offsets.len() - 1] as usize == bytes.len()
            && nulls.as_ref().is_none_or(|nulls| nulls.len() + 1 == offsets.len());
        Some(match data_type {
            DataType::Utf8 if is_whole && bytes.is_ascii() => {
                // SAFETY: any cut of ASCII is UTF-8, and `is_whole` checks what `try_new` would.
                Arc::new(unsafe { StringArray::new_unchecked(offsets, bytes.into(), nulls) })
            }
            DataType::Utf8 => Arc::new(StringArray::try_new(offsets, bytes.into(), nulls).ok()?),
            _ => Arc::new(BinaryArray::try_new(offsets, bytes.into(), nulls).ok()?),
        })
    }
}
