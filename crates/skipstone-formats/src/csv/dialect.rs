//! The characters that separate, quote and pad the cells of a CSV file.

use memchr::{memchr, memchr2};

use crate::text::last_line_end;

#[derive(Debug, Clone, Copy)]
pub(super) struct Dialect {
    pub(super) delimiter: u8,
    pub(super) quote: Option<u8>,
    pub(super) escape: Option<u8>,
    pub(super) trim: bool,
}

impl Dialect {
    #[inline]
    pub(super) fn is_padding(self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t') && self.trim && byte != self.delimiter
    }

    #[inline]
    pub(super) fn ends_cell(self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r'
    }

    /// What a cell spells as a name, a number or a date. Spreadsheets pad those within their quotes
    /// too, and with no-break spaces.
    #[inline]
    pub(super) fn bare(self, text: &str) -> &str {
        match text.as_bytes() {
            [b'!'..=b'~', .., b'!'..=b'~'] => text,
            _ => Some(text.trim()).filter(|bare| self.trim && !bare.is_empty()).unwrap_or(text),
        }
    }

    /// The offset of the quote that closes a cell whose content starts at `at`, and whether
    /// anything before it was escaped.
    #[inline]
    pub(super) fn closing(self, bytes: &[u8], quote: u8, mut at: usize) -> Option<(usize, bool)> {
        let mut escaped = false;
        loop {
            at += memchr2(quote, self.escape.unwrap_or(quote), bytes.get(at..)?)?;
            if bytes[at] == quote && bytes.get(at + 1) != Some(&quote) {
                return Some((at, escaped));
            }
            escaped = true;
            at += 2;
        }
    }

    /// The end of the last whole record. It agrees with `Records` that a quote opens a cell only
    /// at the cell's start, so `5" disk` is plain text.
    pub(super) fn last_record_end(self, bytes: &[u8]) -> Option<usize> {
        let Some(quote) = self.quote else {
            return last_line_end(bytes);
        };
        let mut at = 0;
        let mut outside = 0;
        let mut end = None;
        let line_end = |from: usize, to: usize| Some(from + last_line_end(&bytes[from..to])?);
        while let Some(open) = memchr(quote, &bytes[at..]).map(|found| at + found) {
            at = open + 1;
            let before = bytes[..open].iter().rfind(|byte| !self.is_padding(**byte));
            if before.is_none_or(|byte| self.ends_cell(*byte)) {
                end = line_end(outside, at).or(end);
                at = self.closing(bytes, quote, at).map_or(bytes.len(), |(close, _)| close + 1);
                outside = at;
            }
        }
        line_end(outside, bytes.len()).or(end)
    }

    pub(super) fn unescaped(self, content: &str, quote: u8) -> String {
        let special = |c: char| c == char::from(quote) || Some(c) == self.escape.map(char::from);
        let mut text = String::with_capacity(content.len());
        let mut chars = content.chars().peekable();
        while let Some(c) = chars.next() {
            text.push(chars.next_if(|next| special(c) && special(*next)).unwrap_or(c));
        }
        text
    }
}
