//! A test's result on each row, looked up by the row's dictionary code.

use arrow::array::{Array, BooleanArray};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};

use super::{Dictionary, Picks, Values, bits};

pub(super) struct Truths<'a> {
    judge: &'a dyn Fn(&Dictionary) -> Option<BooleanArray>,
    /// Which dictionary is at hand, and 1 for each entry on which the test is TRUE.
    judged: (*const Dictionary, Vec<u8>),
    truths: Vec<u8>,
}

fn is_true(truths: &BooleanArray) -> Vec<u8> {
    let truths =
        truths.nulls().map_or(truths.values().clone(), |valid| truths.values() & valid.inner());
    let mut bytes = vec![0; truths.len()];
    truths.set_indices().for_each(|nth| bytes[nth] = 1);
    bytes
}

impl<'a> Truths<'a> {
    pub(super) fn new(rows: usize, judge: &'a dyn Fn(&Dictionary) -> Option<BooleanArray>) -> Self {
        Self { judge, judged: (std::ptr::null(), Vec::new()), truths: Vec::with_capacity(rows + 8) }
    }

    /// Spreads the results over the valid rows, and gives the others what `on_null` does.
    pub(super) fn spread(
        self,
        nulls: Option<NullBuffer>,
        on_null: impl Fn() -> Option<BooleanArray>,
    ) -> Option<BooleanArray> {
        let mut truths = super::spread(self.truths, nulls.as_ref());
        let rows = truths.len();
        truths.resize(rows.next_multiple_of(8), 0);
        // The product gathers the low bit of each byte in its top byte.
        let pack = |bytes: &[u8; 8]| {
            (u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
        };
        let truths = BooleanBuffer::new(
            Buffer::from_vec(truths.as_chunks().0.iter().map(pack).collect()),
            0,
            rows,
        );
        Some(match nulls {
            Some(nulls) if on_null()?.true_count() > 0 => (&truths | &!nulls.inner()).into(),
            _ => truths.into(),
        })
    }
}

impl Values for Truths<'_> {
    fn plain(&mut self, _: &[u8], _: &Picks) -> Option<()> {
        None
    }

    fn look_up(&mut self, dictionary: &Dictionary, codes: &[u32]) -> Option<()> {
        if !std::ptr::eq(self.judged.0, dictionary) {
            self.judged = (dictionary, is_true(&(self.judge)(dictionary)?));
        }
        bits::look_up(&self.judged.1, codes, &mut self.truths, |truth| truth)
    }
}
