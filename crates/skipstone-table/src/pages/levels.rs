//! Counts the rows of a data page.

use parquet::basic::Encoding;
use parquet::column::page::Page;
use skipstone_index::storage::Decoder;

/// How a page lies among the rows.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct PageRows {
    /// Whether its first value starts a row. If not, it continues the last row of the page before.
    pub(super) starts_row: bool,
    /// How many rows start in it.
    pub(super) rows: u32,
}

/// `None` if the repetition levels are damaged, or in the deprecated bit-packed encoding.
pub(super) fn page_rows(page: &Page, max_repetition: i16) -> Option<PageRows> {
    let values = page.num_values();
    if max_repetition == 0 || values == 0 {
        return Some(PageRows { starts_row: values > 0, rows: values });
    }
    let levels = match page {
        Page::DataPage { buf, rep_level_encoding: Encoding::RLE, .. } => buf.get(4..)?,
        Page::DataPageV2 { buf, .. } => buf,
        _ => return None,
    };
    count_zeros(levels, (16 - max_repetition.leading_zeros()) as usize, values as usize)
}

/// A row starts at each level 0. The levels are runs, either of one value or of packed values.
fn count_zeros(levels: &[u8], width: usize, mut left: usize) -> Option<PageRows> {
    let mut input = Decoder::new(levels);
    let mut starts_row = None;
    let mut rows = 0;
    let mut count = |is_zero: bool, times: usize| {
        if times > 0 {
            starts_row.get_or_insert(is_zero);
            rows += if is_zero { times as u32 } else { 0 };
        }
    };
    while left > 0 {
        let header = input.number::<u32>().ok()? as usize;
        let len = if header.is_multiple_of(2) { header / 2 } else { header / 2 * 8 }.min(left);
        if header.is_multiple_of(2) {
            count(input.take(width.div_ceil(8)).ok()?.iter().all(|&byte| byte == 0), len);
        } else {
            let packed = input.take((len * width).div_ceil(8)).ok()?;
            let is_clear = |bit: usize| packed[bit / 8] >> (bit % 8) & 1 == 0;
            (0..len).for_each(|nth| count((nth * width..(nth + 1) * width).all(is_clear), 1));
        }
        left -= len;
    }
    Some(PageRows { starts_row: starts_row?, rows })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_rows_across_both_kinds_of_run() {
        // Three 1s, then the packed levels 0 1 1 0 0, padded with zeros that must not count.
        let levels = [3 << 1, 1, 1 << 1 | 1, 0b0000_0110];
        assert_eq!(count_zeros(&levels, 1, 8), Some(PageRows { starts_row: false, rows: 3 }));
        assert_eq!(count_zeros(&levels[2..], 1, 5), Some(PageRows { starts_row: true, rows: 3 }));
        assert_eq!(count_zeros(&levels[..3], 1, 8), None);
    }
}
