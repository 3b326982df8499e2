//! Parquet's packed integers: bit-packed groups, and the hybrid of those and runs.

use std::ops::Range;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;

use super::Picks;

/// The `nth` value of `width` bits, which is at most 64.
pub(super) fn one(packed: &[u8], width: usize, nth: usize) -> u64 {
    let bit = nth * width;
    let rest = packed.get(bit / 8..).unwrap_or_default();
    let window = match (rest.first_chunk(), packed.last_chunk()) {
        (Some(bytes), _) => u128::from_le_bytes(*bytes),
        (_, Some(last)) => u128::from_le_bytes(*last).unbounded_shr(128 - 8 * rest.len() as u32),
        _ => rest.iter().rfold(0, |window, &byte| window << 8 | u128::from(byte)),
    };
    (window >> (bit % 8) & ((1 << width) - 1)) as u64
}

/// Fills groups of 8 for as long as it can load whole words, and says how many values it filled.
fn groups<const WIDTH: usize>(mut packed: &[u8], out: &mut [u32]) -> usize {
    let mut filled = 0;
    for group in out.as_chunks_mut::<8>().0 {
        let Some(bytes) = packed.first_chunk::<40>() else { break };
        *group = std::array::from_fn(|nth| {
            let word = bytes[nth * WIDTH / 8..].first_chunk().copied().unwrap_or_default();
            (u64::from_le_bytes(word) >> (nth * WIDTH % 8) & ((1 << WIDTH) - 1)) as u32
        });
        (packed, filled) = (&packed[WIDTH..], filled + 8);
    }
    filled
}

/// Fills `out` with the values of `width` bits, at most 32, from the `first` on.
pub(super) fn unpack(packed: &[u8], width: usize, first: usize, out: &mut [u32]) {
    if width == 0 {
        return out.fill(0);
    }
    let head = (first.next_multiple_of(8) - first).min(out.len());
    let aligned = packed.get((first + head) / 8 * width..).unwrap_or_default();
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width { $($width => groups::<$width>(aligned, &mut out[head..]),)* _ => 0 }
        };
    }
    let filled = by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16
        17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
    for nth in (0..head).chain(head + filled..out.len()) {
        out[nth] = one(packed, width, first + nth) as u32;
    }
}

enum Run<'a> {
    Repeated(u32),
    /// These bytes go on past the run, so that whole words can be loaded.
    Packed(&'a [u8]),
}

/// Visits the runs that hold the first `count` values of a hybrid encoding.
fn runs<'a>(
    mut bytes: &'a [u8],
    width: usize,
    count: usize,
    mut visit: impl FnMut(Range<usize>, Run<'a>),
) -> Option<()> {
    let mut start = 0;
    while start < count {
        let header = u32::try_from(varint(&mut bytes)?).ok()? as usize;
        let is_packed = header % 2 == 1;
        let len = (header / 2).saturating_mul(if is_packed { 8 } else { 1 }).min(count - start);
        let rest = bytes;
        let own = bytes.split_off(..(if is_packed { len * width } else { width }).div_ceil(8))?;
        let run = match is_packed {
            true => Run::Packed(rest),
            false => Run::Repeated(one(own, 32, 0) as u32),
        };
        visit(start..start + len, run);
        start += len;
    }
    Some(())
}

/// Which of `count` values are not NULL, by definition levels of one bit, unless none is.
pub(super) fn validity(levels: &[u8], count: usize) -> Option<Option<BooleanBuffer>> {
    let mut first = levels;
    if varint(&mut first).is_some_and(|run| run % 2 == 0 && run / 2 >= count as u64)
        && first.first() == Some(&1)
    {
        return Some(None);
    }
    let (mut valid, mut are_bits) = (BooleanBufferBuilder::new(count), true);
    runs(levels, 1, count, |rows, run| match run {
        Run::Repeated(level) => {
            are_bits &= level <= 1;
            valid.append_n(rows.len(), level == 1);
        }
        Run::Packed(bits) => valid.append_packed_range(0..rows.len(), bits),
    })?;
    are_bits.then(|| Some(valid.finish()))
}

/// Replaces `codes` with the picked dictionary codes of a page.
pub(super) fn codes(page: &[u8], picks: &Picks, codes: &mut Vec<u32>) -> Option<()> {
    let (&width, bytes) = page.split_first().filter(|(width, _)| **width <= 32)?;
    let (width, mut filled) = (usize::from(width), 0);
    if let Picks::Each(each) = picks
        && each.len() * 12 > picks.end()
    {
        // Unpacking them all is quicker than finding so many.
        self::codes(page, &Picks::Run(0..picks.end()), codes)?;
        each.iter().enumerate().for_each(|(nth, &place)| codes[nth] = codes[place]);
        codes.truncate(each.len());
        return Some(());
    }
    codes.resize(picks.len(), 0);
    runs(bytes, width, picks.end(), |values, run| {
        let count = match picks {
            Picks::Run(wanted) => values.end.saturating_sub(wanted.start + filled),
            Picks::Each(wanted) => wanted[filled..].partition_point(|&nth| nth < values.end),
        };
        let out = &mut codes[filled..filled + count];
        match (run, picks) {
            (Run::Repeated(code), _) => out.fill(code),
            (Run::Packed(packed), Picks::Run(wanted)) => {
                unpack(packed, width, wanted.start + filled - values.start, out);
            }
            (Run::Packed(packed), Picks::Each(wanted)) => {
                for (code, nth) in out.iter_mut().zip(&wanted[filled..]) {
                    *code = one(packed, width, nth - values.start) as u32;
                }
            }
        }
        filled += count;
    })
}

pub(super) fn are_below(codes: &[u32], limit: usize) -> bool {
    u32::try_from(limit)
        .is_ok_and(|limit| codes.iter().fold(true, |all, &code| all & (code < limit)))
}

/// Adds the entry of each of `codes` to `out`, unless one has none.
pub(super) fn look_up<S: Copy, T>(
    entries: &[S],
    codes: &[u32],
    out: &mut Vec<T>,
    convert: impl Fn(S) -> T,
) -> Option<()> {
    let (first, mut is_whole) = (*entries.first()?, true);
    out.extend(codes.iter().map(|&code| {
        convert(entries.get(code as usize).copied().unwrap_or_else(|| {
            std::hint::cold_path();
            is_whole = false;
            first
        }))
    }));
    is_whole.then_some(())
}

pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// A varint in zigzag form, as the bits of an `i64`.
pub(super) fn signed(bytes: &mut &[u8]) -> Option<u64> {
    varint(bytes).map(|n| n >> 1 ^ (n & 1).wrapping_neg())
}
