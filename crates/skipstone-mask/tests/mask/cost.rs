//! Work and memory saved, shown by sizes and shared pointers.

use std::ops::Range;

use skipstone_mask::*;

use crate::row_model::{build, is_bitmap};

const FRAGMENT: FragmentId = FragmentId(0);

fn allow(rows: Range<u32>) -> RowAddrMask {
    RowAddrMask::allow([(FRAGMENT, rows.into())].into_iter().collect())
}

/// Whether both masks list their rows in one allocation.
fn shared(a: &RowAddrMask, b: &RowAddrMask) -> bool {
    let [a, b] = [a, b].map(|mask| mask.allow_list().or(mask.block_list()).unwrap());
    std::ptr::eq(a.get(FRAGMENT).unwrap(), b.get(FRAGMENT).unwrap())
}

#[test]
fn a_run_costs_the_same_whatever_its_length() {
    assert_eq!(RowSet::full().heap_size(), 0);
    assert_eq!(build([0..5, 5..9, 9..4_000_000_000]).heap_size(), 0);
    assert_eq!(build([0..1, 2..3]).heap_size(), build([0..1 << 30, 1 << 31..u32::MAX]).heap_size());
    let zones = build((0..600).map(|zone| 2 * zone * 8192..(2 * zone + 1) * 8192));
    assert_eq!(zones.heap_size(), 600 * 8);
}

#[test]
fn the_form_follows_the_rows() {
    let evens: RowSet = (0..200_000).step_by(2).collect();
    let odds = &RowSet::from(0..200_000) - &evens;
    assert!(is_bitmap(&evens) && is_bitmap(&odds));
    assert!(odds.heap_size() < 30_000);
    assert_eq!((&evens | &odds).heap_size(), 0);
}

#[test]
fn a_huge_run_never_becomes_containers() {
    let scattered: RowSet = (0..1000).step_by(2).chain([u32::MAX - 1]).collect();
    assert!(is_bitmap(&scattered));
    for huge in [RowSet::full(), RowSet::from(7..u32::MAX - 7)] {
        for set in [&huge & &scattered, &huge | &scattered, &huge - &scattered, &scattered - &huge]
        {
            assert!(set.heap_size() <= 8 * 502);
        }
    }
}

#[test]
fn empty_and_universal_operands_return_the_other_operand() {
    let (all, nothing) = (RowAddrMask::all_rows(), RowAddrMask::allow_nothing());
    for mask in [allow(0..10), !allow(0..10)] {
        for result in
            [&mask & &all, &all & &mask, &mask | &nothing, &nothing | &mask, &mask & &mask, !&mask]
        {
            assert!(shared(&result, &mask));
        }
    }

    let refined = IndexExprResult::new(allow(0..10), allow(0..20)).unwrap();
    for result in [&refined & Interval::exact(all), Interval::exact(nothing) | &refined] {
        assert!(shared(result.lower(), refined.lower()) && shared(result.upper(), refined.upper()));
    }
    assert!(shared((&refined & Interval::unknown()).upper(), refined.upper()));
    assert!(shared((&refined | Interval::unknown()).lower(), refined.lower()));
}

#[test]
fn exact_with_exact_computes_one_mask() {
    let a = IndexExprResult::exact(allow(0..10));
    let b = IndexExprResult::new(allow(5..20), allow(5..20)).unwrap();
    for result in [&a & &b, &a | &b, !&a & &b, b] {
        assert!(shared(result.lower(), result.upper()));
    }
}

#[test]
fn without_nulls_all_four_levels_are_one_mask() {
    let a = Interval::exact(NullableRowAddrMask::new(allow(0..10), RowAddrMask::allow_nothing()));
    let b = Interval::exact(NullableRowAddrMask::from_levels(allow(5..20), allow(5..20)).unwrap());
    for result in [&a & &b, &a | !&b, a.is_true()] {
        for end in [result.lower(), result.upper()] {
            assert!(shared(end.true_rows(), result.lower().true_rows()));
            assert!(shared(end.not_false_rows(), result.lower().true_rows()));
        }
    }
}

#[test]
fn with_nulls_exact_ends_still_share_each_level() {
    let a = Interval::exact(NullableRowAddrMask::new(allow(0..10), allow(8..12)));
    let b = Interval::exact(NullableRowAddrMask::from(allow(5..11)));
    for result in [&a & &b, &a | &b, a.is_null()] {
        assert!(shared(result.lower().true_rows(), result.upper().true_rows()));
        assert!(shared(result.lower().not_false_rows(), result.upper().not_false_rows()));
    }
}
