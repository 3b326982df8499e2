//! Cells kept to cite in notes and messages.

use crate::error::shown;

/// The first cell of some sort, for a message.
#[derive(Debug, Clone)]
pub(crate) struct Example {
    pub(crate) line: u64,
    pub(crate) shown: String,
}

#[inline]
pub(super) fn remember(slot: &mut Option<Example>, line: u64, text: &str) {
    slot.get_or_insert_with(|| Example { line, shown: shown(text) });
}

/// Two ways to read the same cells, indexed by `DateOrder` or `DecimalMark`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Readings {
    pub(crate) ruled_out: [Option<Example>; 2],
    /// A cell that both ways read, to different values.
    pub(crate) ambiguous: Option<Example>,
}

impl Readings {
    pub(super) fn merge(&mut self, later: Self) {
        keep_first(&mut self.ruled_out, later.ruled_out);
        self.ambiguous = self.ambiguous.take().or(later.ambiguous);
    }

    pub(crate) fn possible(&self) -> [bool; 2] {
        self.ruled_out.each_ref().map(Option::is_none)
    }
}

pub(super) fn keep_first<const N: usize>(
    earlier: &mut [Option<Example>; N],
    later: [Option<Example>; N],
) {
    for (earlier, later) in earlier.iter_mut().zip(later) {
        *earlier = earlier.take().or(later);
    }
}
