//! Zone segments, and those of each kind of secondary index.
//!
//! The first byte picks one of [`INDEXES`], or else a zone segment. For an index, two bytes with the
//! length of the header follow, and then the blocks, of which that is the last.

#![no_main]

use std::io::Read;
use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, BooleanArray};
use bytes::Bytes;
use libfuzzer_sys::fuzz_target;
use skipstone_fuzz::query::{allow, predicates};
use skipstone_fuzz::summary::{Form, Summaries};
use skipstone_fuzz::table::{batches, block_on};
use skipstone_index::key::Key;
use skipstone_index::secondary::{Kind, Lookup, Segment, SegmentBuilder, Settings, search};
use skipstone_index::storage::Block;
use skipstone_index::{Function, KINDS, Predicate};
use skipstone_mask::FragmentId;

static ZONES: LazyLock<Summaries> = LazyLock::new(|| Summaries::new(Form::Segment));

/// Each kind with each column that it fits.
static INDEXES: LazyLock<Vec<(&dyn Kind, ArrayRef)>> = LazyLock::new(|| {
    let columns = batches().map(|batch| batch.columns().to_vec()).concat();
    let pairs = KINDS.iter().flat_map(|&kind| columns.iter().map(move |one| (kind, one.clone())));
    pairs.filter(|(kind, column)| kind.key_type(column.data_type()).is_some()).collect()
});

fuzz_target!(init: skipstone_fuzz::start(samples()), |input: &[u8]| {
    let [nth, rest @ ..] = input else { return };
    match INDEXES.get(usize::from(*nth)) {
        Some((kind, column)) => drop(block_on(ask(*kind, column, rest))),
        None => ZONES.run(rest),
    }
});

fn samples() -> Vec<Vec<u8>> {
    let mut samples = Vec::from_iter(ZONES.samples().map(|one| [&[u8::MAX], &one[..]].concat()));
    for ((kind, column), nth) in INDEXES.iter().zip(0..) {
        // In one part, and in several.
        for memory_limit in [1 << 20, 1] {
            let data_type = column.data_type().clone();
            let settings =
                Settings { data_type, zone_rows: 8, false_positive_rate: 0.1, memory_limit };
            let mut builder = SegmentBuilder::new(*kind, &settings);
            for fragment in [column.clone(), column.slice(2, 5)] {
                builder.push(&fragment).unwrap();
                builder.end_fragment().unwrap();
            }
            let (mut blocks, header) = builder.finish().unwrap();
            let mut sample = [&[nth][..], &(header.len as u16).to_le_bytes()].concat();
            blocks.read_to_end(&mut sample).unwrap();
            samples.push(sample);
        }
    }
    samples
}

#[derive(Debug)]
struct EveryOther;

impl Function for EveryOther {
    fn run(&self, values: ArrayRef) -> Option<BooleanArray> {
        Some((0..values.len()).map(|nth| values.is_valid(nth).then_some(nth % 2 == 0)).collect())
    }
}

async fn ask(kind: &dyn Kind, column: &ArrayRef, input: &[u8]) -> Option<()> {
    let (len, blocks) = input.split_first_chunk()?;
    let len = u16::from_le_bytes(*len).into();
    let header = Block { offset: (blocks.len() as u64).checked_sub(len)?, len, checksum: 0 };
    let source = Arc::new(Bytes::copy_from_slice(blocks));
    let segment = Segment::open(kind, source, header, column.data_type()).await.ok()??;
    let (mut predicates, labels) =
        (predicates(kind.key_type(column.data_type())?), [1, 4].map(Key::Narrow));
    predicates.push(Predicate::Function(Arc::new(EveryOther)));
    predicates.extend([Predicate::HasAny(labels.to_vec()), Predicate::HasAll(labels.to_vec())]);
    for predicate in &predicates {
        let lookup = Lookup { predicate, needs_nulls: true, worth: 1 << 12 };
        let ids = [Some(FragmentId(4)), Some(FragmentId(2)), None];
        allow(search(kind, &segment, &ids, lookup).await.map_err(Into::into));
    }
    allow(segment.groups(kind).await.map_err(Into::into)).map(drop)
}
