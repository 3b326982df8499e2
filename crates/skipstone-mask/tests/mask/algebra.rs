//! Masks and intervals against row-by-row three-valued logic.

use std::collections::BTreeSet;

use proptest::prelude::*;
use skipstone_mask::Truth::{False, Null, True};
use skipstone_mask::*;

use crate::row_model::build;
use crate::seeded;
use crate::table_model::*;

fn result_of(answer: &Answer) -> NullableIndexExprResult {
    Interval::new(nullable_of(&answer.lower), nullable_of(&answer.upper)).unwrap()
}

#[track_caller]
fn assert_bounds(result: &NullableIndexExprResult, lower: &[Truth], upper: &[Truth]) {
    // Comparing masks, and not only `truth`, also checks that their levels stay nested.
    assert_eq!(result.lower(), &nullable_of(lower));
    assert_eq!(result.upper(), &nullable_of(upper));
    assert_eq!(result.is_exact(), lower == upper);
    assert_eq!(result.is_at_most(), lower.iter().all(|truth| *truth == False));
    assert_eq!(result.is_at_least(), upper.iter().all(|truth| *truth == True));
}

#[test]
fn truth_follows_sql() {
    let values = [False, Null, True];
    assert_eq!(values.map(|a| !a), [True, Null, False]);
    assert_eq!(values.map(|a| values.map(|b| a & b)), [[False; 3], [False, Null, Null], values]);
    assert_eq!(values.map(|a| values.map(|b| a | b)), [values, [Null, Null, True], [True; 3]]);
}

#[test]
fn an_address_is_a_fragment_above_an_offset() {
    let addr = RowAddr::new(FragmentId(3), 5);
    assert_eq!(u64::from(addr), 3 << 32 | 5);
    assert_eq!(RowAddr::from(3 << 32 | 5), addr);
    assert_eq!((addr.fragment().to_string(), addr.offset()), ("3".to_owned(), 5));
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn sets_of_many_fragments_match_the_model(
        a in prop::collection::vec((0..200u32, 0..3u32), 0..400),
        b in prop::collection::vec((0..200u32, 0..3u32), 0..40),
    ) {
        let addr = |(id, offset)| RowAddr::new(FragmentId(id), offset);
        let (a, b) = (map(&a, addr), map(&b, addr));
        let entries = a.iter().flat_map(|addr| {
            [(addr.fragment(), RowSet::from_iter([addr.offset()])), (FragmentId(999), RowSet::new())]
        });
        let set: RowAddrSet = entries.collect();
        prop_assert_eq!(&set, &a.iter().copied().collect());

        let (a, b) = (BTreeSet::from_iter(a), BTreeSet::from_iter(b));
        let members = set.iter().flat_map(|(id, rows)| rows.iter().map(move |row| RowAddr::new(id, row)));
        prop_assert!(members.eq(a.iter().copied()));
        prop_assert_eq!(set.len(), a.len() as u64);

        let allow = |addrs: &BTreeSet<RowAddr>| RowAddrMask::allow(addrs.iter().copied().collect());
        for (a, b) in [(&a, &b), (&b, &a)] {
            prop_assert_eq!(allow(a) & allow(b), allow(&(a & b)));
            prop_assert_eq!(allow(a) | allow(b), allow(&(a | b)));
            prop_assert_eq!(allow(a) & !allow(b), allow(&(a - b)));
            prop_assert_eq!(allow(a).is_subset(&allow(b)), a.is_subset(b));
        }
    }

    #[test]
    fn masks_match_the_model(a in selection(), b in selection(), rows in 0..=ROWS) {
        let (x, y) = (mask_of(&a), mask_of(&b));
        let results = [
            (!&x, map(&a, |a| !a)),
            (&x & &y, zip(&a, &b, |a, b| a & b)),
            (&x | &y, zip(&a, &b, |a, b| a | b)),
        ];
        for (mask, model) in results {
            prop_assert_eq!(&read_mask(&mask), &model);
            prop_assert_eq!(mask.is_nothing(), !model.contains(&true));
            prop_assert_eq!(mask.is_all(), !model.contains(&false));
            prop_assert_eq!(mask.is_subset(&y), below(&model, &b));
            prop_assert_eq!(y.is_subset(&mask), below(&b, &model));
            for (id, model) in FRAGMENTS.into_iter().zip(model.chunks(ROWS as usize + 1)) {
                let selected = (0..rows).filter(|row| model[*row as usize]);
                prop_assert_eq!(mask.rows_in(id, rows), build(selected.map(|row| row..row + 1)));
            }
        }
    }

    #[test]
    fn nullable_masks_match_the_model(trues in selection(), nulls in selection(), b in truths()) {
        let a = zip(&trues, &nulls, truth_of);
        let (x, y) = (NullableRowAddrMask::new(mask_of(&trues), mask_of(&nulls)), nullable_of(&b));
        let results = [
            (!&x, map(&a, |a| !a)),
            (&x & &y, zip(&a, &b, |a, b| a & b)),
            (&x | &y, zip(&a, &b, |a, b| a | b)),
            (x, a),
        ];
        for (mask, model) in results {
            prop_assert_eq!(&read_nullable(&mask), &model);
            prop_assert_eq!(read_mask(&mask.null_rows()), map(&model, |truth| truth == Null));
            prop_assert_eq!(read_mask(&mask.drop_nulls()), map(&model, |truth| truth == True));
            prop_assert_eq!(read_mask(mask.not_false_rows()), map(&model, |truth| truth != False));
        }
        let levels = NullableRowAddrMask::from_levels(mask_of(&trues), mask_of(&nulls));
        prop_assert_eq!(levels.is_ok(), below(&trues, &nulls));
    }

    #[test]
    fn intervals_keep_the_truth_between_their_ends(a in answer(), b in answer()) {
        let (x, y) = (result_of(&a), result_of(&b));
        let both = |op: fn(Truth, Truth) -> Truth| Answer {
            lower: zip(&a.lower, &b.lower, op),
            truth: zip(&a.truth, &b.truth, op),
            upper: zip(&a.upper, &b.upper, op),
        };
        // The least and greatest that `op` gives for any value between a row's bounds.
        let each = |op: fn(Truth) -> Truth| {
            let outcomes = |l, u| [False, Null, True].into_iter().filter(move |t| l <= *t && *t <= u).map(op);
            Answer {
                lower: zip(&a.lower, &a.upper, |l, u| outcomes(l, u).min().unwrap()),
                truth: map(&a.truth, op),
                upper: zip(&a.lower, &a.upper, |l, u| outcomes(l, u).max().unwrap()),
            }
        };
        let results = [
            (&x & &y, both(|a, b| a & b)),
            (&x | &y, both(|a, b| a | b)),
            (!&x, each(|a| !a)),
            (x.is_null(), each(|a| truth_of(a == Null, false))),
            (x.is_true(), each(|a| truth_of(a == True, false))),
        ];
        for (result, Answer { lower, truth, upper }) in results {
            assert_bounds(&result, &lower, &upper);
            let filter = result.drop_nulls();
            let kept = map(&truth, |truth| truth == True);
            prop_assert!(below(&read_mask(filter.lower()), &kept) && below(&kept, &read_mask(filter.upper())));
            prop_assert_eq!(read_mask(&filter.to_recheck()), zip(&lower, &upper, |l, u| l != True && u == True));
        }
        let (x_filter, y_filter) = (x.drop_nulls(), y.drop_nulls());
        prop_assert_eq!(&x_filter & &y_filter, (&x & &y).drop_nulls());
        prop_assert_eq!(&x_filter | &y_filter, (&x | &y).drop_nulls());
        prop_assert_eq!(!x_filter, (!x.is_true()).drop_nulls());
    }

    #[test]
    fn only_nested_bounds_make_an_interval(a in answer(), b in answer()) {
        let made = Interval::new(nullable_of(&a.truth), nullable_of(&b.truth));
        prop_assert_eq!(made.is_ok(), below(&a.truth, &b.truth));

        let mask = nullable_of(&a.truth);
        let all = |value| vec![value; a.truth.len()];
        assert_bounds(&Interval::exact(mask.clone()), &a.truth, &a.truth);
        assert_bounds(&Interval::at_most(mask.clone()), &all(False), &a.truth);
        assert_bounds(&Interval::at_least(mask), &a.truth, &all(True));
        assert_bounds(&Interval::unknown(), &all(False), &all(True));
        assert_bounds(&Interval::exact(NullableRowAddrMask::all_null()), &all(Null), &all(Null));
    }

    #[test]
    fn answers_meet_unless_they_contradict(a in answer(), mut b in answer(), agree in any::<bool>()) {
        if agree {
            b.lower = zip(&b.lower, &a.truth, Ord::min);
            b.upper = zip(&b.upper, &a.truth, Ord::max);
        }
        let (lower, upper) = (zip(&a.lower, &b.lower, Ord::max), zip(&a.upper, &b.upper, Ord::min));
        match result_of(&a).meet(&result_of(&b)) {
            Ok(met) => assert_bounds(&met, &lower, &upper),
            Err(NotNested) => prop_assert!(!below(&lower, &upper)),
        }
    }
}
