//! Picks out the rows of a morsel whose first key could put them in the top k.

use std::cmp::Ordering;

use arrow::array::BooleanArray;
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
        Keys::Narrow(keys) => pick!(keys, Narrow, key => *key),
        Keys::Wide(keys) => pick!(keys, Wide, key => *key),
        Keys::Bytes(keys) => pick!(keys, Bytes, key => key.as_slice()),
    }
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
