//! Gathers verdicts on rows into an interval.

use std::ops::Range;

use skipstone_mask::{
    FragmentId, NullableIndexExprResult, NullableRowAddrMask, RowAddrMask, RowSet, RowSetBuilder,
    Truth,
};

use super::judgement::Judgement;
use super::{Strays, Verdict};
use crate::Result;

/// The four nested sets of an interval, in the order of [`levels`]. A row given no verdict is FALSE.
#[derive(Default)]
pub(super) struct Answer([Vec<(FragmentId, RowSet)>; 4]);

fn levels(Verdict { lower, upper }: Verdict) -> [bool; 4] {
    [lower == Truth::True, lower != Truth::False, upper == Truth::True, upper != Truth::False]
}

/// For each level, the rows of the zones that reach it.
fn rows_by_level(ends: &[u32], verdict: impl Fn(usize) -> Option<Verdict>) -> [RowSet; 4] {
    let mut rows: [RowSetBuilder; 4] = Default::default();
    let mut start = 0;
    let mut zone = 0;
    while zone < ends.len() {
        let ours = verdict(zone);
        zone = (zone + 1..ends.len()).find(|&next| verdict(next) != ours).unwrap_or(ends.len());
        for (rows, reached) in rows.iter_mut().zip(ours.map(levels).unwrap_or_default()) {
            if reached {
                rows.push_run(start..ends[zone - 1]);
            }
        }
        start = ends[zone - 1];
    }
    rows.map(RowSetBuilder::finish)
}

/// What `work` makes of `input`, unless that was the input the `last` time. At first both are empty.
fn remembered<T: PartialEq>(
    last: &mut (T, RowSet),
    input: T,
    work: impl FnOnce(&T) -> RowSet,
) -> RowSet {
    if last.0 != input {
        last.1 = work(&input);
        last.0 = input;
    }
    last.1.clone()
}

impl Answer {
    /// The two must be of different fragments.
    pub(super) fn join(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(ours, theirs)| ours.extend(theirs));
        self
    }

    pub(super) fn add_run(&mut self, fragment: FragmentId, rows: Range<u32>, verdict: Verdict) {
        for (level, reached) in self.0.iter_mut().zip(levels(verdict)) {
            if reached {
                level.push((fragment, rows.clone().into()));
            }
        }
    }

    /// Adds zones that end at `ends`. With each field's `strays`, a mixed zone is split by class.
    pub(super) fn add_zones(
        &mut self,
        fragment: FragmentId,
        ends: &[u32],
        judgement: &Judgement,
        strays: Option<&[Strays]>,
    ) {
        let mut rows = match strays {
            None => rows_by_level(ends, |zone| Some(judgement.hull(zone))),
            // What holds for all classes of a zone needs no splitting.
            Some(_) => rows_by_level(ends, |zone| {
                let hull = judgement.hull(zone);
                Some(if judgement.is_mixed(zone) { Verdict::exactly(hull.lower) } else { hull })
            }),
        };
        for (case, strays) in judgement.cases.iter().zip(strays.into_iter().cycle()) {
            let verdict = |zone: usize| case.verdicts[zone].filter(|_| judgement.is_mixed(zone));
            // Levels often hold the same rows, and work on scattered strays is costly.
            let mut selected = Default::default();
            let mut united = Default::default();
            for (rows, zones) in rows.iter_mut().zip(rows_by_level(ends, verdict)) {
                let classes = strays
                    .iter()
                    .zip(&case.classes)
                    .filter_map(|(strays, class)| Some((strays, (*class)?)));
                let select = |zones: &RowSet| {
                    classes.fold(zones.clone(), |rows, (strays, class)| strays.select(class, &rows))
                };
                let more = remembered(&mut selected, zones, select);
                *rows = remembered(&mut united, [std::mem::take(rows), more], |[rows, more]| {
                    rows | more
                });
            }
        }
        for (level, rows) in self.0.iter_mut().zip(rows) {
            level.push((fragment, rows));
        }
    }

    pub(super) fn finish(self) -> Result<NullableIndexExprResult> {
        let mask = |level: Vec<_>| RowAddrMask::allow(level.into_iter().collect());
        let masks = |is_true: Vec<_>, not_false: Vec<_>| {
            if is_true != not_false {
                return (mask(is_true), mask(not_false));
            }
            let both = mask(is_true);
            (both.clone(), both)
        };
        let [lower_true, lower_not_false, upper_true, upper_not_false] = self.0;
        let ((lower_true, lower_not_false), (upper_true, upper_not_false)) =
            (masks(lower_true, lower_not_false), masks(upper_true, upper_not_false));
        Ok(NullableIndexExprResult::new(
            NullableRowAddrMask::from_levels(lower_true, lower_not_false)?,
            NullableRowAddrMask::from_levels(upper_true, upper_not_false)?,
        )?)
    }
}
