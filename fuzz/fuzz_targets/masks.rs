//! The stored forms of row sets and masks.

#![no_main]

use libfuzzer_sys::fuzz_target;
use skipstone_mask::{FragmentId, RowAddrMask, RowSet};

fuzz_target!(init: skipstone_fuzz::start(samples()), |bytes: &[u8]| {
    if let Ok(set) = RowSet::from_bytes(bytes) {
        assert!(set.heap_size() <= 64 * bytes.len());
        check(&set);
    }
    if let Ok(mask) = RowAddrMask::from_bytes(bytes) {
        assert_eq!(mask.to_bytes(), bytes);
        let listed = mask.allow_list().or(mask.block_list()).unwrap();
        let sets: Vec<_> = listed.iter().map(|(_, rows)| rows).take(3).collect();
        sets.iter().for_each(|set| check(set));
        sets.windows(2).for_each(|pair| check_algebra(pair[0], pair[1]));
    }
});

fn samples() -> Vec<Vec<u8>> {
    let sets = [
        RowSet::new(),
        RowSet::full(),
        RowSet::from(3..70_000),
        (0..40).map(|row| row * row * 50).collect(),
        (60_000..72_000).filter(|row| row % 7 != 0).collect(),
        (u32::MAX - 300..u32::MAX).step_by(2).collect(),
    ];
    let listed =
        |pair: &[RowSet]| [0, 900].map(FragmentId).into_iter().zip(pair.to_vec()).collect();
    let masks = sets
        .windows(2)
        .flat_map(|pair| [RowAddrMask::allow(listed(pair)), RowAddrMask::block(listed(pair))]);
    sets.iter().map(RowSet::to_bytes).chain(masks.map(|mask| mask.to_bytes())).collect()
}

/// A decoded set keeps the invariants that every operation relies on.
fn check(set: &RowSet) {
    assert_eq!(RowSet::from_bytes(&set.to_bytes()).as_ref(), Ok(set));
    let runs: Vec<_> = set.runs().collect();
    assert!(runs.iter().all(|run| !run.is_empty()));
    assert!(runs.windows(2).all(|pair| pair[0].end < pair[1].start));
    assert_eq!(set.len(), runs.iter().map(|run| u64::from(run.end - run.start)).sum::<u64>());
    assert_eq!(set.count_in(0..u32::MAX), set.len());
    assert_eq!(set.nth(set.len().saturating_sub(1)), runs.last().map(|run| run.end - 1));
}

fn check_algebra(a: &RowSet, b: &RowSet) {
    let (both, either, only_a) = (a & b, a | b, a - b);
    assert_eq!(both.len() + either.len(), a.len() + b.len());
    assert_eq!(&only_a | &both, *a);
    assert!(both.is_subset(b) && b.is_subset(&either));
}
