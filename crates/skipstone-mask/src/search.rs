//! Searching forward through sorted slices.

/// Drops the leading items for which `before` holds; it must hold for no later item.
///
/// The cost is logarithmic in the distance moved, so one loop suits both a merge of equals and
/// a few probes into a long list.
#[inline]
pub(crate) fn seek<T>(items: &[T], before: impl Fn(&T) -> bool) -> &[T] {
    let mut passed = 0;
    let mut step = 1;
    while items.get(passed + step - 1).is_some_and(&before) {
        passed += step;
        step *= 2;
    }
    let undecided = &items[passed..items.len().min(passed + step - 1)];
    &items[passed + undecided.partition_point(before)..]
}
