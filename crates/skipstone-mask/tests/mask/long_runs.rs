//! Operations on many runs that are too long to become a bitmap, as zones are.

use proptest::prelude::*;

use crate::row_model::build;
use crate::seeded;
use crate::table_model::zip;

const ZONE: u32 = 8192;
const ZONES: usize = 200;

fn zones() -> impl Strategy<Value = Vec<bool>> {
    prop::sample::select(vec![0.02, 0.1, 0.3, 0.5, 0.9])
        .prop_flat_map(|share| prop::collection::vec(prop::bool::weighted(share), ZONES))
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn operations_match_the_model(
        a in zones(),
        b in zones(),
        base in prop_oneof![Just(0), Just(u32::MAX - ZONES as u32 * ZONE)],
    ) {
        let set = |zones: &[bool]| {
            let held = (0..).zip(zones).filter(|(_, held)| **held);
            build(held.map(|(zone, _)| base + zone * ZONE..base + (zone + 1) * ZONE))
        };
        prop_assert_eq!(&set(&a) & &set(&b), set(&zip(&a, &b, |a, b| a & b)));
        prop_assert_eq!(&set(&a) | &set(&b), set(&zip(&a, &b, |a, b| a | b)));
        prop_assert_eq!(&set(&a) - &set(&b), set(&zip(&a, &b, |a, b| a & !b)));
    }
}
