//! Picks out the rows of a morsel whose first key could put them in the top k.

use std::cmp::Ordering;

use arrow::array::{Array, BooleanArray, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::compute::SortOptions;
use skipstone_index::key::{Key, Keys};

use super::Rank;

/// The `keys` that are no worse than `bar`, or than the `k`th best of them.
pub(super) fn leaders(
    keys: &Keys,
    order: SortOptions,
    k: usize,
    bar: Option<&Rank>,
) -> BooleanArray {
    macro_rules! pick {
        ($keys:ident, $variant:ident, $key:ident => $value:expr) => {{
            let bar = bar.map(|bar| match bar.key() {
                Some(Key::$variant($key)) => Some($value),
                _ => None,
            });
            pick($keys.iter().collect(), order, k, bar)
        }};
    }
    match keys {
        Keys::Narrow(keys)
            if keys.null_count() == 0 && bar.is_none_or(|bar| bar.key().is_some()) =>
        {
            let bar = if let Some(Key::Narrow(bar)) = bar.and_then(Rank::key) {
                Some(*bar)
            } else {
                None
            };
            pick_numbers(keys.values(), order.descending, k, bar)
        }
        Keys::Narrow(keys) => pick!(keys, Narrow, key => *key),
        Keys::Wide(keys) => pick!(keys, Wide, key => *key),
        Keys::Bytes(keys) => pick!(keys, Bytes, key => key.as_slice()),
    }
}

/// As [`pick`], in one pass in which few rows clear a bar that keeps rising.
fn pick_numbers(keys: &[i64], descending: bool, k: usize, bar: Option<i64>) -> BooleanArray {
    // With all bits flipped, the greatest key is the least.
    let flip = -i64::from(descending);
    let k = k.max(1);
    let mut bar = bar.map_or(i64::MAX, |bar| bar ^ flip);
    let mut best = Vec::new();
    let mut most = k.saturating_mul(2);
    for (row, key) in keys.iter().enumerate() {
        if key ^ flip <= bar {
            best.push((key ^ flip, row));
            if best.len() > most {
                bar = best.select_nth_unstable(k - 1).1.0;
                best.retain(|&(key, _)| key <= bar);
                most = most.max(2 * best.len());
            }
        }
    }
    let mut leaders = BooleanBufferBuilder::new(keys.len());
    leaders.advance(keys.len());
    best.into_iter().for_each(|(_, row)| leaders.set_bit(row, true));
    leaders.finish().into()
}

fn pick<T: Ord + Copy>(
    keys: Vec<Option<T>>,
    order: SortOptions,
    k: usize,
    mut bar: Option<Option<T>>,
) -> BooleanArray {
    let compare = |left: &Option<T>, right: &Option<T>| -> Ordering {
        let reverses =
            if left.is_some() && right.is_some() { order.descending } else { !order.nulls_first };
        if reverses { right.cmp(left) } else { left.cmp(right) }
    };
    let clears = |key: &Option<T>, bar: &Option<Option<T>>| {
        bar.as_ref().is_none_or(|bar| compare(key, bar).is_le())
    };
    let mut best: Vec<_> = keys.iter().copied().filter(|key| clears(key, &bar)).collect();
    if best.len() > k {
        bar = Some(*best.select_nth_unstable_by(k.saturating_sub(1), compare).1);
    }
    BooleanBuffer::collect_bool(keys.len(), |row| clears(&keys[row], &bar)).into()
}
