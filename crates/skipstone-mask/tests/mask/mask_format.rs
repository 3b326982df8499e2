//! The wire form of `RowAddrMask`.

use proptest::prelude::*;
use skipstone_mask::{DecodeError, FragmentId, RowAddrMask, RowSet};

use crate::seeded;
use crate::table_model::{mask_of, read_mask, selection};

/// Other processes read these bytes, so they must never change.
#[test]
fn the_bytes_are_pinned() {
    let listed = [
        (FragmentId(2), RowSet::from(3..4)),
        (FragmentId(3), (72..88).step_by(2).collect()),
        (FragmentId(u32::MAX), RowSet::from(0..10)),
    ];
    let cases: [(RowAddrMask, &[u8]); 3] = [
        (RowAddrMask::allow_nothing(), &[0, 0]),
        (RowAddrMask::all_rows(), &[1, 0]),
        (
            RowAddrMask::allow(listed.into_iter().collect()),
            b"\x00\x03\
              \x02\x03\x00\x01\x06\
              \x00\x05\x01\x09\x02\x55\x55\
              \xfb\xff\xff\xff\x0f\x04\x00\x01\x01\x08",
        ),
    ];
    for (mask, bytes) in cases {
        assert_eq!(mask.to_bytes(), bytes);
        assert_eq!(RowAddrMask::from_bytes(bytes), Ok(mask));
    }
}

#[test]
fn bad_bytes_say_what_is_wrong() {
    use DecodeError::*;

    let cases: [(&[u8], DecodeError); 10] = [
        (&[], Truncated),
        (&[2, 0], UnknownEncoding(2)),
        (&[0, 1, 0, 1, 9], UnknownEncoding(9)),
        (&[1, 0, 0], TrailingBytes),
        // A huge count, then a huge length.
        (&[0, 0xff, 0xff, 0xff, 0xff, 0x7f], Truncated),
        (&[0, 1, 0, 0xff, 0xff, 0xff, 0xff, 0x7f, 0], Truncated),
        // The fragment after `u32::MAX`.
        (&[0, 2, 0xff, 0xff, 0xff, 0xff, 0x0f, 3, 0, 1, 0, 0, 3, 0, 1, 0], OutOfRange),
        // A padded count, an empty fragment, and bits where runs are shorter.
        (&[0, 0x80, 0], NotCanonical),
        (&[0, 1, 0, 2, 0, 0], NotCanonical),
        (&[0, 1, 0, 4, 1, 0, 1, 1], NotCanonical),
    ];
    for (bytes, error) in cases {
        assert_eq!(RowAddrMask::from_bytes(bytes), Err(error), "{bytes:?}");
    }
}

fn check_decoded(bytes: &[u8]) {
    if let Ok(mask) = RowAddrMask::from_bytes(bytes) {
        let listed = mask.allow_list().or(mask.block_list()).unwrap();
        let held: usize = listed.iter().map(|(_, rows)| rows.heap_size()).sum();
        assert!(held <= 64 * bytes.len());
        assert_eq!(mask.to_bytes(), bytes);
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn masks_round_trip_however_they_were_built(selected in selection(), other in selection()) {
        let (mask, other) = (mask_of(&selected), mask_of(&other));
        let bytes = mask.to_bytes();
        prop_assert_eq!(read_mask(&RowAddrMask::from_bytes(&bytes).unwrap()), selected);
        prop_assert_eq!(other.to_bytes() == bytes, other == mask);
        prop_assert_eq!(((&mask & &other) | (&mask & !&other)).to_bytes(), bytes);
    }

    #[test]
    fn damage_is_refused_or_spells_another_mask(
        selected in selection(),
        at in any::<prop::sample::Index>(),
        byte in any::<u8>(),
    ) {
        let mut bytes = mask_of(&selected).to_bytes();
        for len in 0..bytes.len() {
            prop_assert_eq!(RowAddrMask::from_bytes(&bytes[..len]), Err(DecodeError::Truncated));
        }
        let longer = [&bytes[..], &[byte]].concat();
        prop_assert_eq!(RowAddrMask::from_bytes(&longer), Err(DecodeError::TrailingBytes));
        *at.get_mut(&mut bytes) = byte;
        check_decoded(&bytes);
    }
}

proptest! {
    #![proptest_config(seeded(4096))]

    #[test]
    fn arbitrary_bytes_never_panic(
        kind in 0..2u8,
        body in prop::collection::vec(prop_oneof![4 => 0..4u8, 1 => Just(0xff), 1 => any::<u8>()], 0..12),
    ) {
        check_decoded(&[&[kind], &body[..]].concat());
        // Framed as one fragment's rows, which chance alone would seldom reach.
        check_decoded(&[&[kind, 1, 0, body.len() as u8], &body[..]].concat());
    }
}
