//! Masks as one value a row of a small table.

use proptest::prelude::*;
use skipstone_mask::{FragmentId, NullableRowAddrMask, RowAddr, RowAddrMask, Truth};

use crate::row_model::{build, runs_of, shape};

/// Enough for a fragment's rows to become a bitmap.
pub(crate) const ROWS: u32 = 160;

/// The last is never listed, and so stands for all other fragments.
pub(crate) const FRAGMENTS: [FragmentId; 4] =
    [FragmentId(0), FragmentId(1), FragmentId(u32::MAX), FragmentId(9)];

/// Every row that a model has a value for. Offset `ROWS` stands for all later offsets.
pub(crate) fn addrs() -> impl Iterator<Item = RowAddr> {
    FRAGMENTS.into_iter().flat_map(|id| (0..=ROWS).map(move |offset| RowAddr::new(id, offset)))
}

pub(crate) fn zip<T: Copy, U>(a: &[T], b: &[T], op: impl Fn(T, T) -> U) -> Vec<U> {
    a.iter().zip(b).map(|(a, b)| op(*a, *b)).collect()
}

pub(crate) fn map<T: Copy, U>(values: &[T], op: impl Fn(T) -> U) -> Vec<U> {
    values.iter().copied().map(op).collect()
}

pub(crate) fn below<T: Ord>(a: &[T], b: &[T]) -> bool {
    a.iter().zip(b).all(|(a, b)| a <= b)
}

pub(crate) fn mask_of(selected: &[bool]) -> RowAddrMask {
    let blocks = selected[selected.len() - 1];
    let fragments = FRAGMENTS.into_iter().zip(selected.chunks(ROWS as usize + 1));
    let listed = fragments.map(|(id, rows)| {
        let cells = [vec![false], map(rows, |row| row != blocks)].concat();
        (id, build(runs_of(&cells, 0)))
    });
    let mask = if blocks { RowAddrMask::block } else { RowAddrMask::allow };
    mask(listed.collect())
}

pub(crate) fn nullable_of(truths: &[Truth]) -> NullableRowAddrMask {
    let at_least = |level| mask_of(&map(truths, |truth| truth >= level));
    NullableRowAddrMask::from_levels(at_least(Truth::True), at_least(Truth::Null)).unwrap()
}

pub(crate) fn read_mask(mask: &RowAddrMask) -> Vec<bool> {
    addrs().map(|addr| mask.contains(addr)).collect()
}

pub(crate) fn read_nullable(mask: &NullableRowAddrMask) -> Vec<Truth> {
    addrs().map(|addr| mask.truth(addr)).collect()
}

pub(crate) fn selection() -> impl Strategy<Value = Vec<bool>> {
    let fragments = prop::array::uniform3(prop::option::weighted(0.7, shape()));
    (prop::option::weighted(0.85, fragments), any::<bool>()).prop_map(|(fragments, blocks)| {
        let fragments = fragments.unwrap_or_default().into_iter().chain([None]);
        let listed = fragments.flat_map(|shape| match shape {
            Some(shape) => shape.cells(ROWS).split_off(1),
            None => vec![false; ROWS as usize + 1],
        });
        listed.map(|listed| listed != blocks).collect()
    })
}

pub(crate) fn truth_of(is_true: bool, is_null: bool) -> Truth {
    match (is_true, is_null) {
        (_, true) => Truth::Null,
        (true, _) => Truth::True,
        _ => Truth::False,
    }
}

pub(crate) fn truths() -> impl Strategy<Value = Vec<Truth>> {
    (selection(), selection(), any::<bool>())
        .prop_map(|(trues, nulls, nullable)| zip(&trues, &nulls, |t, n| truth_of(t, n && nullable)))
}

/// A predicate's real values, and sound bounds on them.
#[derive(Clone, Debug)]
pub(crate) struct Answer {
    pub(crate) lower: Vec<Truth>,
    pub(crate) truth: Vec<Truth>,
    pub(crate) upper: Vec<Truth>,
}

/// Exact, at-most, at-least, unknown and refined answers.
pub(crate) fn answer() -> impl Strategy<Value = Answer> {
    (truths(), truths(), truths(), 0..7).prop_map(|(truth, low, high, kind)| {
        let all = |value| vec![value; truth.len()];
        let (low, high) = (zip(&truth, &low, Ord::min), zip(&truth, &high, Ord::max));
        let (lower, upper) = match kind {
            0 | 1 => (truth.clone(), truth.clone()),
            2 => (all(Truth::False), high),
            3 => (low, all(Truth::True)),
            4 => (all(Truth::False), all(Truth::True)),
            _ => (low, high),
        };
        Answer { lower, truth, upper }
    })
}
