//! The rows that both sides are given.

use std::ops::Range;

/// The rows of the one fragment.
pub const ROWS: u32 = 10_000_000;

/// Ascending runs of rows that neither touch nor overlap.
pub type Runs = Vec<Range<u32>>;

/// The rows of one operand. A refined result has both sets, and other kinds only `outer`.
pub struct Operand {
    /// A subset of `outer`.
    pub inner: Runs,
    pub outer: Runs,
}

/// A way for rows to lie, with a left and a right operand of which neither holds the other.
pub struct Shape {
    pub name: &'static str,
    pub operands: [Operand; 2],
    /// Operations between clock readings: many where one takes no longer than a reading, and one
    /// where a batch of inputs would spill out of the cache.
    pub batch: u64,
}

pub fn shapes() -> [Shape; 4] {
    let tenths = |run: Range<u32>| Vec::from([run.start * (ROWS / 10)..run.end * (ROWS / 10)]);
    let run = |inner, outer| Operand { inner: tenths(inner), outer: tenths(outer) };
    let random = |name, unit, percent, batch| Shape {
        name,
        operands: [1, 2].map(|seed| Operand {
            inner: pick(unit, percent / 2.0, seed),
            outer: pick(unit, percent, seed),
        }),
        batch,
    };
    [
        Shape { name: "one run", operands: [run(1..6, 0..8), run(4..9, 2..10)], batch: 32 },
        random("zones of 8192 rows, 30%", 8192, 30.0, 8),
        // Roaring stores the first as arrays and the second as bitsets.
        random("scattered rows, 1%", 1, 1.0, 1),
        random("scattered rows, 30%", 1, 30.0, 1),
    ]
}

/// Picks blocks of `unit` rows at random. With one seed, a smaller `percent` picks a subset.
fn pick(unit: u32, percent: f64, seed: u64) -> Runs {
    let threshold = (u64::MAX as f64 * percent / 100.0) as u64;
    let mut runs = Runs::new();
    for start in (0..ROWS).step_by(unit as usize) {
        if hash(seed << 32 | u64::from(start)) < threshold {
            let end = ROWS.min(start + unit);
            match runs.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => runs.push(start..end),
            }
        }
    }
    runs
}

fn hash(key: u64) -> u64 {
    (0..3).fold(key, |x, _| (x ^ x >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}
