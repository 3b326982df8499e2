//! A Hilbert curve over ranks, so that rows which are near in every column come together.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt64Array};
use skipstone_index::key::{Key, Keys};

use crate::Result;

/// With more, each would get too few of the 64 bits.
pub(super) const MOST_COLUMNS: usize = 8;

/// Ranks come from a sample, so skewed columns and text get their share of the curve.
pub(super) struct Curve {
    /// For each column, its sampled values in order.
    samples: Vec<Vec<Key>>,
    bits: u32,
}

impl Curve {
    pub(super) fn new(samples: &[ArrayRef]) -> Result<Self> {
        let sorted = |values: &ArrayRef| {
            let keys = Keys::from_array(values)?;
            let mut keys: Vec<_> = (0..values.len()).filter_map(|row| keys.get(row)).collect();
            keys.sort_unstable();
            Ok(keys)
        };
        Ok(Self {
            samples: samples.iter().map(sorted).collect::<Result<_>>()?,
            bits: (64 / samples.len() as u32).min(16),
        })
    }

    /// How far along the curve each row is. NULL ranks last.
    pub(super) fn distances(&self, columns: &[ArrayRef]) -> Result<ArrayRef> {
        let keys: Vec<_> =
            columns.iter().map(|column| Keys::from_array(column)).collect::<Result<_, _>>()?;
        let last = (1_u64 << self.bits) - 1;
        let mut point = vec![0; columns.len()];
        let distance = |row| {
            for ((axis, keys), sample) in point.iter_mut().zip(&keys).zip(&self.samples) {
                let rank = keys
                    .get(row)
                    .map_or(sample.len(), |key| sample.partition_point(|other| *other < key));
                *axis = (rank as u64 * last / sample.len().max(1) as u64) as u32;
            }
            hilbert(&mut point, self.bits)
        };
        Ok(Arc::new(UInt64Array::from_iter_values((0..columns[0].len()).map(distance))))
    }
}

/// From the coarsest bit down, each level reflects or swaps the finer bits so that its cell is
/// entered where the last was left. The bits of all axes, interleaved, are then a Gray code.
fn hilbert(point: &mut [u32], bits: u32) -> u64 {
    let mut gray = 0_u64;
    for level in (0..bits).rev() {
        let finer = (1 << level) - 1;
        for axis in 0..point.len() {
            let bit = point[axis] >> level & 1;
            gray = gray << 1 | u64::from(bit);
            let flip = if bit == 1 { finer } else { (point[0] ^ point[axis]) & finer };
            point[0] ^= flip;
            if bit == 0 {
                point[axis] ^= flip;
            }
        }
    }
    [1, 2, 4, 8, 16, 32].into_iter().fold(gray, |code, shift| code ^ code >> shift)
}

#[cfg(test)]
mod tests {
    use super::hilbert;

    #[test]
    fn each_step_goes_to_a_neighbour() {
        let mut cells: Vec<_> =
            (0..512_u32).map(|cell| [cell & 7, cell >> 3 & 7, cell >> 6]).collect();
        cells.sort_by_key(|&cell| hilbert(&mut { cell }, 3));
        for pair in cells.windows(2) {
            assert_eq!(
                (0..3).map(|axis| pair[0][axis].abs_diff(pair[1][axis])).sum::<u32>(),
                1,
                "{pair:?}"
            );
        }
    }
}
