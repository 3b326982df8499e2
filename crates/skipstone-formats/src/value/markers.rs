//! The texts that may stand for NULL.

use crate::error::shown;
use crate::options::ReadOptions;

const USUAL: &[&str] = &[
    "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "#NA", "<NA>", "NULL", "null", "Null",
    "(null)", "None", "nil", "NaT", "\\N", "-", "?", ".",
];

/// Whether an unquoted CSV cell with this `text` may be taken for NULL.
pub fn is_null_marker(text: &str) -> bool {
    text.len() <= 6 && USUAL.contains(&text)
}

/// Some of the [`Markers`], a bit each.
pub(crate) type MarkerSet = u64;

pub(crate) struct Markers {
    texts: Vec<String>,
    /// The user named them, so they need no evidence.
    pub(crate) told: bool,
    /// For each first byte, a bit for each length. Nearly every cell is ruled out here.
    lengths: [u32; 256],
}

impl Markers {
    pub(crate) fn new(options: &ReadOptions) -> Self {
        let usual = || USUAL.iter().map(|text| (*text).to_owned()).collect();
        let texts: Vec<String> = options.null.clone().unwrap_or_else(usual);
        let mut lengths = [0; 256];
        for text in &texts {
            if let Some(first) = text.bytes().next() {
                lengths[usize::from(first)] |= 1 << (text.len() % 32);
            }
        }
        Self { texts, told: options.null.is_some(), lengths }
    }

    /// The set of the marker that `text` is, or the empty set.
    #[inline]
    pub(crate) fn find(&self, text: &str) -> MarkerSet {
        match text.bytes().next() {
            Some(first) if self.lengths[usize::from(first)] & (1 << (text.len() % 32)) != 0 => {
                // Only told markers can share a bit, and those are all taken together.
                self.texts
                    .iter()
                    .position(|marker| marker == text)
                    .map_or(0, |index| 1 << (index % 64))
            }
            _ => 0,
        }
    }

    pub(crate) fn describe(&self, set: MarkerSet) -> String {
        let members = self.texts.iter().filter(|text| self.find(text) & set != 0);
        members.map(|text| shown(text)).collect::<Vec<_>>().join(" and ")
    }
}
