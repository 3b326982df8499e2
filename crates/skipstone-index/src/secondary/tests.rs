//! A segment in many parts answers as one in a single part does.

#![allow(clippy::unwrap_used)]

use std::io::Read;

use arrow::array::StringArray;
use bytes::Bytes;
use futures::executor::block_on;
use skipstone_mask::{FragmentId, RowAddr};

use super::*;
use crate::key::KeySet;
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
                let (lower, upper) = (found.lower().truth(row), found.upper().truth(row));
                assert!(lower <= truth && truth <= upper, "{name}: {row:?}");
                doubted += u32::from(lower != upper);
            }
        }
        assert!(doubted <= if name == "bitmap" { 0 } else { 256 }, "{name}: {doubted}");
    }
}
