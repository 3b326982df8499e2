//! A segment in many parts answers as one in a single part does.

#![allow(clippy::unwrap_used)]

use std::io::Read;
use std::sync::Arc;

use arrow::array::StringArray;
use arrow::datatypes::DataType;
use bytes::Bytes;
use futures::executor::block_on;
use skipstone_mask::{FragmentId, RowAddr, RowSet, Truth};

use super::segment::Header;
use super::*;
use crate::key::{Key, KeySet, KeyType};
use crate::storage::{BlockWriter, Encoder};
use crate::{Predicate, kind_called};

const FRAGMENTS: [u32; 3] = [700, 1, 1300];

fn value(position: u32, offset: u32) -> Option<String> {
    (offset % 97 != 5).then(|| format!("\"word{:02}\"", (position + offset / 40) % 50))
}

fn index(kind: &str) -> Arc<dyn Index> {
    kind_called(kind).unwrap().index(&[DataType::Utf8], &Options::default()).unwrap()
}

fn equals(text: &str) -> Predicate {
    Predicate::In(KeySet::any_of(KeyType::Text, [Key::Bytes(text.into())]))
}

fn call(name: &str, text: &str, data_type: DataType) -> Term {
    let arguments = vec![Term::Key, Term::Literal(Arc::new(StringArray::from(vec![text])))];
    Term::Call(Call { name: name.into(), arguments, data_type, prepared: None })
}

fn build(index: &Arc<dyn Index>, memory_limit: usize) -> Segment {
    let mut builder = SegmentBuilder::new(index, &Settings { zone_rows: 64, memory_limit });
    for (position, rows) in (0..).zip(FRAGMENTS) {
        for start in (0..rows).step_by(150) {
            let values = (start..rows.min(start + 150)).map(|offset| value(position, offset));
            builder.push(&(Arc::new(values.collect::<StringArray>()) as _), None).unwrap();
        }
        builder.end_fragment().unwrap();
    }
    let ((mut stored, header), mut bytes) = (builder.finish().unwrap(), Vec::new());
    stored.read_to_end(&mut bytes).unwrap();
    let open = Segment::open(&**index, Arc::new(Bytes::from(bytes)), header, &DataType::Utf8);
    block_on(open).unwrap().unwrap()
}

#[test]
fn a_builder_that_outgrows_its_memory_inside_a_fragment_is_stored_in_parts() {
    let keys = Question::on_key(equals("\"word07\""));
    let on = |term, predicate| Question { term, predicate, function: None };
    let needle = on(call("contains", "rd07", DataType::Boolean), Predicate::is(true));
    let path = on(call("json_extract_string", "$", DataType::Utf8), equals("word07"));
    let cases = [
        ("bitmap", &keys),
        ("bloom", &keys),
        ("zonemap", &keys),
        ("ngram", &needle),
        ("json", &path),
    ];
    for (name, question) in cases {
        let index = index(name);
        let segment = build(&index, 1);
        assert!(segment.parts().len() > 10 && build(&index, 1 << 20).parts().len() == 1);
        let lookup = Lookup { needs_nulls: true, worth: 1 << 20 };
        let ids = [0, 1, 2].map(|id| Some(FragmentId(id)));
        let plan = Plan::new(&*index, question).unwrap();
        let found = block_on(plan.run(&segment, &ids, lookup)).unwrap().unwrap();
        let mut doubted = 0;
        for (position, rows) in (0..).zip(FRAGMENTS) {
            for offset in 0..rows {
                let row = RowAddr::new(FragmentId(position), offset);
                let truth = match value(position, offset).as_deref() {
                    Some("\"word07\"") => Truth::True,
                    Some(_) => Truth::False,
                    None => Truth::Null,
                };
                let lower = found.lower().truth(row);
                let upper = found.upper().truth(row);
                assert!(lower <= truth && truth <= upper, "{name}: {row:?}");
                doubted += u32::from(lower != upper);
            }
        }
        assert!(
            doubted <= if ["bitmap", "json"].contains(&name) { 0 } else { 256 },
            "{name}: {doubted}"
        );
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
    let search = index(name).search(&Question::on_key(equals("a"))).unwrap();
    block_on(search.run(&segment, Lookup { needs_nulls: false, worth: 1 })).unwrap_err().to_string()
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
