//! Which rows to have the library's readers decode.

use std::ops::Range;

use arrow::array::{BooleanArray, BooleanBufferBuilder};

use super::{ColumnPages, Selection};

/// Picking out one more run of a page costs about as much as decoding this many rows. A page with
/// runs closer than that is decoded whole and filtered.
const ROWS_PER_RUN: usize = 64;

/// The rows at which the pages that hold `rows` start and end.
fn cuts(directory: &ColumnPages, rows: &Selection) -> Vec<u32> {
    let mut cuts = Vec::new();
    for chunks in &directory.leaves {
        let mut end = 0;
        while let Some(row) = rows.next_from(end)
            && let Some(chunk) = chunks.get(chunks.partition_point(|chunk| chunk.rows.end <= row))
            && let Some(pages) = chunk.pages.get()
        {
            let (before, after) =
                pages.runs.split_at(pages.runs.partition_point(|page| page.first_row <= row));
            end = after.first().map_or(chunk.rows.end, |next| next.first_row);
            cuts.extend(before.last().map(|page| page.first_row).into_iter().chain([end]));
        }
    }
    cuts.sort_unstable();
    cuts.dedup();
    cuts
}

/// Runs that cover `rows` and touch no page without one, and for each row of those runs, whether
/// it is wanted.
pub(super) fn runs_to_decode(
    directory: &ColumnPages,
    rows: &Selection,
) -> (Vec<Range<u32>>, BooleanArray) {
    let cuts = cuts(directory, rows);
    let mut runs: Vec<Range<u32>> = Vec::new();
    let mut keep = BooleanBufferBuilder::new(rows.len());
    let mut push = |run: Range<u32>| match runs.last_mut() {
        Some(last) if last.end == run.start => last.end = run.end,
        _ => runs.push(run),
    };
    for (span, bits) in rows.spans_with_bits() {
        let inside = cuts[cuts.partition_point(|&cut| cut <= span.start)..].iter().copied();
        let mut start = span.start;
        for end in inside.take_while(|&cut| cut < span.end).chain([span.end]) {
            let page = bits.slice((start - span.start) as usize, (end - start) as usize);
            let wanted = page.count_set_bits();
            if wanted > 1 && page.set_slices().nth(1 + page.len() / ROWS_PER_RUN).is_some() {
                push(start..end);
                keep.append_buffer(&page);
            } else if wanted > 0 {
                page.set_slices()
                    .for_each(|(from, to)| push(start + from as u32..start + to as u32));
                keep.append_n(wanted, true);
            }
            start = end;
        }
    }
    (runs, keep.finish().into())
}
