//! Finding the words of a text.

use std::ops::Range;

use icu_segmenter::WordSegmenter;

/// A way to find words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tokenizer {
    /// Runs of letters and digits.
    Simple,
    /// What lies between spaces.
    Whitespace,
    /// The whole text.
    Raw,
    /// Every run of so many characters.
    Ngram {
        /// The fewest characters.
        min: usize,
        /// The most.
        max: usize,
        /// Whether only those at the start count.
        prefix_only: bool,
    },
    /// Unicode's words, with dictionaries for Chinese, Japanese, Thai, Lao, Khmer and Burmese.
    Segmenter {
        /// Whether `foo_bar` and `can't` are split too.
        splits_at_punctuation: bool,
    },
}

pub(crate) struct Word {
    pub(crate) bytes: Range<usize>,
    /// Counted in words, or for an n-gram in characters.
    pub(crate) position: u32,
}

impl Tokenizer {
    pub(super) fn split(self, text: &str, mut take: impl FnMut(Word)) {
        let mut position = 0;
        let mut take_next = |bytes: Range<usize>| {
            if !bytes.is_empty() {
                take(Word { bytes, position });
                position = position.saturating_add(1);
            }
        };
        match self {
            Self::Simple => runs(text, 0, char::is_alphanumeric, &mut take_next),
            Self::Whitespace => runs(text, 0, |it| !it.is_ascii_whitespace(), &mut take_next),
            Self::Raw => take_next(0..text.len()),
            Self::Segmenter { splits_at_punctuation } => {
                let mut start = 0;
                for end in WordSegmenter::new_dictionary(Default::default()).segment_str(text) {
                    let segment = &text[start..end];
                    if splits_at_punctuation {
                        runs(segment, start, char::is_alphanumeric, &mut take_next);
                    } else if segment.contains(char::is_alphanumeric) {
                        take_next(start..end);
                    }
                    start = end;
                }
            }
            Self::Ngram { min, max, prefix_only } => {
                let starts = text.char_indices().take(if prefix_only { 1 } else { usize::MAX });
                for ((start, _), position) in starts.zip(0..u32::MAX) {
                    for (last, letter) in text[start..].char_indices().take(max).skip(min - 1) {
                        take(Word { bytes: start..start + last + letter.len_utf8(), position });
                    }
                }
            }
        }
    }
}

/// Gives `take` each run of characters that are `in_word`. `text` starts at the byte `first`.
#[inline]
fn runs(
    text: &str,
    first: usize,
    in_word: impl Fn(char) -> bool,
    take: &mut impl FnMut(Range<usize>),
) {
    let mut start = 0;
    for (at, letter) in text.char_indices() {
        if !in_word(letter) {
            take(first + start..first + at);
            start = at + letter.len_utf8();
        }
    }
    take(first + start..first + text.len());
}
