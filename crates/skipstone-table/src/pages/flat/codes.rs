//! Rows as dictionary codes, so that work on a value is done once for all its rows.

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::buffer::{BooleanBuffer, Buffer};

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
        // With a length that is a power of two, a mask stands in for checking each code.
        let mask = of_entries.len().next_power_of_two() - 1;
        let mut table = vec![0_u8; mask + 1];
        for nth in of_entries.values().set_indices().filter(|&nth| of_entries.is_valid(nth)) {
            table[nth] = 1;
        }
        let table = &table[..=mask];
        let pack = |codes: &[u32]| {
            (0..).zip(codes).fold(0, |byte, (nth, &code)| byte | table[code as usize & mask] << nth)
        };
        let (whole, rest) = codes.as_chunks::<8>();
        let mut bytes = Vec::with_capacity(whole.len() + 1);
        bytes.extend(whole.iter().map(|codes| pack(codes)));
        bytes.push(pack(rest));
        BooleanBuffer::new(Buffer::from_vec(bytes), 0, codes.len()).into()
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
        bits::are_below(codes, dictionary.len())
            .then(|| self.codes.extend(codes.iter().map(|code| first + code)))
    }
}
