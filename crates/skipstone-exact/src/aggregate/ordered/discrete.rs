//! Statistics that pick one of a group's values, of any type.

use std::cmp::Reverse;

use arrow::array::{ArrayRef, DynComparator, LargeListArray, UInt64Array, make_comparator};
use arrow::compute::{SortOptions, take};
use datafusion::common::Result;

use super::fractions::Fractions;

/// For each group and fraction, the first value with that fraction of the group at or before it.
pub(super) fn quantiles(groups: &LargeListArray, fractions: &Fractions) -> Result<ArrayRef> {
    pick(groups, SortOptions::default(), |rows, compare, picked| {
        for fraction in fractions.values() {
            let Some(last) = rows.len().checked_sub(1) else {
                picked.push(None);
                continue;
            };
            // As doubles, 100 * 0.07 is a little over 7.
            let covered = rows.len() as f64 * fraction.abs() * (1.0 - 2.0 * f64::EPSILON);
            let place = (covered.ceil() as usize).saturating_sub(1);
            let place = if *fraction < 0.0 { last - place } else { place };
            let (_, row, _) = rows.select_nth_unstable_by(place, |a, b| compare(*a, *b));
            picked.push(Some(*row as u64));
        }
    })
}

/// The commonest value of each group: of several, the first in the order `ties`, if there is one,
/// and else the first that came.
pub(super) fn modes(groups: &LargeListArray, ties: Option<SortOptions>) -> Result<ArrayRef> {
    pick(groups, ties.unwrap_or_default(), |rows, compare, picked| {
        rows.sort_by(|a, b| compare(*a, *b));
        let runs = rows.chunk_by(|a, b| compare(*a, *b).is_eq());
        let longest = runs.min_by_key(|run| (Reverse(run.len()), ties.is_none().then_some(run[0])));
        picked.push(longest.map(|run| run[0] as u64));
    })
}

/// The values at the rows that `choose` picks, given the rows of each group in turn.
fn pick(
    groups: &LargeListArray,
    order: SortOptions,
    choose: impl Fn(&mut [usize], &DynComparator, &mut Vec<Option<u64>>),
) -> Result<ArrayRef> {
    let values = groups.values();
    let compare = make_comparator(values, values, order)?;
    let mut picked = Vec::new();
    let mut rows = Vec::new();
    for bounds in groups.offsets().windows(2) {
        rows.clear();
        rows.extend(bounds[0] as usize..bounds[1] as usize);
        choose(&mut rows, &compare, &mut picked);
    }
    Ok(take(values, &UInt64Array::from(picked), None)?)
}
