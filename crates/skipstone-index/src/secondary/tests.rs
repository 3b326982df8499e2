//! A segment in many parts answers as one in a single part does.

#![allow(clippy::unwrap_used)]

use std::io::Read;

use arrow::array::StringArray;
use bytes::Bytes;
use futures::executor::block_on;
use skipstone_mask::{FragmentId, RowAddr};

use super::*;
use crate::key::KeySet;
use crate::storage::{BlockWriter, Encoder};
use crate::{KINDS, Needles};

const FRAGMENTS: [u32; 3] = [700, 1, 1300];

fn value(position: u32, offset: u32) -> Option<String> {
    (offset % 97 != 5).then(|| format!("word{:02}", (position + offset / 40) % 50))
}

fn build(kind: &'static dyn Kind, memory_limit: usize) -> Segment {
    let settings = Settings {
        data_type: DataType::Utf8,
        zone_rows: 64,
        false_positive_rate: 0.001,
        memory_limit,
    };
    let mut builder = SegmentBuilder::new(kind, &settings);
    for (position, rows) in (0..).zip(FRAGMENTS) {
        for start in (0..rows).step_by(150) {
            let values = (start..rows.min(start + 150)).map(|offset| value(position, offset));
            builder.push(&(Arc::new(values.collect::<StringArray>()) as _)).unwrap();
        }
        builder.end_fragment().unwrap();
    }
    let ((mut stored, header), mut bytes) = (builder.finish().unwrap(), Vec::new());
    stored.read_to_end(&mut bytes).unwrap();
    let open = Segment::open(kind, Arc::new(Bytes::from(bytes)), header, &DataType::Utf8);
    block_on(open).unwrap().unwrap()
}

#[test]
fn a_builder_that_outgrows_its_memory_inside_a_fragment_is_stored_in_parts() {
    let keys = Predicate::In(KeySet::any_of(KeyType::Text, [Key::Bytes("word07".into())]));
    let needle = Predicate::Matches(Needles::Text("rd07".into()));
    for (name, predicate) in [("bitmap", &keys), ("bloom", &keys), ("ngram", &needle)] {
        let kind = KINDS.into_iter().find(|kind| kind.name() == name).unwrap();
        let segment = build(kind, 1);
        assert!(segment.header.parts.len() > 10 && build(kind, 1 << 20).header.parts.len() == 1);
        let lookup = Lookup { predicate, needs_nulls: true, worth: 1 << 20 };
        let ids = [0, 1, 2].map(|id| Some(FragmentId(id)));
        let found = block_on(search(kind, &segment, &ids, lookup)).unwrap().unwrap();
        let mut doubted = 0;
        for (position, rows) in (0..).zip(FRAGMENTS) {
            for offset in 0..rows {
                let row = RowAddr::new(FragmentId(position), offset);
                let truth = match value(position, offset).as_deref() {
                    Some("word07") => Truth::True,
                    Some(_) => Truth::False,
                    None => Truth::Null,
                };
                let lower = found.lower().truth(row);
                let upper = found.upper().truth(row);
                assert!(lower <= truth && truth <= upper, "{name}: {row:?}");
                doubted += u32::from(lower != upper);
            }
        }
        assert!(doubted <= if name == "bitmap" { 0 } else { 256 }, "{name}: {doubted}");
    }
}

/// Searches a forged segment of one fragment of so many `rows`, whose `root` refers to `out`.
fn search_forged(name: &str, rows: u32, mut out: BlockWriter, root: Encoder) -> String {
    let parts = vec![(rows, out.push(&root.finish()))];
    let segment = Segment {
        source: Arc::new(Bytes::from(out.finish())),
        data_type: DataType::Utf8,
        key_type: KeyType::Text,
        header: Arc::new(Header { ends: vec![rows], parts, ..Header::default() }),
        part: 0,
    };
    let kind = KINDS.into_iter().find(|kind| kind.name() == name).unwrap();
    let keys = Predicate::In(KeySet::any_of(KeyType::Text, [Key::Bytes("a".into())]));
    block_on(kind.search(&segment, &keys, 1)).unwrap_err().to_string()
}

#[test]
fn a_bloom_filter_that_claims_billions_of_zones_allocates_nothing_for_them() {
    let mut out = BlockWriter::default();
    let mut root = Encoder::default();
    // The rows in a zone, the buckets, the stripes in a page, and the pages.
    (0..4).for_each(|_| root.number(1_u8));
    root.block(out.push(&[0; 32]));
    assert!(search_forged("bloom", u32::MAX, out, root).contains("lacks zones"));
}

#[test]
fn a_bitmap_is_not_decompressed_past_what_its_rows_could_take() {
    let (mut out, mut rows, mut root) = <(BlockWriter, Encoder, Encoder)>::default();
    rows.list(&[0_u8; 100_000], |rows, &position| {
        rows.number(position);
        rows.bytes(&RowSet::new().to_bytes());
    });
    let block = out.push(&zstd::bulk::compress(&rows.finish(), 1).unwrap());
    root.list(&[block], |root, &block| {
        root.bytes(b"a");
        root.number(1_u8);
        root.block(block);
    });
    assert!(search_forged("bitmap", 100, out, root).contains("ends early"));
}
