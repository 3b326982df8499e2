//! Parquet's hybrid of bit-packed groups and runs.

use std::ops::Range;

use skipstone_files::pages::{one, unpack, varint};
use skipstone_machine::cpu::fast;

use super::Picks;
use crate::pages::bitmap::{Bitmap, low_bits};

enum Run<'a> {
    Repeated(u32),
    /// These bytes go on past the run, so that whole words can be loaded.
    Packed(&'a [u8]),
}

/// Visits the runs that hold the first `count` values of a hybrid encoding.
#[inline(always)]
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
        let code = || own.iter().rfold(0, |code, &byte| code << 8 | u32::from(byte));
        let run = if is_packed { Run::Packed(rest) } else { Run::Repeated(code()) };
        visit(start..start + len, run);
        start += len;
    }
    Some(())
}

/// Which of `count` values are not NULL, by definition levels of one bit, unless none is.
pub(super) fn validity(levels: &[u8], count: usize) -> Option<Option<Bitmap>> {
    let mut first = levels;
    if varint(&mut first).is_some_and(|run| run % 2 == 0 && run / 2 >= count as u64)
        && first.first() == Some(&1)
    {
        return Some(None);
    }
    let mut valid = Bitmap::with_capacity(count);
    let mut are_bits = true;
    runs(levels, 1, count, |rows, run| match run {
        Run::Repeated(level) => {
            are_bits &= level <= 1;
            valid.push_run(level == 1, rows.len());
        }
        Run::Packed(bits) => {
            for start in (0..rows.len()).step_by(64) {
                let count = (rows.len() - start).min(64);
                valid.push(one(bits, 64, start / 64) & low_bits(count), count);
            }
        }
    })?;
    are_bits.then_some(Some(valid))
}

/// Replaces `codes` with the picked dictionary codes of a page.
pub(super) fn codes(page: &[u8], picks: &Picks, codes: &mut Vec<u32>) -> Option<()> {
    let (&width, bytes) = page.split_first().filter(|(width, _)| **width <= 32)?;
    let width = usize::from(width);
    let mut filled = 0;
    match picks {
        Picks::Run(run) if run.start == 0 => return first_codes(bytes, width, run.end, codes),
        // Unpacking them all is quicker than finding so many.
        Picks::Each(each) if each.len() * 24 > picks.end() => {
            first_codes(bytes, width, picks.end(), codes)?;
            let all = &mut codes[..];
            each.iter().enumerate().for_each(|(nth, &place)| all[nth] = all[place]);
            codes.truncate(each.len());
            return Some(());
        }
        _ => codes.resize(picks.len(), 0),
    }
    runs(bytes, width, picks.end(), |values, run| {
        let count = match picks {
            Picks::Run(wanted) => values.end.saturating_sub(wanted.start + filled),
            Picks::Each(wanted) => wanted[filled..].partition_point(|&nth| nth < values.end),
        };
        let out = &mut codes[filled..filled + count];
        match (run, picks) {
            (Run::Repeated(code), _) => out.fill(code),
            (Run::Packed(packed), Picks::Run(wanted)) => {
                let first = wanted.start + filled - values.start;
                fast(
                    #[inline(always)]
                    |cpu| unpack(cpu, packed, width, first, out),
                );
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

/// Replaces `codes` with the first `count` of a page.
fn first_codes(bytes: &[u8], width: usize, count: usize, codes: &mut Vec<u32>) -> Option<()> {
    // Runs are often short. Each is written in whole blocks, and the next overwrites the excess.
    const BLOCK: usize = 16;
    codes.resize(count + BLOCK, 0);
    let all = &mut codes[..];
    fast(
        #[inline(always)]
        |cpu| {
            runs(
                bytes,
                width,
                count,
                #[inline(always)]
                |values, run| match run {
                    Run::Repeated(code) => {
                        for start in values.step_by(BLOCK) {
                            all[start..start + BLOCK].fill(code);
                        }
                    }
                    Run::Packed(packed) => unpack(cpu, packed, width, 0, &mut all[values]),
                },
            )
        },
    )?;
    codes.truncate(count);
    Some(())
}

pub(super) fn are_below(codes: &[u32], limit: usize) -> bool {
    let greatest = fast(
        #[inline(always)]
        |_| {
            let mut greatest = 0;
            for &code in codes {
                greatest = code.max(greatest);
            }
            greatest
        },
    );
    codes.is_empty() || (greatest as usize) < limit
}

/// Adds the entry of each of `codes` to `out`, unless one has none.
pub(super) fn look_up<S: Copy, T>(
    entries: &[S],
    codes: &[u32],
    out: &mut Vec<T>,
    convert: impl Fn(S) -> T,
) -> Option<()> {
    let first = *entries.first()?;
    let mut is_whole = true;
    out.extend(codes.iter().map(|&code| {
        convert(entries.get(code as usize).copied().unwrap_or_else(|| {
            std::hint::cold_path();
            is_whole = false;
            first
        }))
    }));
    is_whole.then_some(())
}
