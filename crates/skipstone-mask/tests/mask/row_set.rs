//! `RowSet` against one `bool` a row.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use skipstone_mask::RowSet;

use crate::row_model::{Cells, WIDTH, base, build, is_bitmap, runs_of, shape};
use crate::seeded;

#[test]
fn operations_match_the_model_in_every_pair_of_forms() {
    let forms = std::cell::RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(seeded(200)).run(&(base(), shape(), shape()), |(base, a, b)| {
        let (a_cells, b_cells) = (a.cells(WIDTH), b.cells(WIDTH));
        let (a, b) = (build(runs_of(&a_cells, base)), build(runs_of(&b_cells, base)));
        let model = |op: fn(bool, bool) -> bool| {
            let cells: Cells = a_cells.iter().zip(&b_cells).map(|(a, b)| op(*a, *b)).collect();
            runs_of(&cells, base)
        };
        let (and, or, a_only) = (&a & &b, &a | &b, &a - &b);
        let operands = (is_bitmap(&a), is_bitmap(&b));
        for (set, runs) in [
            (&and, model(|a, b| a & b)),
            (&or, model(|a, b| a | b)),
            (&a_only, model(|a, b| a & !b)),
        ] {
            prop_assert_eq!(&set.runs().collect::<Vec<_>>(), &runs);
            prop_assert_eq!(set.is_empty(), runs.is_empty());
            prop_assert!(set.heap_size() < 100_000);
            let rebuilt = build(runs);
            prop_assert_eq!(set, &rebuilt);
            prop_assert_eq!(set.to_bytes(), rebuilt.to_bytes());
            forms.borrow_mut().insert((operands, is_bitmap(set)));
        }
        prop_assert_eq!(a.is_subset(&b), a_only.is_empty());
        prop_assert_eq!(a == b, a.runs().eq(b.runs()));
        prop_assert!(
            and.is_subset(&a) && and.is_subset(&b) && a.is_subset(&or) && b.is_subset(&or)
        );
        Ok(())
    });
    outcome.unwrap();
    assert_eq!(forms.into_inner().len(), 8, "each pair of forms must give both forms");
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn lookups_match_the_model(base in base(), shape in shape(), probes in any::<[(u16, u16); 12]>()) {
        let runs = runs_of(&shape.cells(WIDTH), base);
        let set = build(runs.clone());
        let below = |row: u32| -> u64 {
            runs.iter().map(|run| u64::from(run.end.min(row).saturating_sub(run.start))).sum()
        };
        prop_assert_eq!(set.len(), below(u32::MAX));
        prop_assert_eq!(set.nth(set.len()), None);
        prop_assert_eq!(set.nth(1 << 32), None);
        prop_assert!(set.iter().take(20_000).eq(runs.iter().cloned().flatten().take(20_000)));

        let row = |probe: u16| base + u32::from(probe) % WIDTH;
        let probes = probes.map(|(from, to)| (row(from), row(to)));
        for (from, to) in probes.into_iter().chain([(0, u32::MAX), (u32::MAX, 0), (base, base)]) {
            let next = runs.iter().find(|run| run.end > from).map(|run| run.start.max(from));
            prop_assert_eq!(set.contains(from), next == Some(from));
            prop_assert_eq!(set.next_from(from), next);
            prop_assert_eq!(set.nth(below(from)), next);
            prop_assert_eq!(set.count_in(from..to), below(to).saturating_sub(below(from)));
        }
    }

    #[test]
    fn windows_match_the_model(
        base in base(),
        shape in shape(),
        shift in 0..WIDTH,
        words in prop_oneof![0..20usize, 60..400usize],
    ) {
        let cells = shape.cells(WIDTH);
        let start = (base + shift).saturating_sub(WIDTH / 4) / 64 * 64;
        let mut window = vec![0x5555_5555_5555_5555; words];
        build(runs_of(&cells, base)).write_bits(start, &mut window);
        for bit in 0..64 * words {
            let row = u64::from(start) + bit as u64;
            let cell = (row + 1).saturating_sub(base.into()).min(u64::from(WIDTH) + 1);
            let expected = row < u32::MAX.into() && cells[cell as usize];
            prop_assert_eq!(window[bit / 64] >> (bit % 64) & 1 == 1, expected, "row {}", row);
        }
    }

    #[test]
    fn input_may_come_in_any_order(runs in prop::collection::vec((0..2000u32, 0..6u32), 0..200)) {
        let runs = runs.into_iter().map(|(start, len)| start..start + len);
        let expected: BTreeSet<u32> = runs.clone().flatten().collect();
        for set in [build(runs.clone()), runs.flatten().collect()] {
            prop_assert!(set.iter().eq(expected.iter().copied()));
            prop_assert_eq!(set, expected.iter().copied().collect());
        }
    }
}

#[test]
fn windows_span_sparse_dense_and_absent_chunks() {
    let holds = |row: u32| match row >> 16 {
        0 | 4 => !row.is_multiple_of(3),
        1 => row.is_multiple_of(16),
        3 => true,
        _ => false,
    };
    let set: RowSet = (0..5 << 16).filter(|row| holds(*row)).collect();
    assert!(is_bitmap(&set));
    assert_eq!(RowSet::from_bytes(&set.to_bytes()).unwrap(), set);
    for (start, words) in [(0, 1024), (64, 6 * 1024), (3 << 16, 128)] {
        let mut window = vec![u64::MAX; words];
        set.write_bits(start, &mut window);
        for bit in 0..64 * words {
            assert_eq!(window[bit / 64] >> (bit % 64) & 1 == 1, holds(start + bit as u32));
        }
    }
}

#[test]
fn the_greatest_u32_is_not_an_offset() {
    let set: RowSet = [u32::MAX, 7, u32::MAX - 1].into_iter().collect();
    assert!(set.iter().eq([7, u32::MAX - 1]));
    assert!(!RowSet::full().contains(u32::MAX));
    assert_eq!(RowSet::full().len(), u64::from(u32::MAX));
}
