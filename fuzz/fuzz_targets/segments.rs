//! Zone segments, and those of each kind of secondary index.
//!
//! The first byte picks one of [`INDEXES`], or else a zone segment. For an index, two bytes with the
//! length of the header follow, and then the blocks, of which that is the last.

#![no_main]

use std::io::Read;
use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, StringArray, StructArray};
use arrow::datatypes::DataType;
use bytes::Bytes;
use libfuzzer_sys::fuzz_target;
use skipstone_fuzz::query::{LOOKUP, allow, plans};
use skipstone_fuzz::summary::{Form, Summaries};
use skipstone_fuzz::table::{batches, block_on};
use skipstone_index::KINDS;
use skipstone_index::secondary::{
    Candidates, Index, Options, Segment, SegmentBuilder, Settings, Walk, first_rows,
};
use skipstone_index::storage::Block;
use skipstone_mask::{FragmentId, RowSet};
use skipstone_text::Matcher;

static ZONES: LazyLock<Summaries> = LazyLock::new(|| Summaries::new(Form::Segment));

/// An index, and the values of its keys.
struct Sample {
    index: Arc<dyn Index>,
    first_key: DataType,
    values: ArrayRef,
}

/// Each kind with each column and each pair of columns that it fits.
static INDEXES: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let document = |row| format!(r#"{{"a": {}, "b": ["word{}", 0.5]}}"#, row % 9, row % 2);
    let mut columns = batches().map(|batch| batch.columns().to_vec()).concat();
    columns.push(Arc::new(StringArray::from_iter_values((0..20).map(document))));
    let singles = columns.into_iter().map(|column| (vec![column.data_type().clone()], column));
    let pairs = batches().map(|batch| {
        let types = batch.columns().iter().map(|column| column.data_type().clone()).collect();
        (types, Arc::new(StructArray::from(batch)) as ArrayRef)
    });
    let mut samples = Vec::new();
    for (types, values) in singles.chain(pairs) {
        let with_positions = Options([("with_position".into(), true.into())].into_iter().collect());
        let indexes = KINDS.iter().filter_map(|kind| {
            kind.index(&types, &with_positions)
                .or_else(|_| kind.index(&types, &Options::default()))
                .ok()
        });
        let sample = |index| Sample { index, first_key: types[0].clone(), values: values.clone() };
        samples.extend(indexes.map(sample));
    }
    samples
});

fuzz_target!(init: skipstone_fuzz::start(samples()), |input: &[u8]| {
    let [nth, rest @ ..] = input else { return };
    match INDEXES.get(usize::from(*nth)) {
        Some(sample) => drop(block_on(ask(sample, rest))),
        None => ZONES.run(rest),
    }
});

fn samples() -> Vec<Vec<u8>> {
    let mut samples = Vec::from_iter(ZONES.samples().map(|one| [&[u8::MAX], &one[..]].concat()));
    for (Sample { index, values, .. }, nth) in INDEXES.iter().zip(0..) {
        // In one part, and in several.
        for memory_limit in [1 << 20, 1] {
            let mut builder = SegmentBuilder::new(index, &Settings { zone_rows: 8, memory_limit });
            for fragment in [values.clone(), values.slice(2, 5)] {
                builder.push(&fragment, None).unwrap();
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

async fn ask(Sample { index, first_key, .. }: &Sample, input: &[u8]) -> Option<()> {
    let (len, blocks) = input.split_first_chunk()?;
    let len = u16::from_le_bytes(*len).into();
    let header = Block { offset: (blocks.len() as u64).checked_sub(len)?, len, checksum: 0 };
    let source = Arc::new(Bytes::copy_from_slice(blocks));
    let segment = Segment::open(&**index, source, header, first_key).await.ok()??;
    let ids = [Some(FragmentId(4)), Some(FragmentId(2)), None];
    for plan in plans(&**index, first_key) {
        allow(plan.run(&segment, &ids, LOOKUP).await.map_err(Into::into));
    }
    let walk = Walk { prefix: Vec::new(), range: None, order: Default::default() };
    if index.can_walk(&walk) {
        let segments = [(segment.clone(), &ids[..])];
        allow(first_rows(&**index, &segments, &walk, 5).await.map_err(Into::into));
    }
    if let Some(text) = index.text() {
        let query = r#"word1 OR "a 1" OR wo* -7"#;
        let matcher = Matcher::typed(text.analyzer(), query, &Default::default()).unwrap();
        let rows = vec![RowSet::from(1..4); 2];
        allow(text.statistics(&segment, &matcher.wanted(), &rows).await.map_err(Into::into));
        let among = [Candidates { segment: segment.clone(), ids: vec![FragmentId(4); 2], rows }];
        allow(text.best_rows(&among, &matcher, 2).await.map_err(Into::into));
    }
    allow(segment.groups(&**index).await.map_err(Into::into)).map(drop)
}
