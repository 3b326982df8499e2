//! Rows as dictionary codes, so that work on a value is done once for all its rows.

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::buffer::{BooleanBuffer, Buffer};
use skipstone_machine::cpu::test_each;

use super::{Dictionary, Picks, Values, bits};

/// Some rows of a column, each as the place of its value.
pub struct Coded {
    /// Some may be equal, and some may be no row's.
    pub entries: ArrayRef,
    /// Each is the place of an entry.
    pub codes: Vec<u32>,
}

impl Coded {
    /// Whether each of `codes` is that of an entry which is TRUE.
    pub fn truths(codes: &[u32], of_entries: &BooleanArray) -> BooleanArray {
        let wanted =
            || of_entries.values().set_indices_u32().filter(|&it| of_entries.is_valid(it as usize));
        // Without a table to look in, many codes are tested at once.
        let words = if wanted().nth(1).is_none() {
            let only = wanted().next().unwrap_or(u32::MAX);
            test_each(codes, |code| code == only)
        } else if of_entries.len() <= 32 {
            let bits = wanted().fold(0_u32, |bits, code| bits | 1 << code);
            test_each(codes, |code| bits.wrapping_shr(code) & 1 == 1)
        } else {
            // With a length that is a power of two, a mask stands in for checking each code.
            let mask = of_entries.len().next_power_of_two() - 1;
            let mut table = vec![false; mask + 1];
            wanted().for_each(|code| table[code as usize] = true);
            let table = &table[..=mask];
            test_each(codes, move |code| table[code as usize & mask])
        };
        BooleanBuffer::new(Buffer::from_vec(words), 0, codes.len()).into()
    }
}

/// Numbers the entries of `dictionaries` one dictionary after another.
pub(super) struct Codes<'a> {
    pub(super) dictionaries: &'a [&'a Dictionary],
    pub(super) codes: Vec<u32>,
}

impl Values for Codes<'_> {
    fn plain(&mut self, _: &[u8], _: &Picks) -> Option<()> {
        None
    }

    fn look_up(&mut self, dictionary: &Dictionary, codes: &[u32]) -> Option<()> {
        let earlier =
            self.dictionaries.iter().take_while(|other| !std::ptr::eq(**other, dictionary));
        let first = earlier.map(|other| other.len() as u32).sum::<u32>();
        bits::are_below(codes, dictionary.len()).then_some(())?;
        let start = self.codes.len();
        self.codes.extend_from_slice(codes);
        if first > 0 {
            self.codes[start..].iter_mut().for_each(|code| *code += first);
        }
        Some(())
    }
}
