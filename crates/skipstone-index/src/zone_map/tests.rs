use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{Array, ArrayRef, BinaryArray, Float64Array, StringArray, UInt64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, i256};
use async_trait::async_trait;
use bytes::Bytes;
use futures::executor::block_on;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use skipstone_mask::{FragmentId, NullableIndexExprResult, RowAddr, RowAddrMask, Truth};

use super::*;
use crate::key::{Comparison, Key, KeySet, Keys};
use crate::storage::{Block, BlockSource, BlockWriter, Cached};
use crate::{Predicate, Result};

struct Memory {
    bytes: Bytes,
    blocks_read: AtomicUsize,
}

#[async_trait]
impl BlockSource for Memory {
    fn name(&self) -> String {
        "memory".into()
    }

    async fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        self.blocks_read.fetch_add(ranges.len(), Ordering::Relaxed);
        Ok(ranges.iter().map(|r| self.bytes.slice(r.start as usize..r.end as usize)).collect())
    }

    fn cached(&self, _: Block) -> Option<Cached> {
        None
    }

    fn keep(&self, _: Block, _: Cached, _: usize) {}
}

fn build(values: &dyn Array, zone_rows: u32) -> FragmentZones {
    let mut builder = ZoneBuilder::new(values.data_type(), NonZeroU32::new(zone_rows).unwrap(), 0);
    builder.push(values).unwrap();
    builder.finish()
}

fn store(zones: &FragmentZones) -> (Arc<Memory>, Block) {
    let mut out = BlockWriter::default();
    let root = write(&mut out, zones.key_type, &[zones]);
    let root = out.push(&root);
    (Arc::new(Memory { bytes: out.finish().into(), blocks_read: 0.into() }), root)
}

/// The answer, and how many blocks it took.
fn search_as(
    key_type: KeyType,
    zones: &FragmentZones,
    predicate: &Predicate,
) -> (NullableIndexExprResult, usize) {
    let (source, root) = store(zones);
    let fragments = [Some(FragmentId(0))].into();
    let stored = block_on(StoredZones::open(source.clone(), root, key_type)).unwrap();
    let map =
        ZoneMap::new(vec![ZoneSegment { fields: stored.map(|field| vec![field]), fragments }]);
    let answer = block_on(map.search(predicate, &RowAddrMask::all_rows())).unwrap();
    (answer, source.blocks_read.load(Ordering::Relaxed))
}

fn float_key(value: f64) -> Key {
    Keys::from_array(&Float64Array::from(vec![value])).unwrap().get(0).unwrap()
}

fn compare(comparison: Comparison, literal: f64) -> Predicate {
    Predicate::In(KeySet::compare(KeyType::Float64, comparison, &float_key(literal)))
}

fn row(offset: usize) -> RowAddr {
    RowAddr::new(FragmentId(0), offset as u32)
}

#[test]
fn bounds_leave_nan_out_and_count_it_by_sign() {
    for data_type in [DataType::Float16, DataType::Float32, DataType::Float64] {
        let values = cast(&Float64Array::from(vec![-f64::NAN, 5.0, 8.0]), &data_type).unwrap();
        let keys = Keys::from_array(&values).unwrap();
        let zone = build(&values, 4).rollup();
        assert_eq!(zone.min, Bound::Attained(keys.get(1).unwrap()));
        assert_eq!(zone.max, Bound::Attained(keys.get(2).unwrap()));
        assert_eq!((zone.nans.count(), zone.nans.negative_count()), (Some(1), Some(1)));
    }
}

#[test]
fn a_stray_nan_costs_its_own_row_and_no_zones_are_read() {
    let zones = build(&Float64Array::from(vec![-f64::NAN, 5.0, 8.0, 6.0]), 2);
    let (answer, blocks) = search_as(KeyType::Float64, &zones, &compare(Comparison::Less, 0.0));
    assert!(answer.is_exact());
    assert_eq!(answer.lower().true_rows().rows_in(FragmentId(0), 4), (0..1).into());
    assert_eq!(blocks, 2, "the root and the strays");
}

#[test]
fn another_key_type_is_uncovered() {
    let zones = build(&UInt64Array::from(vec![1, 2]), 2);
    let (answer, _) = search_as(KeyType::Float64, &zones, &compare(Comparison::Less, 0.0));
    assert_eq!(answer.lower().truth(row(0)), Truth::False);
    assert_eq!(answer.upper().truth(row(0)), Truth::True);
}

#[test]
fn sums_do_not_wrap() {
    let zone = build(&UInt64Array::from(vec![Some(u64::MAX), None, Some(u64::MAX)]), 2).rollup();
    assert_eq!(zone.sum, Some(i256::from_i128(2 * i128::from(u64::MAX))));
}

#[test]
fn long_values_get_short_loose_bounds() {
    let text = format!("a{}", "é".repeat(40));
    let zone = build(&StringArray::from(vec![text]), 1).rollup();
    let loose = |text: String| Bound::Loose(Key::Bytes(text.into_bytes()));
    assert_eq!(zone.min, loose(format!("a{}", "é".repeat(31))));
    assert_eq!(zone.max, loose(format!("a{}ê", "é".repeat(30))));
    let highest = build(&BinaryArray::from_vec(vec![&[0xff; 80]]), 1).rollup();
    assert_eq!(highest.max, Bound::Unknown);
}

fn float() -> impl Strategy<Value = f64> {
    let payload = f64::from_bits(f64::NAN.to_bits() + 1);
    let edges = [0.0, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN, payload];
    (prop::sample::select(edges.to_vec()), any::<bool>())
        .prop_map(|(x, flip)| if flip { -x } else { x })
}

fn floats() -> impl Strategy<Value = ArrayRef> {
    let values = prop::collection::vec(prop::option::weighted(0.8, float()), 1..24);
    values.prop_map(|values| Arc::new(Float64Array::from(values)) as ArrayRef)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn answers_enclose_the_truth(values in floats(), literal in float(), zone_rows in 1..6_u32) {
        use Comparison::*;
        let zones = build(&values, zone_rows);
        let values: &Float64Array = values.as_any().downcast_ref().unwrap();
        for comparison in [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual] {
            let (answer, _) = search_as(KeyType::Float64, &zones, &compare(comparison, literal));
            prop_assert!(zone_rows > 1 || answer.is_exact());
            for (offset, value) in values.iter().enumerate() {
                let truth = value.map_or(Truth::Null, |value| {
                    let order = value.partial_cmp(&literal).unwrap_or(value.total_cmp(&literal));
                    let holds = match comparison {
                        Equal => order.is_eq(),
                        NotEqual => order.is_ne(),
                        Less => order.is_lt(),
                        LessOrEqual => order.is_le(),
                        Greater => order.is_gt(),
                        GreaterOrEqual => order.is_ge(),
                    };
                    if holds { Truth::True } else { Truth::False }
                });
                prop_assert!(answer.lower().truth(row(offset)) <= truth);
                prop_assert!(truth <= answer.upper().truth(row(offset)));
            }
        }
    }

    #[test]
    fn zones_survive_splitting_and_storing(values in floats(), cut in 0..24_usize, zone_rows in 1..6_u32) {
        let cut = cut.min(values.len());
let size = NonZeroU32::new(zone_rows).unwrap();
        let mut head = ZoneBuilder::new(values.data_type(), size, 0);
        let mut tail = ZoneBuilder::new(values.data_type(), size, cut as u32);
        head.push(&values.slice(0, cut)).unwrap();
        tail.push(&values.slice(cut, values.len() - cut)).unwrap();
        head.append(tail);
        let (source, root) = store(&head.finish());
        let stored = block_on(read(&*source, root, &[0], true)).unwrap();
        prop_assert_eq!(stored, Some(vec![build(&values, zone_rows)]));
    }
}
