//! The sums of one batch by group, in 64 bits, where each group has many rows.

use skipstone_machine::cpu::{fast, range};

/// So many rows are added at a time, by the way that suits the groups among them.
const BLOCK_ROWS: usize = 512;

/// For up to so many groups, a pass for each over all rows is quicker than one that scatters.
const MOST_PASSES: usize = 5;

/// Neighbours add to different lanes, so that neither waits for the other.
const LANES: usize = 4;

/// The sum and the count of each group. `None` if the groups are many, or a sum might not fit.
pub(super) fn few_sums(values: &[i64], groups: &[usize], count: usize) -> Option<Vec<[i64; 2]>> {
    let (low, high) = (values.len() >= 2 * LANES * count).then(|| range(values))??;
    low.checked_abs()?.max(high.checked_abs()?).checked_mul(values.len() as i64)?;
    let mut sums = vec![[[0; 2]; LANES]; count];
    fast(
        #[inline(always)]
        |_| {
            for (values, groups) in values.chunks(BLOCK_ROWS).zip(groups.chunks(BLOCK_ROWS)) {
                add_block(values, groups, &mut sums);
            }
        },
    );
    let total = |lanes: [[i64; 2]; LANES]| [0, 1].map(|nth| lanes.iter().map(|it| it[nth]).sum());
    Some(sums.into_iter().map(total).collect())
}

#[inline(always)]
fn add_block(values: &[i64], groups: &[usize], sums: &mut [[[i64; 2]; LANES]]) {
    let mut first = usize::MAX;
    let mut last = 0;
    for &group in groups {
        first = first.min(group);
        last = last.max(group);
    }
    if last - first >= MOST_PASSES {
        for (row, (value, &group)) in values.iter().zip(groups).enumerate() {
            let [sum, count] = sums[group][row % LANES];
            sums[group][row % LANES] = [sum + value, count + 1];
        }
        return;
    }
    for (wanted, lanes) in (first..).zip(&mut sums[first..=last]) {
        let [mut sum, mut count] = lanes[0];
        for (&value, &group) in values.iter().zip(groups) {
            sum += value & -i64::from(group == wanted);
            count += i64::from(group == wanted);
        }
        lanes[0] = [sum, count];
    }
}
