//! The stored form of `RowSet`.

use proptest::prelude::*;
use skipstone_mask::{DecodeError, RowSet};

use crate::row_model::{WIDTH, base, build, runs_of, shape};
use crate::seeded;

/// Files hold these bytes, so they must never change.
#[test]
fn the_bytes_are_pinned() {
    let cases: [(RowSet, &[u8]); 5] = [
        (RowSet::new(), &[0, 0]),
        (RowSet::full(), &[0, 1, 1, 0xfd, 0xff, 0xff, 0xff, 0x0f]),
        (build([3..4, 10..20, 300..301]), &[0, 3, 6, 11, 8, 0xae, 0x04]),
        ((72..88).step_by(2).collect(), &[1, 9, 2, 0x55, 0x55]),
        (build([0..1, 2..3]), &[0, 2, 0, 0]),
    ];
    for (set, bytes) in cases {
        assert_eq!(set.to_bytes(), bytes);
        assert_eq!(RowSet::from_bytes(bytes), Ok(set));
    }
}

#[test]
fn scattered_rows_are_compact() {
    let every = |step| (0..200_000).step_by(step).collect::<RowSet>().to_bytes().len();
    assert!(every(2) <= 200_000 / 8 + 8);
    assert!(every(50) <= 200_000 / 50 + 8);
    assert!(every(1000) <= 2 * 200 + 8);
}

#[test]
fn bad_bytes_say_what_is_wrong() {
    let cases: [(&[u8], DecodeError); 10] = [
        (&[], DecodeError::Truncated),
        (&[2], DecodeError::UnknownEncoding(2)),
        (&[0, 0, 0], DecodeError::TrailingBytes),
        (&[1, 0, 1, 1, 1], DecodeError::TrailingBytes),
        (&[0, 0xff, 0xff, 0xff, 0xff, 0x7f, 0], DecodeError::Truncated),
        (&[1, 0, 0xff, 0xff, 0xff, 0xff, 0x7f], DecodeError::Truncated),
        (&[0, 0x80, 0x80, 0x80, 0x80, 0x80, 0], DecodeError::OutOfRange),
        // A run, then a bit, on the offset `u32::MAX`, then a byte beyond it.
        (&[0, 1, 1, 0xfe, 0xff, 0xff, 0xff, 0x0f], DecodeError::OutOfRange),
        (&[1, 0xff, 0xff, 0xff, 0xff, 0x01, 1, 0x80], DecodeError::OutOfRange),
        (&[1, 0xff, 0xff, 0xff, 0xff, 0x01, 2, 0x80, 0], DecodeError::OutOfRange),
    ];
    for (bytes, error) in cases {
        assert_eq!(RowSet::from_bytes(bytes), Err(error), "{bytes:?}");
    }
}

fn check_decoded(bytes: &[u8]) {
    if let Ok(set) = RowSet::from_bytes(bytes) {
        assert!(set.is_subset(&RowSet::full()));
        assert!(set.heap_size() <= 64 * bytes.len());
        assert_eq!(RowSet::from_bytes(&set.to_bytes()), Ok(set));
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn sets_round_trip_and_damage_never_panics(
        base in base(),
        shape in shape(),
        at in any::<prop::sample::Index>(),
        byte in any::<u8>(),
    ) {
        let set = build(runs_of(&shape.cells(WIDTH), base));
        let mut bytes = set.to_bytes();
        prop_assert_eq!(RowSet::from_bytes(&bytes), Ok(set));
        prop_assert_eq!(RowSet::from_bytes(&bytes[..at.index(bytes.len())]), Err(DecodeError::Truncated));
        *at.get_mut(&mut bytes) = byte;
        check_decoded(&bytes);
    }
}

proptest! {
    #![proptest_config(seeded(4096))]

    #[test]
    fn arbitrary_bytes_never_panic(
        encoding in 0..2u8,
        body in prop::collection::vec(prop_oneof![0..4u8, Just(0xff), any::<u8>()], 0..10),
    ) {
        check_decoded(&[&[encoding], &body[..]].concat());
    }
}
