//! Operands given by value may change in place, which must never show.

use proptest::prelude::*;
use skipstone_mask::{FragmentId, Interval, RowAddrMask, RowSet};

use crate::row_model::{WIDTH, base, build, runs_of, shape};
use crate::seeded;
use crate::table_model::{answer, nullable_of, zip};

fn mask(rows: RowSet, blocks: bool) -> RowAddrMask {
    let allowed = RowAddrMask::allow([(FragmentId(0), rows)].into_iter().collect());
    if blocks { !allowed } else { allowed }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn masks_match_the_model_whoever_else_holds_their_rows(
        base in base(),
        shapes in [shape(), shape()],
        blocks in any::<[bool; 2]>(),
        is_and in any::<bool>(),
    ) {
        let cells = shapes.map(|shape| shape.cells(WIDTH));
        let rows = |side: usize| build(runs_of(&cells[side], base));
        let fresh = |side: usize| mask(rows(side), blocks[side]);
        let op = |a: RowAddrMask, b: RowAddrMask| if is_and { a & b } else { a | b };
        let model = |a: bool, b: bool| if is_and { a & b } else { a | b };

        let result_blocks = model(blocks[0], blocks[1]);
        let listed = zip(&cells[0], &cells[1], |a, b| {
            model(a != blocks[0], b != blocks[1]) != result_blocks
        });
        let expected = mask(build(runs_of(&listed, base)), result_blocks);

        let (held_masks, held_rows) = ([0, 1].map(fresh), [0, 1].map(rows));
        let operand = |side: usize, holder| match holder {
            0 => fresh(side),
            1 => held_masks[side].clone(),
            _ => mask(held_rows[side].clone(), blocks[side]),
        };
        for holders in 0..9 {
            prop_assert_eq!(&op(operand(0, holders / 3), operand(1, holders % 3)), &expected);
        }
        prop_assert_eq!(held_masks, [0, 1].map(fresh));
        prop_assert_eq!(held_rows, [0, 1].map(rows));
    }

    #[test]
    fn intervals_give_the_same_by_value_and_by_reference(answers in [answer(), answer()]) {
        let fresh = |side: usize| {
            let answer = &answers[side];
            Interval::new(nullable_of(&answer.lower), nullable_of(&answer.upper)).unwrap()
        };
        let (a, b) = (fresh(0), fresh(1));
        prop_assert_eq!(fresh(0) & fresh(1), &a & &b);
        prop_assert_eq!(fresh(0) | fresh(1), &a | &b);
        prop_assert_eq!(fresh(0) & !fresh(1), &a & !&b);
        prop_assert_eq!(!fresh(0) | fresh(1), !&a | &b);
        prop_assert_eq!((a, b), (fresh(0), fresh(1)));
    }
}
