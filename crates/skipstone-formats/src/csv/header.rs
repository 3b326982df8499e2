//! Finds the header among the first records of a file.

use super::sample::{Record, Sample, class};
use crate::value::{Class, Markers};

impl Sample<'_> {
    /// The index of the record that looks like the header: the first, unless that looks like a title.
    pub(super) fn header(&self, markers: &Markers) -> usize {
        if self.width == 1 && self.records[0].cells.len() == 1 {
            return self.header_of_one_column(markers);
        }
        let usual = self.records.iter().filter(|record| record.cells.len() == self.width);
        let widest = usual.map(Record::filled).max().unwrap_or(0);
        // An unnamed first column is an index, as pandas and R write one.
        let names =
            |record: &Record| record.filled() + usize::from(record.cells[0].text.is_empty());
        let is_title = |record: &Record| {
            record.cells.len() < widest
                || names(record) * 2 <= widest
                || (record.is_comment() && record.cells.len() != self.width)
        };
        let Some(first @ 1..) = self.records.iter().position(|record| !is_title(record)) else {
            return 0;
        };
        let header = &self.records[first];
        let is_padded = self.records[first - 1].cells.len() == self.width && widest > 2;
        let stands_out = self.is_set_apart(first) || is_padded && header.filled() == widest;
        let fits = header.cells.len() == self.width && header.filled() + 1 >= widest;
        let heads = self.heads_values(first, markers) || (stands_out && self.is_words(first));
        if fits && heads { first } else { 0 }
    }

    /// Whether the lines above the [`Self::header`] at `index` can only be a title. They may also
    /// be a header with few names, and the record at `index` the first row.
    pub(super) fn has_sure_title(&self, index: usize, markers: &Markers) -> bool {
        let above = &self.records[..index];
        let is_no_row = |record: &Record| record.cells.len() != self.width;
        let is_one_cell =
            |record: &Record| record.filled() == 1 && !record.cells[0].text.is_empty();
        if self.width == 1 || !above.iter().all(|record| is_no_row(record) || is_one_cell(record)) {
            return false;
        }
        if !self.heads_values(index, markers) {
            return self.is_set_apart(index) && above.iter().all(is_no_row);
        }
        self.is_set_apart(index)
            || self.typed_columns(index, markers).len() > 1
            || above.iter().all(|record| record.cells.len() == 1)
    }

    /// Whether a gap or a comment lies just above the record at `index`.
    fn is_set_apart(&self, index: usize) -> bool {
        let above = &self.records[index - 1];
        above.next_line < self.records[index].line || above.is_comment()
    }

    /// With one column a title is as wide as the header, so only a `#` or a gap marks it.
    fn header_of_one_column(&self, markers: &Markers) -> usize {
        let comments = self.records.iter().take_while(|record| record.is_comment()).count();
        let after_gap = |index: &usize| {
            let above = &self.records[index - 1];
            let record = &self.records[*index];
            above.next_line < record.line || above.filled() == 0
        };
        let words = (0..self.records.len()).take_while(|index| self.is_words(*index)).count();
        match words.checked_sub(1).filter(|last| (1..10).contains(last)) {
            Some(last)
                if (last == comments || after_gap(&last)) && self.heads_values(last, markers) =>
            {
                last
            }
            _ if (2..words).contains(&comments)
                && self.records[0].cells[0].text.starts_with("# ") =>
            {
                comments
            }
            _ => 0,
        }
    }

    /// Above one column of text, a title and a gap look just like a name and a NULL.
    pub(super) fn may_start_with_title(&self) -> bool {
        match &self.records[..] {
            [first, second, ..] if self.width == 1 => {
                first.cells[0].text.contains(' ')
                    && (first.next_line < second.line || second.filled() == 0)
                    && self.is_words(1)
            }
            _ => false,
        }
    }

    /// With only text below it, nothing tells a header from a row of values.
    pub(super) fn heads_only_text(&self, index: usize, markers: &Markers) -> bool {
        index + 1 < self.records.len() && self.typed_columns(index, markers).is_empty()
    }

    fn is_words(&self, index: usize) -> bool {
        self.records[index].cells.iter().all(|cell| class(&cell.text) == Class::Text)
    }

    /// Whether the record at `index` has a name above each column of numbers, dates or the like.
    fn heads_values(&self, index: usize, markers: &Markers) -> bool {
        let typed = self.typed_columns(index, markers);
        let is_name = |(cell, below): &(&str, Class)| {
            class(cell) != *below && markers.find(cell) == 0 && !cell.is_empty()
        };
        !typed.is_empty() && typed.iter().all(is_name)
    }

    /// Whether the record at `header` is of the same sort as those below it.
    pub(super) fn looks_like_data(&self, header: usize, markers: &Markers) -> bool {
        let mut typed = self.typed_columns(header, markers);
        typed.retain(|(cell, _)| !cell.is_empty() && markers.find(cell) == 0);
        // Years, and the 0, 1, 2 of unnamed data frames, are names.
        let numbers: Option<Vec<u32>> = typed.iter().map(|(cell, _)| cell.parse().ok()).collect();
        let are_names = numbers.is_some_and(|numbers| {
            let years = numbers.iter().all(|year| (1800..2200).contains(year))
                && numbers.is_sorted_by(|a, b| a < b);
            numbers.len() > 1 && (years || numbers.iter().copied().eq(0..numbers.len() as u32))
        });
        !typed.is_empty() && !are_names && typed.iter().all(|(cell, below)| class(cell) == *below)
    }
}
